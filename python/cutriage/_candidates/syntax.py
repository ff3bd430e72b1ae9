"""A model's Python as a syntax tree, and edits of it."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

Node = TypeVar("Node", bound=ast.AST)
Placed = ast.stmt | ast.expr | ast.keyword


class Edit(NamedTuple):
    """As `Edit` in analyzer/source.h: one-based, in bytes, and with the end just past the last."""

    line: int
    column: int
    end_line: int
    end_column: int
    text: str


def fix_of(message: str, edits: Iterable[Edit]) -> dict[str, Any] | None:
    distinct = [edit._asdict() for edit in dict.fromkeys(edits)]
    return {"message": message, "edits": distinct} if distinct else None


def last_line(node: Placed) -> int:
    return node.end_lineno or node.lineno


def replacing(node: Placed, text: str) -> Edit:
    return Edit(
        node.lineno, node.col_offset + 1, last_line(node), (node.end_col_offset or 0) + 1, text
    )


def in_place_of(node: Placed, text: str) -> Edit:
    """Later lines keep their numbers."""
    breaks = "\n" * (last_line(node) - node.lineno)
    return replacing(node, f"({text}{breaks})" if breaks else text)


def argument_of(call: ast.Call, name: str, place: int) -> ast.expr | None:
    given = [keyword.value for keyword in call.keywords if keyword.arg == name]
    return next(iter(given + call.args[place : place + 1]), None)


def with_argument(call: ast.Call, name: str, place: int, text: str) -> Edit:
    if given := argument_of(call, name, place):
        return in_place_of(given, text)
    _, _, line, column, _ = replacing(call, "")
    arguments: list[Placed] = [*call.args, *call.keywords]
    if not arguments:
        return Edit(line, column - 1, line, column - 1, f"{name}={text}")
    line, column = max(replacing(argument, "")[2:4] for argument in arguments)
    return Edit(line, column, line, column, f", {name}={text}")


def called(call: ast.Call) -> str:
    """The last part of the function's name."""
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def own_attribute(node: ast.AST) -> str | None:
    """The `name` of `self.name`."""
    is_own = isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
    return vars(node)["attr"] if is_own else None


def nodes_in(tree: ast.AST, kind: type[Node]) -> list[Node]:
    """In the order of the text."""
    found = [node for node in ast.walk(tree) if isinstance(node, kind)]
    return sorted(found, key=lambda node: (vars(node)["lineno"], vars(node)["col_offset"]))


def seedings(tree: ast.AST) -> list[ast.Call]:
    return [call for call in nodes_in(tree, ast.Call) if called(call) == "manual_seed"]


class Program:
    """`file` is the name under which `text` was compiled, and `kind` is its model's class."""

    def __init__(self, text: str, file: str, kind: Any) -> None:
        self.file = file
        self.tree = ast.parse(text)
        self.lines = text.encode().splitlines()
        self.statements = nodes_in(self.tree, ast.stmt)
        self.parents = {c: node for node in ast.walk(self.tree) for c in ast.iter_child_nodes(node)}
        code = getattr(kind.__init__, "__code__", None)
        first = code.co_firstlineno if code and code.co_filename == file else 0
        functions = nodes_in(self.tree, ast.FunctionDef)
        self.constructor = next((f for f in functions if f.lineno == first), None)

    def statement_at(self, line: int) -> ast.stmt | None:
        """The innermost."""
        around = (s for s in reversed(self.statements) if s.lineno <= line <= last_line(s))
        return next(around, None)

    def around(self, node: ast.AST, kind: type[Node]) -> Iterator[Node]:
        """From the inside out."""
        while parent := self.parents.get(node):
            if isinstance(node := parent, kind):
                yield node

    def calls_at(self, line: int, *names: str) -> list[ast.Call]:
        calls = [call for call in nodes_in(self.tree, ast.Call) if called(call) in names]
        return [call for call in calls if call.lineno <= line <= last_line(call.func)]

    def assignments_to(self, name: str) -> list[ast.Assign]:
        """Of `self.name` alone, in the constructor."""
        every = nodes_in(self.constructor, ast.Assign) if self.constructor else []
        return [one for one in every if list(map(own_attribute, one.targets)) == [name]]

    def idle_attributes(self) -> frozenset[str]:
        attributes = nodes_in(self.tree, ast.Attribute)
        read = {node.attr for node in attributes if isinstance(node.ctx, ast.Load)}
        return frozenset({node.attr for node in attributes} - read)

    def indent_of(self, statement: ast.stmt) -> str:
        line = self.lines[statement.lineno - 1]
        return line[: len(line) - len(line.lstrip())].decode()

    def starts_line(self, statement: ast.stmt) -> bool:
        return len(self.indent_of(statement)) == statement.col_offset

    def before(self, statement: ast.stmt, lines: list[str]) -> Edit:
        indent = self.indent_of(statement)
        if self.starts_line(statement):
            column, text = 1, "".join(f"{indent}{line}\n" for line in lines)
        else:
            column, text = statement.col_offset + 1, "".join(f"{line}\n{indent}" for line in lines)
        return Edit(statement.lineno, column, statement.lineno, column, text)

    def after(self, statement: ast.stmt, lines: list[str]) -> Edit:
        end = last_line(statement), len(self.lines[last_line(statement) - 1]) + 1
        return Edit(*end, *end, "".join(f"\n{self.indent_of(statement)}{line}" for line in lines))

    def removing(self, statements: Iterable[ast.stmt]) -> Iterator[Edit]:
        """A block that would be left empty gets a `pass`."""
        doomed = list(dict.fromkeys(statements))
        for statement in doomed:
            blocks = (b for _, b in ast.iter_fields(self.parents[statement]) if isinstance(b, list))
            block = next(block for block in blocks if statement in block)
            end = last_line(statement)
            is_alone = self.starts_line(statement) and self.statement_at(end) is statement
            is_needed = statement is block[0] and set(block) <= set(doomed)
            if is_alone and not is_needed and end < len(self.lines):
                yield Edit(statement.lineno, 1, end + 1, 1, "")
            else:
                yield replacing(statement, "pass")
