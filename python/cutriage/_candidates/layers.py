"""The layers and the settings of a candidate's model that are not the reference's."""

import ast
import copy
import inspect
from collections.abc import Iterator
from typing import Any

import torch

from cutriage._candidates.comparison import Comparison, Difference, Side
from cutriage._candidates.syntax import (
    argument_of,
    fix_of,
    in_place_of,
    nodes_in,
    own_attribute,
    with_argument,
)
from cutriage._trials.causes import Cause

Layers = dict[str, torch.nn.Module]
# They change no value of one call's result.
HARMLESS = ("inplace", "momentum", "return_indices", "track_running_stats", "training")
CONTAINERS = (torch.nn.Sequential, torch.nn.ModuleList, torch.nn.ModuleDict, torch.nn.ParameterList)


def layers_of(side: Side) -> Layers:
    return {
        name: layer
        for name, layer in side.model.named_modules()
        if type(layer).__module__.startswith("torch.nn.modules")
        and not isinstance(layer, CONTAINERS)
    }


def parameters_of(kind: type) -> list[str]:
    """A recurrent layer hands its own on to its base, after the name of its mode."""
    base = torch.nn.RNNBase if issubclass(kind, torch.nn.RNNBase) else kind
    return [name for name in inspect.signature(base).parameters if name != "mode" or base is kind]


def plain(value: Any) -> Any:
    """One spelling of a setting. None for anything else."""
    if isinstance(value, list | tuple) and all(isinstance(item, int | float) for item in value):
        return value[0] if len(set(value)) == 1 else tuple(value)
    return value if isinstance(value, int | float | str) else None


def arguments_of(layer: torch.nn.Module) -> dict[str, Any]:
    names = [n for n in parameters_of(type(layer)) if hasattr(layer, n) and n not in HARMLESS]
    values = {name: getattr(layer, name) for name in names}
    # That of a norm goes with another argument, which it would only repeat.
    if "bias" in values and values.get("affine", values.get("elementwise_affine", True)):
        values["bias"] = values["bias"] is not None and values["bias"] is not False
    return {name: plain(value) for name, value in values.items() if plain(value) is not None}


def pair_layers(ours: Layers, theirs: Layers) -> list[tuple[str, str]]:
    """By name, or else those of one type in order. A place in a sequence is no name."""

    pairs = {n: n for n in ours if n in theirs and n.rpartition(".")[2].isidentifier()}
    for kind in dict.fromkeys(map(type, ours.values())):
        own = [name for name in ours if type(ours[name]) is kind and name not in pairs]
        other = [n for n in theirs if type(theirs[n]) is kind and n not in pairs.values()]
        if len(own) == len(other):
            pairs |= zip(own, other, strict=True)
    return [(name, pairs[name]) for name in ours if name in pairs]


def call_of(side: Side, layer: torch.nn.Module) -> ast.Call | None:
    """The one that has built it."""
    sites = side.origins.modules
    if layer not in sites:
        return None
    calls = side.program.calls_at(sites[layer].line, type(layer).__name__)
    alike = [
        one for one in sites if type(one) is type(layer) and sites[one].line == sites[layer].line
    ]
    return calls[alike.index(layer) % len(calls)] if calls else None


def carried_over(both: Comparison, expression: ast.expr, place: ast.AST) -> str | None:
    """An expression of the reference, if the candidate has its names at that place."""
    ours, theirs = both.ours.program, both.theirs.program
    own = next(ours.around(place, ast.FunctionDef), None)
    other = next(theirs.around(expression, ast.FunctionDef), None)
    if own is None or any(map(own_attribute, ast.walk(expression))):
        return None
    known = {name.id for name in nodes_in(own, ast.Name)} | {a.arg for a in own.args.args}
    meant = both.arguments if (own, other) == (ours.constructor, theirs.constructor) else {}
    expression = copy.deepcopy(expression)
    for name in nodes_in(expression, ast.Name):
        if name.id not in {*known, *meant, "torch", "nn"}:
            return None
        name.id = ast.unparse(meant.get(name.id, name))
    return ast.unparse(expression)


