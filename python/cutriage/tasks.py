"""Loads a task file of any kind, and builds its model and inputs."""

import json
import types
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from cutriage.pretend_gpu import pretended, pretending, pretending_class
from cutriage.task_backward import Backward
from cutriage.task_import import import_task
from cutriage.tensors import set_apart

SEED = 42
CONFIGS = {"func_forward.py": "config_forward.json", "func_backward.py": "config_backward.json"}


class TaskError(Exception):
    """The file is not a task that can be run. The message gives the cause."""


class Whole(torch.nn.Module):
    """Hands a model to `fn` with its inputs, as a candidate replaces all of it."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = set_apart(model)

    def forward(self, *inputs: Any, fn: Callable[..., Any]) -> Any:
        return fn(self.model, *inputs)


def own_code() -> AbstractContextManager[Any]:
    """Around a task's code, which may ask for a GPU."""
    return nullcontext() if torch.cuda.is_available() else pretending()


def own_function(function: Callable[..., Any]) -> Callable[..., Any]:
    return function if torch.cuda.is_available() else pretended(function)


@dataclass(frozen=True)
class Task:
    """`build_model()(*build_inputs(), fn=f)` calls `f` as a harness calls a kernel's `entry`."""

    module: types.ModuleType
    reference: Callable[..., Any]
    entry: str = "forward"
    adapt: Callable[[torch.nn.Module], torch.nn.Module] = lambda model: model
    init_settings: dict[str, Any] = field(default_factory=dict)
    input_settings: dict[str, Any] = field(default_factory=dict)
    evaluates: bool = False
    """Harnesses leave a model in training mode."""
    reduced: str = ""
    """How a model too large was made smaller."""
    weight_seed: int | None = None
    """For every model, where only the inputs change from trial to trial."""
    drawing: Callable[[], AbstractContextManager[Any]] = nullcontext
    """Each model is constructed inside one."""

    def construct(self, kind: Callable[..., torch.nn.Module], seed: int) -> torch.nn.Module:
        seed = seed if self.weight_seed is None else self.weight_seed
        torch.manual_seed(seed)
        with own_code():
            arguments: list[Any] = getattr(self.module, "get_init_inputs", list)()
        if self.adapt is Whole:
            torch.manual_seed(seed)  # As KernelBench does.
        with self.drawing(), own_code():
            model = kind(*arguments, **self.init_settings)
        return model.eval() if self.evaluates else model

    def build_model(self, seed: int = SEED) -> torch.nn.Module:
        model = self.adapt(self.construct(self.module.Model, seed))
        if not torch.cuda.is_available():
            model.__class__ = pretending_class(type(model))  # type: ignore[arg-type]
        return model

    def build_inputs(self, seed: int = SEED) -> list[Any]:
        torch.manual_seed(seed)
        with own_code():
            return list(self.module.get_inputs(**self.input_settings))


def read_settings(task: Path) -> dict[str, Any]:
    """The first of the single settings of a robust-kbench task."""
    path = task.with_name(CONFIGS.get(task.name, task.name))
    if path == task or not path.exists():
        return {}
    try:
        config = json.loads(path.read_bytes())
        init, inputs, shared = (
            (config.get(f"single_{part}_configs") or [{}])[0]
            for part in ("init", "input", "shared")
        )
        return {"init_settings": init | shared, "input_settings": inputs | shared}
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise TaskError(f"{path.name} is broken: {error}") from error


def load_task(path: Path, for_candidate: bool = False, evaluates: bool = False) -> Task:
    """Runs the file's Python."""
    try:
        text = path.read_text("utf-8-sig", errors="replace")
        with own_code():
            module = import_task(path, text)
    except Exception as error:
        raise TaskError(f"importing it raised {type(error).__name__}: {error}") from error
    for name in ("Model", "get_inputs"):
        if not hasattr(module, name):
            raise TaskError(f"it defines no {name}")
    settings = read_settings(path)
    if for_candidate:
        settings |= {"adapt": Whole, "evaluates": evaluates}
        return Task(module, own_function(lambda model, *inputs: model(*inputs)), **settings)
    reference = getattr(module, "module_fn", None) or getattr(module, "forward_fn", None)
    if reference is None:
        raise TaskError("it defines neither module_fn nor forward_fn, so it is not functional")
    reference = own_function(reference)
    if hasattr(module, "AutogradFunction") and "backward_fn" in text:
        backward = Backward(reference, module.AutogradFunction)
        return Task(module, backward.reference, "backward", backward.adapt, **settings)
    return Task(module, reference, **settings)
