"""Draws a task's inputs, in smaller shapes where the CPU cannot manage the real ones."""

import contextlib
import dataclasses
import math
import types
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from cutriage._tasks.gpu_random import AsOnGpu
from cutriage._tasks.load import MIB, Drawn, Task
from cutriage._tasks.tensors import tensors_of
from cutriage._tasks.variants import channels

# Equal dimensions stay equal, so a change maps old sizes to new ones. A negated old size stands
# for the first dimension alone.
Sizes = dict[int, int]

FACTORIES = (
    torch.rand,
    torch.randn,
    torch.randint,
    torch.zeros,
    torch.ones,
    torch.empty,
    torch.full,
)
TILES = (128, 64, 32, 16)
LARGEST_BATCH = 256


class Cost(NamedTuple):
    bytes: int
    operations: int

    def within(self, limit: "Cost") -> bool:
        return self.bytes <= limit.bytes and self.operations <= limit.operations


LIMIT = Cost(540 * MIB, 150 * 10**9)
# Most kernels run whole within the work budget at this size.
SMALL = Cost(8 * MIB, 40 * 10**6)
# A worker holds four copies of the weights.
MOST_WEIGHTS, FEWER_WEIGHTS = 640 * MIB, 32 * MIB
# Without data, a recurrent model takes a minute for a long sequence.
MOST_OPERATORS = 5000


class TooManyOperators(Exception):
    pass


class OperatorLimit(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.left = MOST_OPERATORS
        self.ones: set[Any] = set()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.left -= 1
        if self.left < 0:
            raise TooManyOperators
        result = func(*args, **(kwargs or {}))
        self.ones |= {(func, list(t.shape).count(1)) for t in tensors_of(result) if 1 in t.shape}
        return result


class Measured(NamedTuple):
    cost: Cost
    shapes: list[list[int]]
    """Of the inputs."""
    ones: set[Any] | None
    """The operators whose results have sizes of 1, with how many; None if the call is too long."""

    def flattens(self, other: "Measured") -> bool:
        """A mean over one value, say, hides that it is never divided."""
        return self.ones is not None and other.ones is not None and not self.ones <= other.ones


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

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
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
        result, operations, ones = None, 2 * LIMIT.operations, None
    except Exception:
        return None
    size = sum(tensor.nbytes for tensor in tensors_of([inputs, result]))
    return Measured(Cost(size, operations), [list(t.shape) for t in tensors_of(inputs)], ones)


def tile_of(size: int, grid_sides: Iterable[int]) -> int:
    """What a block takes of the size, where a grid seems to cover it."""
    shares = [size // side for side in grid_sides if side > 1 and size % side == 0]
    return max((share for share in shares if share <= TILES[0]), default=1)


def halved(size: int, is_batch: bool, own_tile: int = 1) -> int:
    """Keeps the remainder by the largest tile that fits twice, and keeps a power of two one."""
    tile = next((tile for tile in TILES if 2 * tile <= size), size)
    unit = math.lcm(2 if is_batch else tile, own_tile)
    return min(size, max(size // 2 // unit, 1) * unit + size % unit)


def shrink(task: Task, limit: Cost, grid_sides: tuple[int, ...] = ()) -> Sizes:
    """Halves the batch as far as it goes, and then always the largest size that the task allows."""
    sizes: Sizes = {}
    last = measure(task, sizes)
    if last is None:
        return sizes
    shapes = last.shapes
    # Without data, not every operator checks that its input fits its weights.
    fixed = channels(shapes, {size for weight in outline_of(task) for size in weight.shape})
    free = {size: size for shape in shapes for size in shape if size > 1 and size not in fixed}
    # The rows of a matrix are tiled like any other dimension.
    batch = next((s[0] for s in shapes if len(s) > 2 and s[0] <= LARGEST_BATCH), 0)
    if batch in fixed:
        batch = -batch
        free[batch] = -batch
    while free and not last.cost.within(limit):
        size = batch if batch in free else max(free, key=lambda size: free[size])
        smaller = halved(free[size], size == batch, tile_of(abs(size), grid_sides))
        measured = measure(task, sizes | {size: smaller}) if smaller < free[size] else None
        if measured is None or measured.cost == last.cost or measured.flattens(last):
            del free[size]
        else:
            last, sizes[size], free[size] = measured, smaller, smaller
    return sizes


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
    return dataclasses.replace(task, module=module, reduced=f"the model was reduced from {changes}")


def within_memory(task: Task) -> Task:
    """Halves the largest size of a model whose weights are too many."""

    def weight_bytes(task: Task) -> int:
        return sum(weight.nbytes for weight in outline_of(task))

    weights = needed = weight_bytes(task)
    if weights <= MOST_WEIGHTS:
        return task
    sizes: Sizes = {}
    free = {size: size for weight in outline_of(task) for size in weight.shape}
    while free and needed > FEWER_WEIGHTS:
        size = max(free, key=lambda size: free[size])
        smaller = with_sizes(task, sizes | {size: halved(free[size], is_batch=False)})
        if weight_bytes(smaller) < needed and measure(smaller, {}):
            needed = weight_bytes(smaller)
            sizes[size] = free[size] = halved(free[size], is_batch=False)
        else:
            del free[size]
    if needed > MOST_WEIGHTS:
        raise MemoryError(f"its {weights // MIB} MiB of weights are too many for the CPU runner")
    return with_sizes(task, sizes)


def draw_resized(task: Task, seed: int, sizes: Sizes) -> Drawn:
    model = task.build_model(seed)
    with Resized(sizes), AsOnGpu(seed):
        inputs = task.build_inputs(seed)
    shapes = " and ".join(str(list(tensor.shape)) for tensor in tensors_of(inputs))
    said = [task.reduced, f"the inputs were reduced to {shapes}" if sizes else ""]
    return Drawn(model, inputs, ", and ".join(filter(None, said)))
