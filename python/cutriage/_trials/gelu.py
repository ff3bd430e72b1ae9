"""Swaps GELU's two formulas, which differ by up to 5e-4 and so by more than some tolerances."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class OtherGelu(TorchFunctionMode):
    swapped = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.nn.functional.gelu:
            self.swapped = True
            kwargs["approximate"] = "none" if kwargs.get("approximate") == "tanh" else "tanh"
        return func(*args, **kwargs)
