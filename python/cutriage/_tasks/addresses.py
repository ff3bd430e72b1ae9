"""The numbers that `data_ptr()` gives where there is no GPU, and the memory that each one means."""

import itertools
import weakref
from dataclasses import dataclass
from typing import Any

import torch

from cutriage._tasks.tensors import map_leaves

ADDRESS = "_cutriage_address"
# Each storage gets a range of its own, about where a GPU's memory lies.
FIRST, RANGE = 0x7F << 40, 1 << 36

starts = itertools.count(FIRST, RANGE)
# A dead storage stays, as an address in it is still no plain number.
storages: dict[int, tuple[weakref.ref[torch.UntypedStorage], torch.dtype]] = {}


class Dangling(Exception):
    """No tensor holds the memory at an address any more."""


@dataclass
class Address:
    """Stands for a number in the arguments of a call."""

    memory: torch.Tensor
    """All of the storage."""
    offset: int
    """In bytes."""


def address_of(tensor: torch.Tensor) -> int:
    storage = tensor.untyped_storage()
    if not storage.nbytes():
        return 0
    if ADDRESS not in vars(storage):
        vars(storage)[ADDRESS] = start = next(starts)
        storages[start] = weakref.ref(storage), tensor.dtype
    return int(vars(storage)[ADDRESS] + tensor.storage_offset() * tensor.element_size())


def is_address(value: Any) -> bool:
    return type(value) is int and value - value % RANGE in storages


def resolved(number: int) -> Address:
    held, dtype = storages[number - number % RANGE]
    if (storage := held()) is None:
        raise Dangling
    return Address(torch.empty(0, dtype=dtype, device=storage.device).set_(storage), number % RANGE)


def with_addresses(value: Any) -> Any:
    """Each number in it that points into a tensor becomes an Address."""
    return map_leaves(value, is_address, resolved) if storages else value


def with_numbers(value: Any) -> Any:
    """Each Address in it becomes the number at which its memory now lies."""
    return map_leaves(
        value, lambda item: isinstance(item, Address), lambda at: at.memory.data_ptr() + at.offset
    )
