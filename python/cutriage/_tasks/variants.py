"""Finds other calls that a task's reference accepts: other sizes, another layout, another dtype."""

import math
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import torch

from cutriage._tasks.call import Call, run_reference
from cutriage._tasks.shrinker import Measured, Rounding, Shrinker, Sizes, channels, odd_size
from cutriage._tasks.tensors import models_of, tensors_of
from cutriage._tasks.trace import Cost, Trace

# Dimensions below these are taken for the operator's own constants, such as a filter's width.
SMALLEST_INPUT_SIZE = 8
SMALLEST_PARAMETER_SIZE = 12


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


class CallSizes:
    """Which other sizes a reference accepts, as far as `steps` allow to find out."""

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
        self.shrinker = Shrinker(self._elements)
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
        return self.accepts({size: odd_size(size, self.all - {size})})

    def accepts(self, sizes: Sizes) -> bool:
        return self.shrinker.measure(sizes) is not None

    def _elements(self, sizes: Sizes) -> Measured | None:
        if self.steps <= 0:
            return None
        call = resized(self.outline, sizes)
        counts = [tensor.numel() for tensor in call.tensors()]
        trace = Trace(Cost(self.steps, math.inf, math.inf), self.shapes)
        try:
            results = tensors_of(run_reference(self.reference, call, trace).results)
            return Measured((max(counts + [t.numel() // 4 for t in results], default=0),))
        except Exception:
            return None
        finally:
            self.steps -= trace.spent + len(counts)

    def sizes(self, rounding: Rounding) -> Sizes | None:
        """Leaves the sizes of the model's parameters alone where that gives a small enough call."""
        choices = (
            [size for size in self.candidates if size not in kept and self.is_free(size)]
            for kept in (self.parameter_sizes, set())
        )
        return self.shrinker.scale(choices, rounding)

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
