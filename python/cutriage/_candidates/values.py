"""Works out what a candidate gives to `load_inline` or `load`, from its syntax tree alone."""

import ast
import operator
import os
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from cutriage._candidates.names import (
    DEFINITIONS,
    bound_again_after_a_call,
    bound_from_afar,
    bound_in_passing,
    bound_names,
    changed_in_place,
)

# Only these are ever called, and only on plain values.
TEXT_METHODS = {"format", "join", "replace", "strip", "lstrip", "rstrip", "lower", "upper", "split"}
PATH_FUNCTIONS: dict[str, Any] = {
    "os.path.join": os.path.join,
    "os.path.dirname": os.path.dirname,
    # A relative path is taken to start at the file's folder.
    "os.path.abspath": os.path.normpath,
    "os.path.realpath": os.path.normpath,
    "Path": PurePath,
    "pathlib.Path": PurePath,
}
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
CONVERSIONS = {-1: lambda value: value, ord("s"): str, ord("r"): repr, ord("a"): ascii}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
BLOCKS = ("body", "orelse", "finalbody")


class Unknown(Exception):
    """The value depends on something that only running the file would tell."""


@dataclass
class Value:
    plain: Any
    literals: list[ast.expr] = field(default_factory=list)  # The strings that it was made from.


@dataclass
class Build:
    """One call of `load_inline` or `load`. None stands for an unknown value."""

    function: str
    node: ast.Call
    positional: list[Value | None]
    keywords: dict[str | None, Value | None]
    used: list[ast.Attribute] = field(default_factory=list)  # What is taken from its module.


Scope = dict[str, Value | Build | None]


def plain_value(node: ast.expr, scope: Scope, literals: list[ast.expr]) -> Any:
    def inner(part: ast.expr) -> Any:
        return plain_value(part, scope, literals)

    match node:
        case ast.Constant(value):
            literals += [node] if isinstance(value, str) else []
            return value
        case ast.JoinedStr(parts):
            literals.append(node)
            return "".join(p.value if isinstance(p, ast.Constant) else inner(p) for p in parts)  # type: ignore[misc]
        case ast.FormattedValue(value, conversion, spec):
            return format(CONVERSIONS[conversion](inner(value)), inner(spec) if spec else "")
        case ast.Attribute(path, "parent"):
            return inner(path).parent
        case ast.Call(ast.Attribute(path, "resolve" | "absolute"), [], []):
            return PurePath(os.path.normpath(inner(path)))
        case ast.Name() | ast.Attribute():
            known = scope.get(ast.unparse(node))
            if isinstance(known, Value):
                literals += known.literals
                return known.plain
        case ast.List(items):
            return [inner(item) for item in items]
        case ast.Tuple(items):
            return tuple(inner(item) for item in items)
        case ast.Dict(keys, values) if all(keys):
            return {
                inner(key): inner(value) for key, value in zip(keys, values, strict=True) if key
            }
        case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
            return OPERATORS[type(sign)](inner(left), inner(right))
        case ast.Call(function, [text], []) if ast.unparse(function).endswith("dedent"):
            return textwrap.dedent(inner(text))
        case ast.Call(function, arguments, []) if ast.unparse(function) in PATH_FUNCTIONS:
            return PATH_FUNCTIONS[ast.unparse(function)](*map(inner, arguments))
        case ast.Call(ast.Name("str"), [number], []):
            return str(inner(number))
        case ast.Call(ast.Attribute(text, method), arguments, keywords) if method in TEXT_METHODS:
            call = getattr(str, method)
            named = {str(keyword.arg): inner(keyword.value) for keyword in keywords}
            return call(inner(text), *map(inner, arguments), **named)
    raise Unknown


def evaluate(node: ast.expr, scope: Scope) -> Value | None:
    literals: list[ast.expr] = []
    try:
        return Value(plain_value(node, scope, literals), literals)
    except Exception:
        return None


def builders(tree: ast.Module) -> dict[str, str]:
    """The names by which the file may call each of the two functions."""
    names = {"load_inline": "load_inline", "cpp_extension.load": "load"}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else []:
            origin = f"{getattr(node, 'module', '')}.{alias.name}"
            if origin.endswith((".load_inline", "cpp_extension.load")):
                names[alias.asname or alias.name] = alias.name
            elif origin.endswith(".cpp_extension") and alias.asname:
                names[f"{alias.asname}.load"] = "load"
    return names


