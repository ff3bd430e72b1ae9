"""Searches for smaller sizes, on shapes alone. variants.py applies them to a call, and resize.py
to a whole task."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

# Equal dimensions stay equal, so a change maps old sizes to new ones. A negated old size stands
# for the first dimension alone.
Sizes = dict[int, int]
Rounding = Callable[[float, set[int]], int]
Cost = tuple[int, ...]

TILES = (128, 64, 32, 16)
WANTED_ELEMENTS = 20_000
MAX_ELEMENTS = 2_000_000
MOST_LENGTHENING = 20


def odd_size(size: float, taken: set[int]) -> int:
    """A prime, so that no tile divides it, and one not yet taken, so that mixed-up sizes show."""
    for candidate in range(int(size), 2, -1):
        if candidate not in taken and all(
            candidate % d for d in range(2, math.isqrt(candidate) + 1)
        ):
            return candidate
    return 3


def aligned_size(size: float, _: set[int]) -> int:
    return 1 << max(1, int(size).bit_length() - 1)


def channels(shapes: Iterable[Sequence[int]], parameter_sizes: set[int]) -> set[int]:
    """The sizes of inputs that a convolution or a norm ties to its weights."""
    return parameter_sizes & {shape[1] for shape in shapes if len(shape) > 2}


def tile_of(size: int, grid_sides: Iterable[int]) -> int:
    """What a block takes of the size, where a grid seems to cover it."""
    shares = [size // side for side in grid_sides if side > 1 and size % side == 0]
    return max((share for share in shares if share <= TILES[0]), default=1)


def halved(size: int, is_batch: bool, own_tile: int = 1) -> int:
    """Keeps the remainder by the largest tile that fits twice, and keeps a power of two one."""
    tile = next((tile for tile in TILES if 2 * tile <= size), size)
    unit = math.lcm(2 if is_batch else tile, own_tile)
    return min(size, max(size // 2 // unit, 1) * unit + size % unit)


@dataclass
class Measured:
    cost: Cost
    shapes: list[list[int]] = field(default_factory=list)
    """Of the inputs."""
    ones: set[Any] | None = None
    """The operators whose results have sizes of 1, with how many; None if they are not known."""
    is_cut_off: bool = False
    """The reference loops for too long to be measured."""

    def within(self, limit: Cost) -> bool:
        return all(part <= most for part, most in zip(self.cost, limit, strict=True))

    def flattens(self, other: "Measured") -> bool:
        """A mean over one value, say, hides that it is never divided."""
        return self.ones is not None and other.ones is not None and not self.ones <= other.ones


class Shrinker:
    """`measure` gives None for sizes that the task refuses."""

    def __init__(self, measure: Callable[[Sizes], Measured | None]) -> None:
        self._measure = measure
        self._tried: dict[frozenset[tuple[int, int]], Measured | None] = {}

    def measure(self, sizes: Sizes) -> Measured | None:
        if (key := frozenset(sizes.items())) not in self._tried:
            self._tried[key] = self._measure(sizes)
        return self._tried[key]

    def halve(
        self,
        wanted: Iterable[int],
        limit: Cost,
        batches: Sequence[int] = (),
        grid_sides: Sequence[int] = (),
    ) -> Sizes:
        """Takes each batch as far as it goes, and then always the largest size that may change."""
        sizes: Sizes = {}
        free = {size: abs(size) for size in wanted}
        last = self.measure(sizes)
        while last and free and not last.within(limit):
            largest = max(free, key=lambda size: free[size])
            size = next((batch for batch in batches if batch in free), largest)
            smaller = halved(free[size], size in batches, tile_of(abs(size), grid_sides))
            measured = self.measure(sizes | {size: smaller}) if smaller < free[size] else None
            if measured is None or measured.cost == last.cost or measured.flattens(last):
                del free[size]
            else:
                last, sizes[size], free[size] = measured, smaller, smaller
        return self.needed(sizes, limit) if last and last.within(limit) else sizes

    def needed(self, sizes: Sizes, limit: Cost) -> Sizes:
        """Where the reference loops, a size that it does not loop over was halved in vain."""
        for size in sorted(sizes, key=abs):
            others = {old: new for old, new in sizes.items() if old != size}
            if (measured := self.measure(others)) and measured.within(limit):
                sizes = others
        return sizes

    def lengthened(self, sizes: Sizes, limit: Cost) -> Sizes:
        """On data a loop can be longer than one that is measured. Its cost may grow by squares."""
        short = self.measure(sizes)
        if not short or not sizes or not short.within(limit):
            return sizes
        size = max(sizes)
        cut_off = {
            dict(tried).get(size, size)
            for tried, measured in self._tried.items()
            if measured and measured.is_cut_off
        }
        for length in sorted(cut_off, reverse=True):
            times = length / sizes[size]
            cost = tuple(int(part * times**2) for part in short.cost)
            if 1 < times <= MOST_LENGTHENING and Measured(cost).within(limit):
                return {old: new for old, new in (sizes | {size: length}).items() if old != new}
        return sizes

    def scale(self, choices: Iterable[list[int]], rounding: Rounding) -> Sizes | None:
        """Changes all sizes of one choice alike, taking the first that leaves few elements."""
        best: tuple[Cost, Sizes] | None = None
        for free in choices:
            for percent in range(100, 35, -5):
                sizes: Sizes = {}
                for size in free:
                    sizes[size] = rounding(size ** (percent / 100), set(sizes.values()))
                measured = self.measure(sizes)
                if measured and measured.within((WANTED_ELEMENTS,)):
                    return sizes
                if measured and (best is None or measured.cost < best[0]):
                    best = (measured.cost, sizes)
        return best[1] if best and best[0] <= (MAX_ELEMENTS,) else None
