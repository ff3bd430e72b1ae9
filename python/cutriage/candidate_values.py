"""Works out what a candidate gives to `load_inline`, from its syntax tree alone."""

import ast
import operator
import textwrap
from dataclasses import dataclass, field
from typing import Any

# Only these are ever called, and only on plain values.
TEXT_METHODS = {"format", "join", "replace", "strip", "lstrip", "rstrip", "lower", "upper", "split"}
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
CONVERSIONS = {-1: lambda value: value, ord("s"): str, ord("r"): repr, ord("a"): ascii}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Unknown(Exception):
    """The value depends on something that only running the file would tell."""


@dataclass
class Value:
    plain: Any
    literals: list[ast.expr] = field(default_factory=list)  # The strings that it was made from.


@dataclass
class Build:
    """One call of `load_inline`. None stands for an unknown value."""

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


class Walker:
    """Goes through the statements in order, and then through the functions that they define."""

    def __init__(self, tree: ast.Module) -> None:
        self.builds: dict[ast.Call, Build] = {}
        self.names = {"load_inline"} | {
            node.asname
            for node in ast.walk(tree)
            if isinstance(node, ast.alias) and node.name == "load_inline" and node.asname
        }
        self.body(tree.body, {})

    def body(self, statements: list[ast.stmt], scope: Scope) -> None:
        self.block(statements, scope)
        self.definitions(statements, scope)

    def definitions(self, statements: list[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            if isinstance(statement, FUNCTIONS):
                hidden = [n.arg for n in ast.walk(statement.args) if isinstance(n, ast.arg)]
                own = scope | dict.fromkeys(hidden)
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
                self.definitions(inner_statements(statement), scope)

    def block(self, statements: list[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
                continue
            if isinstance(statement, ast.Try):
                self.block(statement.body + statement.orelse + statement.finalbody, scope)
            elif isinstance(statement, ast.With):
                self.block(statement.body, scope)
            elif inner := inner_statements(statement):
                # A branch or a loop: what it assigns is known inside at most.
                forgotten = dict.fromkeys(changed_names(statement))
                self.block(inner, scope | ({} if isinstance(statement, ast.If) else forgotten))
                scope |= forgotten
            else:
                self.simple(statement, scope)

    def simple(self, statement: ast.stmt, scope: Scope) -> None:
        for node in ast.walk(statement):
            if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in self.names:
                self.builds[node] = Build(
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
        scope |= dict.fromkeys(changed_names(statement)) | assigned

    def meaning(self, node: ast.expr, scope: Scope) -> Value | Build | None:
        if isinstance(node, ast.Call) and node in self.builds:
            return self.builds[node]
        if isinstance(node, ast.Name | ast.Attribute):
            return scope.get(ast.unparse(node))
        return evaluate(node, scope)


def inner_statements(statement: ast.stmt) -> list[ast.stmt]:
    return [node for node in ast.iter_child_nodes(statement) if isinstance(node, ast.stmt)]


def changed_names(statement: ast.stmt) -> list[str]:
    names = []
    for node in ast.walk(statement):
        match node:
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                names.append(ast.unparse(node))
            case ast.Subscript(value, ctx=ast.Store()) | ast.Attribute(value, "append" | "extend"):
                names.append(ast.unparse(value))
    return names
