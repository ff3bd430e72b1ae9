"""Draws where in a tensor the wrong values lie, as a small grid of characters."""

import math
from typing import Any

import torch

SIDE = 16
SINGLE_ROW = 64


def bands(tensor: torch.Tensor, dim: int, most: int) -> tuple[torch.Tensor, ...]:
    """The report's page works out the same edges from the number of bands."""
    size = tensor.shape[dim]
    count = min(size, most)
    return tensor.tensor_split([band * size // count for band in range(1, count)], dim)


def counts(parts: tuple[torch.Tensor, ...]) -> list[int]:
    return torch.stack([part.count_nonzero() for part in parts]).tolist()


def tallies(
    wrong: torch.Tensor, known: torch.Tensor | None, dim: int, most: int
) -> list[tuple[int, int, int]]:
    """For each band: how many values are wrong, how many were computed, and how many it has."""
    parts = bands(wrong, dim, most)
    sizes = [part.numel() for part in parts]
    computed = sizes if known is None else counts(bands(known, dim, most))
    return list(zip(counts(parts), computed, sizes, strict=True))


def contrast(wrong: torch.Tensor, known: torch.Tensor | None, dim: int) -> int:
    """How unevenly the wrong values lie along `dim`. It is coarse, so that noise makes a tie."""
    shares = [bad / computed for bad, computed, _ in tallies(wrong, known, dim, SIDE) if computed]
    return round(4 * (1 - min(shares) / max(shares)))


def cell(wrong: int, computed: int, size: int) -> str:
    if wrong:
        return "9" if wrong == computed else str(math.ceil(8 * wrong / computed))
    return "0" if computed == size else "~" if computed else "?"


def wrong_map(wrong: torch.Tensor, known: torch.Tensor | None) -> dict[str, Any] | None:
    """`known` marks what was computed, unless all was. A single value has no map."""
    dims = [dim for dim, size in enumerate(wrong.shape) if size > 1]
    if not dims:
        return None
    if len(dims) > 2:
        dims = sorted(sorted(dims, key=lambda dim: contrast(wrong, known, dim))[-2:])
    if len(dims) == 1:
        rows = [tallies(wrong, known, dims[0], SINGLE_ROW)]
    else:
        masks = None if known is None else bands(known, dims[0], SIDE)
        rows = [
            tallies(band, masks[place] if masks else None, dims[1], SIDE)
            for place, band in enumerate(bands(wrong, dims[0], SIDE))
        ]
    drawn = ["".join(cell(*tally) for tally in row) for row in rows]
    return {"shape": list(wrong.shape), "dimensions": dims, "rows": drawn}
