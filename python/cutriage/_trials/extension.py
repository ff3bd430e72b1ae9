"""An extension's functions and registered operators, called as the device requires."""

import ctypes
import functools
import inspect
from typing import Any

import torch

from cutriage._trials.device import Host


class Extension:
    """A module, a namespace of operators, or a function of one, called as the device requires."""

    def __init__(self, member: Any, device: Host) -> None:
        self._member = member
        self._device = device

    def __getattr__(self, name: str) -> Any:
        # Python's own message would quote the name of the build.
        if not hasattr(self._member, name):
            raise AttributeError(f"the module has no attribute '{name}'")
        member = getattr(self._member, name)
        return Extension(member, self._device) if callable(member) else member

    def _captured(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, Any]:
        return self._device.capture(self._member, arguments, keywords)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            result = self._device.invoke(self._member, arguments, keywords)
        except TypeError as error:
            vars(error)["given"] = [type(one).__name__ for one in (*arguments, *keywords.values())]
            raise
        return Extension(result, self._device) if inspect.isbuiltin(result) else result


def operators_of(namespace: str, device: Host) -> Extension:
    return Extension(torch._ops._OpNamespace(namespace), device)


@functools.cache
def open_registering(library: str) -> list[str]:
    """The operators that it defines, as "namespace::name"."""
    before = set(torch._C._dispatch_get_all_op_names())
    ctypes.CDLL(library)
    added = set(torch._C._dispatch_get_all_op_names()) - before
    return sorted({name.partition(".")[0] for name in added})


def operator_for(entry: str, library: str, device: Host) -> Any:
    """The operator of that name, or else the only one."""
    defined = [name.split("::") for name in open_registering(library)]
    named = [parts for parts in defined if parts[1] == entry or len(defined) == 1]
    if not named:
        raise AttributeError(f"it defines {len(defined)} operators, and none is called {entry}")
    return getattr(operators_of(named[0][0], device), named[0][1])
