"""Makes a candidate's `ModelNew` the entry that the worker calls."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from cutriage.candidate_model import NeedsGpu, Wrapper, storages_of
from cutriage.candidate_weights import copy_weights
from cutriage.cpu_device import Cpu
from cutriage.tasks import Task
from cutriage.worker_changes import WEIGHT_CHANGES, Inapplicable
from cutriage.worker_device import Host
from cutriage.worker_tf32 import Tf32


def load(
    trial: dict[str, Any], task: Task, extensions: list[Any], device: Host
) -> Callable[..., Any]:
    request = trial["candidate"]
    built = list(zip(request["extensions"], extensions, strict=True))

    def build(line: int, given: dict[str, Any]) -> Any:
        named = [(call, module) for call, module in built if call["name"] == given.get("name")]
        if not named:
            raise NeedsGpu(f"the call of cpp_extension.load_inline on line {line} was not foreseen")
        return min(named, key=lambda pair: abs(pair[0]["line"] - line))[1]

    wrapper = Wrapper(device.name, build)
    model = wrapper.model(request["source"], task, trial["seed"])
    if trial["reference_weights"]:
        changed = copy_weights(task.construct(task.module.Model, trial["seed"]), model)
        if not changed and trial["change"] == "copied-weights":
            raise Inapplicable("ModelNew has the reference's weights already")
    if trial["change"] == "float64":
        model.double()

    def entry(reference: torch.nn.Module, *inputs: Any) -> Any:
        if trial["change"] in WEIGHT_CHANGES:
            copy_weights(reference, model)
        wrapper.returned.clear()
        with Tf32() if trial["change"] == "tf32" else contextlib.nullcontext(), wrapper.running():
            result = model(*inputs)
        # Where only some blocks ran, nothing that was computed from their result can be judged.
        if isinstance(device, Cpu) and device.partial and wrapper.returned != [storages_of(result)]:
            device.abandoned = True
        return result

    return entry
