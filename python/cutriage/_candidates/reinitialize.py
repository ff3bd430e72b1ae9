"""Edits a candidate's constructor, so that the same seed gives it the reference's weights."""

import ast
import builtins
import copy
import types
from collections.abc import Iterable
from typing import Any

import torch

from cutriage._candidates.comparison import Comparison, Side
from cutriage._candidates.origins import Write, live
from cutriage._candidates.syntax import (
    Edit,
    fix_of,
    last_line,
    nodes_in,
    own_attribute,
    replacing,
    seedings,
)
from cutriage._candidates.weights import Pair

# A longer patch is no longer one that a person would take.
MOST_COPIES = 64


def agreeing_draws(both: Comparison) -> int:
    """How many of the first draws are the same, and go into weights that stand for each other."""
    partners = {write: pair.other for pair in both.pairs for write in both.ours.writes_of(pair.own)}
    draws = list(zip(both.ours.origins.draws, both.theirs.origins.draws, strict=False))
    for place, (own, other) in enumerate(draws):
        is_astray = own in partners and other not in both.theirs.writes_of(partners[own])
        if is_astray or (own.recipe, own.state) != (other.recipe, other.state):
            return place
    return len(draws)


def matches_without(both: Comparison, dropped: set[Write]) -> bool:
    def outline(side: Side, name: str) -> list[Any]:
        writes = live([write for write in side.writes_of(name) if write not in dropped])
        return [(write.recipe, places.get(write)) for write in writes]

    ours, theirs = (
        [w for w in s.origins.draws if w not in dropped] for s in (both.ours, both.theirs)
    )
    places = {write: place for draws in (ours, theirs) for place, write in enumerate(draws)}
    differing = {pair.own for pair in both.differing}
    return all(a.recipe == b.recipe for a, b in zip(ours, theirs, strict=False)) and all(
        outline(both.ours, own) == outline(both.theirs, other)
        for own, other, *_ in both.pairs
        if own in differing
        or not places.keys().isdisjoint(both.ours.writes_of(own))
        or not dropped.isdisjoint(both.ours.writes_of(own))
    )


def initializers(side: Side, names: Iterable[str]) -> tuple[list[ast.stmt], set[Write]]:
    """The statements that do nothing but write into these weights, and all that they write."""
    made: dict[ast.stmt | None, list[Write]] = {}
    for write in side.origins.writes:
        made.setdefault(side.program.statement_at(write.site.outermost), []).append(write)
    wanted = {write for name in names for write in side.writes_of(name)}
    firsts = {write for name in side.weights for write in side.writes_of(name)[:1]}
    statements: list[ast.stmt] = [
        statement
        for statement, writes in made.items()
        if isinstance(statement, ast.Expr) and wanted & {*writes} and not firsts & {*writes}
    ]
    return statements, {write for statement in statements for write in made[statement]}


def keep_first_values(both: Comparison) -> Iterable[Edit]:
    statements, writes = initializers(both.ours, (pair.own for pair in both.differing))
    return both.ours.program.removing(statements) if matches_without(both, writes) else []


def allocate_without_drawing(both: Comparison) -> Iterable[Edit]:
    histories = map(both.ours.writes_of, both.ours.weights)
    wasted = {w[0] for w in histories if w and w[0].state is not None and w[0] not in live(w)}
    calls = [both.ours.program.calls_at(write.site.line, write.operator) for write in wasted]
    if not (all(len(found) == 1 for found in calls) and matches_without(both, wasted)):
        return []
    return sorted(
        replacing(
            found[0].func, "torch.empty" + "_like" * ast.unparse(found[0].func).endswith("_like")
        )
        for found in calls
    )


def path_of(name: str, root: str) -> str:
    return root + "".join(f"[{p}]" if p.isdigit() else f".{p}" for p in name.split(".") if p)


class Replay(ast.NodeTransformer):
    """Statements of the reference's constructor, as they can stand in the candidate's."""

    def __init__(self, both: Comparison, chosen: list[ast.stmt], body: list[ast.stmt]) -> None:
        self.arguments = both.arguments
        self.statements = list(chosen)
        for statement in reversed(body[: body.index(chosen[-1])]):
            later = [s for s in self.statements if s.lineno > statement.lineno]
            if statement not in chosen and names_in([statement], ast.Store) & names_in(
                later, ast.Load
            ):
                self.statements.append(statement)
        self.statements.sort(key=body.index)
        taken = {name.id for name in nodes_in(both.ours.program.tree, ast.Name)}
        taken |= {argument.arg for argument in nodes_in(both.ours.program.tree, ast.arg)}
        self.locals: dict[str, str] = {}
        for name in sorted(names_in(self.statements, ast.Store)):
            local = name.removeprefix("self.")
            while local in taken or hasattr(builtins, local):
                local = f"initial_{local}"
            taken.add(local)
            self.locals[name] = local
        modules = {n for n, v in vars(both.task.module).items() if isinstance(v, types.ModuleType)}
        known = {*self.locals, *self.arguments, *modules, *vars(builtins)} - {"super"}
        self.is_whole = names_in(self.statements, ast.Load) <= known
        self.is_whole &= self.locals.keys().isdisjoint(self.arguments)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.arguments.get(node.id, ast.Name(self.locals.get(node.id, node.id), node.ctx))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        local = self.locals.get(f"self.{own_attribute(node)}")
        return ast.Name(local, node.ctx) if local else self.generic_visit(node)

    def lines(self) -> list[str]:
        texts = (ast.unparse(self.visit(copy.deepcopy(one))) for one in self.statements)
        return [line for text in texts for line in text.splitlines()]

    def path(self, name: str) -> str | None:
        first, _, rest = name.partition(".")
        local = self.locals.get(f"self.{first}")
        return local and path_of(rest, local)


