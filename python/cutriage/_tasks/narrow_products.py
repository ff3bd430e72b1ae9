"""Has the CPU multiply narrow floats as float32, and round each sum once, as a GPU does.

Without instructions for them, PyTorch's own kernels take some twenty times as long.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch

from cutriage._tasks.tensors import map_tensors

aten = torch.ops.aten


def into_new(product: Any, like: int) -> Callable[..., torch.Tensor]:
    """The overload with `out` still has PyTorch's kernel. It wants the dtype of argument `like`."""

    def kernel(*args: Any, **kwargs: Any) -> Any:
        return product.out(*args, **kwargs, out=args[like].new_empty(0))

    return kernel


def convolution(*args: Any) -> Any:
    return aten._convolution(*args, False, False, False, False)


KERNELS = {
    "mm": into_new(aten.mm, 0),
    "bmm": into_new(aten.bmm, 1),
    "addmm": into_new(aten.addmm, 1),
    "baddbmm": into_new(aten.baddbmm, 2),
    "convolution": convolution,
}


def widened(kernel: Callable[..., Any], slow: set[torch.dtype], *args: Any, **kwargs: Any) -> Any:
    with torch._C.DisableTorchFunction():
        dtype, *others = {arg.dtype for arg in args if isinstance(arg, torch.Tensor)}
        if others or dtype not in slow:
            return kernel(*args, **kwargs)
        return kernel(*map_tensors(args, torch.Tensor.float), **kwargs).to(dtype)


@functools.cache
def widen_products() -> torch.library.Library:
    """It holds for the process, since the cache keeps the library."""
    has_bfloat16 = torch.backends.mkldnn.is_available() and (  # type: ignore[no-untyped-call]
        torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
    slow = {torch.float16} if has_bfloat16 else {torch.float16, torch.bfloat16}
    library = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That a kernel is replaced.
        for name, kernel in KERNELS.items():
            library.impl(name, functools.partial(widened, kernel, slow), "CPU")  # type: ignore[no-untyped-call]
    return library
