"""Gives Python values the JSON form of a TaskValue in analyzer/task.h."""

import numbers
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from cutriage._tasks.addresses import Address
from cutriage._tasks.tensors import HOLDERS, parts_of

Json = dict[str, Any]


def attributes_of(value: Any) -> dict[str, Any]:
    parts = dict(parts_of(value))
    for holder in HOLDERS:
        parts |= parts.pop(holder, {})
    return {name: part for name, part in parts.items() if not name.startswith("_")}


def contents_of(value: Any) -> tuple[str, dict[Any, Any]]:
    """Its kind, and its items by their keys."""
    if isinstance(value, list | tuple):
        return "list" if isinstance(value, list) else "tuple", parts_of(value)
    if isinstance(value, dict):
        return "dict", value
    if isinstance(value, nn.Sequential):
        return "sequence", value._modules
    if isinstance(value, nn.ParameterList | nn.ModuleList):
        return "sequence", {str(index): item for index, item in enumerate(value)}
    if isinstance(value, nn.ParameterDict | nn.ModuleDict):
        return "mapping", dict(value.items())
    return "object", attributes_of(value)


def describe_shape(tensor: torch.Tensor) -> Json:
    return {
        "sizes": list(tensor.shape),
        "strides": list(tensor.stride()),
        "offset": tensor.storage_offset(),
        "dtype": str(tensor.dtype).removeprefix("torch."),
    }


def describe(
    value: Any, tensor: Callable[[torch.Tensor], Json], around: tuple[int, ...] = ()
) -> Json:
    match value:
        case None:
            return {"kind": "none"}
        case bool():
            return {"kind": "bool", "integer": int(value)}
        case numbers.Integral() if -(2**63) <= int(value) < 2**63:
            return {"kind": "int", "integer": int(value)}
        case numbers.Real() if not isinstance(value, numbers.Integral):
            return {"kind": "float", "real": repr(float(value))}
        case str():
            return {"kind": "string", "text": value}
        case Address():
            return {"kind": "int", "integer": value.offset, "items": [tensor(value.memory)]}
        case torch.Tensor():
            return tensor(value)
    kind, items = ("object", {}) if id(value) in around else contents_of(value)
    inside = (*around, id(value))
    described: Json = {"kind": kind}
    described["items"] = [describe(item, tensor, inside) for item in items.values()]
    if kind not in ("list", "tuple"):
        described["keys"] = [describe(key, tensor, inside) for key in items]
    if kind not in ("list", "tuple", "dict"):
        others = (name for name in dir(value) if name not in items and not name.startswith("_"))
        described |= {"text": type(value).__name__, "otherNames": "".join(f"{n} " for n in others)}
    if isinstance(value, torch.dtype):
        described["shape"] = {"dtype": str(value).removeprefix("torch.")}
    return described
