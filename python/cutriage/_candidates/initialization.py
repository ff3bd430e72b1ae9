"""Why a candidate's weights are not the reference's, and which of those it lacks."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from cutriage._candidates.comparison import Comparison, Difference, Side, related
from cutriage._candidates.origins import Write, live
from cutriage._candidates.reinitialize import agreeing_draws, mend_weights
from cutriage._candidates.syntax import seedings
from cutriage._candidates.weights import Pair, weights_of
from cutriage._tasks.load import Task
from cutriage._tasks.resize import OperatorLimit
from cutriage._tasks.tensors import tensors_of
from cutriage._trials.causes import Cause
from cutriage._trials.changes import drawn_vectors, is_constant


def draws_of(side: Side, name: str) -> list[Write]:
    return [write for write in live(side.writes_of(name)) if write.state is not None]


def holder_of(side: Side, draw: Write) -> str | None:
    return next((name for name in side.weights if draw in side.writes_of(name)), None)


def line_of(side: Side, name: str) -> int:
    """Where it is last initialised."""
    return next((write.site.line for write in reversed(side.writes_of(name))), 0)


def described(side: Side, name: str) -> str:
    values, writes = side.weights[name].detach(), live(side.writes_of(name))
    if [write.operator for write in writes] == ["empty"]:
        return "never initialised"
    if is_constant(values):
        return f"{'all ' * (values.numel() > 1)}{float(values.min()):.3g}"
    if len(writes) == 1 and writes[0].recipe[0] == "uniform":
        return "uniform between {:.3g} and {:.3g}".format(*writes[0].recipe[2:])
    if len(writes) == 1 and writes[0].recipe[0] == "normal":
        return "normal with mean {:.3g} and deviation {:.3g}".format(*writes[0].recipe[2:])
    return f"between {float(values.min()):.3g} and {float(values.max()):.3g}"


def is_derived(both: Comparison, pair: Pair) -> bool:
    """From the right values, as a weight is that was repacked or has a scale folded in."""
    own, other = (
        [(write.recipe, write.state) for write in draws_of(side, name)]
        for side, name in ((both.ours, pair.own), (both.theirs, pair.other))
    )
    return bool(other) and own == other and len(live(both.ours.writes_of(pair.own))) > len(own)


def shift_of(both: Comparison, pair: Pair) -> tuple[int, str, bool]:
    """The line and the words for the first draw that is out of step, and whether a lack is why."""
    ours, theirs = both.ours, both.theirs
    place = agreeing_draws(both)
    own, other = (next(iter(side.origins.draws[place:]), None) for side in (ours, theirs))
    right = {(write.recipe, write.state) for write in draws_of(theirs, pair.other)}
    if any((write.recipe, write.state) in right for write in ours.writes_of(pair.own)):
        return line_of(ours, pair.own), "it is drawn a second time here", False
    if own is None:
        return line_of(ours, pair.own), "the reference draws more numbers before it", False
    holder, wanted = holder_of(ours, own), other and holder_of(theirs, other)
    if other and own.state != other.state:
        seeds = [call.lineno for call in seedings(ours.program.tree)]
        if earlier := [line for line in seeds if line <= own.site.line]:
            return earlier[-1], "the generator is seeded anew", False
        return own.site.line, "the generator is in another state here", False
    if holder is None or own not in live(ours.writes_of(holder)):
        return own.site.line, "this line draws numbers that are thrown away", False
    if wanted and wanted not in (one.other for one in both.pairs):
        return own.site.line, f"the reference draws {wanted} first", True
    return own.site.line, f"{holder} is drawn here, where the reference draws {wanted}", False


def weight_difference(both: Comparison) -> Iterator[Difference]:
    """One for all, as the first that is out of step takes the later ones with it."""
    ours, theirs = both.ours, both.theirs
    if not both.differing:
        return
    pair = min(both.differing, key=lambda pair: is_derived(both, pair))
    own, other = described(ours, pair.own), described(theirs, pair.other)
    line, follows = line_of(ours, pair.own), False
    message = f"{pair.own} is {own}, where the reference's {pair.other} is {other}"
    recipes = [
        [w.recipe for w in live(s.writes_of(n))]
        for s, n in zip((ours, theirs), pair[:2], strict=True)
    ]
    if both.task.harness.is_standalone:
        message = f"{pair.own} does not get the reference's {pair.other}, which is copied by name"
    elif is_derived(both, pair):
        message = f"{pair.own} is changed after it was drawn as the reference's {pair.other} is"
    elif recipes[0] == recipes[1] and draws_of(ours, pair.own):
        line, why, follows = shift_of(both, pair)
        message = (
            f"{pair.own} gets other random numbers than the reference's {pair.other}, as {why}"
        )
    notes = {line_of(ours, p.own): f"{p.own} differs too" for p in reversed(both.differing)}
    notes[line_of(ours, pair.own)] = f"{pair.own} gets its values here"
    yield Difference(
        Cause.WEIGHT_INITIALIZATION,
        line,
        message,
        theirs.step_of(pair.other),
        related(notes, line),
        None if both.task.harness.is_standalone else mend_weights(both),
        may_be_meant=is_derived(both, pair),
        follows=follows,
    )


class Operands(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.seen: set[torch.Tensor] = set()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.seen.update(tensors_of([args, kwargs]))
        return func(*args, **(kwargs or {}))


def used_weights(task: Task) -> set[str]:
    """Of the reference, as far as it runs without data."""
    operands, weights = Operands(), {}
    with contextlib.suppress(Exception), torch.device("meta"):
        model, inputs = task.construct(task.module.Model, 0), task.build_inputs()
        weights = weights_of(model)
        with OperatorLimit(), operands:
            task.reference(model, *inputs)
    return {name for name, weight in weights.items() if weight in operands.seen}


def place_for(both: Comparison, missing: str) -> int:
    """The line of the same layer's other weight, or else where the next or the last one is made."""
    made = {p.other: w[0].site.line for p in both.pairs if (w := both.ours.writes_of(p.own))}
    names = list(both.theirs.weights)
    place, layer = names.index(missing), missing.rpartition(".")[0]
    siblings = [name for name in names if layer and name.rpartition(".")[0] == layer]
    lines = (made[name] for name in siblings + names[place:] + names[place::-1] if name in made)
    constructor = both.ours.program.constructor
    return next(lines, constructor.lineno if constructor else 0)


