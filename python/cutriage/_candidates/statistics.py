"""Where a candidate's call uses running statistics, and how it could use the batch's."""

import ast
import contextlib
import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

import torch

from cutriage._candidates.comparison import Difference, related
from cutriage._candidates.model import FILE
from cutriage._candidates.origins import Site, site_in
from cutriage._candidates.syntax import (
    Edit,
    Program,
    argument_of,
    called,
    fix_of,
    in_place_of,
    nodes_in,
    with_argument,
)
from cutriage._candidates.weights import Hints, pair_weights, weights_of
from cutriage._trials.causes import Cause
from cutriage._trials.changes import varied

OF_BATCH = {"mean": "mean(1)", "var": "var(1, unbiased=False)"}
BATCH_NORM = torch.nn.functional.batch_norm
TRAINING = list(inspect.signature(BATCH_NORM).parameters).index("training")


class Read(NamedTuple):
    line: int
    name: str
    statistic: str
    batches: tuple[str, ...]
    """The local variables that have as many channels."""


def statistics_of(
    reference: torch.nn.Module, model: torch.nn.Module, hints: Hints
) -> dict[torch.Tensor, str]:
    """The candidate's tensors that stand for running ones, or are named as copies of such."""
    ours, theirs = weights_of(model), weights_of(reference)
    kinds = {name: kind for name in theirs for kind in OF_BATCH if name.endswith(f"running_{kind}")}
    pairs = {pair.own: pair.other for pair in pair_weights(theirs, ours, hints)}
    found = {ours[own]: kinds[other] for own, other in pairs.items() if other in kinds}
    for own in ours.keys() - pairs.keys():
        for other, kind in kinds.items():
            if kind in re.split(r"[._]", own) and ours[own].shape == theirs[other].shape:
                found[ours[own]] = kind
    return found


def is_update(statement: ast.stmt, name: str) -> bool:
    written = [c.func for c in nodes_in(statement, ast.Call) if called(c).endswith("_")]
    if isinstance(statement, ast.Assign | ast.AugAssign):
        written += getattr(statement, "targets", None) or [vars(statement)["target"]]
    return any(node.attr == name for one in written for node in nodes_in(one, ast.Attribute))


class Uses:
    def __init__(
        self, program: Program, reference: torch.nn.Module, model: torch.nn.Module, hints: Hints
    ) -> None:
        self.program = program
        self.statistics = statistics_of(reference, model, hints)
        layers = (m for m in reference.modules() if getattr(m, "running_mean", None) is not None)
        self.step = next((type(layer).__name__ for layer in layers), "")
        self.reads: dict[tuple[int, str], Read] = {}
        self.norms: dict[Site, bool] = {}  # Whether PyTorch's takes the batch's statistics there.

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """The statistics have other values in here, so that a result that uses them changes."""
        look_up = torch.nn.Module.__getattr__

        def noting_read(module: torch.nn.Module, name: str) -> Any:
            value, frame = look_up(module, name), sys._getframe(1)
            is_own = frame.f_code.co_filename == FILE
            if is_own and isinstance(value, torch.Tensor) and value in self.statistics:
                shapes = {n: v.shape for n, v in frame.f_locals.items() if torch.is_tensor(v)}
                batches = tuple(n for n, shape in shapes.items() if shape[1:2] == (value.numel(),))
                read = Read(frame.f_lineno, name, self.statistics[value], batches)
                self.reads.setdefault((read.line, name), read)
            return value

        def noting_norm(*arguments: Any, **keywords: Any) -> Any:
            given = inspect.signature(BATCH_NORM).bind(*arguments, **keywords).arguments
            self.norms[site_in(FILE)] = bool(given.get("training"))
            return BATCH_NORM(*arguments, **keywords)

        for statistic in self.statistics:
            statistic.detach().copy_(varied(statistic))
        with (
            mock.patch.object(torch.nn.Module, "__getattr__", noting_read),
            mock.patch("torch.nn.functional.batch_norm", noting_norm),
        ):
            yield

    def in_norms(self) -> Iterator[tuple[int, str, list[Edit]]]:
        program = self.program
        switches = [
            statement
            for statement in nodes_in(program.tree, ast.Expr)
            if re.search(r"\.(eval\(\)|train\((mode=)?False\))$", ast.unparse(statement))
            and any(program.around(statement, ast.ClassDef))
        ]
        for line in dict.fromkeys(site.line for site, trains in self.norms.items() if not trains):
            calls = program.calls_at(line, "batch_norm")
            if call := next(
                (call for call in calls if len(call.args) + len(call.keywords) > 2), None
            ):
                edit = with_argument(call, "training", TRAINING, "True")
                given = argument_of(call, "training", TRAINING) or call
                yield given.lineno, "batch_norm is told to use the running statistics", [edit]
                continue
            if switches:
                yield (
                    switches[0].lineno,
                    "a batch norm is put in eval mode",
                    [*program.removing(switches)],
                )
            yield line, "a batch norm runs in eval mode", []

    def in_own_code(self) -> Iterator[tuple[int, str, list[Edit]]]:
        handed_on = {self.program.statement_at(site.line) for site in self.norms}
        for line, name, kind, batches in self.reads.values():
            statement = self.program.statement_at(line)
            is_tested = isinstance(statement, ast.If | ast.Assert)
            if not statement or is_tested or statement in handed_on or is_update(statement, name):
                continue
            named = [node.id for node in nodes_in(statement, ast.Name) if node.id in batches]
            edits = [
                in_place_of(node, f"{batch}.transpose(0, 1).flatten(1).{OF_BATCH[kind]}")
                for batch in (named or batches[::-1])[:1]
                for node in nodes_in(statement, ast.Attribute)
                if (node.attr, node.end_lineno) == (name, line)
            ]
            yield line, f"{name} is used where the reference takes the batch's own {kind}", edits

    def differences(self) -> Iterator[Difference]:
        """One for all, as a patch must mend them all."""
        if uses := [*self.in_norms(), *self.in_own_code()]:
            line, message, _ = uses[0]
            notes = {line: note for line, note, _ in reversed(uses)}
            fix = fix_of("normalise by the batch's statistics", (e for u in uses for e in u[2]))
            yield Difference(
                Cause.TRAINING_MODE, line, message, self.step, related(notes, line), fix
            )
