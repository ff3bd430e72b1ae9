"""One `cutriage serve` process, and the requests that wait for it."""

import contextlib
import itertools
import json
import os
import queue
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from cutriage._serve.binary import binary_environment, find_binary
from cutriage.results import CutriageError


class Lost(CutriageError):
    """The process ended before it answered."""


class Connection:
    """Threads of its own write and read, so `send` never blocks. The pipes have no buffers,
    whose locks a forked child could inherit while they are held."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (_read closes it)
        binary = find_binary()
        try:
            self._process = subprocess.Popen(
                [binary, "serve", *arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=binary_environment(),
                start_new_session=True,  # Ctrl-C is the caller's; it ends with its input.
            )
        except OSError as error:
            self._log.close()
            raise CutriageError("failed", f"{binary}: cannot start: {error.strerror}") from error
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._lock = threading.Lock()
        self._ids = itertools.count()
        self._waiting: dict[int, Future[dict[str, Any]]] = {}
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.ended: str | None = None
        self._reader = threading.Thread(target=self._read, name="cutriage-read", daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, name="cutriage-write", daemon=True).start()

    def send(self, request: dict[str, Any]) -> Future[dict[str, Any]]:
        future: Future[dict[str, Any]] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            if self.ended:
                raise Lost("failed", self.ended)
            number = next(self._ids)
            line = json.dumps({"id": number, **request}, ensure_ascii=False, allow_nan=False)
            self._waiting[number] = future
            self._lines.put(line.encode(errors="replace") + b"\n")
        return future

    def end_input(self) -> None:
        """The process ends once it has given the answers that are due."""
        self._lines.put(None)

    def close(self) -> None:
        self.end_input()
        self._reader.join()

    def disown(self) -> None:
        """For a forked child, whose copy of the pipe would keep the process alive."""
        self._input.close()

    def _write(self) -> None:
        with self._input, contextlib.suppress(BrokenPipeError):
            while line := self._lines.get():
                while line:
                    line = line[os.write(self._input.fileno(), line) :]

    def _read(self) -> None:
        rest = b""
        while chunk := self._output.read(1 << 16):
            *lines, rest = (rest + chunk).split(b"\n")
            for line in lines:
                self._deliver(json.loads(line))
        status = self._process.wait()
        with self._output, self._log:
            self._log.seek(0)
            log = self._log.read().decode(errors="replace").strip()
        with self._lock:
            self.ended = log.removeprefix("cutriage: ") or f"cutriage ended with status {status}"
        self.end_input()
        for future in self._waiting.values():
            future.set_exception(Lost("failed", self.ended))

    def _deliver(self, answer: dict[str, Any]) -> None:
        with self._lock:
            future = self._waiting.pop(answer["id"])
        if error := answer.get("error"):
            future.set_exception(CutriageError(error["kind"], error["message"]))
        else:
            future.set_result(answer["result"])