def missing_weights(both: Comparison) -> Iterator[Difference]:
    """Only drawn ones count: a kernel needs no tensor to multiply by one."""
    ours, theirs = both.ours, both.theirs
    spare = ours.weights.keys() - {pair.own for pair in both.pairs}
    lacking = [name for name in theirs.weights if name not in (pair.other for pair in both.pairs)]
    # A spare one may hold several of them, or one in another layout.
    room = max((ours.weights[name].numel() for name in spare if draws_of(ours, name)), default=0)
    held = {(w.recipe, w.state) for name in ours.weights for w in draws_of(ours, name)}
    lacking = [
        name
        for name in lacking
        if theirs.weights[name].numel() > room
        and any((w.recipe, w.state) not in held for w in draws_of(theirs, name))
    ]
    used = used_weights(both.task) if lacking else set()
    if not (lacking := [name for name in lacking if name in used]):
        return
    vectors = [name for name, _ in drawn_vectors(theirs.model)]
    more = f" and {len(lacking) - 3} more" * (len(lacking) > 3)
    yield Difference(
        Cause.MISSING_LAYER,
        place_for(both, lacking[0]),
        f"the model has nothing for the reference's {', '.join(lacking[:3])}{more}",
        theirs.step_of(lacking[0]),
        vector=vectors.index(lacking[0]) if len(lacking) == 1 and lacking[0] in vectors else None,
    )
