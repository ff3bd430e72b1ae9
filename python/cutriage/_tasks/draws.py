"""Repeats large random draws from memory. PyTorch draws a gigabyte of weights in seconds."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
FILLS = (aten.uniform_.default, aten.normal_.default)
FACTORIES = (aten.rand.default, aten.randn.default)
FEWEST_BYTES = 1 << 20


class Draw(NamedTuple):
    values: torch.Tensor
    state_after: torch.Tensor


def described(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return repr((value.shape, value.stride(), value.dtype, value.device))
    return repr(value)


class KeptDraws(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Inside, values and generator are what they would be outside.

    It keeps the draws of its last two uses, which are the reference's and a candidate's.
    """

    def __init__(self, most_bytes: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.most_bytes = most_bytes
        self.kept: dict[Hashable, Draw] = {}
        self.used: list[set[Hashable]] = [set()]

    def begin(self) -> "KeptDraws":
        self.used = [keys for keys in self.used if keys][-2:] + [set()]
        recent = set().union(*self.used)
        self.kept = {key: draw for key, draw in self.kept.items() if key in recent}
        return self

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func not in FILLS + FACTORIES or kwargs.get("generator") is not None:
            return func(*args, **kwargs)
        state = torch.get_rng_state().numpy().tobytes()
        key = (state, func, *map(described, args), repr(kwargs), torch.get_default_dtype())
        if draw := self.kept.get(key):
            self.used[-1].add(key)
            torch.set_rng_state(draw.state_after)
            return args[0].copy_(draw.values) if func in FILLS else draw.values.clone()
        values = func(*args, **kwargs)
        room = self.most_bytes - sum(draw.values.nbytes for draw in self.kept.values())
        if values.is_cpu and FEWEST_BYTES <= values.nbytes <= room:
            self.used[-1].add(key)
            self.kept[key] = Draw(values.clone(), torch.get_rng_state())
        return values
