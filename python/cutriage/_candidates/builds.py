"""Describes one call of `load_inline` or `load`: its flags, and its files with their places."""

import ast
import difflib
import re
import shlex
from pathlib import Path, PurePath
from typing import Any

from cutriage._candidates.bundle import unbundle
from cutriage._candidates.flags import Flags
from cutriage._candidates.machine import Machine, Refused, choose_architecture, listed_targets
from cutriage._candidates.values import Build, Value

FLAGS = ["extra_cflags", "extra_cuda_cflags", "extra_sycl_cflags", "extra_ldflags"]
FLAGS += ["extra_include_paths"]
COMMON = [*FLAGS, "build_directory", "verbose", "with_cuda", "with_sycl", "is_python_module"]
PARAMETERS = {
    "load_inline": [
        *("name", "cpp_sources", "cuda_sources", "sycl_sources", "functions", *COMMON),
        *("with_pytorch_error_handling", "keep_intermediates", "use_pch", "no_implicit_headers"),
    ],
    "load": ["name", "sources", *COMMON, "is_standalone", "keep_intermediates"],
}
NEEDED = ("name", "sources", "cpp_sources", "cuda_sources", "functions")
LINE_END = re.compile(r"\r\n|\r|\n")
MOST_SOURCE_BYTES = 4 << 20

Given = dict[str, Value | None]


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


def placed(text: str, written: list[tuple[str, int, int]], call: int) -> list[Any]:
    """Each line of the text as [text, line in the file, shift of columns, whether it is as is].

    Matching the result against the `written` lines follows escapes, formats and joins alike.
    """
    own = LINE_END.split(text)
    written = written or [("", call, 0)]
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


def without_paths(items: list[Any] | tuple[Any, ...]) -> list[Any]:
    return [str(item) if isinstance(item, PurePath) else item for item in items]


def texts(name: str, value: Any) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list) and name == "sources":
        items = without_paths(items)
    if isinstance(items, dict) and name == "functions":
        items = list(items)
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise BadArguments(f"the argument {name} must be a string or a list of strings")
    return items


def words(name: str, value: Any) -> list[str]:
    """PyTorch joins the items, be they the letters of a string, into a line for the shell."""
    if isinstance(value, list | tuple) and name == "extra_include_paths":
        value = without_paths(value)
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        raise BadArguments(f"the argument {name} must be a list of strings")
    try:
        return list(value) if name == "extra_include_paths" else shlex.split(" ".join(value))
    except ValueError as error:
        raise BadArguments(f"the shell cannot read the argument {name}: {error}") from None


def bind(build: Build) -> Given:
    names = PARAMETERS[build.function]
    # What * or ** brings may be any of those that are not named.
    if None in build.keywords or any(isinstance(one, ast.Starred) for one in build.node.args):
        return dict.fromkeys(names)
    given = dict(zip(names, build.positional, strict=False))
    for name, value in build.keywords.items():
        if name not in names or name in given:
            raise BadArguments(f"{build.function} got an unexpected argument '{name}'")
        given[name] = value
    for name in names[:2]:
        if name not in given:
            raise BadArguments(f"{build.function} needs the argument '{name}'")
    return given


def read_sources(paths: list[str], folders: list[Path]) -> dict[str, str]:
    """The text of each file that `load` is given, if it lies in one of the folders."""
    found = {}
    for path in paths:
        for file in ((folder / path).resolve() for folder in folders):
            inside = any(file.is_relative_to(folder.resolve()) for folder in folders)
            if inside and file.is_file() and file.stat().st_size <= MOST_SOURCE_BYTES:
                found[path] = file.read_text("utf-8-sig", errors="replace")
    return found


