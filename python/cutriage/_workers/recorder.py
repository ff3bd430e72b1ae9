"""Records, traces and debugs for lint: `python -m cutriage._workers.recorder FOLDER`.

Importing PyTorch takes longer than most recordings, so this process does it once and forks for each
request. Requests and replies are JSON lines on standard input and output. Before each request
comes one byte, which brings the Landlock rules for it.
"""

import io
import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import torch

from cutriage._candidates.trace import trace
from cutriage._debugger.linted import debug_linted
from cutriage._tasks.harness import Harness
from cutriage._tasks.load import TaskError, load_task
from cutriage._tasks.record import record
from cutriage._workers.forking import (
    die_with_parent,
    enter_fences,
    fences_from,
    import_for_shapes,
    take_streams,
)

CAUSE = Path("cause")

Ask = Callable[[dict[str, Any]], dict[str, Any]]


def write_recording(request: dict[str, Any], fences: list[int], folder: Path, ask: Ask) -> None:
    """Leaves task.json and its data in the folder, or else the reason why not in CAUSE."""
    cause = CAUSE.absolute()
    try:
        enter_fences(fences)
        harness = Harness.of(request)
        task = load_task(Path(request["task"]), harness, needs_model=harness.for_candidate)
        with torch.no_grad():
            if "candidate" in request:
                trace(request["candidate"], task, folder, ask)
            elif "linted" in request:
                debug_linted(request["linted"], task, folder, ask)
            else:
                (folder / "task.json").write_text(json.dumps(record(task, folder)))
    except Exception as error:
        text = str(error) if isinstance(error, TaskError) else f"{type(error).__name__}: {error}"
        cause.write_text(" ".join(text.split()), errors="replace")


def answer(request: dict[str, Any], fences: list[int], folder: Path, ask: Ask) -> str:
    """Why there is no recording; empty if nothing says so."""
    CAUSE.write_text("")
    child = os.fork()
    if child == 0:
        try:
            die_with_parent()
            signal.alarm(request["seconds"])
            write_recording(request, fences, folder, ask)
        finally:
            os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGALRM:
        return "its Python ran past the time limit"
    return f"its Python died of signal {-status}" if status < 0 else CAUSE.read_text()


def send(replies: BinaryIO, message: Any) -> None:
    replies.write(json.dumps(message).encode() + b"\n")
    replies.flush()


def main(folder: Path) -> None:
    requests, replies = take_streams(Path(os.devnull))
    import_for_shapes()

    def ask(message: dict[str, Any]) -> dict[str, Any]:
        """The time that lint takes is not the candidate's."""
        left = signal.alarm(0)
        send(replies, message)
        reply = dict(json.loads(lines.readline()))
        signal.alarm(left)
        return reply

    lines = io.BufferedReader(requests)  # type: ignore[type-var]
    for fences in fences_from(requests):
        send(replies, answer(json.loads(lines.readline()), fences, folder, ask))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
