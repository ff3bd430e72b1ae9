"""Runs a task's reference on one set of arguments and describes the call."""

import inspect
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from cutriage._tasks.describe import Json as Json
from cutriage._tasks.describe import describe, describe_shape
from cutriage._tasks.recurrent import OneStep
from cutriage._tasks.tensors import map_tensors, map_weights, storage_bytes, tensors_of
from cutriage._tasks.trace import Trace as Trace
from cutriage._tasks.trace import on_meta, storage_of

MAX_DATA_BYTES = 300 << 20
SMALL_BYTES = 64


@dataclass
class Call:
    """The arguments of one call of the reference."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def tensors(self) -> list[torch.Tensor]:
        return tensors_of((self.args, self.kwargs))

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> "Call":
        return Call(*map_tensors((self.args, self.kwargs), change))

    def map_weights(self, change: Callable[[torch.Tensor], torch.Tensor]) -> "Call":
        """A candidate's reference gets a whole model as its first argument."""
        return Call(map_weights(self.args, change), self.kwargs)

    def map_all(self, change: Callable[[torch.Tensor], torch.Tensor]) -> "Call":
        return self.map(change).map_weights(change)

    def on_meta(self) -> "Call":
        return self.map_all(on_meta)

    def has_data(self) -> bool:
        return not any(tensor.is_meta for tensor in self.tensors())


@dataclass
class Run:
    """Each index is one into Call.tensors()."""

    results: list[Any]
    trace: Trace
    random: bool
    mutated: set[int] = field(default_factory=set)
    unused: set[int] = field(default_factory=set)
    filled: set[int] = field(default_factory=set)
    after: list[torch.Tensor] = field(default_factory=list)
    """The arguments as the reference left them."""


def run_reference(reference: Callable[..., Any], call: Call, trace: Trace | None = None) -> Run:
    """Leaves the tensors of `call` as they are."""
    copy = call.map(lambda tensor: on_meta(tensor) if tensor.is_meta else tensor.clone())
    tensors = copy.tensors()
    versions = [tensor._version for tensor in tensors]
    generator = torch.get_rng_state()
    trace = trace or Trace()
    trace.watch(tensors)
    with trace, OneStep(trace):
        result = reference(*copy.args, **copy.kwargs)
    results = list(result) if isinstance(result, tuple | list) else [result]
    run = Run(results, trace, random=not generator.equal(torch.get_rng_state()), after=tensors)
    for index, tensor in enumerate(tensors):
        if storage_of(tensor) in trace.written or tensor._version != versions[index]:
            run.mutated.add(index)
            if trace.fills(tensor):
                run.filled.add(index)
    effects = tensors_of(results) + [tensors[index] for index in run.mutated]
    used = trace.looked_at | trace.sources_of(effects)
    run.unused = {index for index in range(len(tensors)) if not used >> index & 1}
    return run


class Describer:
    """Gives calls the JSON form of analyzer/task.h, and stores their tensors in `folder`."""

    def __init__(
        self,
        reference: Callable[..., Any],
        folder: Path,
        on_host: set[int],
        mutated: set[int],
        blank: Set[int] = frozenset(),
    ) -> None:
        self.names = list(inspect.signature(reference).parameters)
        self.folder = folder
        self.on_host = on_host
        self.mutated = mutated
        self.blank = blank
        self.most_bytes = MAX_DATA_BYTES
        self.files = 0

    def call(self, call: Call, run: Run) -> Json:
        tensors = call.tensors()
        places = {id(tensor): index for index, tensor in enumerate(tensors)}
        all_data = storage_bytes(tensors) <= self.most_bytes
        # What a reference leaves of memory that it got unwritten is garbage.
        has_results = all_data and not run.random and self.blank <= run.filled | run.unused
        returns_nothing = bool(run.results) and not tensors_of(run.results)

        def argument(tensor: torch.Tensor) -> Json:
            index = places.get(id(tensor), -1)
            unwritten = index in self.blank and index in run.filled
            is_result = unwritten or (returns_nothing and index in run.mutated - self.blank)
            described = self.tensor(
                tensor, (all_data or is_small(tensor)) and index not in self.blank
            )
            if is_result and has_results:
                described["resultFile"] = self.store(dense(run.after[index]))
            return described | {
                "onDevice": index not in self.on_host,
                "mutatedByReference": index in self.mutated or index in self.blank,
                "unusedByReference": index in run.unused or index in self.blank,
                "unwritten": unwritten,
                "isResult": is_result,
            }

        def result(tensor: torch.Tensor) -> Json:
            return self.tensor(dense(tensor), has_results)

        names = self.names + [""] * len(call.args)
        arguments = [
            describe(value, argument) | {"name": name}
            for value, name in zip(call.args, names, strict=False)
        ]
        arguments += [
            describe(value, argument) | {"name": name, "keyword": True}
            for name, value in call.kwargs.items()
        ]
        return {
            "arguments": arguments,
            "results": [describe(value, result) for value in run.results],
            "referenceOperators": list(run.trace.operators),
        }

    def tensor(self, tensor: torch.Tensor, store: bool) -> Json:
        return {
            "kind": "tensor",
            "shape": describe_shape(tensor),
            "storageBytes": tensor.untyped_storage().nbytes(),
            "dataFile": self.store(tensor) if store else "",
        }

    def store(self, tensor: torch.Tensor) -> str:
        """The name of the file with its storage."""
        if tensor.is_meta:
            return ""
        self.files += 1
        name = f"{self.files}.bin"
        data = torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage()).numpy().data
        (self.folder / name).write_bytes(data)
        return name


def is_small(tensor: torch.Tensor) -> bool:
    """Host code may read a size or a setting from such a tensor."""
    return storage_bytes(tensor) <= SMALL_BYTES


def dense(tensor: torch.Tensor) -> torch.Tensor:
    """Contiguous, and alone in its storage."""
    made = torch.empty(tensor.shape, dtype=tensor.dtype, device="meta")
    alike = made.stride() == tensor.stride() and storage_bytes(made) == storage_bytes(tensor)
    return tensor if alike else tensor.clone(memory_format=torch.contiguous_format)
