"""The tolerance of one trial. corpus/harness.cpp has the numbers."""

from typing import Any

import torch

from cutriage._tasks.tensors import tensors_of
from cutriage._trials.compare import Tolerance, compare
from cutriage._trials.reference import Reference

STRICT = Tolerance(1e-4, 1e-4)
# Of a value and of a typical one. A sum of a million floats, one after another, stays within it.
ROUNDING = 2e-4
TIMES_THE_REFERENCES = 30


def kind_of(dtype: torch.dtype) -> str:
    return {1: "byte", 2: "half"}.get(dtype.itemsize, "full")


def narrowest(tensors: list[torch.Tensor]) -> list[torch.dtype]:
    dtypes = (tensor.dtype for tensor in tensors if tensor.is_floating_point())
    return sorted(dtypes, key=lambda dtype: dtype.itemsize)[:1]


def tolerance_of(trial: dict[str, Any], reference: Reference) -> Tolerance:
    """By the dtype of the result, or that of the first input where its tolerance is looser."""
    rules = trial["tolerance"]
    table = rules["by_dtype"]
    dtypes = narrowest(tensors_of(reference.expected))
    if not rules["by_result_alone"]:
        first = tensors_of(reference.drawn.inputs)[:1]
        dtypes += [t.dtype for t in first if t.is_floating_point() or "whole" in table]
    names = [(str(dtype).removeprefix("torch."), dtype) for dtype in dtypes or [torch.float32]]
    atol, rtol = max(
        table.get(name) or table[kind_of(dtype) if dtype.is_floating_point else "whole"]
        for name, dtype in names
    )
    atol, rtol = rules.get("atol", atol), rules.get("rtol", rtol)
    if rules["by_largest"] and reference.magnitude.largest < float("inf"):
        atol, rtol = atol + rtol * reference.magnitude.largest, 0
    return Tolerance(atol, rtol, rules["strict_shape"])


def rounding_of(plain: Reference, exact: Reference, tolerance: Tolerance) -> float:
    """An error that the reference's own shows to be possible. `exact` is the same in float64."""
    own = compare(plain.expected, exact.expected, tolerance, lambda _: None).get("max_diff")
    return TIMES_THE_REFERENCES * float(own or 0)


def beyond_rounding(plain: Reference, exact: Reference, tolerance: Tolerance) -> Tolerance:
    """What rounding in float32 cannot pass."""
    atol = ROUNDING * exact.magnitude.mean + rounding_of(plain, exact, tolerance)
    return tolerance._replace(atol=max(atol, STRICT.atol), rtol=ROUNDING)
