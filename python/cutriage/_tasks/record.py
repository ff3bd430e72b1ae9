"""Describes what a task passes to its kernel, and stores the tensors' data in a folder."""

import contextlib
import dataclasses
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cutriage._tasks.call import MAX_DATA_BYTES, Call, Describer, Json, Run, is_small, run_reference
from cutriage._tasks.load import TEMPLATE, Task, TaskError
from cutriage._tasks.pretend_gpu import was_moved
from cutriage._tasks.shrinker import Sizes, aligned_size, odd_size
from cutriage._tasks.tensors import storage_bytes, tensors_of
from cutriage._tasks.trace import Cost, OverBudget, Trace, needs_values, on_meta, storage_of
from cutriage._tasks.variants import CallSizes, variants

MAX_INPUT_BYTES = 1 << 30
ON_SHAPES = Cost(steps=150_000, flops=math.inf, bytes=math.inf)
ON_DATA = Cost(steps=150_000, flops=2e11, bytes=2 << 30)
# Lint runs some blocks of each launch, so it follows no large values through so many operators.
DEEP_OPERATORS = 20
DEEP_DATA_BYTES = 16 << 20
DEEP_ON_DATA = Cost(steps=10_000, flops=1e9, bytes=256 << 20)
SEARCH_STEPS = 20_000
VARIANTS_ON_DATA = Cost(steps=10_000, flops=3e10, bytes=1 << 30)


@dataclass
class Capture:
    call: Call
    on_host: set[int]  # Tensors that the model holds as plain attributes, which .cuda() leaves.
    blank: set[int]  # From torch.empty.
    parameter_sizes: set[int]


class Called(BaseException):
    """Stops the model as soon as it calls its function."""


def capture(task: Task, device: str) -> Capture:
    calls = []

    def note(*args: Any, **kwargs: Any) -> None:
        calls.append(Call(args, kwargs))
        raise Called

    with torch.device(device), Trace() as trace, contextlib.suppress(Called):
        model = task.build_model()
        inputs = task.build_inputs()
        try:
            model(*inputs, fn=note)
        except TypeError as error:
            if "argument 'fn'" not in str(error):
                raise
    if not calls:
        raise TaskError(f"its model never calls fn. {TEMPLATE}")
    weights = [*model.parameters(), *model.buffers()]
    plain = {id(t) for t in tensors_of(model) if not was_moved(t)} - set(map(id, weights))
    tensors = calls[0].tensors()
    return Capture(
        calls[0].map(torch.Tensor.detach),
        on_host={index for index, tensor in enumerate(tensors) if id(tensor) in plain},
        blank={index for index, t in enumerate(tensors) if storage_of(t) in trace.blank},
        parameter_sizes={size for tensor in weights for size in tensor.shape},
    )


class Recording:
    """Works on shapes alone first, which shows how much of the rest its budget allows."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.shapes: dict[Hashable, Any] = {}
        try:
            self.own = capture(task, "meta")
        except Exception:
            # A task that looks at values cannot be built so; a broken one fails here again.
            self.own = capture(task, "cpu")
        self.input_bytes = storage_bytes(self.own.call.tensors())
        self.outline: Run | None = None
        self.failure: Exception | None = None
        try:
            self.outline = self.on_shapes()
        except Exception as error:
            self.failure = error
        is_deep = self.outline and self.outline.trace.computations > DEEP_OPERATORS
        self.limit = DEEP_ON_DATA if is_deep else ON_DATA
        self.most_bytes = DEEP_DATA_BYTES if is_deep else MAX_DATA_BYTES

    def run(self, call: Call, limit: Cost) -> Run:
        return run_reference(self.task.reference, call, Trace(limit, self.shapes))

    def on_shapes(self) -> Run:
        """Scalars keep their values where the reference reads one, such as an epsilon."""
        try:
            return self.run(self.own.call.on_meta(), ON_SHAPES)
        except Exception as error:
            if not needs_values(error) or all(t.dim() for t in self.own.call.tensors()):
                raise
        self.draw()
        return self.run(self.own.call.map_all(lambda t: on_meta(t) if t.dim() else t), ON_SHAPES)

    def draw(self) -> None:
        if not self.own.call.has_data() and self.input_bytes <= MAX_INPUT_BYTES:
            self.own = capture(self.task, "cpu")

    def own_run(self) -> Run | None:
        """None if the budget does not reach to the end of the reference."""
        if self.outline:
            size = self.input_bytes + storage_bytes(self.outline.results)
            if size > self.most_bytes or not self.outline.trace.cost.within(self.limit):
                return self.outline
        elif isinstance(self.failure, OverBudget):
            return None
        self.draw()
        if self.failure and not self.own.call.has_data() and not needs_values(self.failure):
            raise self.failure
        with contextlib.suppress(OverBudget):
            return self.run(self.own.call, ON_DATA) if self.own.call.has_data() else None
        return self.outline

    def smaller_sizes(self) -> tuple[Sizes | None, Sizes | None]:
        """Odd ones and aligned ones."""
        if not self.outline or not self.own.call.tensors() or self.task.entry != "forward":
            return None, None
        search = CallSizes(
            self.task.reference, self.own.call, self.own.parameter_sizes, SEARCH_STEPS, self.shapes
        )
        return search.sizes(odd_size), search.sizes(aligned_size)

    def other_runs(self, names: list[str]) -> Iterator[tuple[Json, Call, Run]]:
        odd, aligned = self.smaller_sizes()
        if odd is None and aligned is None:
            return
        self.draw()
        held = (name for name, v in zip(names, self.own.call.args, strict=False) if tensors_of(v))
        left = dataclasses.replace(VARIANTS_ON_DATA)
        for change, difference, call in variants(
            self.own.call, odd, aligned, next(held, "the first tensor")
        ):
            try:
                run = self.run(call.on_meta(), ON_SHAPES)
                if not run.trace.cost.within(left):
                    continue
                run = self.run(call, ON_DATA) if call.has_data() else run
            except Exception:
                continue  # The reference refuses it, so it is no variant.
            left.spend(run.trace.cost)
            yield {"change": change, "difference": difference}, call, run


def record_inputs(recording: Recording, folder: Path) -> Json:
    """With no reference, any argument may be changed, and none has to be read."""
    if recording.input_bytes <= MAX_DATA_BYTES:
        recording.draw()
    own = recording.own
    every = set(range(len(own.call.tensors())))
    describer = Describer(recording.task.reference, folder, own.on_host, every, own.blank)
    describer.names = []
    run = Run([], Trace(), random=False, mutated=every, unused=every)
    return {"call": describer.call(own.call, run) | {"entry": ""}, "variants": []}


def record(task: Task, folder: Path) -> Json:
    recording = Recording(task)
    if not task.entry:
        return record_inputs(recording, folder)
    run = recording.own_run()
    has_settings = any(map(is_small, recording.own.call.tensors()))
    if recording.input_bytes <= (MAX_DATA_BYTES if has_settings else recording.most_bytes):
        recording.draw()
    own = recording.own
    # Of a reference that did not finish, no argument is known to stay as it is.
    run = run or Run([], Trace(), random=False, mutated=set(range(len(own.call.tensors()))))
    describer = Describer(task.reference, folder, own.on_host, run.mutated, own.blank)
    describer.most_bytes = recording.most_bytes
    others = []
    for difference, call, other in recording.other_runs(describer.names):
        # A small call that runs on data sees changes that shapes alone do not show.
        describer.mutated |= other.mutated
        others.append(describer.call(call, other) | difference)
    entry = {"entry": task.entry}
    return {"call": describer.call(own.call, run) | entry, "variants": [v | entry for v in others]}
