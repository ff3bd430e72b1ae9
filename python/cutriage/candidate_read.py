"""`python -m cutriage.candidate_read` reads a KernelBench candidate without running any of it.

Its input is JSON: the `source`, the `task`'s source or null, and the calls of `load_inline` that a
trace saw, as `traced`. lint/candidate/reading.cpp reads what it prints.
"""

import ast
import difflib
import json
import re
import resource
import shlex
import sys
import warnings
from typing import Any

from cutriage.candidate_checks import Fault, check, fault, sure_nodes
from cutriage.candidate_values import Build, Value, Walker

PARAMETERS = [
    *("name", "cpp_sources", "cuda_sources", "sycl_sources", "functions", "extra_cflags"),
    *("extra_cuda_cflags", "extra_sycl_cflags", "extra_ldflags", "extra_include_paths"),
    *("build_directory", "verbose", "with_cuda", "with_sycl", "is_python_module"),
    *("with_pytorch_error_handling", "keep_intermediates", "use_pch", "no_implicit_headers"),
]
NEEDED = ("name", "cpp_sources", "cuda_sources", "functions")
OTHER_LANGUAGES = {
    "triton": "Triton",
    "tilelang": "TileLang",
    "cutlass": "CuTe",
    "numba": "Numba",
    "cupy": "CuPy",
    "pycuda": "PyCUDA",
}
LINE_END = re.compile(r"\r\n|\r|\n")
MEMORY_BYTES = 1 << 30
CPU_SECONDS = 30


class Refused(Exception):
    """The candidate is of a kind that cannot be judged. The message names the kind."""


class NeedsRun(Refused):
    pass


class BadArguments(Exception):
    pass


def literal_lines(node: ast.expr, lines: list[str]) -> list[tuple[str, int, int]]:
    """The lines of a string as it is written, less its quotes, each with its place."""
    found = []
    for number in range(node.lineno, (node.end_lineno or 0) + 1):
        start = node.col_offset if number == node.lineno else 0
        end = node.end_col_offset if number == node.end_lineno else None
        text = lines[number - 1].encode()[start:end].decode(errors="replace")
        if number == node.lineno and (opening := re.match(r"(?i)[rfu]*('''|\"\"\"|'|\")", text)):
            text, start = text[opening.end() :], start + opening.end()
        if number == node.end_lineno:
            text = re.sub(r"('''|\"\"\"|'|\")$", "", text)
        found.append((text, number, start))
    return found


def indent_of(line: str) -> int:
    """In bytes, as columns are."""
    return len(line[: len(line) - len(line.lstrip())].encode())


def placed(text: str, literals: list[ast.expr], lines: list[str], call: int) -> list[Any]:
    """Each line of the text as [text, line in the file, shift of columns, whether it is as is].

    Matching the result against the literals follows escapes, formats and joins alike.
    """
    own = LINE_END.split(text)
    written = [line for node in literals for line in literal_lines(node, lines)] or [("", call, 0)]
    matcher = difflib.SequenceMatcher(
        None, [line.strip() for line in own], [line[0].strip() for line in written], autojunk=False
    )
    result = []
    for _, begin, end, first, last in matcher.get_opcodes():
        for step, line in enumerate(own[begin:end]):
            there, number, start = written[max(0, min(first + step, last - 1))]
            shift = start + indent_of(there) - indent_of(line)
            result.append([line, number, shift, there.strip() == line.strip()])
    return result


def texts(name: str, value: Any) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if isinstance(items, dict) and name == "functions":
        items = list(items)
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise BadArguments(f"load_inline's {name} must be a string or a list of strings")
    return items


def flags(name: str, value: Any) -> list[str]:
    """PyTorch joins the items, be they the letters of a string, into a line for the shell."""
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        raise BadArguments(f"load_inline's {name} must be a list of strings")
    try:
        return shlex.split(" ".join(value))
    except ValueError as error:
        raise BadArguments(f"the shell cannot read load_inline's {name}: {error}") from None


def bind(build: Build) -> dict[str, Value | None]:
    if any(isinstance(argument, ast.Starred) for argument in build.node.args):
        return dict.fromkeys(NEEDED)
    given = dict(zip(PARAMETERS, build.positional, strict=False))
    for name, value in build.keywords.items():
        if name is None:
            # What ** brings may be any of those that are not named.
            return dict.fromkeys(NEEDED)
        if name not in PARAMETERS or name in given:
            raise BadArguments(f"load_inline got an unexpected argument '{name}'")
        given[name] = value
    for name in ("name", "cpp_sources"):
        if name not in given:
            raise BadArguments(f"load_inline needs the argument '{name}'")
    return given


