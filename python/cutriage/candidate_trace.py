"""Runs a candidate up to the first call of an extension, as nothing is built.

It describes that call as a task's is described, with what `load_inline` was given.
"""

import contextlib
import json
from pathlib import Path
from typing import Any

import torch

from cutriage.candidate_model import Wrapper, WrapperError
from cutriage.record import Called
from cutriage.record_call import Call, Describer, Json, Run, Trace
from cutriage.tasks import SEED, Task
from cutriage.tensors import storage_bytes

MAX_DATA_BYTES = 64 << 20


class Listener:
    """Stands for an extension, whatever functions it may have."""

    def __init__(self, place: Json, calls: list[tuple[Json, Call]]) -> None:
        self._place = place
        self._calls = calls

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def note(*args: Any, **kwargs: Any) -> None:
            self._calls.append((self._place | {"entry": name}, Call(args, kwargs)))
            raise Called

        return note


def is_affordable(task: Task) -> bool:
    with contextlib.suppress(Exception), torch.device("meta"):
        held = [task.build_inputs(), task.build_model().state_dict()]
        return storage_bytes(held) <= MAX_DATA_BYTES
    return True


def attempt(source: str, task: Task, device: str) -> tuple[Json, Call | None]:
    builds: list[Json] = []
    calls: list[tuple[Json, Call]] = []

    def build(line: int, given: Json) -> Listener:
        builds.append({"line": line, "given": json.loads(json.dumps(given, default=str))})
        return Listener({"extension": str(given.get("name"))}, calls)

    wrapper = Wrapper(device, build)
    seen: Json = {}
    try:
        with torch.device(device), contextlib.suppress(Called):
            model = wrapper.model(source, task, SEED)
            inputs = task.build_inputs()
            with wrapper.running():
                model(*inputs)
    except WrapperError as error:
        if device == "meta" and "meta" in error.message.lower():
            seen["problem"] = "the task is too large to run on data, and ModelNew looks at values"
        else:
            seen |= {"cause": error.cause, "line": error.line, "problem": error.message}
    except Exception as error:
        seen["problem"] = f"ModelNew cannot run without a GPU: {error}"
    seen["builds"] = builds
    return (seen | calls[0][0], calls[0][1]) if calls else (seen, None)


def trace(source: str, task: Task, folder: Path) -> Json:
    """On shapes alone, and again on data where that is cheap."""
    seen, call = attempt(source, task, "meta")
    if is_affordable(task) and (call is None or storage_bytes(call.tensors()) <= MAX_DATA_BYTES):
        seen, call = attempt(source, task, "cpu")
    if call is None:
        return {"trace": seen}
    describer = Describer(lambda: None, folder, set(), set())
    describer.names = [f"argument {number + 1}" for number in range(len(call.args))]
    described = describer.call(call.map(torch.Tensor.detach), Run([], Trace(), random=False))
    return {"call": described, "trace": seen}
