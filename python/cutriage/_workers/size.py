"""How much memory a task takes, found without any data."""

import contextlib
from pathlib import Path
from typing import Any

import torch

from cutriage._tasks.harness import Harness
from cutriage._tasks.load import load_task
from cutriage._tasks.resize import OperatorLimit
from cutriage._tasks.tensors import storage_bytes


class LargestResult(OperatorLimit):  # type: ignore[no-untyped-call]
    bytes = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = super().__torch_dispatch__(func, types, args, kwargs)
        self.bytes = max(self.bytes, storage_bytes(result))
        return result


def task_bytes(path: Path, harness: Harness) -> int:
    """The weights, the inputs and the largest result of a step, as far as the task runs so."""
    held = 0
    largest = LargestResult()
    with contextlib.suppress(Exception):
        task = load_task(path, harness._replace(for_candidate=True))
        with torch.device("meta"):
            model, inputs = task.build_model(), task.build_inputs()
            held = storage_bytes([inputs, model.state_dict()])
            with largest:
                model(*inputs, fn=task.reference)
    return held + largest.bytes
