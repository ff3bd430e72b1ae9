"""A program in float64, with its larger operators taken apart as a kernel would compute them."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map

from cutriage._debugger.program import MOST_ELEMENTS, Place, Program, Ref, Step, leading_to
from cutriage._trials.changes import Inapplicable

aten = torch.ops.aten


class Builder:
    def __init__(self) -> None:
        self.program: Program = []
        self.place = Place()
        self.elements = 0

    def add(self, step: Step) -> Ref:
        if step.func is not None:
            step.value = step.run(lambda operand: self.program[operand].value)
        self.elements += 0 if getattr(step.func, "is_view", False) else step.value.numel()
        if self.elements > 2 * MOST_ELEMENTS:
            raise Inapplicable("the reference is too large to be taken apart")
        self.program.append(step)
        return Ref(len(self.program) - 1)

    def __call__(self, func: Any, *args: Any, part: str = "") -> Ref:
        """A part with no name is one that a kernel need not have."""
        step = Step(
            torch.empty(0), self.place, func, args, part=part or "a part", optional=not part
        )
        return self.add(step)

    def shape(self, x: Ref) -> list[int]:
        return list(self.program[x.step].value.shape)

    def axes(self, x: Ref, dims: Any) -> list[int]:
        return [dims] if isinstance(dims, int) else list(dims or range(len(self.shape(x))))


def mean(
    do: Builder, x: Ref, dims: Any = None, keep: bool = False, less: float = 0, of: str = ""
) -> Ref:
    total = do(
        aten.sum.dim_IntList, x, do.axes(x, dims), keep, part=f"the sum{of and ' of squares'}"
    )
    count = do.program[x.step].value.numel() // do.program[total.step].value.numel()
    return do(aten.div.Scalar, total, count - less, part=of or "the mean")


def variance(
    do: Builder, x: Ref, dims: Any = None, correction: Any = None, keepdim: bool = False
) -> Ref:
    apart = do(aten.sub.Tensor, x, mean(do, x, dims, True))
    less = 1 if correction is None else correction
    return mean(do, do(aten.pow.Tensor_Scalar, apart, 2), dims, keepdim, less, "the variance")


def scaled(do: Builder, apart: Ref, spread: Ref, eps: float) -> Ref:
    root = do(aten.sqrt.default, do(aten.add.Scalar, spread, eps))
    return do(
        aten.mul.Tensor, apart, do(aten.reciprocal.default, root), part="the normalised value"
    )


def normalised(do: Builder, x: Ref, dims: list[int], eps: float) -> Ref:
    apart = do(aten.sub.Tensor, x, mean(do, x, dims, True))
    squares = do(aten.pow.Tensor_Scalar, apart, 2)
    return scaled(do, apart, mean(do, squares, dims, True, 0, "the variance"), eps)


def by_channel(do: Builder, vector: Ref | None, like: Ref) -> Ref | None:
    return vector and do(aten.view.default, vector, [-1] + [1] * (len(do.shape(like)) - 2))


def affine(do: Builder, x: Ref, weight: Ref | None, bias: Ref | None) -> Ref:
    x = do(aten.mul.Tensor, x, weight) if weight else x
    return do(aten.add.Tensor, x, bias) if bias else x


def layer_norm(do: Builder, x: Ref, shape: list[int], weight: Any, bias: Any, eps: float) -> Ref:
    return affine(do, normalised(do, x, list(range(-len(shape), 0)), eps), weight, bias)


def group_norm(do: Builder, x: Ref, weight: Any, bias: Any, *sizes: Any) -> Ref:
    batch, _, _, groups, eps = sizes
    grouped = normalised(do, do(aten.reshape.default, x, [batch, groups, -1]), [2], eps)
    whole = do(aten.reshape.default, grouped, do.shape(x))
    return affine(do, whole, by_channel(do, weight, x), by_channel(do, bias, x))


def batch_norm(do: Builder, x: Ref, *rest: Any) -> Ref:
    weight, bias, centre, spread = (by_channel(do, vector, x) for vector in rest[:4])
    training, _, eps = rest[4:]
    if training or spread is None:
        return affine(do, normalised(do, x, [0, *range(2, len(do.shape(x)))], eps), weight, bias)
    return affine(do, scaled(do, do(aten.sub.Tensor, x, centre), spread, eps), weight, bias)


def exponentials(do: Builder, x: Ref, dim: int) -> tuple[Ref, Ref, Ref]:
    shifted = do(aten.sub.Tensor, x, do(aten.amax.default, x, [dim], True, part="the maximum"))
    powers = do(aten.exp.default, shifted)
    return shifted, powers, do(aten.sum.dim_IntList, powers, [dim], True, part="the sum")


def softmax(do: Builder, x: Ref, dim: int, *_: Any, **__: Any) -> Ref:
    return do(aten.div.Tensor, *exponentials(do, x, dim)[1:])


def log_softmax(do: Builder, x: Ref, dim: int, *_: Any) -> Ref:
    shifted, _powers, total = exponentials(do, x, dim)
    return do(aten.sub.Tensor, shifted, do(aten.log.default, total))


def norm(
    do: Builder, x: Ref, order: float = 2, dims: Any = None, keep: bool = False, **_: Any
) -> Ref | None:
    if order not in (1, 2):
        return None
    terms = do(aten.pow.Tensor_Scalar, x, 2) if order == 2 else do(aten.abs.default, x)
    total = do(aten.sum.dim_IntList, terms, do.axes(x, dims), keep, part="the sum")
    return do(aten.sqrt.default, total) if order == 2 else total


def convolution(do: Builder, x: Ref, weight: Ref, bias: Ref | None, *rest: Any) -> Ref:
    total = do(aten.convolution.default, x, weight, None, *rest, part="the sum")
    return affine(do, total, None, by_channel(do, bias, total))


def linear(do: Builder, bias: Ref, x: Ref, weight: Ref, **factors: Any) -> Ref | None:
    return (
        None if factors else affine(do, do(aten.mm.default, x, weight, part="the sum"), None, bias)
    )


def loss(func: Any) -> Callable[..., Ref | None]:
    def parts(do: Builder, x: Ref, target: Ref, reduction: int = 1, *rest: Any) -> Ref | None:
        return mean(do, do(func, x, target, 0, *rest, part="each term")) if reduction == 1 else None

    return parts


PARTS: dict[Any, Callable[..., Ref | None]] = {
    aten.mean.default: lambda do, x, **_: mean(do, x),
    aten.mean.dim: lambda do, *args, **_: mean(do, *args),
    aten.var.correction: variance,
    aten.native_layer_norm.default: layer_norm,
    aten.native_group_norm.default: group_norm,
    aten.native_batch_norm.default: batch_norm,
    aten._softmax.default: softmax,
    aten._safe_softmax.default: softmax,
    aten._log_softmax.default: log_softmax,
    aten.linalg_vector_norm.default: norm,
    aten.convolution.default: convolution,
    aten.addmm.default: linear,
    **{f.default: loss(f.default) for f in (aten.mse_loss, aten.smooth_l1_loss, aten.huber_loss)},
}


def in_float64(program: Program, parts: Any = PARTS) -> Program:
    do = Builder()
    refs: list[Ref] = []

    def translated(item: Any) -> Any:
        is_narrow = isinstance(item, torch.dtype) and item.is_floating_point
        return refs[item.step] if isinstance(item, Ref) else torch.float64 if is_narrow else item

    for step in program:
        args, kwargs = tree_map(translated, (step.args, step.kwargs))
        do.place, before = step.place, len(do.program)
        made = (
            parts[step.func](do, *args, **kwargs)
            if step.func in parts and not step.output
            else None
        )
        if made and made.step >= before:
            do.program[made.step].part, do.program[made.step].optional = "", False
        value = widened(step.value) if step.func is None else step.value
        refs.append(
            made or do.add(dataclasses.replace(step, value=value, args=args, kwargs=kwargs))
        )
    return leading_to(do.program, refs[-1].step)


def widened(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_floating_point() and tensor.element_size() == 1:
        raise Inapplicable("numbers of one byte are not followed")
    return tensor.double() if tensor.is_floating_point() else tensor
