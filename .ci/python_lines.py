"""Counts the statements of python/cutriage that the tests run.

Workers are sandboxed and end by SIGKILL, so coverage.py would never save their data. Here each
statement sets a byte of one mapped file, which CUTRIAGE_PYTHON_LINES names.

    python_lines.py start FILE    has this Python count in every process that has the variable
    python_lines.py report FILE   prints the shares, and fails under the floor
"""

import ast
import builtins
import hashlib
import marshal
import mmap
import os
import shutil
import sys
import sysconfig
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

VARIABLE = "CUTRIAGE_PYTHON_LINES"
FLOOR = 90
MOST_MODULES, MOST_LINES = 256, 1024
PACKAGE = Path("python/cutriage")
# Beside the installed copy of this file, where a sandboxed worker may read.
MARKED = "cutriage_lines_marked"


def package_of(module: Path) -> Path | None:
    return next((folder for folder in module.parents[:2] if folder.name == "cutriage"), None)


def first_slot(module: Path, package: Path) -> int:
    return sorted(package.rglob("*.py")).index(module) * MOST_LINES


def is_counted(node: ast.AST) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
    return isinstance(node, ast.stmt) and not is_text and not is_future


def marked(body: list[ast.stmt], first: int) -> list[ast.stmt]:
    statements = []
    for statement in body:
        if is_counted(statement):
            mark = ast.parse(f"__lines_run__[{first + statement.lineno}] = 1").body[0]
            for part in ast.walk(mark):
                ast.copy_location(part, statement)
            statements.append(mark)
        statements.append(statement)
    return statements


def marked_code(module: Path, package: Path) -> CodeType:
    tree, first = ast.parse(module.read_bytes()), first_slot(module, package)
    for node in list(ast.walk(tree)):
        for part in ("body", "orelse", "finalbody"):
            if isinstance(body := getattr(node, part, None), list):
                setattr(node, part, marked(body, first))
    return compile(tree, module, "exec", dont_inherit=True)


def key_of(module: Path, package: Path) -> str:
    return hashlib.sha256(bytes(module.relative_to(package)) + module.read_bytes()).hexdigest()


def moved(code: CodeType, file: str) -> CodeType:
    parts = (moved(part, file) if isinstance(part, CodeType) else part for part in code.co_consts)
    return code.replace(co_filename=file, co_consts=tuple(parts))


def install() -> None:
    with open(os.environ[VARIABLE], "r+b") as file:
        vars(builtins)["__lines_run__"] = mmap.mmap(file.fileno(), 0)
    plain = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        module = Path(loader.path)
        package = package_of(module)
        if package is None or not (package / "results.py").exists():
            return plain(loader, name)
        kept = Path(__file__).with_name(MARKED) / key_of(module, package)
        if not kept.exists():  # A test has damaged the module.
            return marked_code(module, package)
        return moved(marshal.loads(kept.read_bytes()), loader.path)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment]


def start(counts: Path) -> None:
    counts.parent.mkdir(parents=True, exist_ok=True)
    counts.write_bytes(bytes(MOST_MODULES * MOST_LINES))
    packages = Path(sysconfig.get_path("purelib"))
    # Hundreds of processes would each mark every module again.
    shutil.rmtree(packages / MARKED, ignore_errors=True)
    (packages / MARKED).mkdir()
    for module in PACKAGE.rglob("*.py"):
        code = marshal.dumps(marked_code(module, PACKAGE))
        (packages / MARKED / key_of(module, PACKAGE)).write_bytes(code)
    (packages / "cutriage_lines.py").write_text(Path(__file__).read_text())
    (packages / "cutriage_lines.pth").write_text(
        f"import os; {VARIABLE!r} in os.environ and __import__('cutriage_lines').install()\n"
    )


def report(counts: Path) -> bool:
    marks, run, total = counts.read_bytes(), 0, 0
    for module in sorted(PACKAGE.rglob("*.py")):
        nodes, first = ast.walk(ast.parse(module.read_bytes())), first_slot(module, PACKAGE)
        lines = {node.lineno for node in nodes if isinstance(node, ast.stmt) and is_counted(node)}
        missed = sorted(line for line in lines if not marks[first + line])
        run, total = run + len(lines) - len(missed), total + len(lines)
        print(f"{module!s:45} {len(lines):4} lines, not run: {' '.join(map(str, missed))}")
    print(f"Python line coverage {100 * run / total:.2f}% (at least {FLOOR}%)")
    return 100 * run >= FLOOR * total


if __name__ == "__main__":
    if sys.argv[1] == "start":
        start(Path(sys.argv[2]))
    else:
        sys.exit(not report(Path(sys.argv[2])))
