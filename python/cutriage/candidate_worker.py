"""Makes a candidate's `ModelNew` the entry that the worker calls."""

from collections.abc import Callable
from typing import Any

import torch

from cutriage.candidate_model import NeedsGpu, Wrapper, storages_of
from cutriage.cpu_device import Cpu
from cutriage.tasks import Task
from cutriage.worker_changes import Inapplicable
from cutriage.worker_device import Host


def weights_of(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    weights: dict[str, torch.Tensor] = dict(model.named_parameters())
    return weights | dict(model.named_buffers())


def copy_weights(reference: torch.nn.Module, model: torch.nn.Module) -> bool:
    """By name, and what is left by shape and in order. False if that changes nothing."""
    unused = weights_of(reference)
    pairs, unnamed = [], []
    for name, own in weights_of(model).items():
        if name in unused and unused[name].shape == own.shape:
            pairs.append((own, unused.pop(name)))
        else:
            unnamed.append(own)
    for own in unnamed:
        alike = [name for name, other in unused.items() if other.shape == own.shape]
        if alike:
            pairs.append((own, unused.pop(alike[0])))
    differing = [(own, other) for own, other in pairs if not own.equal(other.to(own))]
    for own, other in differing:
        own.detach().copy_(other)
    return bool(differing)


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
    if trial["change"] == "copied-weights":
        reference = task.construct(task.module.Model, trial["seed"])
        if not copy_weights(reference, model):
            raise Inapplicable("ModelNew has the reference's weights already")

    def entry(_reference: torch.nn.Module, *inputs: Any) -> Any:
        wrapper.returned.clear()
        with wrapper.running():
            result = model(*inputs)
        # Where only some blocks ran, nothing that was computed from their result can be judged.
        if isinstance(device, Cpu) and device.partial and wrapper.returned != [storages_of(result)]:
            device.abandoned = True
        return result

    return entry