def describe(line: int, given: dict[str, Value | None], lines: list[str]) -> dict[str, Any]:
    for name in NEEDED:
        if name in given and given[name] is None:
            raise NeedsRun(
                f"line {line}: load_inline's {name} is computed as the file runs; "
                "lint --trace and triage run it to find out"
            )
    plain = {name: value.plain for name, value in given.items() if value}
    described = {
        "line": line,
        "name": plain["name"],
        "isModule": bool(plain.get("is_python_module", True)),
        "implicitHeaders": not plain.get("no_implicit_headers"),
    }
    if not (isinstance(plain["name"], str) and plain["name"].isidentifier()):
        raise BadArguments(f"load_inline's name {plain['name']!r} is no C identifier")
    if plain.get("functions") is not None:
        described["functions"] = texts("functions", plain["functions"])
    if plain.get("sycl_sources") and plain.get("cuda_sources"):
        raise BadArguments("load_inline's fourth argument is sycl_sources, which exclude CUDA")
    cuda_flags = plain.get("cuda_sources") and plain.get("extra_cuda_cflags")
    described["extra_cflags"] = flags("extra_cflags", plain.get("extra_cflags") or [])
    described["extra_cuda_cflags"] = flags("extra_cuda_cflags", cuda_flags or [])
    for name in ("cpp_sources", "cuda_sources"):
        value = given.get(name) or Value(None)
        text = "\n".join(texts(name, value.plain if name == "cpp_sources" else value.plain or []))
        described[name] = placed(text, value.literals, lines, line) if text else []
    return described


def refuse_other_languages(tree: ast.Module, builds: list[Build]) -> None:
    nodes = list(ast.walk(tree))
    imported = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    jitted = any("jit" in ast.unparse(mark) for node in functions for mark in node.decorator_list)
    for module in imported:
        if (language := OTHER_LANGUAGES.get(module.split(".")[0])) and (jitted or not builds):
            raise Refused(f"it is a {language} candidate, and cutriage reads only CUDA C++")
    calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    if any(name == "load" or name.endswith("cpp_extension.load") for name in calls):
        raise Refused("it builds files with cpp_extension.load; give cutriage the .cu file itself")


def parse(source: str) -> ast.Module | Fault:
    try:
        compile(source, "<candidate>", "exec", dont_inherit=True)
        tree = ast.parse(source)
    except SyntaxError as error:
        if not re.search(r"(?m)^\s*(import \w|from \S+ import|class \w|def \w)|__global__", source):
            return fault("wrapper.no-code", None, "the file holds text, but no code")
        place = {"line": error.lineno or 1, "column": max(error.offset or 1, 1)}
        return fault("wrapper.python-syntax", None, f"not valid Python: {error.msg}") | place
    except ValueError as error:
        return fault("wrapper.python-syntax", None, f"not valid Python: {error}")
    return tree if tree.body else fault("wrapper.no-code", None, "the file holds no code")


def read(source: str, task: str | None, traced: list[dict[str, Any]]) -> dict[str, Any]:
    tree = parse(source)
    if not isinstance(tree, ast.Module):
        return {"faults": [tree]}
    builds = list(Walker(tree).builds.values())
    refuse_other_languages(tree, builds)
    if task is not None and not isinstance(parse(task), ast.Module):
        task = None
    faults = list(check(source, tree, task))
    lines = LINE_END.split(source)
    sure = sure_nodes(tree)
    strings: list[ast.expr] = [
        node for node in ast.walk(tree) if isinstance(node, ast.Constant | ast.JoinedStr)
    ]
    strings = sorted((n for n in strings if n.lineno != n.end_lineno), key=lambda n: n.lineno)

    extensions = []
    for build in builds:
        node = build.node
        try:
            calls = [bind(build)]
            seen = [c for c in traced if node.lineno <= c["line"] <= (node.end_lineno or 0)]
            if seen and any(calls[0].get(name, True) is None for name in NEEDED):
                calls = [{k: Value(v, strings) for k, v in c["given"].items()} for c in seen]
            described = [describe(node.lineno, given, lines) for given in calls]
        except BadArguments as error:
            faults.append(fault("wrapper.load-inline-arguments", node, str(error)))
            continue
        except Refused:
            if any(each["stops"] == "import" for each in faults):
                continue
            raise
        extensions += described
        for use in build.used:
            if use.attr not in described[0].get("functions", [use.attr]) and use.attr[0] != "_":
                message = f"{use.attr} is not among the functions that load_inline binds"
                faults.append(fault("interface.missing-binding", use, message, sure.get(use, "")))
    return {"faults": faults, "extensions": extensions}


def main() -> None:
    # A file can ask for a string of any length.
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    warnings.simplefilter("ignore")
    try:
        reply = read(**json.loads(sys.stdin.buffer.read()))
    except Refused as refusal:
        reply = {"refusal": str(refusal), "isCuda": isinstance(refusal, NeedsRun)}
    sys.stdout.buffer.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace"))


if __name__ == "__main__":
    main()
