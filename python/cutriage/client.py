"""The Python API. docs/python.md describes it."""

import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from cutriage._serve.connection import Connection, Lost
from cutriage.results import Label, LintResult

if TYPE_CHECKING:
    from typing_extensions import Unpack

Source = str | os.PathLike[str]
"""A kernel's text, or a path object that names its file."""
Task = str | os.PathLike[str] | None
"""A task's file, or its text if it has more than one line."""
Language = Literal["cuda", "python"] | None
Device = Literal["auto", "cuda", "cpu", "none"]
Json = dict[str, Any]


class _Options(TypedDict, total=False):
    """Each is the flag of the same name. None is as good as absent."""

    language: Language
    preset: str | None
    precision: Literal["fp32", "fp16", "bf16"] | None


class LintOptions(_Options, total=False):
    calls: Sequence[str] | None
    entry: str | None
    trace: bool
    verbose: bool


class TriageOptions(_Options, total=False):
    device: Device
    timeout: float | None
    tolerance: float | None
    rtol: float | None
    trials: int | None
    seed: int | None
    experiments: int | None
    experiment_seconds: float | None


_clients: "weakref.WeakSet[Client]" = weakref.WeakSet()


def _request(method: str, source: Source, task: Task, options: Mapping[str, object]) -> Json:
    known = (LintOptions if method == "lint" else TriageOptions).__annotations__
    if unknown := options.keys() - known.keys():
        raise TypeError(f"{method} has no option {min(unknown)}; it has {', '.join(known)}")
    request = {"method": method, **options}
    if isinstance(source, str):
        request["source"] = source
    else:
        request["path"] = os.path.abspath(os.fsdecode(source))
    if isinstance(task, str) and "\n" in task:
        request["task_source"] = task
    elif task is not None:
        request["task"] = os.path.abspath(os.fsdecode(task))
    return request


class Client:
    """Safe from threads, asyncio and forked children. Its process starts with the first call, and
    is replaced if it dies. `flags` are for lint: -I, -D, -U and --arch."""

    def __init__(self, *, jobs: int | None = None, flags: Sequence[str] = ()) -> None:
        self._arguments = [*flags] if jobs is None else [*flags, f"--jobs={jobs}"]
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        _clients.add(self)

    def lint(
        self, source: Source, task: Task = None, **options: "Unpack[LintOptions]"
    ) -> LintResult:
        """Finds bugs without running the kernel. It does run the task's Python."""
        return LintResult.from_json(self._ask(_request("lint", source, task, options)))

    async def lint_async(
        self, source: Source, task: Task = None, **options: "Unpack[LintOptions]"
    ) -> LintResult:
        return LintResult.from_json(await self._ask_async(_request("lint", source, task, options)))

    def triage(
        self, source: Source, task: Task = None, **options: "Unpack[TriageOptions]"
    ) -> Label:
        """Builds and runs the kernel, and stores nothing. Calls that wait are built together."""
        return Label.from_json(self._ask(_request("triage", source, task, options)))

    async def triage_async(
        self, source: Source, task: Task = None, **options: "Unpack[TriageOptions]"
    ) -> Label:
        return Label.from_json(await self._ask_async(_request("triage", source, task, options)))

    def close(self) -> None:
        """Waits for the open calls and ends the process. A later call starts another."""
        with self._lock:
            connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        if self._connection:
            self._connection.end_input()

    def _send(self, request: Json) -> Future[Json]:
        with self._lock:
            if self._connection is None or self._connection.ended:
                self._connection = Connection(self._arguments)
            return self._connection.send(request)

    def _ask(self, request: Json) -> Json:
        try:
            return self._send(request).result()
        except Lost:
            return self._send(request).result()

    async def _ask_async(self, request: Json) -> Json:
        import asyncio  # It takes longer to import than all the rest.

        try:
            return await asyncio.wrap_future(self._send(request))
        except Lost:
            return await asyncio.wrap_future(self._send(request))

    def _start_afresh(self) -> None:
        if self._connection:
            self._connection.disown()
        self._lock, self._connection = threading.Lock(), None


def _after_fork() -> None:
    for client in _clients:
        client._start_afresh()


os.register_at_fork(after_in_child=_after_fork)
