"""Which values of each step of a program go into one element of its result."""

import enum
from collections.abc import Callable, Container
from typing import Any

import torch

from cutriage._debugger.program import Program, Step, name_of

MOVES = {
    *("clone", "copy", "to_copy", "unsafe_view", "reshape", "cat", "stack", "constant_pad_nd"),
    *("flip", "roll", "repeat", "index", "index_select", "gather", "embedding", "tril", "triu"),
    *("diag_embed", "diagonal_copy", "pixel_shuffle", "channel_shuffle", "upsample_nearest2d"),
}
SUMS = {
    *("sum", "mean", "cumsum", "mm", "bmm", "mv", "dot", "addmm", "baddbmm", "convolution"),
    *("avg_pool2d", "avg_pool3d", "adaptive_avg_pool2d", "adaptive_avg_pool3d"),
}
SELECTIONS = {"amax", "amin", "max", "min", "prod", "logsumexp"}
SCANS = {"cumprod", "cummax", "cummin", "logcumsumexp"}
POOLS = {"max_pool2d_with_indices": 2, "max_pool3d_with_indices": 3}
# PyTorch does not tag every pointwise operator. One that keeps the shape and takes no axis is one.
WITHOUT_AXES = {"Tensor", "Optional[Tensor]", "number", "Optional[number]", "float", "str"}
LOSSES = {"mse_loss", "smooth_l1_loss", "huber_loss"}


class Kind(enum.IntEnum):
    """As in debugger/oracle.h."""

    GIVEN, MOVE, POINTWISE, SCALING, REDUCTION, OTHER = range(6)


def kind_of(step: Step) -> Kind:
    if step.func is None or not step.operands:
        return Kind.GIVEN
    name = name_of(step.func)
    if step.func.is_view or name in MOVES:
        return Kind.MOVE
    if name in ("mul", "div") and len(step.operands) == 1:
        return Kind.SCALING
    if torch.Tag.pointwise in step.func.tags or (name in LOSSES and step.args[2:3] == (0,)):
        return Kind.POINTWISE
    if name in {*SUMS, *SELECTIONS, *SCANS, *POOLS}:
        return Kind.REDUCTION
    types = {str(argument.type) for argument in step.func._schema.arguments}
    is_plain = types <= WITHOUT_AXES and step.value.dim() > 0 and not name.startswith("linalg")
    return Kind.POINTWISE if is_plain else Kind.OTHER


def windows(x: torch.Tensor, step: Step, rank: int) -> torch.Tensor:
    """The sum over each window of a max pool."""
    given = [*step.args[1:5], *[[], [], [0], [1]][len(step.args) - 1 :]]
    size, stride, padding, dilation = (list(one or given[0]) * rank for one in given)
    # With ceil_mode, the last window hangs over.
    pads = [
        n for axis in reversed(range(rank)) for n in (padding[axis], padding[axis] + stride[axis])
    ]
    planes = torch.nn.functional.pad(x.reshape(-1, 1, *x.shape[-rank:]), pads)
    convolve = torch.conv2d if rank == 2 else torch.conv3d
    sums = convolve(planes, torch.ones(1, 1, *size[:rank]), None, stride[:rank], 0, dilation[:rank])
    for axis in range(-rank, 0):
        sums = sums.narrow(axis, 0, step.value.shape[axis])
    return sums.reshape(step.value.shape)


def spread(step: Step, value_of: Callable[[int], torch.Tensor]) -> torch.Tensor:
    """A sum of all that each element can depend on, whatever the values are."""
    name, kind = name_of(step.func), kind_of(step)
    operands = [value_of(operand) for operand in step.operands]
    if kind is Kind.MOVE or name in SUMS:
        return step.run(value_of)
    if name in POOLS:
        return windows(operands[0], step, POOLS[name])
    if name in SCANS:
        return operands[0].cumsum(step.args[1])
    if name in SELECTIONS and len(operands) == 1:
        return operands[0].sum(*step.args[1:2]).reshape(step.value.shape)
    fits = all(
        one.dim() <= step.value.dim()
        and all(a in (1, b) for a, b in zip(one.shape[::-1], step.value.shape[::-1], strict=False))
        for one in operands
    )
    each = operands if kind in (Kind.POINTWISE, Kind.SCALING) and fits else map(torch.sum, operands)
    return sum(each, torch.zeros(step.value.shape))


Slopes = dict[int, torch.Tensor]


def carry_back(
    program: Program,
    seeds: list[torch.Tensor],
    prepare: Callable[[torch.Tensor], torch.Tensor],
    run: Callable[[Step, Any], torch.Tensor],
    stops: Container[int] = (),
) -> list[Slopes]:
    """One step at a time, so that each can be run on other values than the one before gave."""
    found: list[Slopes] = [{len(program) - 1: seed} for seed in seeds]
    for number, step in reversed(list(enumerate(program))):
        if number in stops or number not in found[0] or not step.operands:
            continue
        values = {operand: program[operand].value for operand in step.operands}
        inputs = {
            operand: prepare(value).detach().requires_grad_()
            for operand, value in values.items()
            if value.is_floating_point()
        }
        with torch.enable_grad():
            result = run(step, (values | inputs).__getitem__)
        for slopes in found if result.requires_grad else []:
            seed = prepare_seed(slopes[number], run).to(result.dtype)
            parts = torch.autograd.grad(
                result, [*inputs.values()], seed, retain_graph=True, materialize_grads=True
            )
            for operand, part in zip(inputs, parts, strict=True):
                slopes[operand] = slopes.get(operand, 0) + part.nan_to_num(0, 0, 0)
    return found


def prepare_seed(slope: torch.Tensor, run: Any) -> torch.Tensor:
    return slope != 0 if run is spread else slope


def seeds_for(program: Program, elements: list[int]) -> list[torch.Tensor]:
    seeds = [torch.zeros(program[-1].value.shape, dtype=torch.float64) for _ in elements]
    for seed, element in zip(seeds, elements, strict=True):
        seed.view(-1)[element] = 1
    return seeds


def slopes_of(program: Program, elements: list[int], stops: Container[int]) -> list[Slopes]:
    """The derivatives of each element, as far back as the stops."""
    return carry_back(program, seeds_for(program, elements), lambda value: value, Step.run, stops)


def reach_of(program: Program, elements: list[int]) -> list[Slopes]:
    """Not zero for each value that an element could depend on."""
    return carry_back(program, seeds_for(program, elements), lambda v: torch.ones(v.shape), spread)
