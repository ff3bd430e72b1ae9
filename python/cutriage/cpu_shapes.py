"""Draws a task's inputs, in smaller shapes where the CPU could not hold or compute the real ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.flop_counter import FlopCounterMode

from cutriage.tasks import Task
from cutriage.worker_compare import leaves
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
LARGEST_TILE = 128


class Cost(NamedTuple):
    bytes: int
    operations: int

    def within(self, limit: "Cost") -> bool:
        return self.bytes <= limit.bytes and self.operations <= limit.operations


LIMIT = Cost(540 * MIB, 150 * 10**9)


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


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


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
    size = sum(tensor.nbytes for tensor in tensors_in([inputs, result]))
    return Cost(size, counter.get_total_flops()), [list(t.shape) for t in tensors_in(inputs)]


def halved(size: int, is_batch: bool) -> int:
    """Keeps the remainder by every tile, or for a batch by two, and keeps a power of two one."""
    unit = 2 if is_batch and size <= 2 * LARGEST_TILE else LARGEST_TILE
    return min(size, max(size // 2 // unit, 1) * unit + size % unit)


def shrink(task: Task, limit: Cost) -> Sizes:
    """Halves the batch as far as it goes, and then always the largest size that the task allows."""
    sizes: Sizes = {}
    measured = measure(task, sizes)
    if measured is None:
        return sizes
    cost, shapes = measured
    free = {size: size for shape in shapes for size in shape}
    batch = next((shape[0] for shape in shapes if shape), None)
    while free and not cost.within(limit):
        is_small_batch = batch in free and free[batch] <= 2 * LARGEST_TILE
        size = batch if batch and is_small_batch else max(free, key=lambda size: free[size])
        smaller = halved(free[size], size == batch)
        measured = measure(task, sizes | {size: smaller}) if smaller < free[size] else None
        if measured is None or measured[0] == cost:
            del free[size]
        else:
            cost, sizes[size], free[size] = measured[0], smaller, smaller
    return sizes


def draw_within_limits(task: Task, seed: int, limit: Cost = LIMIT) -> Drawn:
    sizes = shrink(task, limit)
    model = task.build_model(seed)
    with Resized(sizes):
        inputs = task.build_inputs(seed)
    shapes = " and ".join(str(list(tensor.shape)) for tensor in tensors_in(inputs))
    return Drawn(model, inputs, f"the inputs were reduced to {shapes}" if sizes else "")
