"""Compares a kernel's result with the reference's."""

import math
from collections.abc import Callable
from typing import Any

import torch

# Bounds the temporaries for an output of gigabytes.
CHUNK = 1 << 24


def leaves(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def describe(value: Any) -> str:
    """Such as "[3, 4]" for a tensor, "([3], [4])" for two, or "NoneType"."""
    if isinstance(value, (list, tuple)):
        return "(" + ", ".join(describe(item) for item in value) + ")"
    return str(list(value.shape)) if isinstance(value, torch.Tensor) else type(value).__name__


def same_shape(result: Any, expected: Any) -> bool:
    """A scalar and a tensor of one element count as the same."""
    if isinstance(expected, (list, tuple)):
        return (
            isinstance(result, (list, tuple))
            and len(result) == len(expected)
            and all(map(same_shape, result, expected))
        )
    if not isinstance(expected, torch.Tensor):
        return type(result) is type(expected)
    return isinstance(result, torch.Tensor) and (
        result.shape == expected.shape or (expected.dim() == 0 and result.numel() == 1)
    )


def compare_chunk(result: torch.Tensor, expected: torch.Tensor, tolerance: float) -> torch.Tensor:
    """The number of mismatches, how many of them are not finite, and the largest difference."""
    wide = expected.dtype if expected.is_floating_point() else torch.float64
    wide = torch.promote_types(torch.promote_types(wide, expected.dtype), torch.float32)
    result, expected = result.to(expected.device, wide), expected.to(wide)
    wrong = ~torch.isclose(result, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    not_finite = (wrong & ~result.isfinite()).sum()
    difference = (result - expected).abs().nan_to_num(nan=0, posinf=math.inf).max()
    return torch.stack([wrong.sum().double(), not_finite.double(), difference.double()])


def compare(
    result: Any,
    expected: Any,
    tolerance: float,
    computed: Callable[[torch.Tensor], torch.Tensor | None],
) -> dict[str, Any]:
    """A NaN is a mismatch unless the reference has one in the same place."""
    if not same_shape(result, expected):
        return {"shape": describe(result), "expected_shape": describe(expected)}
    elements = 0
    rows = []
    for got, wanted in zip(leaves(result), leaves(expected), strict=True):
        if wanted is None or torch.as_tensor(wanted).numel() == 0:
            continue
        mask = computed(got) if isinstance(got, torch.Tensor) else None
        got, wanted = torch.as_tensor(got).reshape(-1), torch.as_tensor(wanted).reshape(-1)
        if mask is not None:
            got, wanted = got[mask.reshape(-1)], wanted[mask.reshape(-1)]
        if wanted.numel() == 0:
            continue
        elements += wanted.numel()
        chunks = zip(torch.split(got, CHUNK), torch.split(wanted, CHUNK), strict=True)
        rows += torch.stack([compare_chunk(*pair, tolerance) for pair in chunks]).tolist()
    largest = max((row[2] for row in rows), default=0.0)
    not_finite = int(sum(row[1] for row in rows))
    return {
        "elements": elements,
        "mismatches": int(sum(row[0] for row in rows)),
        "not_finite": not_finite,
        "max_diff": largest if math.isfinite(largest) and not not_finite else None,
    }
