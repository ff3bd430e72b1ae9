"""The tensors inside a value, at any depth of lists, tuples and dictionaries."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only


def tensors_of(value: object) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def storage_bytes(value: object) -> int:
    """A broadcast view is as small as what it shows."""
    return sum(tensor.untyped_storage().nbytes() for tensor in tensors_of(value))


def map_tensors(value: Any, change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    return tree_map_only(torch.Tensor, change, value)


def models_of(value: object) -> list[torch.nn.Module]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.nn.Module)]


def map_weights(value: Any, change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """Each model in the value becomes a copy, with its parameters and buffers changed."""

    def changed(model: torch.nn.Module) -> torch.nn.Module:
        made: dict[int, Any] = {id(buffer): change(buffer).clone() for buffer in model.buffers()}
        for weight in model.parameters():
            made[id(weight)] = torch.nn.Parameter(change(weight).detach(), requires_grad=False)
        return copy.deepcopy(model, made)

    return tree_map_only(torch.nn.Module, changed, value)
