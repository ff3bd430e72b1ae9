"""The tensors inside a value, at any depth of containers, dataclasses and modules.

The model that a candidate replaces is handed to the reference too, but it is no input. Once it is
`set_apart`, only `models_of` and `map_weights` look at it.
"""

import copy
import dataclasses
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch

TASK_MODULE = "cutriage_task"
APART = "_cutriage_apart"
HOLDERS = ("_parameters", "_buffers", "_modules")
# Hooks and flags.
BOOKKEEPING = frozenset(vars(torch.nn.Module())) - set(HOLDERS)


def set_apart(model: torch.nn.Module) -> torch.nn.Module:
    vars(model)[APART] = True
    return model


def is_apart(value: object) -> bool:
    return isinstance(value, torch.nn.Module) and APART in vars(value)


def parts_of(value: Any) -> dict[Any, Any]:
    """What a value holds, by index, key or attribute."""
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return value
    if isinstance(value, torch.nn.Module) and not is_apart(value):
        return {name: part for name, part in vars(value).items() if name not in BOOKKEEPING}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in dataclasses.fields(value))
        return {name: getattr(value, name) for name in names if hasattr(value, name)}
    is_plain = isinstance(value, types.SimpleNamespace) or type(value).__module__ == TASK_MODULE
    return getattr(value, "__dict__", {}) if is_plain and not is_apart(value) else {}


def leaves_of(value: Any, around: tuple[int, ...] = ()) -> Iterator[Any]:
    if isinstance(value, torch.Tensor) or is_apart(value):
        yield value
    elif id(value) not in around:  # A module may refer to its parent.
        for part in parts_of(value).values():
            yield from leaves_of(part, (*around, id(value)))


def map_leaves(value: Any, is_wanted: Callable[[Any], bool], change: Callable[[Any], Any]) -> Any:
    """What occurs twice is changed once, so tied weights stay tied."""
    made: dict[int, Any] = {}

    def mapped(item: Any) -> Any:
        if id(item) in made:
            return made[id(item)]
        parts = parts_of(item)
        if is_wanted(item):
            made[id(item)] = change(item)
        elif parts and isinstance(item, tuple):
            made[id(item)] = getattr(item, "_make", type(item))(list(map(mapped, item)))
        elif parts:
            made[id(item)] = other = copy.copy(item)
            put: Any = operator.setitem if isinstance(item, list | dict) else object.__setattr__
            for key, part in parts.items():
                put(other, key, mapped(part))
        return made.get(id(item), item)

    return mapped(value)


def tensors_of(value: object) -> list[torch.Tensor]:
    return [leaf for leaf in leaves_of(value) if isinstance(leaf, torch.Tensor)]


def storage_bytes(value: object) -> int:
    """A broadcast view is as small as what it shows."""
    distinct = {id(tensor): tensor for tensor in tensors_of(value)}
    return sum(tensor.untyped_storage().nbytes() for tensor in distinct.values())


def map_tensors(value: Any, change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """The containers and modules around the tensors are copied, and keep their types."""
    return map_leaves(value, torch.is_tensor, change)


def models_of(value: object) -> list[torch.nn.Module]:
    return [leaf for leaf in leaves_of(value) if isinstance(leaf, torch.nn.Module)]


def map_weights(value: Any, change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """Each model that is set apart becomes a copy, with its parameters and buffers changed."""

    def changed(model: torch.nn.Module) -> torch.nn.Module:
        made: dict[int, Any] = {id(buffer): change(buffer).clone() for buffer in model.buffers()}
        for weight in model.parameters():
            made[id(weight)] = torch.nn.Parameter(change(weight).detach(), requires_grad=False)
        return copy.deepcopy(model, made)

    return map_leaves(value, is_apart, changed)
