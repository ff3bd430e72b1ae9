"""Runs a task's file as Python would import it from its folder."""

import importlib
import sys
import types
from pathlib import Path
from unittest import mock

import torch

from cutriage._tasks.pretend_gpu import names_gpu
from cutriage._tasks.tensors import TASK_MODULE

# That of the latest task. It stays on the path, as a function may import when it is called.
folders: list[Path] = []


def leave(folder: Path) -> None:
    """The next task may have other siblings of the same names."""
    if str(folder) in sys.path:
        sys.path.remove(str(folder))
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        spec = vars(module).get("__spec__") if isinstance(module, types.ModuleType) else None
        places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
        own = (f"{folder}/{top}.py", f"{folder}/{top}")
        if top != __package__ and any(p in own or str(p).startswith(f"{own[1]}/") for p in places):
            del sys.modules[name]


def import_task(path: Path, text: str) -> types.ModuleType:
    """It leaves no bytecode beside the file."""
    while folders:
        leave(folders.pop())
    folders.append(path.resolve().parent)
    sys.path.insert(0, str(folders[0]))
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    # A dataclass looks its module up by name.
    module = sys.modules[TASK_MODULE] = types.ModuleType(TASK_MODULE)
    module.__file__ = str(path)
    set_default_device = torch.set_default_device

    def unless_absent(device: str) -> None:
        if torch.cuda.is_available() or not names_gpu(device):
            set_default_device(device)

    with mock.patch("torch.set_default_device", unless_absent):
        exec(compile(text, str(path), "exec"), vars(module))
    return module
