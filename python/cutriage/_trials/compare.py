"""Compares a kernel's result with the reference's."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

from cutriage._tasks.tensors import parts_of, tensors_of

Computed = Callable[[torch.Tensor], torch.Tensor | None]

# Bounds the temporaries for an output of gigabytes, and keeps them in a CPU's cache.
CHUNK = {"cuda": 1 << 24, "cpu": 1 << 17}
# The values from the first wrong one on, among which one is chosen to be shown.
SHORTLIST = 4096


class Tolerance(NamedTuple):
    atol: float
    rtol: float
    strict_shape: bool = False

    def wrong(self, result: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
        """Whole numbers must be equal, and a NaN matches only a NaN."""
        if not (expected.is_floating_point() or expected.is_complex()):
            return result.to(expected.device) != expected
        result, expected = widened(result, expected)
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


def parts(value: Any) -> dict[Any, Any] | None:
    """None for a tensor, a number and the like."""
    return parts_of(value) or ({} if isinstance(value, list | tuple | dict) else None)


def leaves(result: Any, expected: Any) -> Iterator[tuple[Any, Any]]:
    """Of two values of the same shape, side by side."""
    if (wanted := parts(expected)) is None:
        yield result, expected
    for key, part in (wanted or {}).items():
        yield from leaves(parts_of(result)[key], part)


def chunks(tensor: torch.Tensor, like: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return torch.split(tensor.reshape(-1), CHUNK[like.device.type])


def magnitude(value: Any) -> Magnitude:
    """The mean and the largest are not finite if one value is not."""
    floats = [t for t in tensors_of(value) if t.is_floating_point() and t.numel()]
    if not floats:
        return Magnitude(0, 0, 0)
    sizes = (
        widened(chunk, chunk)[0].abs() for tensor in floats for chunk in chunks(tensor, tensor)
    )
    rows = torch.stack(
        [torch.stack([s.sum(dtype=torch.float64), s.max().double()]).cpu() for s in sizes]
    )
    count = sum(tensor.numel() for tensor in floats)
    return Magnitude(count, float(rows[:, 0].sum()) / count, float(rows[:, 1].max()))


def describe(value: Any) -> str:
    """Such as "[3, 4]" for a tensor, "([3], [4])" for two, or "NoneType"."""
    if isinstance(value, (list, tuple)):
        return "(" + ", ".join(describe(item) for item in value) + ")"
    if named := parts(value):
        return "{" + ", ".join(f"{key}: {describe(item)}" for key, item in named.items()) + "}"
    return str(list(value.shape)) if isinstance(value, torch.Tensor) else type(value).__name__


def same_shape(result: Any, expected: Any, strict: bool) -> bool:
    """Unless `strict`, a tensor of one element counts as a scalar."""
    if (wanted := parts(expected)) is not None:
        got = parts(result)
        return (
            got is not None
            and got.keys() == wanted.keys()
            and all(same_shape(got[key], part, strict) for key, part in wanted.items())
        )
    if not isinstance(expected, torch.Tensor):
        return type(result) is type(expected)
    return isinstance(result, torch.Tensor) and (
        result.shape == expected.shape
        or (not strict and expected.dim() == 0 and result.numel() == 1)
    )


def widened(result: torch.Tensor, expected: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    is_narrow = expected.is_floating_point() and expected.element_size() <= 4
    wide = (
        expected.dtype if expected.is_complex() else torch.float32 if is_narrow else torch.float64
    )
    return result.to(expected.device, wide), expected.to(wide)


def pairs(
    result: Any, expected: Any, computed: Computed
) -> Iterator[tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]]:
    """Each tensor of the result, its counterpart, and the mask of what was computed."""
    for got, wanted in leaves(result, expected):
        if isinstance(wanted, torch.Tensor | int | float) and torch.as_tensor(wanted).numel() > 0:
            mask = computed(got) if isinstance(got, torch.Tensor) else None
            yield torch.as_tensor(got), torch.as_tensor(wanted), mask


def compare_chunk(
    result: torch.Tensor, expected: torch.Tensor, tolerance: Tolerance
) -> list[float]:
    """Elements, mismatches, those not finite, the largest difference, and the two totals."""
    unequal = None if expected.is_floating_point() else tolerance.wrong(result, expected)
    result, expected = widened(result, expected)
    difference = (result - expected).abs()
    sizes = result.abs()
    # Some count twice, so that the same values in another order give another total.
    total = float(sizes.nansum(dtype=torch.float64) + sizes[::7].nansum(dtype=torch.float64))
    if (largest := float(difference.max())) <= tolerance.atol and unequal is None:
        return [len(result), 0, 0, largest, total, 0]
    wrong = tolerance.wrong(result, expected) if unequal is None else unequal
    not_finite = int((wrong & ~result.isfinite()).sum())
    largest = float(difference.nan_to_num(nan=0, posinf=math.inf).max())
    error = float((difference.nan_to_num(nan=0, posinf=0) * wrong).sum(dtype=torch.float64))
    return [len(result), int(wrong.sum()), not_finite, largest, total, error]


def finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def telling_place(result: torch.Tensor, expected: torch.Tensor, wrong: torch.Tensor) -> int:
    """An early wrong value, as that shows where the fault begins, but none that is barely wrong."""
    first = int(wrong.view(torch.uint8).argmax())
    places = first + wrong[first : first + SHORTLIST].nonzero()[:, 0]
    got, wanted = widened(result.to(expected.device)[places], expected[places])
    errors = (got - wanted).abs().nan_to_num(nan=math.inf, posinf=math.inf)
    return int(places[errors >= errors.median() / 2][0])


def wrong_element(
    name: str, result: torch.Tensor, expected: torch.Tensor, place: int
) -> dict[str, Any]:
    """The one at a flat index, as a label holds it."""
    shape = expected.shape
    index = tuple(place // shape[dim + 1 :].numel() % size for dim, size in enumerate(shape))
    got, wanted = (complex(tensor.reshape(shape)[index].item()) for tensor in (result, expected))
    values = got.real, wanted.real
    if expected.is_complex():
        is_real = abs(got.real - wanted.real) >= abs(got.imag - wanted.imag) or math.isnan(got.real)
        name = f"the {'real' if is_real else 'imaginary'} part of {name}"
        values = values if is_real else (got.imag, wanted.imag)
    own, right = (value if math.isfinite(value) else str(value) for value in values)
    return {"tensor": name, "index": index, "shape": list(shape), "got": own, "expected": right}


def other_kind(result: Any, expected: Any) -> dict[str, str]:
    """The first dtype and the first device that are not the reference's."""
    found: dict[str, str] = {}
    for got, wanted in leaves(result, expected):
        if isinstance(wanted, torch.Tensor) and got.dtype != wanted.dtype:
            own, right = (str(t.dtype).removeprefix("torch.") for t in (got, wanted))
            found.setdefault("dtype", f"{own} where the reference returns {right}")
        if isinstance(wanted, torch.Tensor) and got.device.type != wanted.device.type:
            found.setdefault("device", got.device.type)
    return found


