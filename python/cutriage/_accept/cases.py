"""The boundary cases of `cutriage accept`: the call that a task makes, at other sizes or values."""

import math
from collections.abc import Callable
from typing import Any

import torch

from cutriage._tasks.call import Call
from cutriage._tasks.load import Drawn
from cutriage._tasks.shrinker import odd_size
from cutriage._tasks.variants import CallSizes, resized, strided
from cutriage._trials.changes import Direct, Inapplicable, captured_calls, holds_measurements

LARGEST_TILE = 1024
# Enough for exp to overflow a float.
LARGE = 100


def call_of(drawn: Drawn) -> Call:
    """Neither the kernel nor the reference runs."""
    calls = captured_calls(lambda capture: drawn.model(*drawn.inputs, fn=capture))
    if not calls or not calls[0].tensors():
        raise Inapplicable("the task passes no tensor")
    return calls[0]


def tile_below(size: int) -> int:
    return min(1 << ((size - 1).bit_length() - 1), LARGEST_TILE)


def with_elements(tensor: torch.Tensor, first: float | None, inner: float) -> torch.Tensor:
    """Only one or two change, so that most of the result stays finite and shows a leak."""
    changed = tensor.clone()
    if first is not None:
        changed[(0,) * tensor.dim()] = first
    changed[tuple(size // 2 for size in tensor.shape)] = inner
    return changed


def unaligned(tensor: torch.Tensor) -> torch.Tensor:
    """Contiguous, and one element into its storage, as a slice may be."""
    return tensor.new_zeros(tensor.numel() + 1)[1:].view(tensor.shape).copy_(tensor)


BATCHES = {"batch-1": 1, "empty": 0}
SIZES: dict[str, Callable[[int], int]] = {
    "size-1": lambda _: 1,
    "tile-minus-1": lambda size: tile_below(size) - 1,
    "tile-plus-1": lambda size: tile_below(size) + 1,
}
NOT_FINITE: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "nan": lambda tensor: with_elements(tensor, None, math.nan),
    "infinities": lambda tensor: with_elements(tensor, -math.inf, math.inf),
}
VALUES: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "zeros": torch.zeros_like,
    "large-values": lambda tensor: tensor * LARGE,
    "large-negative-values": lambda tensor: -(tensor.abs() + 1) * LARGE,
    **NOT_FINITE,
}


def with_sizes(case: str, call: Call, search: CallSizes) -> Call:
    """Changes every size that the reference lets change."""
    if case == "odd-sizes":
        return search.shrink(odd_size) or call
    if case in BATCHES:
        wanted = dict.fromkeys(call.tensors()[0].shape[:1], BATCHES[case])
    else:
        wanted = {size: SIZES[case](size) for size in search.free}
    sizes: dict[int, int] = {}
    for old, new in wanted.items():
        if search.accepts(sizes | {old: new}):
            sizes[old] = new
    return resized(call, sizes)


def case_call(case: str, drawn: Drawn, reference: Callable[..., Any]) -> Call:
    """The empty case is the task's own call."""
    call = call_of(drawn)
    first = call.tensors()[0]
    if not case:
        return call
    if case in VALUES:
        if not holds_measurements(first):
            raise Inapplicable("the first tensor holds whole numbers, such as indexes")
        return call.map(lambda tensor: VALUES[case](tensor) if tensor is first else tensor)
    if case == "unaligned":
        return call.map(lambda tensor: unaligned(tensor) if tensor is first else tensor)
    if case == "strided":
        if (other := strided(first)).is_contiguous():
            raise Inapplicable("the first tensor has only one layout")
        return call.map(lambda tensor: other if tensor is first else tensor)
    weights = {size for weight in drawn.model.parameters() for size in weight.shape}
    changed = with_sizes(case, call, CallSizes(reference, call, weights))
    if [t.shape for t in changed.tensors()] == [t.shape for t in call.tensors()]:
        raise Inapplicable("the reference takes no such sizes")
    return changed


def case_drawn(case: str, drawn: Drawn, reference: Callable[..., Any]) -> Drawn:
    call = case_call(case, drawn, reference)
    return Drawn(Direct(call.kwargs), call.args)


def describe_call(call: Call) -> str:
    return ", ".join(str(list(tensor.shape)) for tensor in call.tensors())
