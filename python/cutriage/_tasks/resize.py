"""Draws a task's inputs, in smaller shapes where the CPU cannot manage the real ones."""

import contextlib
import dataclasses
import types
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from cutriage._tasks.gpu_random import AsOnGpu
from cutriage._tasks.load import MIB, Drawn, Task
from cutriage._tasks.shrinker import Cost, Measured, Shrinker, Sizes, channels
from cutriage._tasks.tensors import tensors_of
from cutriage._tasks.trace import needs_values

FACTORIES = (
    torch.rand,
    torch.randn,
    torch.randint,
    torch.zeros,
    torch.ones,
    torch.empty,
    torch.full,
)
LARGEST_BATCH = 256
READ = torch.ops.aten._local_scalar_dense.default

# Bytes and operations.
LIMIT = (540 * MIB, 150 * 10**9)
# Most kernels run whole within the work budget at this size.
SMALL = (8 * MIB, 40 * 10**6)
# The debugger keeps each value that a block computes, and every step of the reference.
TINY, TINY_WEIGHTS = (1 * MIB, 10**7), 2 * MIB
# A worker holds four copies of the weights.
MOST_WEIGHTS, FEWER_WEIGHTS = 640 * MIB, 32 * MIB
# Without data, a recurrent model takes a minute for a long sequence.
MOST_OPERATORS = 5000
# A kernel may list the two or three values of a size, but not more.
FEWEST_VALUES = 4


class TooManyOperators(Exception):
    pass


