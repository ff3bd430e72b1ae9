"""Lets Python that asks for CUDA tensors run where there is no GPU."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
import torch.utils._device as default_device
from torch.overrides import TorchFunctionMode

from cutriage._tasks.addresses import address_of
from cutriage._tasks.tensors import tensors_of

MOVED = "_cutriage_moved"
ON_HOST = "_cutriage_on_host"
PINNED = "_cutriage_pinned"
# The handle of any stream but the default one. To lint it is PyTorch's current stream.
SIDE_STREAM = 0x1000
IDLE = {
    "torch.cuda.synchronize": lambda *_, **__: None,
    "torch.cuda.set_device": lambda _: None,
    "torch.cuda.current_device": lambda: 0,
}


def names_gpu(value: Any) -> bool:
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


def was_moved(value: Any) -> bool:
    """Whether a tensor may be on the GPU by the doing of the code that was run."""
    return isinstance(value, torch.Tensor) and MOVED in vars(value)


def is_on_host(value: Any) -> bool:
    """Whether a candidate has made the tensor on the host, and nothing may have moved it since."""
    return isinstance(value, torch.Tensor) and ON_HOST in vars(value)


def is_pinned(value: Any) -> bool:
    return is_on_host(value) and PINNED in vars(value.untyped_storage())


def pinned(tensor: torch.Tensor) -> torch.Tensor:
    vars(tensor.untyped_storage())[PINNED] = True
    return tensor


def marked(value: Any, mark: str) -> Any:
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, torch.Tensor):
            vars(item).pop(ON_HOST, None)
            vars(item)[mark] = True
    return value


class PretendGpu(TorchFunctionMode):
    """`device` stands in for the GPU; by default, the one on which tensors are being made.

    Code in `file` is told that its tensors' device is the GPU.
    """

    def __init__(self, device: str | None = None, file: str = "") -> None:
        super().__init__()
        self.device = device
        self.file = file
        self.paused = False

    def stand_in(self, args: Any) -> Any:
        if args and isinstance(args[0], torch.Tensor) and args[0].is_meta:
            return "meta"
        return self.device or torch.empty(0, device=self.default()).device

    @staticmethod
    def default() -> str | None:
        return "cpu" if names_gpu(default_device.CURRENT_DEVICE) else None

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self.paused or func is torch.device:
            return func(*args, **kwargs)
        if func is torch.Tensor.cuda:
            return marked(args[0].to(self.stand_in(args)), MOVED)
        if func is torch.Tensor.pin_memory:
            return pinned(args[0])
        if func is torch.Tensor.is_pinned:
            return is_pinned(args[0])
        pins = kwargs.get("pin_memory")
        kwargs = kwargs | {"pin_memory": False} if pins else kwargs
        getter = getattr(func, "__self__", None)
        if getter is torch.Tensor.is_cuda:
            return not is_on_host(args[0])
        in_file = bool(self.file) and sys._getframe(1).f_code.co_filename == self.file
        if getter is torch.Tensor.device and in_file and not is_on_host(args[0]):
            return torch.device("cuda", 0)
        if func is torch.Tensor.data_ptr and in_file and not is_on_host(args[0]):
            return address_of(args[0])

        moves = func in (torch.Tensor.to, torch.Tensor.type_as) or "device" in kwargs
        by_default = self.default() and func in default_device._device_constructors()
        asked = kwargs.get("device")
        if names_gpu(asked) or type(asked) is int or (by_default and asked is None):
            kwargs, moves = kwargs | {"device": self.stand_in(args)}, True
        if func in (torch.Tensor.to, torch._C._nn._parse_to):
            args = [self.stand_in(args) if names_gpu(value) else value for value in args]
        result = pinned(func(*args, **kwargs)) if pins else func(*args, **kwargs)
        if moves or (func is not torch.Tensor.cpu and any(map(was_moved, args))):
            return marked(result, MOVED)
        if not self.file:
            return result
        tensors = tensors_of([args, kwargs])
        is_new = in_file and func in default_device._device_constructors() and not tensors
        if in_file and func is torch.Tensor.cpu:
            return marked(result.view_as(result), ON_HOST)
        stays = tensors and all(map(is_on_host, tensors))
        return marked(result, ON_HOST) if is_new or stays else result


def current() -> PretendGpu | None:
    modes = torch.overrides._get_current_function_mode_stack()  # type: ignore[no-untyped-call]
    return next((m for m in reversed(modes) if isinstance(m, PretendGpu) and not m.paused), None)


@contextlib.contextmanager
def pretending(device: str | None = None, file: str = "") -> Iterator[None]:
    """Inside another, it changes nothing."""
    with contextlib.ExitStack() as stack:
        if current() is None:
            stack.enter_context(PretendGpu(device, file))
            for name, stand_in in IDLE.items():
                stack.enter_context(mock.patch(name, stand_in))
        yield


def pretended(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with pretending():
            return function(*args, **kwargs)

    return call


def told_the_truth(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        mode = current() or PretendGpu()
        mode.paused = True
        try:
            return function(*args, **kwargs)
        finally:
            mode.paused = False

    return call


@functools.cache
def pretending_class(kind: Any) -> Any:
    """A model of this class pretends in its own code, and not in the `fn` that it is given."""

    def forward(self: Any, *inputs: Any, **keywords: Any) -> Any:
        if "fn" in keywords:
            keywords["fn"] = told_the_truth(keywords["fn"])
        with pretending():
            return kind.forward(self, *inputs, **keywords)

    return type(kind.__name__, (kind,), {"forward": forward})
