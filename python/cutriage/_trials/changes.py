"""The call that a task makes, with one thing changed. Kernel and reference both get it."""

import contextlib
import inspect
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch

from cutriage._tasks.call import Call
from cutriage._tasks.load import Drawn
from cutriage._tasks.shrinker import aligned_size, odd_size
from cutriage._tasks.tensors import map_tensors, tensors_of
from cutriage._tasks.variants import CallSizes
from cutriage._trials.device import Host
from cutriage._trials.gelu import OtherGelu
from cutriage._trials.reference import Reference
from cutriage._trials.tf32 import Tf32

LARGEST_BYTES = 2 << 30
# In a deeper model, one bias that is set to zero tells nothing.
MOST_VECTORS = 4


class Inapplicable(Exception):
    """The task has no such variant. The message says why."""


class Captured(Exception):
    """Ends the model's call once its arguments are known."""


class Direct(torch.nn.Module):
    """Stands in for a task's model, and passes its inputs on as they are."""

    def __init__(self, keywords: dict[str, Any]) -> None:
        super().__init__()
        self.keywords = keywords

    def forward(self, *arguments: Any, fn: Callable[..., Any]) -> Any:
        return fn(*arguments, **self.keywords)


class Twice(torch.nn.Module):
    """Calls a model, gives the same tensors other values, and calls it again."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Any, fn: Callable[..., Any]) -> Any:
        later = map_tensors(inputs, bent)
        self.model(*inputs, fn=fn)
        for tensor, values in zip(tensors_of(inputs), tensors_of(later), strict=True):
            tensor.copy_(values)
        return self.model(*inputs, fn=fn)


def captured_calls(run: Callable[[Callable[..., Any]], Any]) -> list[Call]:
    """The call that `run` makes of the function that it is given, if it makes one."""
    calls = []

    def capture(*arguments: Any, **keywords: Any) -> None:
        calls.append(Call(arguments, keywords).map(torch.detach))
        raise Captured

    with contextlib.suppress(Captured):
        run(capture)
    return calls


def whole_numbers(value: Any) -> list[int]:
    items = list(value) if isinstance(value, list | tuple) else [value]
    return items if all(type(item) is int for item in items) else []


def drawn_vectors(model: torch.nn.Module) -> list[tuple[str, torch.Tensor]]:
    return [
        (name, weight)
        for name, weight in model.named_parameters()
        if weight.squeeze().dim() <= 1 and (weight.numel() == 1 or not is_constant(weight))
    ]


def weight_changes(model: torch.nn.Module) -> Iterator[Any]:
    vectors = drawn_vectors(model)
    for place, (name, _) in enumerate(vectors if len(vectors) <= MOST_VECTORS else []):
        yield {"change": "zero-weight", "argument": place, "name": name}


def possible_changes(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Iterator[Any]:
    """The changes of one argument that may make a difference, the mildest first."""
    names = list(inspect.signature(function).parameters) if inspect.isfunction(function) else []
    named = list(enumerate(zip(names, arguments, strict=False)))[1:]
    if any(isinstance(value, torch.Tensor) and not value.is_contiguous() for value in arguments):
        yield {"change": "contiguous-inputs", "argument": 0, "name": ""}
    for place, (name, value) in named:
        is_vector = isinstance(value, torch.Tensor) and value.squeeze().dim() <= 1
        if is_vector or any(whole_numbers(value)):
            yield {"change": "zero-argument", "argument": place, "name": name}
    for place, (name, value) in reversed(named):
        if any(number > 1 for number in whole_numbers(value)):
            yield {"change": "unit-argument", "argument": place, "name": name}


def with_argument(call: Call, place: int, number: int) -> Call:
    value = call.args[place]
    if isinstance(value, torch.Tensor):
        value = torch.full_like(value, number)
    else:
        value = type(value)([number] * len(value)) if isinstance(value, list | tuple) else number
    return Call((*call.args[:place], value, *call.args[place + 1 :]), call.kwargs)


def is_constant(tensor: torch.Tensor) -> bool:
    return bool(tensor.min() == tensor.max())


def is_flat(result: Any) -> bool:
    """Nearly one value, or the same for the first and the last of a batch."""
    tensor = tensors_of(result)[0]
    if tensor.dim() > 1 and len(tensor) > 1 and tensor[0].allclose(tensor[-1]):
        return True
    return bool(tensor.max() - tensor.min() <= 1e-2 * tensor.abs().max())


def holds_measurements(tensor: torch.Tensor) -> bool:
    """Not so for labels, masks and indexes, though they be stored as floats."""
    return (
        tensor.is_floating_point()
        and tensor.element_size() > 1
        and not tensor.equal(tensor.round())
    )


# These act on each value alone and keep zeros, so a symmetric or triangular matrix stays one.
def signed(tensor: torch.Tensor) -> torch.Tensor:
    if not holds_measurements(tensor) or is_constant(tensor) or tensor.min() < 0:
        return tensor
    return torch.where(tensor == 0, tensor, tensor - 1.25 * tensor.mean())


def heavy_tailed(tensor: torch.Tensor) -> torch.Tensor:
    if not holds_measurements(tensor):
        return tensor
    return tensor * (1 + (tensor / tensor.abs().max()).square() * 24)


def bent(tensor: torch.Tensor) -> torch.Tensor:
    """The first and the last value stay, as a cache may know a tensor by them."""
    if not holds_measurements(tensor):
        return tensor
    ends = tensor.reshape(-1)[[0, -1]]
    other = tensor * (0.5 + tensor.abs() / tensor.abs().max() / 2)
    return torch.where((tensor == ends[0]) | (tensor == ends[1]), tensor, other)


def varied(tensor: torch.Tensor) -> torch.Tensor:
    """A weight of ones or a bias of zeros hides a kernel that never reads it."""
    is_wide = tensor.is_floating_point() and tensor.element_size() > 1
    if not is_wide or tensor.numel() < 2 or not is_constant(tensor):
        return tensor
    return tensor + 0.25 + torch.rand_like(tensor) / 2


def uniform(tensor: torch.Tensor, scale: float) -> torch.Tensor:
    """Where all values are equal, it does not matter which one is read."""
    if not holds_measurements(tensor):
        return tensor
    # Near a typical value, where no function is saturated yet, and another for each tensor.
    size = 0.8 * tensor.abs().mean() + 0.2 * tensor.reshape(-1)[0].abs()
    return torch.full_like(tensor, scale * float(size))


def has_pattern(weight: torch.Tensor) -> bool:
    return weight.squeeze().dim() > 1 and holds_measurements(weight)


def level(weight: torch.Tensor) -> torch.Tensor:
    """A mean in place of a weighted sum, which saturates nothing."""
    return torch.full_like(weight, len(weight) / weight.numel())


def resized(reference: Reference, call: Call, rounding: Callable[[float, set[int]], int]) -> Call:
    sizes = {size for weight in reference.drawn.model.parameters() for size in weight.shape}
    smaller = CallSizes(reference.function, call, sizes).shrink(rounding)
    if smaller is None:
        raise Inapplicable("the reference accepts no small sizes")
    return smaller


def widen(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.double() if tensor.is_floating_point() else tensor


def changed_calls(reference: Reference, call: Call, change: str, place: int) -> Iterator[Call]:
    """The first that the reference accepts is taken."""
    match change:
        case "zero-argument" | "unit-argument":
            yield with_argument(call, place, int(change == "unit-argument"))
        case "zero-weight":
            _, chosen = drawn_vectors(call.args[0])[place]
            yield call.map_weights(lambda weight: weight * 0 if weight is chosen else weight)
        case "uniform-weights":
            if not any(map(has_pattern, call.args[0].parameters())):
                raise Inapplicable("the reference has no such weights")
            yield call.map_weights(lambda weight: level(weight) if has_pattern(weight) else weight)
        case "float64":
            yield call.map_all(widen)
        case "round-sizes" | "odd-sizes":
            yield resized(reference, call, aligned_size if change == "round-sizes" else odd_size)
        case "unusual-inputs":
            yield call.map(lambda tensor: varied(heavy_tailed(signed(tensor))))
            yield call.map(lambda tensor: varied(heavy_tailed(tensor)))
            yield call.map(lambda tensor: varied(signed(tensor)))
        case "uniform-inputs":
            yield call.map(lambda tensor: uniform(tensor, (1, -0.7, 4)[place]))
        case "other-statistics":
            buffers = set(map(id, call.args[0].buffers()))
            yield call.map_weights(lambda kept: varied(kept) if id(kept) in buffers else kept)
        case "float64-reference" | "tf32" | "other-gelu":
            yield call
        case _:
            yield call.map(TENSOR_CHANGES[change])


TENSOR_CHANGES: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "contiguous-inputs": torch.Tensor.contiguous,
    "signed-inputs": signed,
    "heavy-tailed-inputs": heavy_tailed,
    "varied-constants": varied,
}
OTHER_VALUES = {"unusual-inputs", "signed-inputs", "heavy-tailed-inputs", "varied-constants"}
WEIGHT_CHANGES = {"zero-weight", "uniform-weights", "other-statistics"}
CALL_CHANGES = {
    *TENSOR_CHANGES,
    *WEIGHT_CHANGES,
    *("zero-argument", "unit-argument", "round-sizes", "odd-sizes"),
    *("unusual-inputs", "uniform-inputs", "float64", "float64-reference", "tf32", "other-gelu"),
    *("second-call", "second-inputs"),
}


def vary(reference: Reference, change: str, place: int, device: Host) -> Reference:
    def in_float64(*arguments: Any, **keywords: Any) -> Any:
        wide = Call(arguments, keywords).map_all(widen)
        return reference.function(*wide.args, **wide.kwargs)

    def in_tf32(*arguments: Any, **keywords: Any) -> Any:
        with Tf32():
            return reference.function(*arguments, **keywords)

    def with_other_gelu(*arguments: Any, **keywords: Any) -> Any:
        with OtherGelu() as mode:
            result = reference.function(*arguments, **keywords)
        if not mode.swapped:
            raise Inapplicable("the reference has no GELU")
        return result

    if reference.bytes > LARGEST_BYTES and not change.endswith("-sizes"):
        raise Inapplicable("the task is too large for a second copy")
    if change.startswith("second-"):
        model, inputs, reduced = reference.drawn
        with device.apart():
            alone = Drawn(model, map_tensors(inputs, bent), reduced)
        drawn = Drawn(Twice(model), inputs, reduced) if change == "second-call" else alone
        return Reference(reference.function, drawn, reference.seed, device)
    others = {"float64-reference": in_float64, "tf32": in_tf32, "other-gelu": with_other_gelu}
    function = others.get(change, reference.function)
    with device.apart():
        original = captured_calls(reference.copy().call)[0]
        torch.manual_seed(reference.seed)
        for call in changed_calls(reference, original, change, place):
            same = zip(call.tensors(), original.tensors(), strict=False)
            if change in (*TENSOR_CHANGES, "float64") and all(new is old for new, old in same):
                raise Inapplicable("it changes nothing")
            drawn = Drawn(Direct(call.kwargs), call.args, reference.drawn.reduced)
            try:
                variant = Reference(function, drawn, reference.seed, device)
            except (RuntimeError, ValueError, IndexError, AssertionError) as error:
                raise Inapplicable("the reference refuses it") from error
            # A scale of zero hides any error, and so do equal weights before a softmax.
            if change.endswith(("-weight", "-weights")) and is_flat(variant.expected):
                raise Inapplicable("the reference's result no longer depends on its input")
            size = variant.magnitude
            # Near the ends of a float's range, the order of the operations decides the result.
            if size.elements == 0 or (math.isfinite(size.mean) and 1e-25 < size.largest < 1e25):
                return variant
    raise Inapplicable("the reference's result is zero or not finite")