def names_in(statements: list[ast.stmt], use: type[ast.expr_context]) -> set[str]:
    """An attribute of the model is "self.name", and is no use of `self`."""
    nodes = [node for statement in statements for node in nodes_in(statement, ast.expr)]
    bases = {vars(node)["value"] for node in nodes if own_attribute(node)}
    named = (n for n in nodes if (own_attribute(n) or isinstance(n, ast.Name)) and n not in bases)
    return {ast.unparse(node) for node in named if isinstance(vars(node)["ctx"], use)}


def place_in(body: list[ast.stmt], write: Write) -> int:
    """That of its statement."""
    return sum(last_line(statement) < write.site.outermost for statement in body)


def seedings_in(body: list[ast.stmt]) -> list[int]:
    return [place for place, statement in enumerate(body) if seedings(statement)]


def assigning(both: Comparison, pair: Pair, replay: Replay) -> Edit | None:
    """Makes the statement that gave the candidate this weight take the reference's instead."""
    ours, theirs = both.ours, both.theirs
    attribute, _, member = pair.own.partition(".")
    made = ours.writes_of(pair.own)[0].site.outermost
    found = [a for a in ours.program.assignments_to(attribute) if a.lineno <= made <= last_line(a)]
    own, other = ours.weights[pair.own], theirs.weights[pair.other]
    if not found or own.dtype != other.dtype:
        return None
    if member:
        name = pair.other.removesuffix(f".{member}")
        layer, right = (
            ours.model.get_submodule(attribute),
            dict(theirs.model.named_modules()).get(name),
        )
        is_same = right is not None and type(layer) is type(right) and repr(layer) == repr(right)
        return replacing(found[0].value, str(replay.path(name))) if is_same else None
    if not isinstance(own, torch.nn.Parameter):
        return None
    steps = ".transpose(0, 1).contiguous()" * pair.transposed
    shape = (other.transpose(0, 1) if pair.transposed else other).shape
    for dimension, size in enumerate(shape):
        if size == 1 and shape[:dimension] + shape[dimension + 1 :] == own.shape:
            steps, shape = f"{steps}.squeeze({dimension})", own.shape
            break
    text = str(replay.path(pair.other))
    if steps or not isinstance(other, torch.nn.Parameter):
        text = f"torch.nn.Parameter({text}.detach(){steps})"
    return replacing(found[0].value, text) if shape == own.shape else None


def taking(both: Comparison, pairs: list[Pair], replay: Replay, last: ast.stmt) -> list[Edit]:
    """Where the weights are made, or else by copies after the last statement."""
    ours = both.ours
    assignments = [assigning(both, pair, replay) for pair in pairs]
    statements, dropped = initializers(ours, (pair.own for pair in pairs))
    names = {pair.own for pair in pairs}
    is_clean = all(
        write in dropped or write.site.outermost == writes[0].site.outermost
        for writes in map(ours.writes_of, names)
        for write in writes
    ) and all(dropped.isdisjoint(ours.writes_of(name)) for name in ours.weights.keys() - names)
    if all(assignments) and is_clean:
        return [*filter(None, assignments), *ours.program.removing(statements)]
    copies = []
    for own, other, _, transposed in pairs:
        target, values = path_of(own, "self"), f"{replay.path(other)}.data"
        values += ".transpose(0, 1)" * transposed
        values += f".reshape_as({target})" * (
            ours.weights[own].shape != both.theirs.weights[other].shape
        )
        copies.append(f"{target}.data.copy_({values})")
    return [ours.program.after(last, copies)] if len(copies) <= MOST_COPIES else []


def build_as_the_reference(both: Comparison) -> Iterable[Edit]:
    """Repeats the reference's statements at the latest place where the generators still agree."""
    ours, theirs = both.ours, both.theirs
    if not ours.program.constructor or not theirs.program.constructor:
        return []
    body, right = ours.program.constructor.body, theirs.program.constructor.body
    histories = [ours.writes_of(pair.own) for pair in both.differing]
    if not all(histories):
        return []
    agreeing, differing = agreeing_draws(both), {pair.own for pair in both.differing}
    firsts = [place_in(body, writes[0]) for writes in histories]
    for start in range(min(*firsts, *seedings_in(body), len(body) - 1), -1, -1):
        count = sum(place_in(body, draw) < start for draw in ours.origins.draws)
        later = set(ours.origins.draws[count:])
        pairs = [p for p in both.pairs if p.own in differing or later & {*ours.writes_of(p.own)}]
        wanted = {place_in(right, write) for p in pairs for write in theirs.writes_of(p.other)}
        if count > agreeing or not wanted or max(wanted) >= len(right):
            continue
        drawing = [place_in(right, draw) for draw in theirs.origins.draws]
        done = max(drawing[:count], default=-1)
        wanted |= {place for place in drawing + seedings_in(right) if done < place < max(wanted)}
        replay = Replay(both, [right[place] for place in sorted(wanted)], right)
        if any(right[place] in replay.statements for place in drawing[:count]):
            continue
        is_whole = replay.is_whole and all(replay.path(pair.other) for pair in pairs)
        edits = taking(both, pairs, replay, body[-1]) if is_whole else []
        return [ours.program.before(body[start], replay.lines()), *edits] if edits else []
    return []


def mend_weights(both: Comparison) -> dict[str, Any] | None:
    """The smallest that is expected to work."""
    return (
        fix_of("keep the values that the layers start with", keep_first_values(both))
        or fix_of("allocate the weights without drawing", allocate_without_drawing(both))
        or fix_of("initialise the weights as the reference does", build_as_the_reference(both))
    )