def compare(
    result: Any, expected: Any, tolerance: Tolerance, computed: Computed, shapes_alone: bool = False
) -> dict[str, Any]:
    if not same_shape(result, expected, tolerance.strict_shape):
        return {"shape": describe(result), "expected_shape": describe(expected)}
    if shapes_alone:
        return other_kind(result, expected)
    rows = [[0.0] * 6]
    remarks: dict[str, Any] = other_kind(result, expected)
    for number, (got, wanted, mask) in enumerate(pairs(result, expected, computed), 1):
        masks = () if mask is None else chunks(mask, wanted)
        for place, pair in enumerate(zip(chunks(got, wanted), chunks(wanted, wanted), strict=True)):
            if not masks or masks[place].all():
                rows.append(compare_chunk(pair[0], pair[1], tolerance))
            elif masks[place].any():
                rows.append(compare_chunk(pair[0][masks[place]], pair[1][masks[place]], tolerance))
            if rows[-1][1] and "element" not in remarks:
                wrong = tolerance.wrong(*pair) & (masks[place] if masks else True)
                flat = place * CHUNK[wanted.device.type] + telling_place(*pair, wrong)
                name = f"tensor {number} of the result" if parts(expected) else "the result"
                remarks["element"] = wrong_element(name, got, wanted, flat)
    elements, mismatches, not_finite, largest, total, error = zip(*rows, strict=True)
    return remarks | {
        "elements": int(sum(elements)),
        "mismatches": int(sum(mismatches)),
        "not_finite": int(sum(not_finite)),
        **(
            {"max_diff": None if any(not_finite) else finite(max(largest))} if any(elements) else {}
        ),
        "result_total": finite(sum(total)) or 0,
        "error_total": finite(sum(error)) or 0,
    }
