"""Makes a candidate's `ModelNew` the entry that the worker calls."""

from collections.abc import Callable
from typing import Any

import torch

from cutriage.candidate_model import NeedsGpu, Wrapper, storages_of
from cutriage.cpu_device import Cpu
from cutriage.tasks import Task
from cutriage.worker_changes import WEIGHT_CHANGES, Inapplicable
from cutriage.worker_device import Host


def weights_of(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    weights: dict[str, torch.Tensor] = dict(model.named_parameters())
    return weights | dict(model.named_buffers())


def fitted(other: torch.Tensor, own: torch.Tensor) -> torch.Tensor | None:
    """A weight in the shape of another, which may have its inputs and outputs swapped."""
    views = [other, other.transpose(0, 1)] if other.dim() > 1 else [other]
    fits = (view for view in views if view.squeeze().shape == own.squeeze().shape)
    return next((view.reshape(own.shape) for view in fits), None)


def copy_weights(reference: torch.nn.Module, model: torch.nn.Module) -> bool:
    """By name, and what is left by shape and in order. False if that changes nothing."""
    unused, unpaired = weights_of(reference), weights_of(model)
    changed = False
    for by_name in (True, False):
        for name, own in list(unpaired.items()):
            for other in [key for key in unused if key == name or not by_name]:
                if (values := fitted(unused[other], own)) is not None:
                    changed |= not own.equal(values.to(own))
                    own.detach().copy_(values)
                    del unused[other], unpaired[name]
                    break
    return changed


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
        with wrapper.running():
            result = model(*inputs)
        # Where only some blocks ran, nothing that was computed from their result can be judged.
        if isinstance(device, Cpu) and device.partial and wrapper.returned != [storages_of(result)]:
            device.abandoned = True
        return result

    return entry
