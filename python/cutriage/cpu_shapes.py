"""Draws a task's inputs, in smaller shapes where the CPU cannot manage the real ones."""

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.flop_counter import FlopCounterMode

from cutriage.cpu_random import AsOnGpu
from cutriage.record_variants import channels
from cutriage.tasks import Task
from cutriage.tensors import tensors_of
from cutriage.worker_device import MIB, Drawn

Sizes = dict[int, int]  # Equal dimensions stay equal, so a change maps old sizes to new ones.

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
        def resize(value: Any) -> Any:
            if isinstance(value, (list, tuple)):
                return [resize(item) for item in value]
            return self.sizes.get(value, value) if isinstance(value, int) else value

        kwargs = dict(kwargs or {})
        if func in FACTORIES:
            args = tuple(resize(args))
            if "size" in kwargs:
                kwargs["size"] = resize(kwargs["size"])
        return func(*args, **kwargs)


def measure(task: Task, sizes: Sizes) -> tuple[Cost, list[list[int]]] | None:
    """The cost and the inputs' shapes, without any data; None if the task refuses that."""
    try:
        with torch.device("meta"):
            model = task.build_model()
            with Resized(sizes):
                inputs = task.build_inputs()
            with FlopCounterMode(display=False) as counter:
                result = model(*inputs, fn=task.reference)
    except Exception:
        return None
    size = sum(tensor.nbytes for tensor in tensors_of([inputs, result]))
    return Cost(size, counter.get_total_flops()), [list(t.shape) for t in tensors_of(inputs)]


def halved(size: int, is_batch: bool) -> int:
    """Keeps the remainder by the largest tile that fits twice, and keeps a power of two one."""
    tile = next((tile for tile in TILES if 2 * tile <= size), size)
    unit = 2 if is_batch else tile
    return min(size, max(size // 2 // unit, 1) * unit + size % unit)


def shrink(task: Task, limit: Cost, weight_sizes: set[int]) -> Sizes:
    """Halves the batch as far as it goes, and then always the largest size that the task allows."""
    sizes: Sizes = {}
    measured = measure(task, sizes)
    if measured is None:
        return sizes
    cost, shapes = measured
    # Without data, not every operator checks that its input fits its weights.
    fixed = channels(shapes, weight_sizes)
    free = {size: size for shape in shapes for size in shape if size > 1 and size not in fixed}
    # The rows of a matrix are tiled like any other dimension.
    batch = next((s[0] for s in shapes if len(s) > 2 and s[0] <= LARGEST_BATCH), 0)
    while free and not cost.within(limit):
        size = batch if batch in free else max(free, key=lambda size: free[size])
        smaller = halved(free[size], size == batch)
        measured = measure(task, sizes | {size: smaller}) if smaller < free[size] else None
        if measured is None or measured[0] == cost:
            del free[size]
        else:
            cost, sizes[size], free[size] = measured[0], smaller, smaller
    return sizes


def draw_within_limits(task: Task, seed: int, limit: Cost) -> Drawn:
    weights = 0
    weight_sizes: set[int] = set()
    with contextlib.suppress(Exception), torch.device("meta"):
        outline = task.build_model()
        weights = sum(tensor.nbytes for tensor in outline.state_dict().values())
        weight_sizes = {size for weight in outline.parameters() for size in weight.shape}
    if weights > LIMIT.bytes:
        raise MemoryError(f"its {weights // MIB} MiB of weights are too many for the CPU runner")
    sizes = shrink(task, limit, weight_sizes)
    model = task.build_model(seed)
    with Resized(sizes), AsOnGpu(seed):
        inputs = task.build_inputs(seed)
    shapes = " and ".join(str(list(tensor.shape)) for tensor in tensors_of(inputs))
    return Drawn(model, inputs, f"the inputs were reduced to {shapes}" if sizes else "")
