"""Tells whether a file that a task was made from has changed since."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

Stamp = tuple[int, int, int] | None

watching: list["Sources"] = []


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and watching and isinstance(arguments[0], str | os.PathLike):
        watching[-1].add(os.path.abspath(arguments[0]))


@functools.cache
def listen() -> None:
    sys.addaudithook(on_event)


class Sources:
    """The task's own file, the modules that it imports and the data that it reads."""

    def __init__(self) -> None:
        self.stamps: dict[str, Stamp] = {}
        self.unrelated = (f"{os.getcwd()}/", "/proc/", "/sys/", "/dev/")

    def add(self, path: str) -> None:
        if not path.startswith(self.unrelated):
            self.stamps.setdefault(path, stamp(path))

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        listen()
        watching.append(self)
        try:
            yield
        finally:
            watching.pop()

    def have_changed(self) -> bool:
        return any(stamp(path) != known for path, known in self.stamps.items())
