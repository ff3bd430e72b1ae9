"""Runs a candidate with nothing built: lint follows each call of an extension, and answers it.

It runs on data while lint computes every value, and else on shapes alone. The other end is
lint/candidate/tracing.cpp.
"""

import contextlib
import inspect
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cutriage._candidates.calls import Calls, Followed, Inexact, Stopped
from cutriage._candidates.comparison import hints_for
from cutriage._candidates.model import FILE, Asked, Built, CannotRun, Wrapper, WrapperError
from cutriage._candidates.small_values import SmallValues
from cutriage._candidates.weights import pair_weights, weights_of
from cutriage._tasks.call import Call, Json, Run, run_reference
from cutriage._tasks.load import SEED, Task
from cutriage._tasks.record import ON_SHAPES
from cutriage._tasks.tensors import storage_bytes, tensors_of
from cutriage._tasks.trace import Cost, Trace, needs_values, on_meta, storage_of
from cutriage._trials.causes import Cause
from cutriage._trials.compare import Tolerance, compare, leaves, magnitude

MAX_DATA_BYTES = 64 << 20
ON_DATA = Cost(steps=10_000, flops=2e10, bytes=1 << 30)
# As analyzer/device/results.cpp has them.
TOLERANCE, ROUNDING_OF_LARGEST = 2e-2, 2e-4


class Listener:
    """Stands for an extension or a namespace of operators, whatever functions it may have."""

    def __init__(self, call: Callable[[Json, Call], Any], place: Json, prefix: str = "") -> None:
        self._call = call
        self._place = place
        self._prefix = prefix

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if "entry" in self._place:  # An overload of an operator.
            return self
        return Listener(self._call, self._place | {"entry": self._prefix + name})

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(self._place, Call(args, kwargs))


@dataclass
class Ended:
    """A run that has reached the model's return."""

    result: Any
    line: int
    last: Followed | None
    """The last call of an extension."""
    left: list[torch.Tensor]
    """What that call returned, and then its arguments."""
    unchanged: set[int]
    """The storages of those that no operator has written since."""


