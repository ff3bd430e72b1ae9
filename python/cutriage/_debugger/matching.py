"""Finds the step of the reference whose result a piece of memory holds."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import torch

from cutriage._debugger.program import Program
from cutriage._debugger.reference import is_uniform
from cutriage._emulator.device import known_in

MOST_AXES = 5
MOST_OFFSETS = 4
SAMPLE = 64


class Match(NamedTuple):
    error: float
    step: int
    order: tuple[int, ...]
    """Of the step's axes in the memory."""
    offset: int = 0
    element_bytes: int = 0


def allowed(dtype: torch.dtype) -> float:
    """Of a value's size together with the typical one."""
    return 3e-2 if dtype.itemsize <= 2 else 1e-4


def typical(value: torch.Tensor) -> float:
    some = value.reshape(-1)[:: value.numel() // 4096 | 1].double()
    return float(some.nan_to_num(0, 0, 0).square().mean().nan_to_num(0).sqrt())


def errors(got: torch.Tensor, wanted: torch.Tensor, size: float) -> torch.Tensor:
    error = ((got - wanted).abs() / (wanted.abs() + size)).nan_to_num(math.inf)
    return error.where(got != wanted, 0)


def orders_of(value: torch.Tensor) -> Iterator[tuple[int, ...]]:
    long = [axis for axis, size in enumerate(value.shape) if size > 1]
    rest = [axis for axis, size in enumerate(value.shape) if size == 1]
    for order in itertools.permutations(long) if len(long) <= MOST_AXES else [tuple(long)]:
        yield (*rest, *order)


class Matcher:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.typical = [typical(step.value) for step in program]
        self.telling = [
            number
            for number, step in enumerate(program)
            if step.value.is_floating_point() and not is_uniform(step.value)
        ]

    def compare(self, flat: torch.Tensor, number: int) -> Match | None:
        value, size = self.program[number].value, self.typical[number]
        known = known_in(flat)
        places = known.nonzero().flatten()
        places = places[:: len(places) // SAMPLE | 1]
        some = flat[places].double()
        # No other order is tried for values of another size.
        is_alike = len(places) and abs(typical(flat[known]) - size) <= 0.2 * size
        for order in itertools.islice(orders_of(value), None if is_alike else min(len(places), 1)):
            laid = value.permute(order)
            wanted = laid[torch.unravel_index(places, laid.shape)] if laid.dim() else laid
            if errors(some, wanted, size).max() <= allowed(flat.dtype):
                error = float(errors(flat.double(), laid.reshape(-1), size)[known].max())
                if error <= allowed(flat.dtype):
                    return Match(error, number, order, 0, flat.element_size())
        return None

    def whole(self, tensor: torch.Tensor) -> Match | None:
        """The closest, and of equal ones the first."""
        if not tensor.is_floating_point():
            return None
        flat = tensor.reshape(-1)
        fitting = (n for n in self.telling if self.program[n].value.numel() == len(flat))
        return min(filter(None, (self.compare(flat, number) for number in fitting)), default=None)

    def within(self, flat: torch.Tensor) -> Iterator[Match]:
        """The inputs and weights that were copied into it, as into constant memory."""
        for number in self.telling:
            value = self.program[number].value
            if self.program[number].func is None and 1 < value.numel() < len(flat):
                starts = flat[: len(flat) - value.numel() + 1] == value[(0,) * value.dim()].to(flat)
                for start in starts.nonzero().flatten()[:MOST_OFFSETS].tolist():
                    if match := self.compare(flat[start : start + value.numel()], number):
                        yield match._replace(offset=start * flat.element_size())
                        break