class Describer:
    def __init__(self, tree: ast.Module, source: str, path: Path, machine: Machine) -> None:
        self.lines = LINE_END.split(source)
        self.attached = unbundle(source)[1]
        self.folder = path.parent
        self.machine = machine
        self.listed = listed_targets(source)
        nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Constant | ast.JoinedStr))
        self.long_strings: list[ast.expr] = sorted(
            (node for node in nodes if node.lineno != node.end_lineno), key=lambda n: n.lineno
        )

    def place(self, text: str, literals: list[ast.expr], call: int) -> list[Any]:
        written = [line for node in literals for line in literal_lines(node, self.lines)]
        for file in self.attached.values():
            if file.text in text:
                lines = enumerate(LINE_END.split(file.text), file.first_line)
                written += [(line, number, 0) for number, line in lines]
        return placed(text, written, call)

    def traced(self, call: dict[str, Any]) -> dict[str, Any]:
        given: Given = {key: Value(one, self.long_strings) for key, one in call["given"].items()}
        return self.describe(call["line"], given, call["files"])

    def describe(self, line: int, given: Given, files: dict[str, str] | None) -> dict[str, Any]:
        """`files` are those that a run of `load` found."""
        for name in NEEDED:
            if given.get(name, True) is None:
                raise NeedsRun(f"line {line}: the extension's {name} is computed as the file runs")
        plain = {name: value.plain for name, value in given.items() if value}
        if not (isinstance(plain["name"], str) and plain["name"].isidentifier()):
            raise BadArguments(f"the extension's name {plain['name']!r} is no C identifier")
        if plain.get("sycl_sources") and plain.get("cuda_sources"):
            raise BadArguments("load_inline's fourth argument is sycl_sources, which exclude CUDA")
        if plain.get("sycl_sources"):
            raise Refused("it is a SYCL candidate, and cutriage reads only CUDA C++")
        if plain.get("is_standalone"):
            raise Refused(f"line {line}: it builds a program, and not an extension")
        flags = Flags(self.machine, self.folder)
        is_inline = "sources" not in plain
        sources = self.inline(line, given) if is_inline else self.files(line, plain, files, flags)
        described = {
            "line": line,
            "name": plain["name"],
            "isInline": is_inline,
            "needsModule": bool(plain.get("is_python_module", True)),
            "implicitHeaders": is_inline and not plain.get("no_implicit_headers"),
            "knowsFlags": all(given.get(name, True) is not None for name in FLAGS),
            "sources": sources,
        }
        if plain.get("functions") is not None:
            described["functions"] = texts("functions", plain["functions"])
        return described | self.flags(plain, sources, flags)

    def inline(self, line: int, given: Given) -> list[dict[str, Any]]:
        sources = []
        for name in ("cuda_sources", "cpp_sources"):
            value = given.get(name) or Value(None)
            is_cuda = name == "cuda_sources"
            text = "\n".join(texts(name, value.plain or [] if is_cuda else value.plain))
            if text or not is_cuda:
                lines = self.place(text, value.literals, line) if text else []
                sources.append({"isCuda": is_cuda, "lines": lines})
        return sources

    def files(
        self, line: int, plain: dict[str, Any], found: dict[str, str] | None, flags: Flags
    ) -> list[dict[str, Any]]:
        paths = texts("sources", plain["sources"])
        beside = read_sources(paths, [self.folder])
        names = {path: Path(path).name for path in paths}
        attached = {path: self.attached[n].text for path, n in names.items() if n in self.attached}
        known = (beside if found is None else found) | attached
        sources = []
        for path in paths:
            if path not in known:
                message = f"line {line}: it builds {Path(path).name}, which is not in its folder"
                raise NeedsRun(message) if found is None else Refused(message)
            text = known[path]
            source: dict[str, Any] = {"isCuda": path.endswith((".cu", ".cuh"))}
            if beside.get(path) == text:
                own = [[each, line, 0, False] for each in LINE_END.split(text)]
                sources.append(source | {"file": Path(path).name, "lines": own})
            else:
                sources.append(source | {"lines": self.place(text, self.long_strings, line)})
            if path not in attached:
                flags.add_include(str(Path(path).parent))
        return sorted(sources, key=lambda source: not source["isCuda"])

    def flags(self, plain: dict[str, Any], sources: list[Any], flags: Flags) -> dict[str, Any]:
        given = {name: words(name, plain.get(name) or []) for name in FLAGS}
        for path in given["extra_include_paths"]:
            flags.add_include(path.strip())
        flags.add_for_host(given["extra_cflags"])
        flags.add_for_linker(given["extra_ldflags"])
        cuda = "\n".join(line[0] for one in sources if one["isCuda"] for line in one["lines"])
        if cuda:
            flags.add_for_nvcc(given["extra_cuda_cflags"])
        return choose_architecture(
            flags.targets or self.listed, self.machine.architecture, cuda
        ) | {
            "fastMath": flags.fast_math,
            "standard": flags.standard,
            "nvcc": sorted(set(flags.nvcc)),
            "host": flags.host,
            "link": flags.link,
            "cudaMacros": flags.cuda_macros,
            "cppMacros": flags.cpp_macros,
            "includes": list(dict.fromkeys(flags.includes)),
            "unreadIncludes": flags.unread_includes,
            "flagErrors": flags.errors,
        }
