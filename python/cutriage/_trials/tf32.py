"""Rounds a convolution's operands as cuDNN may by PyTorch's default, on any device."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from cutriage._tasks.tensors import map_tensors

CONVOLUTIONS = {
    getattr(torch, f"{kind}{dims}d") for kind in ("conv", "conv_transpose") for dims in (1, 2, 3)
}
# TF32 has ten of a float's 23 bits of fraction.
LAST_BIT = 1 << 13


def rounded(tensor: torch.Tensor) -> torch.Tensor:
    """A bias is added in full precision."""
    if tensor.dtype != torch.float32 or tensor.dim() < 2:
        return tensor
    return ((tensor.view(torch.int32) + LAST_BIT // 2) & -LAST_BIT).view(torch.float32)


class Tf32(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in CONVOLUTIONS:
            args, kwargs = map_tensors((args, kwargs), rounded)
        return func(*args, **(kwargs or {}))


def convolves(model: torch.nn.Module) -> bool:
    return any(isinstance(layer, torch.nn.modules.conv._ConvNd) for layer in model.modules())
