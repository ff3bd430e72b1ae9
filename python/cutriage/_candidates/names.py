"""Which names a candidate's statements bind, and which may change out of sight."""

import ast
from collections import Counter
from collections.abc import Iterable

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
ONLY_READ = {"join", "format", "len", "print"}


def bound_names(*roots: ast.AST) -> list[str]:
    names = []
    for node in (node for root in roots for node in ast.walk(root)):
        match node:
            case ast.Name(ctx=context) | ast.Attribute(ctx=context):
                names += [] if isinstance(context, ast.Load) else [ast.unparse(node)]
            case ast.arg(name) | ast.MatchAs(name=str(name)) | ast.ExceptHandler(name=str(name)):
                names.append(name)
            case ast.alias(name, other):
                names.append(other or name)
    return names


def bound_in_passing(statement: ast.stmt) -> list[str]:
    """By a part of an expression, so that the rest of the statement may see another value."""
    names = []
    for node in ast.walk(statement):
        match node:
            case ast.NamedExpr(part) | ast.comprehension(part) | ast.Lambda(part):
                names += bound_names(part)
    return names


def bound_again_after_a_call(statements: list[ast.stmt]) -> set[str]:
    """A function that these statements define and call may have seen an earlier value."""
    nodes = (node for statement in statements for node in ast.walk(statement))
    defined = {node.name for node in nodes if isinstance(node, DEFINITIONS)}
    run = [statement for statement in statements if not isinstance(statement, DEFINITIONS)]
    times = Counter(bound_names(*run))
    for index, statement in enumerate(run):
        if any(isinstance(node, ast.Name) and node.id in defined for node in ast.walk(statement)):
            return {name for name in bound_names(*run[index:]) if times[name] > 1}
    return set()


def bound_from_afar(tree: ast.Module) -> set[str]:
    """By a function, through `global` or `nonlocal`."""
    names: set[str] = set()
    for owner in (node for node in ast.walk(tree) if isinstance(node, DEFINITIONS)):
        for node in ast.walk(owner):
            if isinstance(node, ast.Global | ast.Nonlocal):
                names |= set(node.names).intersection(bound_names(owner))
    return names


def changed_in_place(tree: ast.Module, builders: set[str]) -> set[str]:
    """The names that, if they hold a list, may see it change. `builders` change no argument."""
    touched: set[str] = set()
    grown: set[str] = set()
    aliases: list[set[str]] = []

    def names_of(nodes: Iterable[ast.expr | None]) -> set[str]:
        return {ast.unparse(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)}

    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value) | ast.Subscript(value, ctx=ast.Store() | ast.Del()):
                touched |= names_of([value])
            case ast.Call(function, arguments, keywords):
                if ast.unparse(function).split(".")[-1] not in ONLY_READ | builders:
                    touched |= names_of([*arguments, *(keyword.value for keyword in keywords)])
            case ast.AugAssign(target):
                grown |= names_of([target])
            case ast.Assign(targets, source):
                aliases.append(names_of([*targets, source]))
            case ast.AnnAssign(named, _, given):
                aliases.append(names_of([named, given]))
    aliases = [group for group in aliases if len(group) > 1]
    while reached := [g for g in aliases if g & (touched | grown) and not g <= touched]:
        touched = touched.union(*reached)
    return touched
