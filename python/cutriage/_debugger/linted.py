"""Looks for the mistake in a call whose values lint's interpreter has computed."""

from pathlib import Path
from typing import Any

import torch

from cutriage._debugger.debug import explain
from cutriage._debugger.journal import Ask, Journal
from cutriage._debugger.program import Place, Recording
from cutriage._emulator.device import known_in
from cutriage._tasks.load import SEED, Task
from cutriage._tasks.tensors import tensors_of
from cutriage._trials.compare import Tolerance
from cutriage._trials.device import Host
from cutriage._trials.reference import Reference

# That of analyzer/device/results.cpp.
TOLERANCE = Tolerance(2e-2, 2e-2)


def debug_linted(shown: dict[str, Any], task: Task, folder: Path, ask: Ask) -> None:
    """Lint has values only where no library's operator has a part in them."""
    journal = Journal(ask, folder, shown)
    result = shown["result"]
    memory = journal.contents[result["contents"]].viewed(getattr(torch, result["dtype"]))
    got = memory.as_strided(result["sizes"], result["strides"], result["offset"])
    host = Host()
    reference = Reference(task.reference, host.draw(task, SEED), SEED, host)
    wanted = tensors_of(reference.expected)[result["which"]]
    if not (got.is_floating_point() and wanted.is_floating_point()):
        return
    known = known_in(got)
    wrong = TOLERANCE.wrong(got, wanted.reshape(got.shape)) & known
    own = Recording({}, lambda _: Place())
    ask(
        {"mistake": explain(own, journal, got, known, wrong, reference, result["which"], TOLERANCE)}
    )
