"""Loads a task file of any kind, and builds its model and inputs."""

import contextlib
import types
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from cutriage._tasks.backward import Backward
from cutriage._tasks.harness import Harness
from cutriage._tasks.importing import import_task
from cutriage._tasks.narrow_products import widen_products
from cutriage._tasks.pretend_gpu import pretended, pretending, pretending_class
from cutriage._tasks.settings import Setting, settings_of
from cutriage._tasks.tensors import map_tensors, set_apart, tensors_of

MIB = 1 << 20
SEED = 42
PRECISIONS = (torch.float32, torch.float16, torch.bfloat16)
PLAIN = Harness()
INPUTS_TEMPLATE = "def get_inputs(): return [torch.randn(32, 128)]"
MODEL_TEMPLATE = (
    "def module_fn(x): return x.relu() / "
    "class Model(torch.nn.Module): def forward(self, x, fn=module_fn): return fn(x)"
)
TEMPLATE = f"A task looks like: import torch / {MODEL_TEMPLATE} / {INPUTS_TEMPLATE}"


class TaskError(Exception):
    """The file is not a task that can be run. The message gives the cause."""


class Whole(torch.nn.Module):
    """Hands a model to `fn` with its inputs, as a candidate replaces all of it."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = set_apart(model)

    def forward(self, *inputs: Any, fn: Callable[..., Any]) -> Any:
        return fn(self.model, *inputs)


class InputsAlone(torch.nn.Module):
    """Hands `fn` the inputs as they are."""

    def forward(self, *inputs: Any, fn: Callable[..., Any]) -> Any:
        return fn(*inputs)


def other_stream(seed: int, purpose: str) -> int:
    """Weights that were drawn with the inputs' own seed would repeat the inputs."""
    return zlib.crc32(f"{purpose} {seed}".encode())


def own_code() -> AbstractContextManager[Any]:
    """Around a task's code, which may ask for a GPU."""
    return nullcontext() if torch.cuda.is_available() else pretending()


def own_function(function: Callable[..., Any]) -> Callable[..., Any]:
    return function if torch.cuda.is_available() else pretended(function)


class Drawn(NamedTuple):
    model: torch.nn.Module
    inputs: Any
    reduced: str = ""
    """How a task too large was made smaller."""


@dataclass(frozen=True)
class Task:
    """`build_model()(*build_inputs(), fn=f)` calls `f` as a harness calls a kernel's `entry`."""

    module: types.ModuleType
    reference: Callable[..., Any]
    entry: str = "forward"
    adapt: Callable[[torch.nn.Module], torch.nn.Module] = lambda model: model
    harness: Harness = PLAIN
    settings: list[Setting] = field(default_factory=lambda: [Setting()])
    dtype: torch.dtype | None = None
    """To which models and inputs are cast."""
    casts_integers: bool = False
    """It has inputs of whole numbers or truth values, and they are cast too."""
    reduced: str = ""
    """How a model too large was made smaller."""
    changed_sizes: tuple[int, ...] = ()
    """Those that it had before, and that a kernel may take for granted."""
    weight_seed: int | None = None
    """For every model, where only the inputs change from trial to trial."""
    drawing: Callable[[], AbstractContextManager[Any]] = nullcontext
    """Each model is constructed inside one."""

    @property
    def setting(self) -> Setting:
        return self.settings[self.harness.setting]

    def reseeded(self, weight_seed: int) -> "Task":
        return replace(self, weight_seed=weight_seed)

    def cast(self, tensor: torch.Tensor) -> torch.Tensor:
        changes = tensor.dtype in (*PRECISIONS, torch.float64) or (
            self.casts_integers and not tensor.is_complex()
        )
        return tensor.to(self.dtype) if changes else tensor

    def construct(self, kind: Callable[..., torch.nn.Module], seed: int) -> torch.nn.Module:
        seed = other_stream(seed if self.weight_seed is None else self.weight_seed, "weights")
        torch.manual_seed(seed)
        with own_code():
            arguments: list[Any] = getattr(self.module, "get_init_inputs", list)()
        if self.adapt is Whole:
            torch.manual_seed(seed)  # As KernelBench does.
        with self.drawing(), own_code():
            model = kind(*arguments, **self.setting.init)
        model = model.to(self.dtype) if self.dtype else model
        return model.eval() if self.harness.evaluates else model

    def build_model(self, seed: int = SEED) -> torch.nn.Module:
        model = self.adapt(self.construct(self.module.Model, seed)) if self.entry else InputsAlone()
        if not torch.cuda.is_available():
            model.__class__ = pretending_class(type(model))  # type: ignore[arg-type]
        return model

    def build_inputs(self, seed: int = SEED) -> list[Any]:
        torch.manual_seed(seed)
        with own_code():
            inputs = list(self.module.get_inputs(**self.setting.inputs))
        return list(map_tensors(inputs, self.cast)) if self.dtype else inputs