class Walker:
    """Goes through the statements in order, and then through the functions that they define."""

    def __init__(self, tree: ast.Module, path: str = "") -> None:
        self.builds: dict[ast.Call, Build] = {}
        self.names = builders(tree)
        self.unsteady = bound_from_afar(tree)
        self.unsteady_lists = changed_in_place(tree, {*self.names, *self.names.values()})
        self.body(tree.body, {"__file__": Value(path)})

    def builder(self, function: ast.expr) -> str | None:
        """`json.load` is none."""
        written = ast.unparse(function)
        for name, builder in self.names.items():
            if written == name or (name != "load" and written.endswith(f".{name}")):
                return builder
        return None

    def body(self, statements: list[ast.stmt], scope: Scope) -> None:
        self.block(statements, scope)
        self.definitions(statements, without_values(scope, bound_again_after_a_call(statements)))

    def definitions(self, statements: list[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            if isinstance(statement, FUNCTIONS):
                own = scope | dict.fromkeys(bound_names(statement.args))
                self.body(statement.body, own)
                scope |= {name: value for name, value in own.items() if name.startswith("self.")}
            elif isinstance(statement, ast.ClassDef):
                members = dict(scope)
                self.block(statement.body, members)
                added = {
                    f"{owner}.{name}": value
                    for name, value in members.items()
                    for owner in ("self", statement.name)
                    if name not in scope
                }
                self.definitions(statement.body, scope | added)
            else:
                for branch in branches(statement):
                    self.definitions(branch, scope)

    def block(self, statements: list[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            if isinstance(statement, DEFINITIONS):
                continue
            if isinstance(statement, ast.Try):
                # A build in a handler is left out, as only a failure leads there.
                self.block(statement.body + statement.orelse, scope)
                if statement.handlers:
                    scope |= without_values(scope, bound_names(statement))
                self.block(statement.finalbody, scope)
            elif isinstance(statement, ast.With):
                scope |= dict.fromkeys(bound_names(*statement.items))
                self.block(statement.body, scope)
            elif inner := branches(statement):
                # A branch or a loop: what it assigns is known inside at most.
                ahead = statement.test if isinstance(statement, ast.If) else statement
                for branch in inner:
                    self.block(branch, scope | dict.fromkeys(bound_names(ahead)))
                scope |= dict.fromkeys(bound_names(statement))
            else:
                self.simple(statement, scope)

    def simple(self, statement: ast.stmt, scope: Scope) -> None:
        scope |= dict.fromkeys(bound_in_passing(statement))
        for node in ast.walk(statement):
            if isinstance(node, ast.Call) and (builder := self.builder(node.func)):
                self.builds[node] = Build(
                    builder,
                    node,
                    [evaluate(argument, scope) for argument in node.args],
                    {keyword.arg: evaluate(keyword.value, scope) for keyword in node.keywords},
                )
            elif isinstance(node, ast.Attribute):
                module = scope.get(ast.unparse(node.value))
                if isinstance(module, Build):
                    module.used.append(node)
        assigned: Scope = {}
        match statement:
            case ast.Assign(targets, value):
                assigned = {ast.unparse(target): self.meaning(value, scope) for target in targets}
            case ast.AnnAssign(target, _, ast.expr() as value):
                assigned = {ast.unparse(target): self.meaning(value, scope)}
            case ast.AugAssign(target, sign, value):
                assigned = {ast.unparse(target): evaluate(ast.BinOp(target, sign, value), scope)}
        unsteady = [name for name, value in assigned.items() if self.may_change(name, value)]
        scope |= dict.fromkeys(bound_names(statement)) | without_values(assigned, unsteady)

    def may_change(self, name: str, value: Value | Build | None) -> bool:
        mutable = isinstance(value, Value) and isinstance(value.plain, list | dict)
        return name in self.unsteady or (mutable and name in self.unsteady_lists)

    def meaning(self, node: ast.expr, scope: Scope) -> Value | Build | None:
        if isinstance(node, ast.Call) and node in self.builds:
            return self.builds[node]
        if isinstance(node, ast.Name | ast.Attribute):
            return scope.get(ast.unparse(node))
        return evaluate(node, scope)


def branches(statement: ast.stmt) -> list[list[ast.stmt]]:
    owners = statement.cases if isinstance(statement, ast.Match) else [statement]
    parts = (getattr(owner, part, []) for owner in owners for part in BLOCKS)
    return [part for part in parts if part]


def without_values(scope: Scope, names: Iterable[str]) -> Scope:
    """A module stays known, as it only serves to check the functions that are taken from it."""
    return scope | {name: None for name in names if isinstance(scope.get(name), Value)}
