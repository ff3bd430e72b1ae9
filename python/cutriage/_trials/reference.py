"""A task's inputs and right answer, kept from one kernel to the next."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import torch

from cutriage._tasks.load import Drawn, other_stream
from cutriage._tasks.tensors import map_tensors, tensors_of
from cutriage._trials.compare import Magnitude, magnitude
from cutriage._trials.device import Host

Checksum = tuple[int, ...]


def bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    """All of its storage."""
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def checksum(tensor: torch.Tensor) -> Checksum:
    """Some words count twice, so that the same values in another order give another one."""
    data = bytes_of(tensor if tensor.layout == torch.strided else tensor.to_dense())
    whole = len(data) // 8 * 8
    words = data[:whole].view(torch.int64)
    return len(data), *torch.stack([words.sum() + data[whole:].sum(), words[::61].sum()]).tolist()


def copy_tensors(value: Any) -> Any:
    """Each copy has the offset and the strides of its original, and views stay views."""
    storages: dict[int, torch.UntypedStorage] = {}

    def copied(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.layout != torch.strided or tensor.is_quantized or not tensor.numel():
            return tensor.clone()
        place = tensor.untyped_storage().data_ptr()
        if place not in storages:
            storages[place] = bytes_of(tensor).clone().untyped_storage()
        view = tensor.new_empty(0)
        return view.set_(storages[place], tensor.storage_offset(), tensor.shape, tensor.stride())

    return map_tensors(value, copied)


def is_same(one: torch.Tensor, other: torch.Tensor) -> bool:
    """A NaN that stays is no change."""
    return one.shape == other.shape and (one.equal(other) or checksum(one) == checksum(other))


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
        self.inputs = copy_tensors(drawn.inputs)
        self.model = copy.deepcopy(drawn.model)
        torch.manual_seed(other_stream(seed, "call"))

    def call(self, function: Callable[..., Any]) -> Any:
        return self.model(*self.inputs, fn=function)

    def changed(self) -> set[str]:
        """The names of the tensors that no longer equal their originals."""
        now = named_tensors(self.model, self.inputs)
        return {
            name
            for name, before in named_tensors(self.drawn.model, self.drawn.inputs).items()
            if name in now and not is_same(before, now[name])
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
