"""Compares a kernel's result with the reference's."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

from cutriage.tensors import tensors_of

Computed = Callable[[torch.Tensor], torch.Tensor | None]

# Bounds the temporaries for an output of gigabytes, and keeps them in a CPU's cache.
CHUNK = {"cuda": 1 << 24, "cpu": 1 << 17}


class Tolerance(NamedTuple):
    atol: float
    rtol: float
    strict_shape: bool = False

    def wrong(self, result: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
        """A NaN is a mismatch unless the reference has one in the same place."""
        return ~torch.isclose(result, expected, rtol=self.rtol, atol=self.atol, equal_nan=True)


class Magnitude(NamedTuple):
    """Of the floating-point values of a result."""

    elements: int
    mean: float
    largest: float

    def zeros_pass(self, tolerance: Tolerance) -> bool:
        return self.elements > 0 and self.largest <= tolerance.atol + tolerance.rtol * self.largest

    def scaled(self, tolerance: Tolerance) -> Tolerance:
        """A hundredth of a typical value: rounding stays within it, and zeros do not."""
        loose = Tolerance(max(tolerance.atol, 1e-2), max(tolerance.rtol, 1e-2))
        scale = self.mean if self.zeros_pass(loose) else max(self.mean, 1)
        # Fast math flushes what is smaller to zero.
        return loose._replace(atol=max(loose.atol * scale, 1e-30))


def leaves(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def chunks(tensor: torch.Tensor, like: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return torch.split(tensor.reshape(-1), CHUNK[like.device.type])


def magnitude(value: Any) -> Magnitude:
    """The mean and the largest are not finite if one value is not."""
    floats = [t for t in tensors_of(value) if t.is_floating_point() and t.numel()]
    if not floats:
        return Magnitude(0, 0, 0)
    sizes = (chunk.abs() for tensor in floats for chunk in chunks(tensor, tensor))
    rows = torch.stack(
        [torch.stack([s.sum(dtype=torch.float64), s.max().double()]).cpu() for s in sizes]
    )
    count = sum(tensor.numel() for tensor in floats)
    return Magnitude(count, float(rows[:, 0].sum()) / count, float(rows[:, 1].max()))


def describe(value: Any) -> str:
    """Such as "[3, 4]" for a tensor, "([3], [4])" for two, or "NoneType"."""
    if isinstance(value, (list, tuple)):
        return "(" + ", ".join(describe(item) for item in value) + ")"
    return str(list(value.shape)) if isinstance(value, torch.Tensor) else type(value).__name__


def same_shape(result: Any, expected: Any, strict: bool) -> bool:
    """Unless `strict`, a tensor of one element counts as a scalar."""
    if isinstance(expected, (list, tuple)):
        return (
            isinstance(result, (list, tuple))
            and len(result) == len(expected)
            and all(same_shape(*pair, strict) for pair in zip(result, expected, strict=True))
        )
    if not isinstance(expected, torch.Tensor):
        return type(result) is type(expected)
    return isinstance(result, torch.Tensor) and (
        result.shape == expected.shape
        or (not strict and expected.dim() == 0 and result.numel() == 1)
    )


def widened(result: torch.Tensor, expected: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    wide = expected.dtype if expected.is_floating_point() else torch.float64
    wide = torch.promote_types(torch.promote_types(wide, expected.dtype), torch.float32)
    return result.to(expected.device, wide), expected.to(wide)


def pairs(
    result: Any, expected: Any, computed: Computed
) -> Iterator[tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]]:
    """Each tensor of the result, its counterpart, and the mask of what was computed."""
    for got, wanted in zip(leaves(result), leaves(expected), strict=True):
        if wanted is not None and torch.as_tensor(wanted).numel() > 0:
            mask = computed(got) if isinstance(got, torch.Tensor) else None
            yield torch.as_tensor(got), torch.as_tensor(wanted), mask


def compare_chunk(
    result: torch.Tensor, expected: torch.Tensor, tolerance: Tolerance
) -> list[float]:
    """Elements, mismatches, those not finite, the largest difference, and the two totals."""
    result, expected = widened(result, expected)
    difference = (result - expected).abs()
    sizes = result.abs()
    # Some count twice, so that the same values in another order give another total.
    total = float(sizes.nansum(dtype=torch.float64) + sizes[::7].nansum(dtype=torch.float64))
    if (largest := float(difference.max())) <= tolerance.atol:
        return [len(result), 0, 0, largest, total, 0]
    wrong = tolerance.wrong(result, expected)
    not_finite = int((wrong & ~result.isfinite()).sum())
    largest = float(difference.nan_to_num(nan=0, posinf=math.inf).max())
    error = float((difference.nan_to_num(nan=0, posinf=0) * wrong).sum(dtype=torch.float64))
    return [len(result), int(wrong.sum()), not_finite, largest, total, error]


def finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def compare(result: Any, expected: Any, tolerance: Tolerance, computed: Computed) -> dict[str, Any]:
    if not same_shape(result, expected, tolerance.strict_shape):
        return {"shape": describe(result), "expected_shape": describe(expected)}
    rows = [[0.0] * 6]
    for got, wanted, mask in pairs(result, expected, computed):
        masks = () if mask is None else chunks(mask, wanted)
        for place, pair in enumerate(zip(chunks(got, wanted), chunks(wanted, wanted), strict=True)):
            if not masks or masks[place].all():
                rows.append(compare_chunk(pair[0], pair[1], tolerance))
            elif masks[place].any():
                rows.append(compare_chunk(pair[0][masks[place]], pair[1][masks[place]], tolerance))
    elements, mismatches, not_finite, largest, total, error = zip(*rows, strict=True)
    return {
        "elements": int(sum(elements)),
        "mismatches": int(sum(mismatches)),
        "not_finite": int(sum(not_finite)),
        "max_diff": None if any(not_finite) else finite(max(largest)),
        "result_total": finite(sum(total)) or 0,
        "error_total": finite(sum(error)) or 0,
    }
