"""The candidate's model beside the reference's, and a difference between them."""

import ast
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch

from cutriage._candidates.model import FILE, Wrapper
from cutriage._candidates.origins import Origins, Write
from cutriage._candidates.syntax import Program
from cutriage._candidates.weights import Hints, Pair, Weights, pair_weights, weights_of
from cutriage._tasks.load import Task, own_code
from cutriage._trials.causes import Cause

# Smaller arguments are strides, paddings and dimensions, which another value would make invalid.
SMALLEST_SIZE = 3


class Difference(NamedTuple):
    """As `ModelDifference` in triage/run/trial.h."""

    cause: Cause
    line: int
    message: str
    step: str = ""
    related: tuple[dict[str, Any], ...] = ()
    fix: dict[str, Any] | None = None
    may_be_meant: bool = False
    follows: bool = False
    vector: int | None = None


def related(notes: dict[int, str], beside: int) -> tuple[dict[str, Any], ...]:
    lines = sorted(notes.keys() - {0, beside})[:8]
    return tuple({"line": line, "note": notes[line]} for line in lines)


def is_close(one: torch.Tensor, other: torch.Tensor) -> bool:
    """A bound that is computed in another way can differ in its last digit."""
    parts = zip(
        *(tensor.reshape(tensor.shape or 1).chunk(64) for tensor in (one, other)), strict=True
    )
    return all(a.equal(b) or a.allclose(b, 1e-5, 1e-7, equal_nan=True) for a, b in parts)


@dataclasses.dataclass
class Side:
    model: torch.nn.Module
    program: Program
    origins: Origins

    @functools.cached_property
    def weights(self) -> Weights:
        return weights_of(self.model)

    def writes_of(self, weight: str) -> list[Write]:
        return self.origins.of_member.get((self.model, weight), [])

    def step_of(self, name: str) -> str:
        """A layer of the reference or its weight, as a label names it."""
        layers = dict(self.model.named_modules())
        layer = layers.get(name, layers.get(name.rpartition(".")[0], self.model))
        site = self.origins.modules.get(layer)
        if site and site.in_layer and site.line and layer is not self.model:
            return f"{type(layer).__name__} (line {site.line} of the task)"
        writes = self.writes_of(name)
        return f"{name} (line {writes[0].site.line} of the task)" if writes else name


@dataclasses.dataclass
class Comparison:
    task: Task
    ours: Side
    theirs: Side
    hints: Hints

    @functools.cached_property
    def pairs(self) -> list[Pair]:
        return pair_weights(self.theirs.weights, self.ours.weights, self.hints)

    @functools.cached_property
    def differing(self) -> list[Pair]:
        used = [pair for pair in self.pairs if pair.own.partition(".")[0] not in self.hints.idle]
        return [pair for pair in used if not is_close(self.ours.weights[pair.own], pair.values)]

    @functools.cached_property
    def arguments(self) -> dict[str, ast.expr]:
        """For the parameters of the reference's constructor, the same in the candidate's."""
        ours, theirs = self.ours.program.constructor, self.theirs.program.constructor
        if not ours or not theirs:
            return {}
        own, other = ([a.arg for a in f.args.args[1:]] for f in (ours, theirs))
        meant = dict(zip(reversed(other), reversed(theirs.args.defaults), strict=False))
        given = dict(zip(other[: len(init_inputs(self.task))], own, strict=False))
        own_defaults = dict(zip(reversed(own), reversed(ours.args.defaults), strict=False))
        for name, default in own_defaults.items():
            is_same = name in meant and ast.dump(default) == ast.dump(meant[name])
            if is_same or name in self.task.setting.init:
                given.setdefault(name, name)
        return meant | {name: ast.Name(own_name, ast.Load()) for name, own_name in given.items()}


def init_inputs(task: Task) -> list[Any]:
    with own_code():
        return list(getattr(task.module, "get_init_inputs", list)())


def transposed_weights(task: Task, wrapper: Wrapper, kind: Any) -> frozenset[str]:
    """Both models are built without data and with sizes that differ, where the task's are equal."""
    given = init_inputs(task)
    distinct = [
        size * (1 + given[:place].count(size))
        if type(size) is int and size >= SMALLEST_SIZE
        else size
        for place, size in enumerate(given)
    ]
    with contextlib.suppress(Exception), wrapper.running(), torch.device("meta"):
        ours, theirs = (
            {name: weight.shape for name, weight in weights_of(make(*distinct)).items()}
            for make in (kind, task.module.Model)
        )
        turned = {(shape[1], shape[0], *shape[2:]) for shape in theirs.values() if len(shape) > 1}
        return frozenset(n for n, shape in ours.items() if shape in turned - {*theirs.values()})
    return frozenset()


def hints_for(
    task: Task, wrapper: Wrapper, model: torch.nn.Module, reference: torch.nn.Module
) -> Hints:
    ours, theirs, hints = weights_of(model), weights_of(reference), Hints()
    if any(weight.dim() > 1 and len(weight) == weight.shape[1] > 1 for weight in ours.values()):
        hints = hints._replace(transposed=transposed_weights(task, wrapper, type(model)))
    spare = ours.keys() - {pair.own for pair in pair_weights(theirs, ours, hints)}
    # The code of the task may read what the candidate's does not.
    if any(ours[name].dim() > 1 for name in spare) and not isinstance(model, task.module.Model):
        hints = hints._replace(idle=Program(wrapper.source, FILE, type(model)).idle_attributes())
    return hints


def followed(task: Task, text: str, file: str, build: Callable[[Task], torch.nn.Module]) -> Side:
    origins = Origins(file)

    @contextlib.contextmanager
    def drawing() -> Iterator[None]:
        with task.drawing(), origins.following():
            yield

    model = build(dataclasses.replace(task, drawing=drawing))
    return Side(model, Program(text, file, type(model)), origins)


def build_both(task: Task, wrapper: Wrapper, seed: int) -> Comparison:
    """As the harness does."""
    file = str(task.module.__file__)
    text = Path(file).read_text("utf-8-sig", errors="replace")
    theirs = followed(task, text, file, lambda task: task.construct(task.module.Model, seed))
    ours = followed(task, wrapper.source, FILE, lambda task: wrapper.model(task, seed))
    wrapper.give_weights(ours.model, theirs.model, task)
    return Comparison(task, ours, theirs, hints_for(task, wrapper, ours.model, theirs.model))
