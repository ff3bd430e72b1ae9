"""Watches the ATen operators that a task runs: what they cost, and which memory they use."""

import contextlib
import functools
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from cutriage._tasks.tensors import map_tensors

# PyTorch works out most shapes in Python, which takes this many times as long as remembering one.
NEW_SHAPE_STEPS = 10
WRITES_A_PART = ("index", "scatter", "masked", "put", "diagonal")


class OverBudget(Exception):
    pass


@dataclass
class Cost:
    """Counted, so that a task is recorded alike on every machine."""

    steps: float = 0
    flops: float = 0
    bytes: float = 0
    """Those that the operators read and write."""

    def within(self, limit: "Cost") -> bool:
        return self.steps <= limit.steps and self.flops <= limit.flops and self.bytes <= limit.bytes

    def spend(self, cost: "Cost") -> None:
        self.steps -= cost.steps
        self.flops -= cost.flops
        self.bytes -= cost.bytes


def on_meta(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def needs_values(error: Exception) -> bool:
    return isinstance(error, NotImplementedError) or "meta" in str(error).lower()


def storage_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata) if tensor.layout is torch.strided else id(tensor)


def operands(values: Any) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from operands(value)


def outline(value: Any) -> tuple[Any, ...]:
    if isinstance(value, torch.Tensor):
        return value.shape, value.stride(), value.dtype, value.is_meta
    if isinstance(value, list | tuple):
        return tuple(map(outline, value))
    return type(value), value


class Operator:
    """What its schema says."""

    def __init__(self, func: Any) -> None:
        self.name: str = func.overloadpacket.__name__
        self.parameters = [argument.name for argument in func._schema.arguments]
        self.written = [
            a.name for a in func._schema.arguments if a.alias_info and a.alias_info.is_write
        ]
        self.is_view = func.is_view or torch.Tag.inplace_view in func.tags
        self.count_flops = flop_registry.get(func.overloadpacket)

    def targets(self, args: Any, kwargs: Any) -> list[torch.Tensor]:
        # The schema of batch norm does not own up to changing the running statistics.
        if self.is_view or not (self.written or "running_mean" in self.parameters):
            return []
        given = dict(zip(self.parameters, args, strict=False)) | kwargs
        updates = ["running_mean", "running_var"] if given.get("training") else []
        return list(operands(given.get(name) for name in self.written + updates))


operator_of = functools.cache(Operator)


class Trace(TorchDispatchMode):
    """Raises OverBudget past `limit`. Runs that share `shapes` remember those of each other."""

    def __init__(
        self, limit: Cost | None = None, shapes: dict[Hashable, Any] | None = None
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.limit = limit or Cost(math.inf, math.inf, math.inf)
        self.shapes = {} if shapes is None else shapes
        self.cost = Cost()  # On data; a step is an operator.
        self.spent = 0  # The steps that it did take.
        self.computations = 0  # The operators that are no views.
        self.times = 1
        self.operators: dict[str, None] = {}
        # For each storage, a bit for each of the watched tensors that its contents stem from.
        self.sources: dict[int, int] = {}
        self.looked_at = 0  # Those that Python got a number from.
        # For each storage, the elements of each view that was written whole.
        self.written: dict[int, dict[Hashable, int]] = {}
        # From torch.empty, and not written since. The reference keeps the identity from reuse.
        self.blank: dict[int, StorageWeakRef] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Nothing is compiled here, and the guard against it costs more than an operator."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        operator = operator_of(func)
        given = list(operands((*args, *kwargs.values())))
        self.operators[operator.name] = None
        self.cost.steps += self.times
        self.spent += 1
        if operator.count_flops:
            shapes = args if given[0].is_meta else map_tensors(args, on_meta)
            self.cost.flops += self.times * self.flops_of(func, shapes, kwargs)
        if not Cost(self.spent, self.cost.flops, self.cost.bytes).within(self.limit):
            raise OverBudget
        has_data = not all(tensor.is_meta for tensor in given) or not given
        call = func if has_data or operator.is_view else functools.partial(self.on_shapes, func)
        result = call(*args, **kwargs)
        if not operator.is_view:
            made = list(operands([result]))
            self.computations += self.times
            self.cost.bytes += self.times * sum(t.numel() * t.element_size() for t in given + made)
            targets = operator.targets(args, kwargs)
            self.note_writes(operator, made, targets)
            sources = self.sources_of(given)
            self.sources |= dict.fromkeys(map(storage_of, made + targets), sources)
            self.looked_at |= 0 if made else sources
        return result

    def watch(self, tensors: list[torch.Tensor]) -> None:
        for index, tensor in enumerate(tensors):
            self.sources[storage_of(tensor)] = self.sources_of([tensor]) | 1 << index

    def sources_of(self, tensors: list[torch.Tensor]) -> int:
        return functools.reduce(
            int.__or__, (self.sources.get(storage_of(t), 0) for t in tensors), 0
        )

    @contextlib.contextmanager
    def repeated(self, times: int) -> Iterator[None]:
        """Inside, each operator stands for so many."""
        self.times = times
        try:
            yield
        finally:
            self.times = 1

    def flops_of(self, func: Any, args: Any, kwargs: Any) -> int:
        try:
            result = self.on_shapes(func, *args, **kwargs)
            return int(operator_of(func).count_flops(*args, **kwargs, out_val=result))  # type: ignore[misc]
        except Exception:
            return 0  # If the arguments are wrong, the operator itself says so next.

    def on_shapes(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        key = func, outline(args), outline(list(kwargs.items()))
        if key not in self.shapes:
            self.spent += NEW_SHAPE_STEPS
            result = func(*args, **kwargs)
            made = result if isinstance(result, tuple) else [result]
            if operator_of(func).written:
                if result is args[0] and "out" not in func._overloadname:
                    self.shapes[key] = None
            elif all(isinstance(item, torch.Tensor) and item.is_meta for item in made):
                self.shapes[key] = map_tensors(result, on_meta)
            return result
        known = self.shapes[key]
        if known is None:
            return args[0]
        return tuple(map(on_meta, known)) if isinstance(known, tuple) else on_meta(known)

    def note_writes(
        self, operator: Operator, made: list[torch.Tensor], targets: list[torch.Tensor]
    ) -> None:
        if "empty" in operator.name:
            for tensor in made:
                held = StorageWeakRef(tensor.untyped_storage())  # type: ignore[no-untyped-call]
                self.blank[storage_of(tensor)] = held
        for target in targets:
            self.blank.pop(storage_of(target), None)
            views = self.written.setdefault(storage_of(target), {})
            if not any(word in operator.name for word in WRITES_A_PART):
                views[outline(target), target.storage_offset()] = target.numel()

    def fills(self, tensor: torch.Tensor) -> bool:
        """Whether all of it was written, at once or in slices."""
        counts = list(self.written.get(storage_of(tensor), {}).values())
        return tensor.numel() in (*counts, sum(counts))
