"""Any text is read or refused, and what is said to stand in the file does stand there."""

import json
import re
import resource
import sys
import warnings
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["cutriage"]):
    from cutriage._candidates import read
    from cutriage._candidates.checks import Setting
    from cutriage._candidates.machine import Machine, Refused

TASK = "import torch\ndef get_init_inputs():\n    return [1]\n"


def check_placed(placed: list[Any], lines: list[str]) -> None:
    for text, number, shift, as_written in placed:
        assert "\n" not in text and "\r" not in text
        assert 1 <= number <= len(lines)
        if as_written and text.strip():
            column = shift + len(text.encode()) - len(text.lstrip().encode())
            assert lines[number - 1].encode()[column:].startswith(text.strip().encode())


def fuzz(data: bytes) -> None:
    source = data.decode(errors="replace")
    lines = re.split(r"\r\n|\r|\n", source)
    setting = Setting(TASK if len(data) % 2 else None, standalone=len(data) % 3 == 0)
    # A program that objects to no flag stands in for the compilers.
    machine = Machine(nvcc="true", gxx="true")
    try:
        reply = read.read(source, Path("/nowhere/candidate.py"), setting, machine)
    except Refused:
        return
    json.dumps(reply, allow_nan=False)
    for fault in reply["faults"]:
        assert 1 <= fault["line"] <= len(lines) and fault["column"] >= 1
    for extension in reply.get("extensions", []):
        for file in extension["sources"]:
            check_placed(file["lines"], lines)
        for flag in extension["nvcc"] + extension["host"] + extension["link"]:
            assert re.fullmatch(r"-[\w+.,=:-]+", flag)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (read.MEMORY_BYTES,) * 2)
    warnings.simplefilter("ignore")
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
