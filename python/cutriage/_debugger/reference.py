"""The reference's call, recorded as the task writes it and as ATen runs it."""

from typing import Any, NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from cutriage._debugger.program import (
    Functions,
    Operators,
    Place,
    Program,
    Recording,
    frames,
    name_of,
)
from cutriage._tasks.tensors import TASK_MODULE, tensors_of
from cutriage._trials.reference import Reference, named_tensors


class Recorded(NamedTuple):
    functions: Program
    operators: Program


def place_in_task(func: Any) -> Place:
    lines = (frame.f_lineno for frame in frames() if frame.f_globals.get("__name__") == TASK_MODULE)
    return Place(name_of(func), next(lines, 0))


def record_reference(reference: Reference, which: int) -> Recorded:
    """As far as it leads to one tensor of the result."""
    given = reference.copy()
    named = named_tensors(given.model, given.inputs)
    named = {name.removeprefix("model."): tensor for name, tensor in named.items()}
    current = [Place()]
    functions = Recording(named, lambda _: current[0])
    operators = Recording(named, lambda _: current[0])

    def call(func: Any, args: Any, kwargs: Any) -> Any:
        def watched(*args: Any, **kwargs: Any) -> Any:
            with Operators(operators):
                return func(*args, **kwargs)

        if getattr(func, "__name__", "") in ("__get__", "size", "dim"):
            return watched(*args, **kwargs)
        current[0] = place_in_task(func)
        before = len(functions.program)
        result = functions.call(watched, args, kwargs)
        for step in functions.program[before:]:
            step.func = step.func and func
        return result

    with sdpa_kernel(SDPBackend.MATH), Functions(call):
        result = tensors_of(given.call(reference.function))[which]
    return Recorded(functions.leading_to(result), operators.leading_to(result))


def describe(place: Place) -> str:
    return f"{place.name} (line {place.line} of the task)" if place.line else place.name


def is_uniform(tensor: torch.Tensor) -> bool:
    """One value is not: it may well be drawn."""
    return tensor.numel() != 1 and (not tensor.numel() or bool(tensor.min() == tensor.max()))
