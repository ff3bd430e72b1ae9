"""The call that a task makes, with one thing changed. Kernel and reference both get it."""

import contextlib
import enum
import inspect
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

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


class Own(NamedTuple):
    """The task's own call, and the argument or the variant that the trial names."""

    reference: Reference
    call: Call
    place: int


# The first call that the reference accepts is taken.
Calls = Callable[[Own], Iterable[Call]]
Run = Callable[[Callable[..., Any], Call], Any]
# All but RUN need a reference of their own. A candidate's model gets the WEIGHTS and BUFFERS too.
Alters = enum.Enum("Alters", "RUN CALL DISTRIBUTION WEIGHTS BUFFERS SIZES")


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
        yield {"change": Experiment.ZERO_WEIGHT.id, "argument": place, "name": name}


def possible_changes(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Iterator[Any]:
    """The changes of one argument that may make a difference, the mildest first."""
    names = list(inspect.signature(function).parameters) if inspect.isfunction(function) else []
    named = list(enumerate(zip(names, arguments, strict=False)))[1:]
    for place, (name, value) in named:
        is_vector = isinstance(value, torch.Tensor) and value.squeeze().dim() <= 1
        if is_vector or any(whole_numbers(value)):
            yield {"change": Experiment.ZERO_ARGUMENT.id, "argument": place, "name": name}
    for place, (name, value) in reversed(named):
        if any(number > 1 for number in whole_numbers(value)):
            yield {"change": Experiment.UNIT_ARGUMENT.id, "argument": place, "name": name}


def with_argument(own: Own, number: int) -> Call:
    _, call, place = own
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


def with_zero_weight(own: Own) -> list[Call]:
    _, chosen = drawn_vectors(own.call.args[0])[own.place]
    return [own.call.map_weights(lambda weight: weight * 0 if weight is chosen else weight)]


def with_other_statistics(own: Own) -> list[Call]:
    buffers = set(map(id, own.call.args[0].buffers()))
    return [own.call.map_weights(lambda kept: varied(kept) if id(kept) in buffers else kept)]


def with_unusual_inputs(own: Own) -> Iterator[Call]:
    yield own.call.map(lambda tensor: varied(heavy_tailed(signed(tensor))))
    yield own.call.map(lambda tensor: varied(heavy_tailed(tensor)))
    yield own.call.map(lambda tensor: varied(signed(tensor)))


def unless_same(own: Own, call: Call) -> list[Call]:
    if all(new is old for new, old in zip(call.tensors(), own.call.tensors(), strict=False)):
        raise Inapplicable("it changes nothing")
    return [call]


def each_input(change: Callable[[torch.Tensor], torch.Tensor]) -> Calls:
    return lambda own: unless_same(own, own.call.map(change))


def resized(own: Own, rounding: Callable[[float, set[int]], int]) -> list[Call]:
    sizes = {size for weight in own.reference.drawn.model.parameters() for size in weight.shape}
    smaller = CallSizes(own.reference.function, own.call, sizes).shrink(rounding)
    if smaller is None:
        raise Inapplicable("the reference accepts no small sizes")
    return [smaller]


def widen(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.double() if tensor.is_floating_point() else tensor


def in_float64(function: Callable[..., Any], call: Call) -> Any:
    wide = call.map_all(widen)
    return function(*wide.args, **wide.kwargs)


def in_tf32(function: Callable[..., Any], call: Call) -> Any:
    with Tf32():
        return function(*call.args, **call.kwargs)


def with_other_gelu(function: Callable[..., Any], call: Call) -> Any:
    with OtherGelu() as mode:
        result = function(*call.args, **call.kwargs)
    if not mode.swapped:
        raise Inapplicable("the reference has no GELU")
    return result


class Experiment(enum.Enum):
    """A row is the id, what it alters, the changed call, and how the reference is run on that."""

    # The trial's other fields make these, or the code that names them.
    OWN_CALL = ""
    REPEAT = "none"
    SMALL_SHAPES = "small-shapes"
    SMALL_MODEL = "small-model"
    COPIED_WEIGHTS = "copied-weights"
    COMPARE_MODELS = "compare-models"
    REFERENCE_LAYER = "reference-layer"
    EVAL_MODE = "eval-mode"
    ZEROED_MEMORY = "zeroed-memory"
    SERIAL_STREAMS = "serial-streams"
    REVERSED_SCHEDULE = "reversed-schedule"
    NO_DEVICE_SYNC = "no-device-sync"
    DEBUGGER = "debugger"
    PATCH = "patch"
    NO_FAST_MATH = "no-fast-math"

    SECOND_CALL = "second-call", Alters.CALL
    SECOND_INPUTS = "second-inputs", Alters.CALL
    CONTIGUOUS_INPUTS = "contiguous-inputs", Alters.CALL, each_input(torch.Tensor.contiguous)
    ZERO_ARGUMENT = "zero-argument", Alters.CALL, lambda own: [with_argument(own, 0)]
    UNIT_ARGUMENT = "unit-argument", Alters.CALL, lambda own: [with_argument(own, 1)]
    FLOAT64 = "float64", Alters.CALL, lambda own: unless_same(own, own.call.map_all(widen))
    FLOAT64_REFERENCE = "float64-reference", Alters.CALL, None, in_float64
    TF32 = "tf32", Alters.CALL, None, in_tf32
    OTHER_GELU = "other-gelu", Alters.CALL, None, with_other_gelu
    UNUSUAL_INPUTS = "unusual-inputs", Alters.DISTRIBUTION, with_unusual_inputs
    SIGNED_INPUTS = "signed-inputs", Alters.DISTRIBUTION, each_input(signed)
    HEAVY_TAILED_INPUTS = "heavy-tailed-inputs", Alters.DISTRIBUTION, each_input(heavy_tailed)
    VARIED_CONSTANTS = "varied-constants", Alters.DISTRIBUTION, each_input(varied)
    ZERO_WEIGHT = "zero-weight", Alters.WEIGHTS, with_zero_weight
    OTHER_STATISTICS = "other-statistics", Alters.BUFFERS, with_other_statistics
    ROUND_SIZES = "round-sizes", Alters.SIZES, lambda own: resized(own, aligned_size)
    ODD_SIZES = "odd-sizes", Alters.SIZES, lambda own: resized(own, odd_size)

    def __init__(
        self,
        name: str,
        alters: Alters = Alters.RUN,
        calls: Calls | None = None,
        run: Run | None = None,
    ) -> None:
        self.id, self.alters, self.calls, self.run = name, alters, calls, run

    @classmethod
    def of(cls, trial: dict[str, Any]) -> "Experiment":
        for experiment in cls:
            if experiment.id == trial["change"]:
                return experiment
        raise ValueError(f"unknown experiment {trial['change']!r}")


def vary(reference: Reference, experiment: Experiment, place: int, device: Host) -> Reference:
    def function(*arguments: Any, **keywords: Any) -> Any:
        if experiment.run:
            return experiment.run(reference.function, Call(arguments, keywords))
        return reference.function(*arguments, **keywords)

    if reference.bytes > LARGEST_BYTES and experiment.alters is not Alters.SIZES:
        raise Inapplicable("the task is too large for a second copy")
    if experiment in (Experiment.SECOND_CALL, Experiment.SECOND_INPUTS):
        model, inputs, reduced = reference.drawn
        with device.apart():
            alone = Drawn(model, map_tensors(inputs, bent), reduced)
        drawn = (
            Drawn(Twice(model), inputs, reduced) if experiment is Experiment.SECOND_CALL else alone
        )
        return Reference(reference.function, drawn, reference.seed, device)
    with device.apart():
        own = Own(reference, captured_calls(reference.copy().call)[0], place)
        torch.manual_seed(reference.seed)
        for call in experiment.calls(own) if experiment.calls else [own.call]:
            drawn = Drawn(Direct(call.kwargs), call.args, reference.drawn.reduced)
            try:
                variant = Reference(function, drawn, reference.seed, device)
            except (RuntimeError, ValueError, IndexError, AssertionError) as error:
                raise Inapplicable("the reference refuses it") from error
            # A scale of zero hides any error, and so do equal weights before a softmax.
            if experiment.alters is Alters.WEIGHTS and is_flat(variant.expected):
                raise Inapplicable("the reference's result no longer depends on its input")
            size = variant.magnitude
            # Near the ends of a float's range, the order of the operations decides the result.
            if size.elements == 0 or (math.isfinite(size.mean) and 1e-25 < size.largest < 1e25):
                return variant
    raise Inapplicable("the reference's result is zero or not finite")
