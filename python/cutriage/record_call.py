"""Runs a task's reference on one set of arguments and describes the call."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from cutriage.tensors import map_tensors, map_weights, storage_bytes, tensors_of

Json = dict[str, Any]

MAX_DATA_BYTES = 300 << 20
MAX_FLOPS = 2e11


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
        return self.map_all(
            lambda t: torch.empty_strided(t.shape, t.stride(), dtype=t.dtype, device="meta")
        )

    def has_data(self) -> bool:
        return not any(tensor.is_meta for tensor in self.tensors())


class Trace(TorchDispatchMode):
    """Notes the ATen operators that run, and what they cost."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.operators: list[str] = []
        self.flops = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func.overloadpacket.__name__ not in self.operators:
            self.operators.append(func.overloadpacket.__name__)
        if count := flop_registry.get(func.overloadpacket):
            self.flops += count(*args, **(kwargs or {}), out_val=result)
        return result


@dataclass
class Run:
    results: list[Any]
    trace: Trace
    random: bool
    mutated: set[int] = field(default_factory=set)  # Indexes into Call.tensors().


def run_reference(reference: Callable[..., Any], call: Call) -> Run:
    """Leaves the tensors of `call` as they are."""
    copy = call.map(torch.clone)
    versions = [tensor._version for tensor in copy.tensors()]
    generator = torch.get_rng_state()
    with Trace() as trace:
        result = reference(*copy.args, **copy.kwargs)
    results = list(result) if isinstance(result, tuple | list) else [result]
    run = Run(results, trace, random=not generator.equal(torch.get_rng_state()))
    for index, (before, after) in enumerate(zip(call.tensors(), copy.tensors(), strict=True)):
        # Batch norm updates its running statistics without counting a new version.
        differs = not before.is_meta and not before.equal(after) and not before.isnan().any()
        if differs or after._version != versions[index]:
            run.mutated.add(index)
    return run


def run_where_affordable(reference: Callable[..., Any], call: Call) -> Run:
    """Runs on the data if that is cheap, and else on shapes alone."""
    try:
        run = run_reference(reference, call.on_meta())
    except Exception:
        # A reference that looks at values cannot run on shapes alone.
        if not call.has_data():
            raise
        return run_reference(reference, call)
    size = storage_bytes(call.tensors()) + storage_bytes(run.results)
    if call.has_data() and size <= MAX_DATA_BYTES and run.trace.flops <= MAX_FLOPS:
        return run_reference(reference, call)
    return run


class Describer:
    """Gives calls the JSON form of analyzer/task.h, and stores their tensors in `folder`."""

    def __init__(
        self, reference: Callable[..., Any], folder: Path, on_host: set[int], mutated: set[int]
    ) -> None:
        self.names = list(inspect.signature(reference).parameters)
        self.folder = folder
        self.on_host = on_host
        self.mutated = mutated
        self.files = 0

    def call(self, call: Call, run: Run) -> Json:
        store = storage_bytes(call.tensors()) <= MAX_DATA_BYTES
        names = self.names + [""] * len(call.args)
        arguments = [
            self.value(value, store) | {"name": name}
            for value, name in zip(call.args, names, strict=False)
        ]
        arguments += [
            self.value(value, store) | {"name": name, "keyword": True}
            for name, value in call.kwargs.items()
        ]
        for index, tensor in enumerate(described_tensors(arguments)):
            tensor |= {
                "onDevice": index not in self.on_host,
                "mutatedByReference": index in self.mutated,
            }
        dense = map_tensors(run.results, lambda t: t.clone(memory_format=torch.contiguous_format))
        return {
            "arguments": arguments,
            "results": [self.value(result, store and not run.random) for result in dense],
            "referenceOperators": run.trace.operators,
        }

    def value(self, value: object, store: bool) -> Json:
        match value:
            case None:
                return {"kind": "none"}
            case bool():
                return {"kind": "bool", "integer": int(value)}
            case int():
                return {"kind": "int", "integer": value}
            case float():
                return {"kind": "float", "real": repr(float(value))}
            case str():
                return {"kind": "string", "text": value}
            case torch.Tensor():
                return self.tensor(value, store)
            case list() | tuple():
                kind = "list" if isinstance(value, list) else "tuple"
                return {"kind": kind, "items": [self.value(item, store) for item in value]}
        raise TypeError(f"it passes or returns a {type(value).__name__}, which is not supported")

    def tensor(self, tensor: torch.Tensor, store: bool) -> Json:
        storage = tensor.untyped_storage()
        shape = {
            "sizes": list(tensor.shape),
            "strides": list(tensor.stride()),
            "offset": tensor.storage_offset(),
            "dtype": str(tensor.dtype).removeprefix("torch."),
        }
        described = {"kind": "tensor", "shape": shape, "storageBytes": storage.nbytes()}
        if store and not tensor.is_meta:
            self.files += 1
            name = f"{self.files}.bin"
            data = torch.empty(0, dtype=torch.uint8).set_(storage).numpy().data
            (self.folder / name).write_bytes(data)
            described["dataFile"] = name
        return described


def described_tensors(values: list[Json]) -> Iterator[Json]:
    for value in values:
        if value["kind"] == "tensor":
            yield value
        yield from described_tensors(value.get("items", []))
