"""Finds the first launch or operator whose result is wrong, and has the debugger look inside it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from cutriage._debugger.cones import Kind, kind_of, slopes_of
from cutriage._debugger.journal import Journal, cells_of
from cutriage._debugger.matching import Matcher, allowed, errors
from cutriage._debugger.oracle import Probe, choose_elements, consult
from cutriage._debugger.parts import in_float64
from cutriage._debugger.program import Program, Ref, ancestors, name_of
from cutriage._debugger.reference import describe, is_uniform
from cutriage._emulator.device import known_in
from cutriage._trials.causes import Cause
from cutriage._trials.reference import checksum

Mistake = dict[str, Any]

MOST_TERMS = 20_000
MOST_STAGES = 8
# A stage that has this share of a step's values right is meant to compute that step.
TELLING_SHARE = 0.2


class Stage(NamedTuple):
    is_launch: bool
    number: int
    """Of its contents in the journal, or of its step among the kernel's own operators."""


def element_of(name: str, like: torch.Tensor, element: int, got: float) -> dict[str, Any]:
    index = torch.unravel_index(torch.tensor(element), like.shape) if like.dim() else ()
    return {
        "tensor": name,
        "index": list(map(int, index)),
        "shape": list(like.shape),
        "got": repr(got),
        "expected": repr(float(like.reshape(-1)[element])),
    }


