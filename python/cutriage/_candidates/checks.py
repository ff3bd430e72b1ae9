"""What is wrong with a candidate's Python, as far as its syntax tree shows."""

import ast
import builtins
import symtable
from collections.abc import Iterator
from typing import Any, NamedTuple

from cutriage._trials.causes import Cause

Fault = dict[str, Any]

CONDITIONAL = (ast.IfExp, ast.BoolOp, ast.Lambda)
SIMPLE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Return)
MODULE_NAMES = {"__name__", "__doc__", "__file__", "__class__", "__module__", "__qualname__"}


class Setting(NamedTuple):
    """What the harness gives a candidate's code."""

    task: str | None
    standalone: bool = False
    """It does not share its task's names, as in KernelBench, and its class may be `Model`."""


def fault(cause: Cause, where: Any, message: str, stops: str = "import") -> Fault:
    """`stops` is what surely fails: the "import", the "call", or "" for neither."""
    line, column = getattr(where, "lineno", 1), getattr(where, "col_offset", 0) + 1
    return {"cause": cause, "line": line, "column": column, "message": message, "stops": stops}


def tables_in(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from tables_in(child)


def global_names(source: str) -> set[str]:
    module = symtable.symtable(source, "<candidate>", "exec")
    return {
        symbol.get_name()
        for table in tables_in(module)
        for symbol in table.get_symbols()
        if (table is module or symbol.is_declared_global())
        and (symbol.is_assigned() or symbol.is_imported())
    }


def definition(owner: Any, name: str) -> Any:
    found = [node for node in getattr(owner, "body", []) if getattr(node, "name", "") == name]
    return found[-1] if found else None


def model_of(tree: ast.Module) -> Any:
    return definition(tree, "ModelNew") or definition(tree, "Model")


def sure_nodes(tree: ast.Module) -> dict[ast.AST, str]:
    """What is evaluated whatever the inputs, and whether by the import or by the call."""
    model = model_of(tree)
    sure: dict[ast.AST, str] = {}
    for owner, step in [
        (tree, "import"),
        (definition(model, "__init__"), "call"),
        (definition(model, "forward"), "call"),
    ]:
        for statement in owner.body if owner else []:
            nodes = list(ast.walk(statement))
            if isinstance(statement, ast.ClassDef):
                sure |= {node: step for base in statement.bases for node in ast.walk(base)}
            elif isinstance(statement, SIMPLE):
                if not any(isinstance(node, CONDITIONAL) for node in nodes):
                    sure |= dict.fromkeys(nodes, step)
            elif owner is not tree and any(isinstance(node, ast.Return) for node in nodes):
                break
    return sure


def undefined_names(source: str, tree: ast.Module, setting: Setting) -> Iterator[Fault]:
    task, standalone = setting
    if any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree)):
        return
    known = global_names(source) | set(dir(builtins)) | MODULE_NAMES
    if not standalone:
        known |= global_names(task or "import torch, torch.nn as nn") | {"os"}
    sure = sure_nodes(tree)
    names = sorted(
        (node for node in ast.walk(tree) if isinstance(node, ast.Name)), key=lambda n: n.lineno
    )
    for table in tables_in(symtable.symtable(source, "<candidate>", "exec")):
        for symbol in table.get_symbols():
            name = symbol.get_name()
            if name in known or not (symbol.is_global() and symbol.is_referenced()):
                continue
            use = next((n for n in names if n.id == name and n.lineno >= table.get_lineno()), None)
            if use:
                stops = sure.get(use, "") if task or standalone else ""
                yield fault(Cause.PYTHON_EXCEPTION, use, f"name '{name}' is not defined", stops)


def constructor(tree: ast.Module, task: str) -> Iterator[Fault]:
    model = model_of(tree)
    own = definition(model, "__init__")
    match getattr(definition(ast.parse(task), "get_init_inputs"), "body", [None])[-1]:
        case ast.Return(ast.List(items)) if isinstance(own, ast.FunctionDef):
            if own.decorator_list or any(isinstance(item, ast.Starred) for item in items):
                return
            most = len(own.args.posonlyargs) + len(own.args.args) - 1
            least = most - len(own.args.defaults)
            if len(items) < least or (len(items) > most and not own.args.vararg):
                takes = f"at least {least}" if len(items) < least else f"at most {most}"
                message = (
                    f"the task gives its model {len(items)} arguments; {model.name} takes {takes}"
                )
                yield fault(Cause.CONSTRUCTOR_SIGNATURE, own, message, "call")


def check(source: str, tree: ast.Module, setting: Setting) -> Iterator[Fault]:
    wanted = "Model" if setting.standalone else "ModelNew"
    if not {wanted, "ModelNew"} & global_names(source):
        classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
        named = f", but a class {classes[-1].name}" if classes else ""
        where = classes[-1] if classes else None
        yield fault(Cause.MISSING_MODEL, where, f"the file defines no {wanted}{named}")
    yield from undefined_names(source, tree, setting)
    if setting.task:
        yield from constructor(tree, setting.task)