def input_dtypes(task: Task) -> set[torch.dtype]:
    with contextlib.suppress(Exception), torch.device("meta"):
        return {tensor.dtype for tensor in tensors_of(task.build_inputs())}
    return {tensor.dtype for tensor in tensors_of(task.build_inputs())}


def with_casts(task: Task) -> Task:
    """The task's own precision is that of its floating-point inputs, if they have only one."""
    harness = task.harness
    if not (harness.precision or harness.casts):
        return task
    dtypes = input_dtypes(task)
    floating = {dtype for dtype in dtypes if dtype.is_floating_point}
    if harness.precision:
        task = replace(task, dtype=getattr(torch, harness.precision))
    elif len(floating) == 1 and floating <= set(PRECISIONS):
        task = replace(task, dtype=next(iter(floating)))
    if task.dtype and harness.casts_integers and dtypes != floating:
        # A reference refuses labels and indexes that are cast.
        with contextlib.suppress(Exception), torch.device("meta"):
            cast = replace(task, casts_integers=True)
            cast.build_model()(*cast.build_inputs(), fn=cast.reference)
            return cast
    return task


def load_task(path: Path, harness: Harness = PLAIN, needs_model: bool = True) -> Task:
    """Runs the file's Python. A task with no model has no entry, and its reference does nothing."""
    widen_products()
    return with_casts(read_task(path, harness, needs_model))


def on_inputs_alone(task: Task) -> Task:
    """KernelBench's plain form, for a kernel that takes the model's inputs."""
    model = task.construct(task.module.Model, SEED)
    if tensors_of(model):
        raise TaskError(
            "its Model holds weights, and it defines neither module_fn nor forward_fn to say how "
            f"the kernel gets them. {TEMPLATE}"
        )
    return replace(task, reference=own_function(model.forward), adapt=lambda _: InputsAlone())


def read_task(path: Path, harness: Harness, needs_model: bool) -> Task:
    try:
        text = path.read_text("utf-8-sig", errors="replace")
        with own_code():
            module = import_task(path, text)
    except Exception as error:
        raise TaskError(f"importing it raised {type(error).__name__}: {error}") from error
    for name in ("get_inputs", "Model"):
        if not hasattr(module, name) and (name == "get_inputs" or needs_model):
            raise TaskError(f"it defines no {name}. {TEMPLATE}")
    try:
        settings = settings_of(path, module, harness.sweeps)
    except ValueError as error:
        raise TaskError(error) from error
    vars(module).update(settings[harness.setting].constants)
    whole = own_function(lambda model, *inputs: model(*inputs))
    task = Task(module, whole, harness=harness, settings=settings)
    if harness.for_candidate:
        return replace(task, adapt=Whole)
    if not hasattr(module, "Model"):
        return replace(task, reference=lambda *_: None, entry="")
    reference = getattr(module, "module_fn", None) or getattr(module, "forward_fn", None)
    if reference is None:
        return on_inputs_alone(task)
    reference = own_function(reference)
    if hasattr(module, "AutogradFunction") and "backward_fn" in text:
        backward = Backward(reference, module.AutogradFunction)
        return replace(task, reference=backward.reference, entry="backward", adapt=backward.adapt)
    return replace(task, reference=reference)
