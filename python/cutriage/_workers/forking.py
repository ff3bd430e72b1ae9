"""For a process that imports PyTorch once, and forks a child for whatever is not trusted."""

import ctypes
import importlib
import os
import signal
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PR_SET_PDEATHSIG = 1
SYS_LANDLOCK_RESTRICT_SELF = 446


def take_streams(log: Path) -> tuple[BinaryIO, BinaryIO]:
    """Standard input and output. What kernels and tasks print goes to the log from here on."""
    requests = os.fdopen(os.dup(0), "rb", buffering=0)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    printed = os.open(log, os.O_RDWR | os.O_CREAT | os.O_APPEND)
    os.dup2(printed, 1)
    os.dup2(printed, 2)
    return requests, replies


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def fences_from(requests: BinaryIO) -> Iterator[list[int]]:
    """Each byte asks for one more child, and brings its Landlock rules where Linux has them."""
    channel = socket.socket(fileno=os.dup(requests.fileno()))
    while True:
        asked, fences, _, _ = socket.recv_fds(channel, 1, 1)
        if not asked:
            return
        yield fences
        for rules in fences:
            os.close(rules)


def enter_fences(fences: list[int]) -> None:
    for rules in fences:
        if ctypes.CDLL(None, use_errno=True).syscall(SYS_LANDLOCK_RESTRICT_SELF, rules, 0) != 0:
            raise OSError(ctypes.get_errno(), "cannot enter the sandbox")
        os.close(rules)


def import_for_shapes() -> None:
    """PyTorch takes seconds to import this at the first use of a meta tensor, in each child."""
    importlib.import_module("torch._dynamo")
