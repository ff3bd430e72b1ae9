"""Makes a candidate's model the entry that the worker calls."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from cutriage._candidates.model import Asked, Built, CannotRun, Wrapper, storages_of
from cutriage._candidates.weights import copy_weights
from cutriage._emulator.device import Cpu
from cutriage._tasks.load import Task
from cutriage._trials.changes import Alters, Experiment, Inapplicable
from cutriage._trials.device import Host
from cutriage._trials.extension import Extension, operators_of
from cutriage._trials.tf32 import Tf32


def load(
    trial: dict[str, Any], task: Task, extensions: list[Extension], device: Host
) -> Callable[..., Any]:
    request, experiment = trial["candidate"], Experiment.of(trial)
    built = list(zip(request["extensions"], extensions, strict=True))

    def build(asked: Asked) -> Built:
        named = [(call, one) for call, one in built if call["name"] == asked.given.get("name")]
        if not named:
            raise CannotRun(f"the build on line {asked.line} was not foreseen")
        module = min(named, key=lambda pair: abs(pair[0]["line"] - asked.line))[1]
        return Built(module, lambda namespace: operators_of(namespace, device))

    wrapper = Wrapper(request, device.name, build)
    model = wrapper.model(task, trial["seed"])
    if task.harness.is_standalone or trial["reference_weights"]:
        reference = task.construct(task.module.Model, trial["seed"])
        wrapper.give_weights(model, reference.to(device.name), task)
    if trial["reference_weights"]:
        changed = copy_weights(reference, model)
        if not changed and experiment is Experiment.COPIED_WEIGHTS:
            raise Inapplicable("its model has the reference's weights already")
    if experiment is Experiment.FLOAT64:
        model.double()

    def entry(reference: torch.nn.Module, *inputs: Any) -> Any:
        if experiment.alters in (Alters.WEIGHTS, Alters.BUFFERS):
            copy_weights(reference, model)
        wrapper.returned.clear()
        precision = Tf32() if experiment is Experiment.TF32 else contextlib.nullcontext()
        with precision, wrapper.running():
            result = model(*inputs)
        # Where only some blocks ran, nothing that was computed from their result can be judged.
        if isinstance(device, Cpu) and device.partial and wrapper.returned != [storages_of(result)]:
            device.abandoned = True
        return result

    entry.model = model  # type: ignore[attr-defined]
    return entry
