"""Loads a functional task file and builds its model and inputs."""

import types
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

SEED = 42


class TaskError(Exception):
    """The file is not a task that can be run. The message gives the cause."""


@dataclass(frozen=True)
class Task:
    """`build_model()(*build_inputs(), fn=f)` calls `f` as a harness calls a kernel's `forward`."""

    module: types.ModuleType
    reference: Callable[..., Any]

    def build_model(self, seed: int = SEED) -> torch.nn.Module:
        torch.manual_seed(seed)
        get_init_inputs = getattr(self.module, "get_init_inputs", list)
        model: torch.nn.Module = self.module.Model(*get_init_inputs())
        return model

    def build_inputs(self, seed: int = SEED) -> list[Any]:
        torch.manual_seed(seed)
        return list(self.module.get_inputs())


def load_task(path: Path) -> Task:
    """Runs the file's Python. It leaves no bytecode beside the file."""
    module = types.ModuleType("cutriage_task")
    module.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), module.__dict__)
    except Exception as error:
        raise TaskError(f"importing it raised {type(error).__name__}: {error}") from error
    for name in ("Model", "get_inputs"):
        if not hasattr(module, name):
            raise TaskError(f"it defines no {name}")
    reference = getattr(module, "module_fn", None) or getattr(module, "forward_fn", None)
    if reference is None:
        raise TaskError("it defines neither module_fn nor forward_fn, so it is not functional")
    return Task(module, reference)
