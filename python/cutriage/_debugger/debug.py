"""Watches one call on the CPU runner, and says where its result parts from the reference's."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from cutriage._candidates.model import FILE
from cutriage._debugger.alternatives import find_alternative
from cutriage._debugger.journal import Journal
from cutriage._debugger.program import Operators, Place, Recording, frames, name_of
from cutriage._debugger.reference import record_reference
from cutriage._debugger.stages import Mistake, Stages
from cutriage._emulator.device import Cpu, open_shim
from cutriage._tasks.tensors import tensors_of
from cutriage._trials.causes import Cause
from cutriage._trials.compare import Tolerance, pairs
from cutriage._trials.reference import Reference

# What the changed reference leaves of the error, at most.
LEFT_OF_ERROR = 0.1
# Of a typical value. Rounding to float32 stays below it.
FAINT = 2e-5
# The tape says no more than that a step is not the reference's, or nothing at all.
OPEN_CAUSES = (Cause.WRONG_FORMULA, Cause.MISSING_OPERATION, Cause.WRONG_SCALE, Cause.UNKNOWN)


def own_place(func: Any) -> Place:
    for frame in frames():
        if frame.f_code is Cpu.invoke.__code__:
            return Place(name_of(func), open_shim()[0].host_line())
        if frame.f_code.co_filename == FILE:
            return Place(name_of(func), frame.f_lineno)
    return Place(name_of(func))


def explain(
    own: Recording,
    journal: Journal,
    got: torch.Tensor,
    known: torch.Tensor,
    wrong: torch.Tensor,
    reference: Reference,
    which: int,
    tolerance: Tolerance,
) -> Mistake | None:
    recorded = record_reference(reference, which)
    leading = own.leading_to(got)
    stages = Stages(recorded.operators, own.program, leading, journal)
    mistake = stages.find(own.find(got).step, wrong.reshape(-1))
    if mistake and mistake["confirmed"] and mistake["cause"] not in OPEN_CAUSES:
        return mistake
    values = got[known]

    def error_of(other: torch.Tensor) -> float:
        return float((other.reshape(known.shape)[known].double() - values).abs().max())

    def gives_result(other: torch.Tensor) -> bool:
        # One value, or the same one everywhere, is soon hit by chance.
        is_telling = len(values) == 1 or bool(values.min() != values.max())
        is_close = error_of(other) <= LEFT_OF_ERROR * error_of(recorded.functions[-1].value)
        return (
            is_telling
            and is_close
            and not tolerance.wrong(values, other.reshape(known.shape)[known]).any()
        )

    found = find_alternative(recorded.functions, gives_result) if values.isfinite().all() else None
    return (mistake or {"line": 0}) | found | {"confirmed": True} if found else mistake


class Debugger:
    def __init__(self, device: Cpu) -> None:
        self.device = device
        self.own = Recording({}, own_place)
        self.result: Any = None

    def watched(self, entry: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            self.device.ask({"journal": True})
            with Operators(self.own):
                self.result = entry(*arguments, **keywords)
            return self.result

        return call

    def close(self) -> None:
        self.device.ask({"journal": False})

    def find(self, reference: Reference, tolerance: Tolerance) -> Mistake | None:
        """An error near the tolerance may be within it on small shapes, and still show why."""
        for bound in (tolerance, Tolerance(FAINT * reference.magnitude.mean, FAINT)):
            for got, wanted, mask in pairs(self.result, reference.expected, self.device.computed):
                known = torch.ones_like(got, dtype=torch.bool) if mask is None else mask
                wrong = bound.wrong(got, wanted.reshape(got.shape)) & known
                which = [n for n, one in enumerate(tensors_of(reference.expected)) if one is wanted]
                is_fine = bound is tolerance or wanted.element_size() >= 4
                if which and is_fine and wrong.any() and wanted.is_floating_point():
                    with self.journal() as journal:
                        mistake = explain(
                            self.own, journal, got, known, wrong, reference, which[0], tolerance
                        )
                    is_noise = (
                        mistake
                        and bound is not tolerance
                        and (not mistake["confirmed"] or mistake["cause"] == Cause.ROUNDING)
                    )
                    return None if is_noise else mistake
        return None

    @contextlib.contextmanager
    def journal(self) -> Iterator[Journal]:
        with tempfile.TemporaryDirectory() as folder:
            yield Journal(self.device.ask, Path(folder), self.device.ask({"contents": folder}))
