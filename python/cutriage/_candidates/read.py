"""`python -m cutriage._candidates.read` reads a candidate without running any of it.

Its input is JSON with the arguments of `read`. lint/candidate/reading.cpp reads what it prints.
"""

import ast
import json
import re
import resource
import sys
import warnings
from pathlib import Path
from typing import Any

from cutriage._candidates.builds import FLAGS, NEEDED, BadArguments, Describer, NeedsRun, bind
from cutriage._candidates.bundle import unbundle
from cutriage._candidates.checks import Fault, Setting, check, fault, sure_nodes
from cutriage._candidates.machine import Machine, Refused
from cutriage._candidates.values import Build, Walker
from cutriage._trials.causes import Cause

OTHER_BACKENDS = {
    "triton": "Triton",
    "tilelang": "TileLang",
    "cutlass": "CuTe DSL",
    "helion": "Helion",
    "numba": "Numba",
    "cupy": "CuPy",
    "pycuda": "PyCUDA",
    "cuda": "CUDA Python",
    "warp": "Warp",
    "tvm": "TVM",
    "jax": "JAX",
    "mlx": "MLX",
    "neuronxcc": "NKI",
    "ctypes": "ctypes",
}
MEMORY_BYTES = 1 << 30
CPU_SECONDS = 30


def refuse_other_backends(tree: ast.Module, builds: list[Build]) -> None:
    nodes = list(ast.walk(tree))
    imported = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    jitted = any("jit" in ast.unparse(mark) for node in functions for mark in node.decorator_list)
    backends = [OTHER_BACKENDS.get(module.split(".")[0]) for module in imported]
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    backends.append("NVRTC" if names & {"_compile_kernel", "jiterator"} else None)
    backends.append("Metal" if "compile_shader" in names else None)
    for backend in backends:
        if backend and (jitted or not builds):
            raise Refused(
                f"it is a {backend} candidate, and cutriage reads only CUDA C++ that "
                "torch.utils.cpp_extension builds"
            )


def parse(source: str) -> ast.Module | Fault:
    try:
        compile(source, "<candidate>", "exec", dont_inherit=True)
        tree = ast.parse(source)
    except SyntaxError as error:
        if not re.search(r"(?m)^\s*(import \w|from \S+ import|class \w|def \w)|__global__", source):
            return fault(Cause.NO_CODE, None, "the file holds text, but no code")
        place = {"line": error.lineno or 1, "column": max(error.offset or 1, 1)}
        return fault(Cause.PYTHON_SYNTAX, None, f"not valid Python: {error.msg}") | place
    except ValueError as error:
        return fault(Cause.PYTHON_SYNTAX, None, f"not valid Python: {error}")
    return tree if tree.body else fault(Cause.NO_CODE, None, "the file holds no code")


def describe(build: Build, describer: Describer, traced: list[Any] | None) -> list[dict[str, Any]]:
    """What the call builds: by its text, or else by what a run has seen there."""
    node = build.node
    given = bind(build)
    seen = [call for call in traced or [] if node.lineno <= call["line"] <= (node.end_lineno or 0)]
    unknown = any(given.get(name, True) is None for name in (*NEEDED, *FLAGS))
    if seen and (unknown or build.function == "load"):
        return list(map(describer.traced, seen))
    try:
        return [describer.describe(node.lineno, given, None)]
    except NeedsRun:
        # A run that has built something else did not need this one.
        if traced:
            return []
        raise


def read(
    source: str, path: Path, setting: Setting, machine: Machine, traced: list[Any] | None = None
) -> dict[str, Any]:
    """`traced` has the builds that a run of the file has asked for."""
    python, _ = unbundle(source)
    tree = parse(python)
    if not isinstance(tree, ast.Module):
        return {"faults": [tree]}
    builds = list(Walker(tree, str(path)).builds.values())
    refuse_other_backends(tree, builds)
    if setting.task is not None and not isinstance(parse(setting.task), ast.Module):
        setting = setting._replace(task=None)
    faults = list(check(python, tree, setting))
    sure = sure_nodes(tree)
    describer = Describer(tree, source, path, machine)

    extensions = []
    for build in builds:
        try:
            described = describe(build, describer, traced)
        except BadArguments as error:
            faults.append(fault(Cause.LOAD_INLINE_ARGUMENTS, build.node, str(error)))
            continue
        except Refused:
            if any(each["stops"] == "import" for each in faults):
                continue
            raise
        extensions += described
        bound = [name for each in described for name in each.get("functions", ["*"])] or ["*"]
        for use in build.used:
            if use.attr not in bound and "*" not in bound and use.attr[0] != "_":
                message = f"{use.attr} is not among the functions that load_inline binds"
                faults.append(fault(Cause.MISSING_BINDING, use, message, sure.get(use, "")))
    return {"faults": faults, "extensions": extensions}


def main() -> None:
    # A file can ask for a string of any length.
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    warnings.simplefilter("ignore")
    request = json.loads(sys.stdin.buffer.read())
    machine = Machine(**request["machine"])
    machine.libraries = [Path(folder).resolve() for folder in machine.libraries]
    setting = Setting(request["task"], request["standalone"])
    try:
        reply = read(request["source"], Path(request["path"]), setting, machine, request["traced"])
    except Refused as refusal:
        reply = {"refusal": str(refusal), "needsRun": isinstance(refusal, NeedsRun)}
    sys.stdout.buffer.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace"))


if __name__ == "__main__":
    main()