class Tracer:
    def __init__(
        self, request: Json, task: Task, folder: Path, ask: Callable[[Json], Json]
    ) -> None:
        self.request = request
        self.task = task
        self.ask: Callable[[Json], Json] = lambda message: ask(message | {"builds": self.builds})
        self.calls = Calls(folder, self.ask)
        self.builds: list[Json] = []
        self.count = 0
        self.has_own_weights = False

    def reference(self, device: str, limit: Cost) -> tuple[Run, int]:
        """With the bytes that it is given."""
        with torch.device(device):
            model, inputs = self.task.build_model().model, self.task.build_inputs()
        run = run_reference(self.task.reference, Call((model, *inputs), {}), Trace(limit))
        return run, storage_bytes([inputs, weights_of(model)])  # type: ignore[arg-type]

    def takes_its_inputs(self) -> bool:
        with contextlib.suppress(Exception), torch.device("meta"):
            forward, inputs = self.task.module.Model.forward, self.task.build_inputs()
            try:
                inspect.signature(forward).bind(None, *inputs)
            except TypeError:
                return False
        return True

    def build(self, asked: Asked, call: Callable[[Json, Call], Any]) -> Built:
        described = json.loads(json.dumps(asked._asdict(), default=str))
        self.builds += [] if described in self.builds else [described]
        place = {"extension": str(asked.given.get("name")), "line": asked.line}
        return Built(Listener(call, place), lambda space: Listener(call, place, f"{space}::"))

    def run(self, device: str, reads_floats: bool = False) -> Ended:
        trace, small = Trace(), SmallValues(reads_floats)
        following = small.following if device == "meta" else contextlib.nullcontext
        self.count = 0
        ended = Ended(None, 0, None, [], set())

        def call(place: Json, given: Call) -> Any:
            self.count += 1
            ended.last = self.calls.follow(place, given, trace, small, self.count)
            result = self.calls.carry_out(ended.last, given, trace, small, device)
            ended.left = [*tensors_of(result), *given.tensors()]
            trace.written.clear()
            return result

        def capture(function: Any, args: Any, kwargs: Any) -> tuple[Any, Callable[[], None]]:
            """The call is followed once, and a replay may find any of its tensors written."""
            if device != "meta":
                raise Inexact
            for tensor in tensors_of([args, kwargs]):
                trace.blank.pop(storage_of(tensor), None)
            return function(*args, **kwargs), lambda: None

        wrapper = Wrapper(self.request, device, lambda asked: self.build(asked, call), capture)
        with torch.device(device), following():
            model = wrapper.model(self.task, SEED)
            reference = self.task.construct(self.task.module.Model, SEED)
            wrapper.give_weights(model, reference, self.task)
            if device != "meta":
                ours = weights_of(model)
                hints = hints_for(self.task, wrapper, model, reference)
                pairs = pair_weights(weights_of(reference), ours, hints)
                self.has_own_weights = not all(ours[p.own].equal(p.values) for p in pairs)
            inputs = self.task.build_inputs()
        with torch.device(device), trace, following(), wrapper.running():
            ended.result = model(*inputs)
        code = getattr(type(model).forward, "__code__", None)
        if code and code.co_filename == FILE:
            ended.line = max(line or 0 for _, _, line in code.co_lines())
        ended.unchanged = set(map(storage_of, ended.left)) - trace.written.keys()
        return ended

    def run_on_shapes(self) -> Ended:
        for reads_floats in (False, True):
            try:
                return self.run("meta", reads_floats)
            except WrapperError as error:
                if not (needs_values(error) or error.message.startswith("NotImplementedError")):
                    raise
        raise Stopped("its Python looks at values that are not known")

    def follow(self) -> Json:
        expected = None
        try:
            expected, size = self.reference("meta", ON_SHAPES)
        except Exception as error:
            if not self.takes_its_inputs():
                raise Stopped(f"the task's own model refuses the task's inputs: {error}") from None
        fits = expected and size + storage_bytes(expected.results) <= MAX_DATA_BYTES
        if expected and fits and expected.trace.cost.within(ON_DATA):
            expected, _ = self.reference("cpu", Cost(math.inf, math.inf, math.inf))
            with contextlib.suppress(Inexact):
                return self.judge(self.run("cpu"), expected, has_inputs=True)
        ended = self.run_on_shapes()
        return self.judge(ended, expected, has_inputs=False) if expected else {}

    def judge(self, ended: Ended, run: Run, has_inputs: bool) -> Json:
        """`has_inputs` is whether the model has had the reference's own values."""
        result = list(ended.result) if isinstance(ended.result, tuple | list) else [ended.result]
        has_values = has_inputs and not (run.random or self.has_own_weights)
        expected = run.results if has_values else Call((run.results,), {}).on_meta().args[0]
        on_data = all(not tensor.is_meta for tensor in tensors_of([result, expected]))
        largest = magnitude(expected).largest if on_data else 0
        tolerance = Tolerance(TOLERANCE + ROUNDING_OF_LARGEST * largest, TOLERANCE)
        seen = compare(result, expected, tolerance, lambda _: None, shapes_alone=not on_data)
        found: Json = {}
        if "shape" in seen:
            shapes = (seen[key].removeprefix("(").removesuffix(")") for key in seen)
            found = {"cause": Cause.OUTPUT_SHAPE}
            found["problem"] = "the model returns {}, and the reference {}".format(*shapes)
            return found | {"line": ended.line}
        if "dtype" in seen:
            found = {"cause": Cause.DTYPE, "problem": f"the model returns {seen['dtype']}"}
        if seen.get("mismatches") and math.isfinite(largest):
            counts = f"{seen['mismatches']} of the model's {seen['elements']} values"
            found = {"cause": Cause.UNKNOWN, "problem": f"{counts} differ from the reference's"}
        if ended.last and (seen.get("mismatches") or not on_data):
            self.hold_last_call_to(ended, ended.last, list(leaves(result, expected)))
        return found | {"line": ended.line}

    def hold_last_call_to(self, ended: Ended, last: Followed, pairs: list[Any]) -> None:
        """Where the result is what that call left, lint can name the store of a wrong value."""

        # Its answer may have been used again, for a later call with other values.
        is_real = last.call.has_data() and last.turn == self.count

        def wanted(tensor: torch.Tensor) -> torch.Tensor | None:
            for got, right in pairs:
                if not torch.is_tensor(got) or storage_of(got) != storage_of(tensor):
                    continue
                is_whole = got.is_contiguous() and tensor.is_contiguous()
                if (
                    is_whole
                    and got.numel() == tensor.numel()
                    and storage_of(got) in ended.unchanged
                ):
                    known = right if is_real else on_meta(right)
                    return torch.reshape(known, tensor.shape).to(tensor.dtype)
            return None

        returned = len(ended.left) - len(last.call.tensors())
        left = list(map(wanted, ended.left))
        filled = {place for place in last.blank if left[returned + place] is not None}
        if not filled and all(one is None or one.is_meta for one in left[:returned]):
            return
        known = [
            on_meta(t) if one is None else one for t, one in zip(ended.left, left, strict=True)
        ]
        run = Run(known[:returned], Trace(), False, filled=filled, after=known[returned:])
        run.unused = last.blank - filled
        self.calls.send(last, run)


def trace(request: Json, task: Task, folder: Path, ask: Callable[[Json], Json]) -> None:
    tracer = Tracer(request, task, folder, ask)
    try:
        end = tracer.follow()
    except WrapperError as error:
        end = {"cause": error.cause, "line": error.line, "problem": error.message}
    except (Stopped, CannotRun) as reason:
        end = {"problem": str(reason)}
    except Exception as error:
        end = {"problem": f"{type(error).__name__}: {error}"}
    tracer.ask(end | {"calls": tracer.count, "casts_integers": task.casts_integers})
