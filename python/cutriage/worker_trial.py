"""Calls one kernel on its task and reports what happened. It draws no conclusion."""

import copy
import ctypes
import importlib.util
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from cutriage.tasks import SEED, load_task
from cutriage.worker_compare import compare, leaves
from cutriage.worker_device import MIB, POISON, Host, map_tensors, open_device

LONGEST_MESSAGE = 4000
FILLS = {"poison": POISON, "zero": 0}


def checksum(tensor: torch.Tensor) -> int:
    data = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
    words = len(data) // 8 * 8
    return int(data[:words].view(torch.int64).sum() + data[words:].sum())


class Reference:
    """A task's inputs and right answer. A kernel gets copies only."""

    def __init__(self, path: str, device: Host) -> None:
        self.path = path
        task = load_task(Path(path))
        with device.apart():
            self.model, self.inputs, self.reduced = device.draw(task, SEED)
            self.expected = self.call(task.reference)
        held = [*self.model.parameters(), *self.model.buffers(), self.inputs, self.expected]
        self.tensors = [leaf for leaf in leaves(held) if isinstance(leaf, torch.Tensor)]
        self.bytes = sum(tensor.nbytes for tensor in self.tensors)
        with device.apart():
            self.checksums = list(map(checksum, self.tensors))
        device.release()

    def call(self, function: Callable[..., Any]) -> Any:
        inputs = map_tensors(self.inputs, torch.clone)
        model = copy.deepcopy(self.model)
        torch.manual_seed(SEED)
        return model(*inputs, fn=function)

    def is_intact(self) -> bool:
        return list(map(checksum, self.tensors)) == self.checksums


def describe_error(error: BaseException) -> dict[str, Any]:
    return {"error_type": type(error).__name__, "error": str(error)[:LONGEST_MESSAGE]}


class Bench:
    """Keeps the last task's reference between kernels."""

    def __init__(self, device: str, announce: Callable[..., None]) -> None:
        self.device = open_device(device)
        self.announce = announce
        self.reference: Reference | None = None

    def measure(self, trial: dict[str, Any]) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        try:
            self.announce(stage="task")
            self.device.configure(trial)
            reference = self.prepare(trial["task"])
            seen |= {"task_bytes": reference.bytes, "reduced": reference.reduced}
            entry = self.load(trial["library"], trial["module"])
            allocated = self.device.allocated()
            self.try_out(entry, trial, seen)
            # What a kernel keeps would change the memory that the next one meets.
            seen["leaked"] = self.device.allocated() > allocated
        except Exception as error:
            seen |= describe_error(error)
        return seen

    def prepare(self, task: str) -> Reference:
        if self.reference is None or self.reference.path != task:
            self.reference = None
            self.device.release()
            self.reference = Reference(task, self.device)
        return self.reference

    def load(self, library: str, name: str) -> Any:
        self.announce(stage="open")
        if library.endswith(".so"):
            ctypes.CDLL(library)
        self.announce(stage="load")
        spec = importlib.util.spec_from_file_location(name, library)
        assert spec is not None and spec.loader is not None
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        # An error from before the call is not the call's.
        self.device.finish(library)
        return module.forward

    def try_out(self, entry: Any, trial: dict[str, Any], seen: dict[str, Any]) -> None:
        reference = self.prepare(trial["task"])
        # Kept until the device is done: a kernel's side stream may still be reading them.
        given: list[Any] = []

        def function(*arguments: Any, **keywords: Any) -> Any:
            given[:] = [*arguments, *keywords.values()]
            seen["arguments"] = [type(argument).__name__ for argument in given]
            return self.device.invoke(entry, arguments, keywords)

        result = None
        self.announce(stage="fill")
        with self.device.filled(2 * reference.bytes + 256 * MIB, FILLS[trial["fill"]]):
            self.announce(stage="call", task_bytes=reference.bytes)
            start = time.monotonic()
            try:
                result = reference.call(function)
            except Exception as error:
                seen |= describe_error(error)
            seen |= self.device.finish(trial["library"])
            seen["seconds"] = time.monotonic() - start
        if seen.get("faulted") or seen.get("unsupported") or seen.get("hung"):
            return

        with self.device.apart():
            seen["scribbled"] = not reference.is_intact()
        if "error" in seen or "cuda_error" in seen:
            return
        self.announce(stage="compare")
        if seen["scribbled"]:
            reference = Reference(reference.path, self.device)
        with self.device.apart():
            seen |= compare(result, reference.expected, trial["tolerance"], self.device.computed)
