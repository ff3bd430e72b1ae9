"""PyTorch's global state, which a kernel or a task may change under the next one."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import torch

Switch = tuple[Callable[[], Any], Callable[[Any], Any]]

NAMESPACES: list[Any] = [torch, torch.Tensor, torch.nn, torch.nn.functional, torch.cuda]
NAMESPACES += [kind for kind in vars(torch.nn).values() if isinstance(kind, type)]


def attribute(owner: Any, name: str) -> Switch:
    return functools.partial(getattr, owner, name), functools.partial(setattr, owner, name)


def default_device() -> Any:
    return getattr(getattr(torch._GLOBAL_DEVICE_CONTEXT, "device_context", None), "device", None)


def switches() -> list[Switch]:
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    found: list[Switch] = [
        (torch.get_default_dtype, torch.set_default_dtype),
        (default_device, torch.set_default_device),
        (torch.is_grad_enabled, torch.set_grad_enabled),
        (torch.get_num_threads, torch.set_num_threads),
        (torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms),
        (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
        *(attribute(cudnn, name) for name in ("enabled", "benchmark", "deterministic")),
        attribute(cudnn, "allow_tf32"),
        attribute(matmul, "allow_fp16_reduced_precision_reduction"),
        attribute(matmul, "allow_bf16_reduced_precision_reduction"),
        (os.getcwd, os.chdir),
        (lambda: list(sys.path), functools.partial(sys.path.__setitem__, slice(None))),
        (lambda: dict(os.environ), set_environment),
    ]
    for device in ("cpu", "cuda"):
        is_on, turn = torch.is_autocast_enabled, torch.set_autocast_enabled
        found.append((functools.partial(is_on, device), functools.partial(turn, device)))
    for kind in ("flash", "mem_efficient", "math", "cudnn"):
        cuda = vars(torch.backends.cuda)
        found.append((cuda[f"{kind}_sdp_enabled"], cuda[f"enable_{kind}_sdp"]))
    return found


def set_environment(values: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(values)


class GlobalState:
    """As it is when this is made."""

    def __init__(self) -> None:
        self.switches = [(read, write, read()) for read, write in switches()]
        self.members = [(space, dict(vars(space))) for space in NAMESPACES]
        module = vars(torch.nn.modules.module)
        self.hooks = [
            (t, dict(t)) for n, t in module.items() if n.startswith("_global_") and t == {}
        ]
        self.modes = self.count_modes()

    @staticmethod
    def count_modes() -> tuple[int, int]:
        return torch._C._len_torch_function_stack(), torch._C._len_torch_dispatch_stack()

    def restore(self) -> bool:
        """False if something is left that only a new process is free of."""
        for space, members in self.members:
            now = vars(space)
            for name in [name for name, member in members.items() if now.get(name) is not member]:
                setattr(space, name, members[name])
            if space is torch.Tensor:  # It may override what it inherits.
                for name in now.keys() - members.keys():
                    delattr(space, name)
        for table, hooks in self.hooks:
            table.clear()
            table.update(hooks)
        try:
            for read, write, value in self.switches:
                if read() != value:
                    write(value)
        except RuntimeError:  # PyTorch refuses to read TF32's switches once both kinds were set.
            return False
        return self.count_modes() == self.modes