def other_arguments(both: Comparison, own: str, other: str, call: ast.Call) -> Difference | None:
    layer, right = both.ours.model.get_submodule(own), both.theirs.model.get_submodule(other)
    has, wanted = arguments_of(layer), arguments_of(right)
    names = [name for name in wanted if name in has and has[name] != wanted[name]]
    if not names:
        return None
    model_call, edits = call_of(both.theirs, right), []
    for name in names:
        place = parameters_of(type(layer)).index(name)
        given = model_call and argument_of(model_call, name, place)
        # A size of a model that was made smaller is not that of the task.
        is_literal = not (given and both.task.reduced)
        text = given and carried_over(both, given, call)
        if text or is_literal:
            edits.append(with_argument(call, name, place, text or repr(wanted[name])))
    said = [", ".join(f"{name}={side[name]!r}" for name in names) for side in (has, wanted)]
    return Difference(
        Cause.DIFFERENT_LAYER,
        edits[0].line if edits else call.lineno,
        f"{own} is built with {said[0]}, and the reference's with {said[1]}",
        both.theirs.step_of(other),
        fix=fix_of(f"build {own} with the reference's {' and '.join(names)}", edits),
    )


def other_type(both: Comparison, name: str, call: ast.Call) -> Difference:
    layer, right = (side.model.get_submodule(name) for side in (both.ours, both.theirs))
    kind, model_call = type(right).__name__, call_of(both.theirs, right)
    text = model_call and carried_over(both, model_call, call)
    return Difference(
        Cause.DIFFERENT_LAYER,
        call.lineno,
        f"{name} is {type(layer).__name__}, and the reference's is {kind}",
        both.theirs.step_of(name),
        fix=fix_of(f"build {name} as {kind}", [in_place_of(call, text)] if text else []),
        may_be_meant=True,
    )


def other_settings(both: Comparison) -> Iterator[Difference]:
    """Plain attributes, where the reference has only one value under that name."""
    settings = [
        (n, a) for n, layer in layers_of(both.theirs).items() for a in arguments_of(layer).items()
    ]
    idle = both.ours.program.idle_attributes()
    for name, value in vars(both.ours.model).items():
        assignments = both.ours.program.assignments_to(name)
        found = {one: layer for layer, (key, one) in settings if f"_{name}".endswith(f"_{key}")}
        if name in vars(both.theirs.model):
            found = {plain(vars(both.theirs.model)[name]): name}
        if len(assignments) != 1 or len(found) != 1 or name in HARMLESS or name in idle:
            continue
        ((wanted, holder),) = found.items()
        # One of the task's own arguments only shares its name with that of a layer.
        is_given = isinstance(assignments[0].value, ast.Name) and holder != name
        if None not in (wanted, plain(value)) and wanted != plain(value) and not is_given:
            is_size = both.task.reduced and type(wanted) is int and wanted > 1
            edits = [] if is_size else [in_place_of(assignments[0].value, repr(wanted))]
            yield Difference(
                Cause.DIFFERENT_LAYER,
                assignments[0].lineno,
                f"{name} is {value!r}, and the reference's is {wanted!r}",
                both.theirs.step_of(holder),
                fix=fix_of(f"set {name} to {wanted!r}", edits),
                may_be_meant=True,
            )


def layer_differences(both: Comparison) -> Iterator[Difference]:
    """One for each place in the text, however many layers are built there."""
    ours, theirs = layers_of(both.ours), layers_of(both.theirs)
    seen = set()
    for own, other in pair_layers(ours, theirs):
        call = call_of(both.ours, ours[own])
        if call is None or call in seen:
            continue
        is_alike = type(ours[own]) is type(theirs[other])
        if (
            found := other_arguments(both, own, other, call)
            if is_alike
            else other_type(both, own, call)
        ):
            seen.add(call)
            yield found
    yield from other_settings(both)
