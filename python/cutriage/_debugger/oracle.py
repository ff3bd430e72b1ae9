"""Tells the debugger of debugger/ what the reference says of some wrong elements."""

import math
from typing import Any, NamedTuple

import torch

from cutriage._debugger.cones import Kind, Slopes, kind_of, reach_of, slopes_of
from cutriage._debugger.journal import Journal
from cutriage._debugger.matching import Match, typical
from cutriage._debugger.program import Program, Step, ancestors, leading_to
from cutriage._debugger.reference import describe, is_uniform

PROBES = 3
VALUES_OF_STEP = 32
# Of the largest derivative of its step. What is less has cancelled, as a softmax's maximum does.
LEAST_SLOPE = 1e-6


class Probe(NamedTuple):
    element: int
    got: float
    terms: list[tuple[int, int, float]]
    """The contents, the cell and the weight of each stored value that it is a sum of."""
    constant: float = 0


def choose_elements(got: torch.Tensor, wanted: torch.Tensor, wrong: torch.Tensor) -> list[int]:
    """A zero or a clamped value says least about where it came from."""

    def is_common(values: torch.Tensor) -> torch.Tensor:
        some = values[:: len(values) // 1024 | 1]
        commonest = some.mode().values
        return (values == 0) | ((values == commonest) & ((some == commonest).sum() > 2))

    error = (got - wanted).abs()
    wrong = wrong & wanted.isfinite()
    for better in (~got.isnan(), got.isfinite(), ~is_common(got), ~is_common(wanted)):
        wrong = wrong & better if (wrong & better).any() else wrong
    if not wrong.any():
        return []
    places = (wrong & ~(error < error[wrong].nan_to_num(0).median())).nonzero().flatten()
    shares = [(2 * which + 1) / (2 * PROBES) + 0.037 for which in range(PROBES)]
    return list(dict.fromkeys(int(places[int(share * len(places))]) for share in shares))


def mattering(slope: torch.Tensor, value: torch.Tensor, size: float) -> torch.Tensor:
    least = max(LEAST_SLOPE * float(slope.abs().max()), 1e-12 * size / (typical(value) or 1))
    return slope.where(slope.abs() > least, 0)


def values_for(
    number: int, step: Step, slopes: Slopes, reach: Slopes, is_flat: bool
) -> dict[str, Any]:
    """Where a clamp makes the element flat in all sources, any step may have brought it there."""
    matters = number in slopes and bool(slopes[number].any())
    if number not in reach:
        return {"values": [], "matters": False}
    places = (slopes if matters else reach)[number].reshape(-1).nonzero().flatten()
    values = step.value.reshape(-1)[places[:: len(places) // VALUES_OF_STEP | 1]]
    return {"values": values[values.isfinite()].tolist(), "matters": matters or is_flat}


def is_optional(program: Program, number: int) -> bool:
    """A kernel has its own way through one of PyTorch's functions, and its own constants."""
    step = program[number]
    if not step.operands:
        is_read = step.func is None and step.place.name and step.value.is_floating_point()
        return not is_read or is_uniform(step.value)
    is_inner = (
        not step.part and number + 1 < len(program) and program[number + 1].place == step.place
    )
    return step.optional or (is_inner and kind_of(step) is not Kind.REDUCTION)


def describe_source(journal: Journal, contents: int, match: Match, step: Step) -> dict[str, Any]:
    laid = step.value.permute(match.order).contiguous()
    name = step.place.name
    return {
        "name": f"{step.part or 'the result'} of {name}" if step.func else name or "a constant",
        "step": match.step,
        "contents": contents,
        "offset": match.offset,
        "element_bytes": match.element_bytes,
        "shape": list(step.value.shape),
        "strides": [laid.stride(match.order.index(axis)) for axis in range(laid.dim())],
        "exact": journal.keep(laid),
    }


def consult(journal: Journal, whole: Program, last: int, probes: list[Probe]) -> dict[str, Any]:
    """The debugger's answer, for probes that should be elements of the result of step `last`."""
    numbers = {old: new for new, old in enumerate(sorted(ancestors(whole, {last})))}
    program, probed = leading_to(whole, last), {term[0] for one in probes for term in one.terms}
    sources = [
        (contents, match._replace(step=numbers[match.step]))
        for contents, held in enumerate(journal.contents)
        for match in held.matches
        if match.step in numbers
        and match.step != last
        and (contents not in probed or len(probes[0].terms) > 1)
    ]
    elements, wanted = [probe.element for probe in probes], program[-1].value.reshape(-1)
    cones = zip(
        slopes_of(program, elements, {match.step for _, match in sources}),
        reach_of(program, elements),
        strict=True,
    )

    are_misplaced = all(((wanted - one.got).abs() < 2e-6 * abs(one.got)).any() for one in probes)

    def slopes_in(match: Match, slopes: Slopes, reach: Slopes) -> str:
        value = program[match.step].value
        known = slopes.get(match.step, torch.zeros(())).where(value != 0, 0)
        known = known.where(reach.get(match.step, torch.zeros(())) != 0, math.nan)
        return journal.keep(known.permute(match.order).float())

    def describe_probe(probe: Probe, slopes: Slopes, reach: Slopes) -> dict[str, Any]:
        expected = float(wanted[probe.element])
        size = abs(expected) + typical(wanted)
        slopes = {n: mattering(slope, program[n].value, size) for n, slope in slopes.items()}
        is_flat = not any(m.step in slopes and slopes[m.step].any() for _, m in sources)
        return {
            "terms": probe.terms,
            "constant": repr(probe.constant),
            "got": repr(probe.got),
            "expected": repr(expected),
            "belongs_elsewhere": are_misplaced,
            "steps": [
                values_for(n, step, slopes, reach, is_flat) for n, step in enumerate(program)
            ],
            "slopes": [slopes_in(match, slopes, reach) for _, match in sources],
        }

    oracle = {
        "folder": str(journal.folder),
        "uniform": [n for n, contents in enumerate(journal.contents) if contents.is_uniform],
        "steps": [
            {
                "kind": kind_of(step),
                "name": step.place.name,
                "part": step.part,
                "optional": is_optional(program, number),
                "operands": step.operands,
                "typical": typical(step.value),
            }
            for number, step in enumerate(program)
        ],
        "sources": [
            describe_source(journal, *source, program[source[1].step]) for source in sources
        ],
        "probes": [describe_probe(probe, *cone) for probe, cone in zip(probes, cones, strict=True)],
    }
    answer = journal.ask({"oracle": oracle})
    if mistake := answer.get("mistake"):
        mistake["step"] = describe(program[mistake["step"]].place) if mistake["step"] >= 0 else ""
    return answer
