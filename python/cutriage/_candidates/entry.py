"""Makes a candidate's model the entry that the worker calls."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from cutriage._candidates.comparison import build_both, hints_for
from cutriage._candidates.initialization import missing_weights, weight_difference
from cutriage._candidates.layers import layer_differences
from cutriage._candidates.model import FILE, Asked, Built, CannotRun, Wrapper, storages_of
from cutriage._candidates.statistics import Uses
from cutriage._candidates.syntax import Program
from cutriage._candidates.weights import copy_weights
from cutriage._emulator.device import Cpu
from cutriage._tasks.load import Task
from cutriage._trials.changes import Alters, Experiment
from cutriage._trials.device import Host
from cutriage._trials.extension import Extension, operators_of
from cutriage._trials.tf32 import Tf32


def compare_models(task: Task, wrapper: Wrapper, seed: int) -> list[dict[str, Any]]:
    both = build_both(task, wrapper, seed)
    found = (*weight_difference(both), *layer_differences(both), *missing_weights(both))
    return [difference._asdict() for difference in found]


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

    wrapper = Wrapper(request, device.name, build, Extension._captured)
    if experiment is Experiment.COMPARE_MODELS:
        return lambda: compare_models(task, wrapper, trial["seed"])
    model = wrapper.model(task, trial["seed"])
    if task.harness.is_standalone or trial["reference_weights"]:
        reference = task.construct(task.module.Model, trial["seed"])
        wrapper.give_weights(model, reference.to(device.name), task)
    if trial["reference_weights"]:
        copy_weights(reference, model, hints_for(task, wrapper, model, reference))
    if experiment is Experiment.FLOAT64:
        model.double()
    differences: list[dict[str, Any]] = []

    def entry(reference: torch.nn.Module, *inputs: Any) -> Any:
        if experiment.alters in (Alters.WEIGHTS, Alters.BUFFERS):
            hints = hints_for(task, wrapper, model, reference)
            copy_weights(reference, model, hints)
        wrapper.returned.clear()
        with contextlib.ExitStack() as stack:
            if experiment is Experiment.TF32:
                stack.enter_context(Tf32())
            if experiment is Experiment.OTHER_STATISTICS:
                uses = Uses(Program(wrapper.source, FILE, type(model)), reference, model, hints)
                stack.callback(lambda: differences.extend(d._asdict() for d in uses.differences()))
                stack.enter_context(uses.watching())
            with wrapper.running():
                result = model(*inputs)
        # Where only some blocks ran, nothing that was computed from their result can be judged.
        if isinstance(device, Cpu) and device.partial and wrapper.returned != [storages_of(result)]:
            device.abandoned = True
        return result

    vars(entry).update(model=model, differences=differences)
    return entry
