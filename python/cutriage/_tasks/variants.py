"""Finds other calls that a task's reference accepts: other sizes, another layout, another dtype."""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import torch

from cutriage._tasks.call import Call, run_reference
from cutriage._tasks.tensors import models_of, tensors_of
from cutriage._tasks.trace import Cost, Trace

Sizes = dict[int, int]  # Equal dimensions stay equal, so a change maps old sizes to new ones.
Rounding = Callable[[float, set[int]], int]

WANTED_ELEMENTS = 20_000
MAX_ELEMENTS = 2_000_000
# Dimensions below these are taken for the operator's own constants, such as a filter's width.
SMALLEST_INPUT_SIZE = 8
SMALLEST_PARAMETER_SIZE = 12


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


def resized(call: Call, sizes: Sizes) -> Call:
    """Keeps a corner of each tensor, so a triangular matrix or a mask is still one."""

    def corner(tensor: torch.Tensor) -> torch.Tensor:
        kept = [min(size, sizes.get(size, size)) for size in tensor.shape]
        if tensor.is_meta:
            return torch.empty(kept, dtype=tensor.dtype, device="meta")
        part = tensor[tuple(map(slice, kept))]
        part = part.clone(memory_format=torch.contiguous_format)
        if part.dtype == torch.int64 and part.numel():
            # These may be indexes into a dimension that shrank.
            largest = int(part.max())
            part %= next((sizes[size] for size in sorted(sizes) if size > largest), largest + 1)
        return part

    def shape(value: Any) -> Any:
        is_shape = isinstance(value, tuple | list) and all(type(item) is int for item in value)
        return type(value)([sizes.get(item, item) for item in value]) if is_shape else value

    smaller = call.map(corner)
    return Call(
        tuple(map(shape, smaller.args)),
        {name: shape(value) for name, value in smaller.kwargs.items()},
    )


class Shrinker:
    """Searches on shapes alone, for at most `steps`."""

    def __init__(
        self,
        reference: Callable[..., Any],
        call: Call,
        parameter_sizes: set[int],
        steps: float = math.inf,
        shapes: dict[Hashable, Any] | None = None,
    ) -> None:
        self.reference = reference
        self.call = call
        self.outline = call.on_meta()
        self.steps = steps
        self.shapes = {} if shapes is None else shapes
        self.parameter_sizes = parameter_sizes
        self.tried: dict[frozenset[tuple[int, int]], int | None] = {}
        self.all = {size for tensor in call.tensors() for size in tensor.shape}
        # A whole model keeps its weights, and without data not every operator checks its channels.
        held = [tensor.shape for tensor in call.tensors() if models_of(call.args)]
        self.candidates = [
            size
            for size in sorted(self.all - channels(held, parameter_sizes), reverse=True)
            if size >= (SMALLEST_PARAMETER_SIZE if size in parameter_sizes else SMALLEST_INPUT_SIZE)
        ]

    @property
    def free(self) -> list[int]:
        return list(filter(self.is_free, self.candidates))

    def is_free(self, size: int) -> bool:
        return self.elements({size: odd_size(size, self.all - {size})}) is not None

    def elements(self, sizes: Sizes) -> int | None:
        """How large the call is with these sizes; None if the reference refuses them."""
        key = frozenset(sizes.items())
        if key not in self.tried and self.steps > 0:
            call = resized(self.outline, sizes)
            counts = [tensor.numel() for tensor in call.tensors()]
            trace = Trace(Cost(self.steps, math.inf, math.inf), self.shapes)
            self.tried[key] = None
            with contextlib.suppress(Exception):
                results = tensors_of(run_reference(self.reference, call, trace).results)
                self.tried[key] = max(counts + [t.numel() // 4 for t in results], default=0)
            self.steps -= trace.spent + len(counts)
        return self.tried.get(key)

    def sizes(self, rounding: Rounding) -> Sizes | None:
        """Leaves the sizes of the model's parameters alone where that gives a small enough call."""
        best: tuple[int, Sizes] | None = None
        for kept in (self.parameter_sizes, set()):
            free = [size for size in self.candidates if size not in kept and self.is_free(size)]
            for percent in range(100, 35, -5):
                sizes: Sizes = {}
                for size in free:
                    sizes[size] = rounding(size ** (percent / 100), set(sizes.values()))
                elements = self.elements(sizes)
                if elements is not None and elements <= WANTED_ELEMENTS:
                    return sizes
                if elements is not None and (best is None or elements < best[0]):
                    best = (elements, sizes)
        return best[1] if best and best[0] <= MAX_ELEMENTS else None

    def shrink(self, rounding: Rounding) -> Call | None:
        sizes = self.sizes(rounding)
        return None if sizes is None else resized(self.call, sizes)


def strided(tensor: torch.Tensor) -> torch.Tensor:
    """The same values, in another order in memory."""
    if tensor.dim() >= 2 and min(tensor.shape[-2:]) > 1:
        return tensor.mT.contiguous().mT
    return torch.stack([tensor, torch.zeros_like(tensor)], dim=-1)[..., 0]


def variants(
    call: Call, odd_sizes: Sizes | None, aligned_sizes: Sizes | None, name: str
) -> Iterator[tuple[str, str, Call]]:
    """Yields what changed, how to say it, and the call. `name` is that of the first tensor."""
    if odd_sizes and any(old != new for old, new in odd_sizes.items()):
        odd = resized(call, odd_sizes)
        yield "size", f"with {name} of shape {list(odd.tensors()[0].shape)}", odd
    if aligned_sizes is None:
        return
    aligned = resized(call, aligned_sizes)
    first = aligned.tensors()[0]
    other = strided(first)
    if not other.is_contiguous():
        layout = f"with {name} of shape {list(other.shape)} and strides {list(other.stride())}"
        yield "layout", layout, aligned.map(lambda tensor: other if tensor is first else tensor)
    if any(tensor.dtype == torch.float32 for tensor in aligned.tensors()):
        wide = aligned.map(
            lambda tensor: tensor.double() if tensor.dtype == torch.float32 else tensor
        )
        yield "dtype", f"with float64 tensors and {name} of shape {list(first.shape)}", wide
