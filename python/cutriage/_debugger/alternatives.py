"""Changes one step of the reference at a time, until it gives what the kernel gives."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch.nn import functional
from torch.utils._pytree import tree_map_only

from cutriage._debugger.program import Program, Ref, Step
from cutriage._debugger.reference import describe
from cutriage._trials.causes import Cause

# Over all steps that are run again.
MOST_ELEMENTS = 40_000_000
MOST_RUNS = 1500

ACTIVATIONS = ("relu", "gelu", "silu", "sigmoid", "tanh", "mish", "softplus", "hardswish")
KIN: list[dict[str, Any]] = [
    {name: getattr(torch, name) for name in ("add", "sub", "mul", "div")},
    {name: getattr(torch, name) for name in ("sum", "mean", "amax", "amin")},
    {name: getattr(torch, name) for name in ("max", "min")},
    {name: getattr(torch, name) for name in ("softmax", "log_softmax")},
]
WITH_AXIS = {
    "softmax",
    "log_softmax",
    "cumsum",
    "cumprod",
    "sum",
    "mean",
    "max",
    "min",
    "logsumexp",
}
WITH_BIAS = {"linear", *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3))}


class Alternative(NamedTuple):
    cause: Cause
    message: str
    step: int
    changed: dict[int, Step]


def calling(step: Step, func: Any, *args: Any, **kwargs: Any) -> Step:
    return dataclasses.replace(step, func=func, args=args, kwargs=kwargs)


def with_operand(step: Step, old: int, new: int) -> Step:
    def swap(ref: Ref) -> Ref:
        return Ref(new) if ref.step == old else ref

    args, kwargs = tree_map_only(Ref, swap, (step.args, step.kwargs))
    return calling(step, step.func, *args, **kwargs)


def in_structure(program: Program, number: int) -> Iterator[Alternative]:
    step = program[number]
    name, first = step.place.name, max(step.operands)
    keeps_shape = program[first].value.shape == step.value.shape
    if keeps_shape:
        left_out = calling(step, torch.clone, Ref(first))
        left_out.output = 0
        yield Alternative(
            Cause.MISSING_OPERATION, f"{name} is left out", number, {number: left_out}
        )
    if (before := program[first]).operands:
        swapped = {
            first: with_operand(step, first, max(before.operands)),
            number: with_operand(before, max(before.operands), first),
        }
        message = f"{name} comes before {before.place.name}, and not after it"
        yield Alternative(Cause.STEP_ORDER, message, number, swapped)
    if keeps_shape:

        def twice(*_: Any, **operands: torch.Tensor) -> torch.Tensor:
            once = step.run(lambda operand: operands[str(operand)])
            return step.run(lambda operand: once if operand == first else operands[str(operand)])

        repeated = calling(step, twice, **{str(operand): Ref(operand) for operand in step.operands})
        repeated.output = 0
        yield Alternative(Cause.WRONG_FORMULA, f"{name} is done twice", number, {number: repeated})


def in_arguments(program: Program, number: int) -> Iterator[Alternative]:
    step = program[number]
    name, args, kwargs = step.place.name, step.args, step.kwargs

    def made(cause: Cause, message: str, func: Any, *args: Any, **kwargs: Any) -> Alternative:
        return Alternative(cause, message, number, {number: calling(step, func, *args, **kwargs)})

    if name == "gelu":
        other = "none" if kwargs.get("approximate") == "tanh" else "tanh"
        message = f"gelu is {'exact' if other == 'none' else 'approximated with tanh'}"
        yield made(Cause.APPROXIMATION, message, step.func, args[0], approximate=other)
        quick = "gelu is approximated with a sigmoid"
        yield made(Cause.APPROXIMATION, quick, lambda x: x * torch.sigmoid(1.702 * x), args[0])
    if name in WITH_BIAS and isinstance(args[2:3] and args[2], Ref):
        message = f"the bias of {name} is left out"
        yield made(
            Cause.IGNORED_PARAMETER, message, step.func, *args[:2], None, *args[3:], **kwargs
        )
    if name in ("var", "std") and len(args) <= 2:
        plain = {key: value for key, value in kwargs.items() if key != "unbiased"}
        for less, count in enumerate(("n", "n - 1")):
            message = f"{name} divides by {count}"
            yield made(Cause.WRONG_SCALE, message, step.func, *args, **plain | {"correction": less})
    if name in WITH_AXIS and ("dim" in kwargs or args[1:]):
        for axis in range(program[step.operands[0]].value.dim()):
            changed = (
                (args, kwargs | {"dim": axis})
                if "dim" in kwargs
                else ((args[0], axis, *args[2:]), kwargs)
            )
            yield made(
                Cause.LAYOUT, f"{name} goes along axis {axis}", step.func, *changed[0], **changed[1]
            )
    if name in ("sub", "div"):
        message = f"the operands of {name} are swapped"
        yield made(Cause.WRONG_FORMULA, message, getattr(torch, name), *args[::-1], **kwargs)
    for other, func in next((kin for kin in KIN if name in kin), {}).items():
        plain = {key: value for key, value in kwargs.items() if key in ("dim", "keepdim")}
        yield made(Cause.WRONG_FORMULA, f"{other} stands for {name}", func, *args, **plain)
    for other in ACTIVATIONS if name in ACTIVATIONS else ():
        message = f"{other} stands for {name}"
        yield made(Cause.WRONG_FORMULA, message, getattr(functional, other), args[0])


def find_alternative(
    program: Program, gives_result: Callable[[torch.Tensor], bool]
) -> dict[str, Any] | None:
    """The last steps are the cheapest to change, and the likeliest to be a kernel's own."""
    elements, runs = MOST_ELEMENTS, MOST_RUNS
    for number in reversed([n for n, step in enumerate(program) if step.operands]):
        for cause, message, _, changed in [
            *in_arguments(program, number),
            *in_structure(program, number),
        ]:
            values = [step.value for step in program]
            try:
                for place in range(min(changed), len(program)):
                    step = changed.get(place, program[place])
                    if place in changed or any(
                        values[n] is not program[n].value for n in step.operands
                    ):
                        values[place] = step.run(values.__getitem__)
                        elements -= sum(values[n].numel() for n in (place, *step.operands))
                        runs -= 1
                if values[-1].shape == program[-1].value.shape and gives_result(values[-1]):
                    said = f"the reference gives the same values if {message}"
                    return {
                        "cause": cause,
                        "message": said,
                        "step": describe(program[number].place),
                    }
            except (RuntimeError, TypeError, ValueError, IndexError):
                pass  # The changed steps do not fit together.
            if elements < 0 or runs < 0:
                return None
    return None