class Stages:
    """`operators` are all that the kernel's host code or Python called, and `own` those of them
    that lead to its result."""

    def __init__(
        self, reference: Program, operators: Program, own: Program, journal: Journal
    ) -> None:
        self.called = reference
        self.reference = in_float64(reference)
        self.matcher = Matcher(self.reference)
        self.operators, self.own, self.journal = operators, own, journal
        given = {step.value.dtype for step in reference if step.value.is_floating_point()}
        self.dtypes = sorted(given | {torch.float32}, key=str)
        journal.match(self.matcher, set(self.dtypes))
        self.makers = {checksum(step.value): n for n, step in reversed(list(enumerate(operators)))}
        self.right: set[int] = set()  # The steps of the reference that the wrong stages start from.
        self.met: set[Stage] = set()

    def is_right(self, value: torch.Tensor) -> bool:
        match = self.matcher.whole(value)
        self.right |= {match.step} if match else set()
        return bool(match) or is_uniform(value) or not value.is_floating_point()

    def written(self, program: Program, number: int) -> int | None:
        """The contents that a kernel has left in a step's result."""
        contents = None if program[number].func else self.journal.number_of(program[number].value)
        return contents if contents and self.journal.contents[contents].is_written else None

    def wrong_stages(self, stage: Stage) -> Iterator[Stage]:
        """Those behind one, and itself, from the earliest. They end at values that are right."""
        if stage in self.met:
            return
        self.met.add(stage)
        if not stage.is_launch:
            step = self.operators[stage.number]
            if written := self.written(self.operators, stage.number):
                yield from self.wrong_stages(Stage(True, written))
            elif step.operands and not self.is_right(step.value):
                for operand in step.operands:
                    yield from self.wrong_stages(Stage(False, operand))
                yield from [stage] * (kind_of(step) is not Kind.MOVE)
            elif not step.operands:
                self.is_right(step.value)
            return
        contents = self.journal.contents[stage.number]
        self.right |= {match.step for match in contents.matches}
        if contents.matches or (contents.is_uniform and not contents.is_written):
            return
        if (
            not contents.is_written
            and (maker := self.makers.get(checksum(contents.data))) is not None
        ):
            yield from self.wrong_stages(Stage(False, maker))
        for met in contents.met:
            yield from self.wrong_stages(Stage(True, met))
        yield from [stage] * contents.is_written

    def open_steps(self) -> list[int]:
        """Those of the reference that need only what has been met so far."""
        program = self.reference
        done = ancestors(program, self.right)
        unmet = {n for n in self.matcher.telling if program[n].func is None} - done
        for number, step in enumerate(program):
            unmet |= {number} if unmet.intersection(step.operands) else set()
        return [n for n, step in enumerate(program) if step.operands and n not in done | unmet]

    def ask(self, last: int, probes: list[Probe], name: str) -> tuple[Mistake | None, bool]:
        """With whether it went all the way back to values that are right."""
        answer = consult(self.journal, self.reference, last, probes) if probes else {}
        if mistake := answer.get("mistake"):
            element, got, *_ = probes[mistake.pop("probe")]
            mistake["element"] = element_of(name, self.reference[last].value, element, got)
        return mistake, bool(mistake) and not answer["reads_unknown"]

    def in_result(self, wrong: torch.Tensor) -> tuple[Mistake | None, bool]:
        """The operators after the last kernels are taken as linear around the values they met."""
        written = {n: self.written(self.own, n) for n in range(len(self.own))}
        stops = {n for n, step in enumerate(self.own[:-1]) if self.matcher.whole(step.value)}
        behind = ancestors(self.own, {len(self.own) - 1}, stops) - stops
        stored = {n: contents for n in behind if (contents := written[n])}
        got = self.own[-1].value.reshape(-1).double()
        elements = choose_elements(got, self.reference[-1].value.reshape(-1), wrong)
        if not stored or not elements:
            return None, False
        wide = in_float64(self.own, {})
        probes = []
        for element, slopes in zip(elements, slopes_of(wide, elements, stops), strict=True):
            terms, total = [], 0.0
            for number, contents in stored.items():
                weights = slopes.get(number, torch.zeros(0)).reshape(-1)
                places, value = weights.nonzero().flatten(), self.own[number].value
                cells = cells_of(value, places).tolist()
                terms += [
                    (contents, *term) for term in zip(cells, weights[places].tolist(), strict=True)
                ]
                total += float((weights[places] * value.reshape(-1)[places]).sum())
            rest = float((got[element] - total).nan_to_num(0, 0, 0))
            probes += [Probe(element, float(got[element]), terms, rest)] * (
                0 < len(terms) <= MOST_TERMS
            )
        return self.ask(len(self.reference) - 1, probes, "the result")

    def in_launch(self, number: int) -> Mistake | None:
        """It is held to the step of its size that it agrees with most, or else to the last."""
        choices = []
        for flat in map(self.journal.contents[number].viewed, self.dtypes):
            for step in self.open_steps():
                wanted = self.reference[step].value.reshape(-1)
                if (
                    len(wanted) == len(flat)
                    and not self.reference[step].part
                    and wanted.is_floating_point()
                ):
                    agree = errors(flat.double(), wanted, self.matcher.typical[step]) <= allowed(
                        flat.dtype
                    )
                    share = float((agree & (wanted != 0)).sum() / known_in(flat).sum().clamp(min=1))
                    choices.append(
                        (share * (share >= TELLING_SHARE), step, flat, ~agree & known_in(flat))
                    )
        if not choices:
            return None
        share, step, flat, wrong = max(choices, key=lambda choice: choice[:2])
        elements = choose_elements(flat.double(), self.reference[step].value.reshape(-1), wrong)
        cells = cells_of(flat, torch.tensor(elements, dtype=torch.int64)).tolist()
        probes = [
            Probe(e, float(flat[e]), [(number, cell, 1)])
            for e, cell in zip(elements, cells, strict=True)
        ]
        mistake, _ = self.ask(step, probes, f"the result of {self.reference[step].place.name}")
        return mistake and mistake | {"confirmed": mistake["confirmed"] and share > 0}

    def in_operator(self, number: int, is_after_kernels: bool) -> Mistake | None:
        """Before a kernel, an operator may give what no step does and yet be right, unless the
        reference has the same operator on the same values."""
        step = self.operators[number]
        open_steps = [self.reference[n] for n in self.open_steps()]
        places = {one.place for one in open_steps}
        alike = [one for one in self.called if one.func == step.func and one.place in places]
        takes_right = all(self.is_right(self.operators[n].value) for n in step.operands)
        twin = next(
            (one for one in alike if self.have_same_data(step.operands, one.operands)), None
        )
        if not takes_right or not open_steps or not (twin or is_after_kernels):
            return None
        lacking = twin or next(
            (one for one in open_steps if kind_of(one) is not Kind.MOVE), open_steps[0]
        )
        name, cause = name_of(step.func), Cause.WRONG_FORMULA
        message = f"it gives {name} the right values, and gets what no step of the reference does"
        if twin and (ours := plain(step.args)) != (theirs := plain(twin.args)):
            message = f"it calls {name} with {ours}, and the reference with {theirs}"
            cause = Cause.MISHANDLED_PARAMETER
        if kind_of(step) is kind_of(lacking) is Kind.SCALING:
            cause = Cause.WRONG_SCALE
        mistake = {"cause": cause, "line": step.place.line, "message": message}
        return mistake | {"step": describe(lacking.place), "confirmed": bool(twin)}

    def have_same_data(self, ours: list[int], theirs: list[int]) -> bool:
        def largest(program: Program, operands: list[int]) -> int | None:
            match = self.matcher.whole(max((program[n].value for n in operands), key=torch.numel))
            return match and match.step

        return largest(self.operators, ours) == largest(self.called, theirs) is not None

    def find(self, last: int, wrong: torch.Tensor) -> Mistake | None:
        """`last` is the result's step among the operators."""
        whole, is_whole = self.in_result(wrong)
        if is_whole:
            return whole
        stages = list(self.wrong_stages(Stage(False, last)))
        self.met.clear()
        self.right.clear()
        # They are met again one by one, so that each is held to the steps that it can compute.
        for place, stage in enumerate(self.wrong_stages(Stage(False, last))):
            if stage.is_launch:
                mistake = None if stage == stages[-1] and whole else self.in_launch(stage.number)
            else:
                mistake = self.in_operator(stage.number, not any(one.is_launch for one in stages))
            if mistake or place >= MOST_STAGES:
                return mistake
        return whole and whole | {"confirmed": False}


def plain(args: Any) -> list[Any]:
    return [arg for arg in args if not isinstance(arg, Ref) and arg is not None]
