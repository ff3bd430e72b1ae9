"""Finds the cutriage binary, which a wheel installs among the scripts."""

import importlib.util
import os
import shutil
import sys
import sysconfig
from pathlib import Path

from cutriage.results import CutriageError


def find_binary() -> str:
    if chosen := os.environ.get("CUTRIAGE_BINARY"):
        return chosen
    root = Path(__file__).parents[2]
    folders = [
        root / "bin",  # pip install --target
        root.parent / "build",  # A checkout.
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", "posix_user"),
        *os.get_exec_path(),
    ]
    if found := shutil.which("cutriage", path=os.pathsep.join(map(str, folders))):
        return found
    raise CutriageError("failed", "no cutriage binary found: put it on PATH or set CUTRIAGE_BINARY")


def binary_environment() -> dict[str, str]:
    """The caller's environment, in which the binary takes the caller's PyTorch if there is one."""
    environment = dict(os.environ)
    if importlib.util.find_spec("torch"):
        environment.setdefault("CUTRIAGE_PYTHON", sys.executable)
    return environment
