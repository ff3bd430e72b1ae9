"""For a process that imports PyTorch once, and forks a child for whatever is not trusted."""

import ctypes
import importlib
import os
import signal
from pathlib import Path
from typing import BinaryIO

PR_SET_PDEATHSIG = 1
SYS_LANDLOCK_RESTRICT_SELF = 446


def take_streams(log: Path) -> tuple[BinaryIO, BinaryIO]:
    """Standard input and output. What kernels and tasks print goes to the log from here on."""
    requests = os.fdopen(os.dup(0), "rb", buffering=0)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    printed = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(printed, 1)
    os.dup2(printed, 2)
    return requests, replies


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def enter_fence(rules: int) -> None:
    if ctypes.CDLL(None, use_errno=True).syscall(SYS_LANDLOCK_RESTRICT_SELF, rules, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot enter the sandbox")
    os.close(rules)


def import_for_shapes() -> None:
    """PyTorch takes seconds to import this at the first use of a meta tensor, in each child."""
    importlib.import_module("torch._dynamo")
