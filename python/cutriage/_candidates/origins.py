"""Follows a model's constructor: which line builds each layer, and which writes each weight."""

import contextlib
import dataclasses
import sys
import types
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from cutriage._candidates.weights import weights_of
from cutriage._tasks.tensors import tensors_of

MOVES = ("clone", "_to_copy", "copy")
FILLS = ("uniform", "normal", "fill", "zero", "copy")
DISTRIBUTIONS = {"rand": "uniform", "uniform": "uniform", "randn": "normal", "normal": "normal"}


class Site(NamedTuple):
    """Lines of the file; 0 where it is not running."""

    line: int = 0
    outermost: int = 0
    in_layer: bool = False
    """That line calls the constructor of one of PyTorch's layers."""


@dataclasses.dataclass(frozen=True, eq=False)
class Write:
    site: Site
    operator: str
    recipe: tuple[Any, ...]
    """Equal recipes make equal values from equal states of the generator."""
    state: int | None
    """Of the generator before it, if it draws."""
    overwrites: bool


def site_in(file: str) -> Site:
    site = Site()
    frame: types.FrameType | None = sys._getframe(1)
    while frame:
        if frame.f_code.co_filename == file:
            site = Site(site.line or frame.f_lineno, frame.f_lineno, site.in_layer)
        elif not site.line and frame.f_code.co_name == "__init__":
            is_layer = frame.f_globals.get("__name__", "").startswith("torch.nn.modules")
            site = site._replace(in_layer=site.in_layer or is_layer)
        frame = frame.f_back
    return site


def recipe_of(operator: str, arguments: Any, result: torch.Tensor) -> tuple[Any, ...]:
    numbers = [float(f"{a:.7g}") for a in arguments if isinstance(a, int | float)]
    if distribution := DISTRIBUTIONS.get(operator.removesuffix("_like")):
        return distribution, result.numel(), *numbers, *(0.0, 1.0)[len(numbers) :]
    return operator, result.numel(), *numbers


def live(writes: list[Write]) -> list[Write]:
    """Those whose values last."""
    return writes[max((n for n, write in enumerate(writes) if write.overwrites), default=0) :]


class Origins(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __init__(self, file: str) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.file = file
        self.writes: list[Write] = []
        self.modules: dict[torch.nn.Module, Site] = {}
        self.of_storage: weakref.WeakKeyDictionary[Any, list[Write]] = weakref.WeakKeyDictionary()
        self.of_member: dict[tuple[torch.nn.Module, str], list[Write]] = {}

    @property
    def draws(self) -> list[Write]:
        return [write for write in self.writes if write.state is not None]

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        begin = torch.nn.Module.__init__

        def noting(module: torch.nn.Module, *arguments: Any, **keywords: Any) -> None:
            begin(module, *arguments, **keywords)
            self.modules.setdefault(module, site_in(self.file))

        with self, mock.patch.object(torch.nn.Module, "__init__", noting):
            yield
        # The harness goes on to cast and to move the tensors.
        for module in self.modules:
            for name, weight in weights_of(module).items():
                self.of_member[module, name] = self.history(weight)

    def history(self, tensor: torch.Tensor) -> list[Write]:
        is_dense = tensor.layout == torch.strided
        return self.of_storage.get(tensor.untyped_storage(), []) if is_dense else []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        draws = torch.Tag.nondeterministic_seeded in func.tags
        state = hash(torch.get_rng_state().numpy().tobytes()) if draws else None
        result = func(*args, **kwargs)
        operator = func.overloadpacket.__name__.rstrip("_")
        is_dense = isinstance(result, torch.Tensor) and result.layout == torch.strided
        if not is_dense or (func.is_view and operator != "lift_fresh") or operator == "set":
            return result
        makes = operator.endswith("_like") or operator.startswith("new_")
        sources = [] if makes else tensors_of(args)
        history = [write for source in sources for write in self.history(source)]
        if operator not in MOVES or not sources:
            is_whole = result.nbytes == result.untyped_storage().nbytes()
            overwrites = not history or (operator in FILLS and is_whole)
            recipe = recipe_of(operator, args, result)
            history.append(Write(site_in(self.file), operator, recipe, state, overwrites))
            self.writes.append(history[-1])
        self.of_storage[result.untyped_storage()] = list(dict.fromkeys(history))
        return result
