"""The settings on which a harness runs a task: robust-kbench's configs, or those of a shapes.py."""

import itertools
import json
import runpy
import types
from pathlib import Path
from typing import Any, NamedTuple

CONFIGS = {"func_forward.py": "config_forward.json", "func_backward.py": "config_backward.json"}


class Setting(NamedTuple):
    init: dict[str, Any] = {}
    inputs: dict[str, Any] = {}
    constants: dict[str, Any] = {}
    """New values for names of the task's module."""

    def __str__(self) -> str:
        values = self.init | self.inputs | self.constants
        return ", ".join(f"{name}={value}" for name, value in values.items())


def configured(path: Path) -> list[Setting]:
    """Every combination of the single settings."""
    config = json.loads(path.read_bytes())
    parts = (config.get(f"single_{part}_configs") or [{}] for part in ("init", "input", "shared"))
    combinations = itertools.product(*parts)
    return [Setting(init | shared, inputs | shared) for init, inputs, shared in combinations]


def swept(path: Path, task: types.ModuleType) -> list[Setting]:
    """An entry that names no constant of the task is for a harness script of its own."""
    names = {name.lower(): name for name in vars(task)} | {name: name for name in vars(task)}
    settings = []
    for shape in runpy.run_path(str(path))["SHAPES"]:
        found = {names.get(key, names.get(key.lower(), "")): size for key, size in shape.items()}
        if "" not in found:
            settings.append(Setting(constants=found))
    return settings


def settings_of(path: Path, task: types.ModuleType, sweeps: bool) -> list[Setting]:
    """Raises a ValueError that names the file."""
    file = path.with_name(CONFIGS.get(path.name, "shapes.py"))
    try:
        if path.name in CONFIGS and file.exists():
            return configured(file)
        return (swept(file, task) if sweeps and file.exists() else []) or [Setting()]
    except Exception as error:
        raise ValueError(f"{file.name} is broken: {type(error).__name__}: {error}") from error
