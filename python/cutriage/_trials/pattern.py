"""Describes a wrong result: how its values relate to the right ones, and where they lie."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from cutriage._trials.compare import Computed, Tolerance, chunks, pairs, widened
from cutriage._trials.device import POISON
from cutriage._trials.wrong_map import wrong_map

Said = tuple[str, str]  # An id, and the same in words.

LARGEST = 1 << 28
SAMPLE = 1 << 15
# With fewer values, any two results are related somehow.
FEWEST = 8
# A region counts as right only if this many wrong values were to be expected in it.
SIGNIFICANT = 20
STEPS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "relu": torch.relu,
    "abs": torch.abs,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "sqrt": torch.sqrt,
    "exp": torch.exp,
    "log": torch.log,
    "reciprocal": torch.reciprocal,
}


def alike(first: torch.Tensor, second: torch.Tensor) -> bool:
    typical = float(second.abs().nanmedian().nan_to_num(posinf=0))
    close = torch.isclose(first, second, rtol=2e-4, atol=2e-4 * typical)
    return bool(close.float().mean() >= 0.98)


def sample_of(wrong: torch.Tensor) -> torch.Tensor:
    """Flat indexes of wrong values, from all over."""
    step = int(wrong.count_nonzero()) // SAMPLE | 1
    places = wrong.reshape(-1)[::step].nonzero()[:, 0] * step
    return places if len(places) else wrong.reshape(-1).nonzero()[:SAMPLE, 0]


def is_poison(values: torch.Tensor) -> bool:
    return values.is_floating_point() and bool(
        (values.contiguous().view(torch.int16) == POISON & 0xFFFF).all()
    )


def dense_strides(shape: torch.Size) -> list[int]:
    return [shape[dim + 1 :].numel() for dim in range(len(shape))]


def fits_anything(got: torch.Tensor, wanted: torch.Tensor) -> bool:
    """So it is with a small error that is over the tolerance only at values of one size."""
    factor, offset = float((got / wanted).nanmedian()), float((got - wanted).median())
    return abs(factor - 1) < 1e-2 and alike(got, factor * wanted) and alike(got, wanted + offset)


def arithmetic_relations(got: torch.Tensor, wanted: torch.Tensor) -> Iterator[Said]:
    factor = float((got / wanted).nanmedian())
    if len(got) < FEWEST:
        ratio = max(abs(factor), 1 / abs(factor)) if factor else 0
        if 1.5 < ratio < 1000 and abs(ratio - round(ratio)) < 1e-4:
            yield "scaled", f"are {factor:.5g} times the reference's"
        return
    if alike(got, factor * wanted):
        yield "scaled", f"are {factor:.5g} times the reference's"
    offset = float((got - wanted).median())
    if alike(got, wanted + offset):
        yield "offset", f"differ from the reference's by {offset:.5g}"
    for name, step in STEPS.items():
        if alike(step(got), wanted):
            yield "missing-step", f"lack a final {name}"
        if alike(got, step(wanted)):
            yield "extra-step", f"are the {name} of the reference's"


def positional_relations(
    got: torch.Tensor, expected: torch.Tensor, places: torch.Tensor
) -> Iterator[Said]:
    flat = expected.reshape(-1)
    if expected.dim() >= 2 and min(expected.shape[-2:]) > 1:
        rows, columns = expected.shape[-2:]
        inner = places % (rows * columns)
        if alike(got, flat[places - inner + inner % rows * columns + inner // rows].double()):
            yield "transposed", "are the reference's with the last two dimensions swapped"
    error = got - flat[places].double()
    for dim, stride in reversed(list(enumerate(dense_strides(expected.shape)))):
        size = expected.shape[dim]
        for shift in (1, -1, 2, -2) if size > 1 else ():
            # The values at the end of the dimension have no counterpart.
            index = places // stride % size
            inside = (index + shift >= 0) & (index + shift < size)
            moved = flat[places[inside] + shift * stride].double()
            if len(moved) >= FEWEST and alike(got[inside], moved):
                yield "shifted", f"are the reference's at index {shift:+} of dimension {dim}"
        index = places // stride % size
        if len(torch.unique(index)) * FEWEST <= len(places):
            offsets = error.new_zeros(size).scatter_reduce(
                0, index, error, "mean", include_self=False
            )
            if alike(got - offsets[index], flat[places].double()):
                yield "offset", f"differ by a constant for each index of dimension {dim}"


def relations(result: torch.Tensor, expected: torch.Tensor, places: torch.Tensor) -> Iterator[Said]:
    """What the wrong values at `places` are. The first answer is the best."""
    raw = result.reshape(-1)[places]
    got, wanted = raw.double(), expected.reshape(-1)[places].double()
    if is_poison(raw):
        yield "unwritten", "hold what fresh memory held"
    if not got.isfinite().all():
        yield "not-finite", "include NaN or infinity"
    if not got.any():
        if len(got) >= FEWEST and (wanted < 0).all():
            yield "clamped", "are 0 where the reference's are negative"
        yield "zeros", "are all 0"
    if alike(got, torch.zeros_like(got)):
        yield "zeros", "are nearly all 0"
    if len(got) >= FEWEST and (got == got[0]).all():
        yield "constant", f"are all {float(got[0]):.5g}"
    if fits_anything(got, wanted):
        return
    yield from arithmetic_relations(got, wanted)
    if len(got) >= FEWEST:
        yield from positional_relations(got, expected, places)


def is_permutation(result: torch.Tensor, expected: torch.Tensor) -> bool:
    if not FEWEST <= expected.numel() <= 1 << 22 or not expected.is_floating_point():
        return False
    got, wanted = (tensor.reshape(-1) for tensor in widened(result, expected))
    close = functools.partial(torch.allclose, rtol=1e-5, atol=1e-5 * float(wanted.abs().mean()))
    return close(got.sort()[0], wanted.sort()[0]) and not close(got, wanted)


def stands_out(wrong: int, inside: int, known: int) -> bool:
    """Whether `wrong` values among `inside` ones, and none among the others, is no accident."""
    return wrong / inside * (known - inside) >= SIGNIFICANT


def slices(wrong: torch.Tensor, known: torch.Tensor, dim: int) -> tuple[int, Said]:
    """How many values the indexes of `dim` with a wrong one hold, and which those are."""
    size = wrong.shape[dim]
    folded = (-1, size, wrong.shape[dim + 1 :].numel())
    bad = wrong.reshape(folded).any(2).any(0)
    seen = known.reshape(folded).count_nonzero((0, 2))
    good = (~bad & (seen > 0)).nonzero()[:, 0]
    indexes = bad.nonzero()[:, 0]
    first, last = int(indexes[0]), int(indexes[-1])
    if first == last and 0 < first < size - 1:
        said = "one-slice", f"at index {first} of dimension {dim}"
    elif len(good) and good[-1] < first:
        kind = "tail" if 2 * first >= size else "all-but-first"
        said = kind, f"from index {first} of {size} in dimension {dim}"
    elif len(good) and good[0] > last:
        said = "head", f"up to index {last} of {size} in dimension {dim}"
    else:
        said = "some-slices", f"at {len(indexes)} of the {size} indexes of dimension {dim}"
    return int(seen[bad].sum()), said


def regions(wrong: torch.Tensor, known: torch.Tensor) -> Iterator[tuple[int, Said]]:
    """Regions that hold every wrong value, each with the number of values in it."""
    for dim in range(wrong.dim()):
        yield slices(wrong, known, dim)
    first = int(wrong.reshape(-1).view(torch.uint8).argmax())
    kind = "tail" if 2 * first >= wrong.numel() else "all-but-first"
    yield int(known.reshape(-1)[first:].count_nonzero()), (kind, f"from flat index {first} on")
    for dims in range(1, min(wrong.dim(), 3) + 1):
        for width in (1, 2, 4):
            inner: Any = (..., *[slice(width, -width)] * dims)
            if min(wrong.shape[-dims:]) > 4 * width and not wrong[inner].any():
                inside = int(known.count_nonzero() - known[inner].count_nonzero())
                yield inside, ("border", f"within {width} of the border")


def locate(wrong: torch.Tensor, known: torch.Tensor) -> Said:
    count, total = int(wrong.count_nonzero()), int(known.count_nonzero())
    if count < total:
        inside, said = min(regions(wrong, known), key=lambda region: region[0])
        if stands_out(count, inside, total) and (said[0] != "some-slices" or inside < 0.9 * total):
            return said
    return ("everywhere", "all over") if 2 * count > total else ("scattered", "here and there")


def pattern(result: Any, expected: Any, tolerance: Tolerance, computed: Computed) -> dict[str, Any]:
    """Of the first tensor that has a wrong value."""
    for got, wanted, mask in pairs(result, expected, computed):
        if wanted.numel() > LARGEST or wanted.is_complex():
            continue
        got = got.to(wanted.device).reshape(wanted.shape).contiguous()
        wanted = wanted.contiguous()
        parts = zip(chunks(got, wanted), chunks(wanted, wanted), strict=True)
        wrong = torch.cat([tolerance.wrong(*pair) for pair in parts]).view(wanted.shape)
        known = torch.ones_like(wrong) if mask is None else mask.reshape(wanted.shape)
        wrong &= known
        if not wrong.any():
            continue
        places = sample_of(wrong)
        values = next(relations(got, wanted, places), None)
        own, right = (tensor.reshape(-1)[places].double() for tensor in (got, wanted))
        excess = own - right
        if values is None and mask is None and is_permutation(got, wanted):
            values = "permuted", "are the reference's in another order"
        if values is None and len(excess) >= 4 * FEWEST and excess.min() * excess.max() > 0:
            values = "one-sided", "are all too " + ("large" if excess[0] > 0 else "small")
        where = locate(wrong, known)
        return {
            "values": values[0] if values else "other",
            "where": where[0],
            "share": int(wrong.count_nonzero()) / int(known.count_nonzero()),
            "description": f"the wrong values lie {where[1]}"
            + (f" and {values[1]}" if values else ""),
            "map": wrong_map(wrong, None if mask is None else known),
        }
    return {}
