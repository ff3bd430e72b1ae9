"""A task's inputs and right answer, kept from one kernel to the next."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import torch

from cutriage.tensors import map_tensors, tensors_of
from cutriage.worker_compare import Magnitude, magnitude
from cutriage.worker_device import Drawn, Host


def checksum(tensor: torch.Tensor) -> int:
    data = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
    words = len(data) // 8 * 8
    return int(data[:words].view(torch.int64).sum() + data[words:].sum())


def generator_states(device: Host) -> list[bytes]:
    states = [torch.get_rng_state()]
    if device.name == "cuda":
        states.append(torch.cuda.get_rng_state())
    return [state.numpy().tobytes() for state in states]


def named_tensors(model: torch.nn.Module, inputs: Any) -> dict[str, torch.Tensor]:
    named = {f"input {place}": tensor for place, tensor in enumerate(tensors_of(inputs))}
    return named | dict(model.named_parameters()) | dict(model.named_buffers())


class Copy:
    """What one call gets, so that it cannot change the originals."""

    def __init__(self, drawn: Drawn, seed: int) -> None:
        self.drawn = drawn
        self.inputs = map_tensors(drawn.inputs, torch.clone)
        self.model = copy.deepcopy(drawn.model)
        torch.manual_seed(seed)

    def call(self, function: Callable[..., Any]) -> Any:
        return self.model(*self.inputs, fn=function)

    def changed(self) -> set[str]:
        """The names of the tensors that no longer equal their originals."""
        now = named_tensors(self.model, self.inputs)
        return {
            name
            for name, before in named_tensors(self.drawn.model, self.drawn.inputs).items()
            if name in now and not before.equal(now[name])
        }


class Reference:
    def __init__(self, function: Callable[..., Any], drawn: Drawn, seed: int, device: Host) -> None:
        self.function = function
        self.drawn = drawn
        self.seed = seed
        with device.apart():
            given = self.copy()
            states = generator_states(device)
            self.expected = given.call(function)
            self.random = generator_states(device) != states
            self.changes = given.changed()
            del given
            held = named_tensors(drawn.model, drawn.inputs).values()
            self.tensors = [*held, *tensors_of(self.expected)]
            self.checksums = list(map(checksum, self.tensors))
        self.bytes = sum(tensor.nbytes for tensor in self.tensors)
        device.release()

    def copy(self) -> Copy:
        return Copy(self.drawn, self.seed)

    @functools.cached_property
    def magnitude(self) -> Magnitude:
        return magnitude(self.expected)

    def is_intact(self) -> bool:
        return list(map(checksum, self.tensors)) == self.checksums