class OperatorLimit(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """For a run on shapes alone. Each real number that Python reads from a tensor is 1."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.left = MOST_OPERATORS
        self.ones: set[Any] = set()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.left -= 1
        if self.left < 0:
            raise TooManyOperators
        # A whole number that is read may be a length or an index, which smaller shapes must fit.
        if func is READ and args[0].is_meta and args[0].is_floating_point():
            return 1.0
        result = func(*args, **(kwargs or {}))
        self.ones |= {(func, list(t.shape).count(1)) for t in tensors_of(result) if 1 in t.shape}
        return result


def resize(value: Any, sizes: Sizes) -> Any:
    if isinstance(value, list | tuple):
        return type(value)([resize(item, sizes) for item in value])
    return sizes.get(value, value) if isinstance(value, int) and value > 0 else value


def resize_shape(arguments: Any, sizes: Sizes) -> Any:
    """A shape, or the arguments of a factory, which hold a shape or are one."""
    if any(isinstance(item, list | tuple) for item in arguments):
        return [
            (resize_shape if isinstance(item, list | tuple) else resize)(item, sizes)
            for item in arguments
        ]
    shape = resize(list(arguments), sizes)
    if shape and isinstance(arguments[0], int):
        shape[0] = sizes.get(-arguments[0], shape[0])
    return shape


class Resized(TorchFunctionMode):
    """Inside, new tensors get the changed sizes."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if func in FACTORIES:
            args = tuple(resize_shape(args, self.sizes))
            if "size" in kwargs:
                kwargs["size"] = resize_shape(kwargs["size"], self.sizes)
        return func(*args, **kwargs)


def measure(task: Task, sizes: Sizes) -> Measured | None:
    """Without any data; None if the task refuses that."""
    try:
        with torch.device("meta"):
            model = task.build_model()
            with Resized(sizes):
                inputs = task.build_inputs()
            with FlopCounterMode(display=False) as counter, OperatorLimit() as seen:
                result = model(*inputs, fn=task.reference)
        operations, ones = counter.get_total_flops(), seen.ones
    except TooManyOperators:
        result, operations, ones = None, 2 * LIMIT[1], None
    except Exception:
        return None
    size = sum(tensor.nbytes for tensor in tensors_of([inputs, result]))
    shapes = [list(tensor.shape) for tensor in tensors_of(inputs)]
    return Measured((size, operations), shapes, ones, is_cut_off=ones is None)


def shrink(task: Task, limit: Cost, grid_sides: tuple[int, ...] = ()) -> Sizes:
    shrinker = Shrinker(lambda sizes: measure(task, sizes))
    whole = shrinker.measure({})
    shapes = whole.shapes if whole else []
    # Without data, not every operator checks that its input fits its weights.
    fixed = channels(shapes, {size for weight in outline_of(task) for size in weight.shape})
    free = [size for shape in shapes for size in shape if size > 1 and size not in fixed]
    # The rows of a matrix are tiled like any other dimension.
    leading = (next((size for size in s[:-2] if size > 1), 1) for s in shapes if len(s) > 2)
    batch = next((size for size in leading if size <= LARGEST_BATCH), 0)
    if batch in fixed:
        batch = -batch
        free.append(batch)
    batches = [batch]
    if whole and whole.is_cut_off:
        # A loop in Python goes over heads and the like as it does over the batch. No block
        # takes a tile of those, whatever the grids seem to show.
        batches += [size for shape in shapes for size in shape[:-2] if size <= LARGEST_BATCH]
        grid_sides = ()
    sizes = shrinker.halve(free, limit, batches, grid_sides)
    # A loop that runs once hides what one turn hands to the next.
    return shrinker.lengthened(sizes, limit) if limit == LIMIT else sizes


def outline_of(task: Task) -> list[torch.Tensor]:
    """The model's weights without their data; none if it cannot be built that way."""
    with contextlib.suppress(Exception), torch.device("meta"):
        return list(task.build_model().state_dict().values())
    return []


def with_sizes(task: Task, sizes: Sizes) -> Task:
    """The constructor's arguments change along with the inputs."""
    module = types.ModuleType(task.module.__name__)
    vars(module).update(vars(task.module))
    arguments = getattr(task.module, "get_init_inputs", list)

    def get_inputs(**settings: Any) -> Any:
        with Resized(sizes):
            return task.module.get_inputs(**settings)

    vars(module).update(get_inputs=get_inputs, get_init_inputs=lambda: resize(arguments(), sizes))
    changes = " and ".join(f"{old} to {new}" for old, new in sizes.items())
    said = ", and ".join(filter(None, [task.reduced, f"the model was reduced from {changes}"]))
    return dataclasses.replace(task, module=module, reduced=said, changed_sizes=tuple(sizes))


def weight_bytes(task: Task) -> int:
    return sum(weight.nbytes for weight in outline_of(task))


def may_run(task: Task) -> bool:
    """As far as shapes tell: up to where its reference reads values, or has taken long."""
    try:
        with torch.device("meta"):
            model, inputs = task.build_model(), task.build_inputs()
            with OperatorLimit():
                model(*inputs, fn=task.reference)
    except Exception as error:
        return isinstance(error, TooManyOperators) or needs_values(error)
    return True


def with_fewer_weights(task: Task, wanted: int) -> Task:
    """Halves the largest size of the model, as far as it can."""

    def weigh(sizes: Sizes) -> Measured | None:
        smaller = with_sizes(task, sizes)
        return Measured((weight_bytes(smaller),)) if not sizes or may_run(smaller) else None

    free = [size for weight in outline_of(task) for size in weight.shape]
    sizes = Shrinker(weigh).halve(free, (wanted,))
    return with_sizes(task, sizes) if sizes else task


def with_smaller_setting(task: Task) -> Task:
    """Changes constants of the task's module, those that its settings vary much. Where a reference
    reads its lengths from tensors, only the task knows how to make inputs that fit."""
    free = {
        name: size
        for name, size in task.setting.constants.items()
        if isinstance(size, int)
        and len({str(other.constants.get(name)) for other in task.settings}) >= FEWEST_VALUES
    }
    if not free or measure(task, {}):
        return task

    def apply(sizes: Sizes) -> None:
        vars(task.module).update({name: sizes.get(size, size) for name, size in free.items()})

    def weigh(sizes: Sizes) -> Measured | None:
        apply(sizes)
        with contextlib.suppress(Exception), torch.device("meta"):
            return Measured((sum(tensor.nbytes for tensor in tensors_of(task.build_inputs())),))
        return None

    batches = [size for size in free.values() if size <= LARGEST_BATCH]
    apply(sizes := Shrinker(weigh).halve(free.values(), SMALL[:1], batches))
    changes = ", ".join(f"{name}={sizes[size]}" for name, size in free.items() if size in sizes)
    return (
        dataclasses.replace(task, reduced=f"the task was reduced to {changes}") if sizes else task
    )


def within_memory(task: Task) -> Task:
    if (weights := weight_bytes(task)) <= MOST_WEIGHTS:
        return task
    smaller = with_fewer_weights(task, FEWER_WEIGHTS)
    if weight_bytes(smaller) > MOST_WEIGHTS:
        raise MemoryError(f"its {weights // MIB} MiB of weights are too many for the CPU runner")
    return smaller


def draw_resized(task: Task, seed: int, sizes: Sizes) -> Drawn:
    model = task.build_model(seed)
    with Resized(sizes), AsOnGpu(seed):
        inputs = task.build_inputs(seed)
    shapes = " and ".join(str(list(tensor.shape)) for tensor in tensors_of(inputs))
    said = [task.reduced, f"the inputs were reduced to {shapes}" if sizes else ""]
    return Drawn(model, inputs, ", and ".join(filter(None, said)))
