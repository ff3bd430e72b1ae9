"""Opens the device that a worker is started for, and the function that a trial calls."""

import ctypes
from collections.abc import Callable
from typing import Any

from cutriage._candidates.entry import load as load_candidate
from cutriage._emulator.device import Cpu
from cutriage._tasks.load import Task
from cutriage._trials.device import Gpu, Host, load_module
from cutriage._trials.extension import Extension, open_registering, operator_for


def open_device(name: str) -> Host:
    return {"emulated": Cpu, "cuda": Gpu}.get(name, Host)()


def load_entry(
    trial: dict[str, Any], task: Task, device: Host, announce: Callable[..., None]
) -> Callable[..., Any]:
    announce(stage="open")
    for library, name in trial["extensions"]:
        if library.endswith(".so"):
            (ctypes.CDLL if name else open_registering)(library)
    announce(stage="load")
    extensions = [
        Extension(load_module(name, library) if name else None, device)
        for library, name in trial["extensions"]
    ]
    if "candidate" in trial:
        entry = load_candidate(trial, task, extensions, device)
    elif trial["extensions"][0][1]:
        entry = getattr(extensions[0], task.entry)
    else:
        entry = operator_for(task.entry, trial["library"], device)
    # An error from before the call is not the call's.
    device.finish(trial["library"])
    return entry
