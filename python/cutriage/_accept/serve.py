"""Triage's worker with the cases of `accept`: `python -m cutriage._accept.serve DEVICE [once]`.

With `once` it calls the kernel on one case and compares nothing, for compute-sanitizer to watch.
"""

import math
import sys
from typing import Any

from cutriage._accept.cases import NOT_FINITE, VALUES, call_of, case_drawn, describe_call
from cutriage._tasks.call import Call
from cutriage._trials.changes import Inapplicable, widen
from cutriage._trials.compare import compare
from cutriage._trials.reference import Reference
from cutriage._trials.tolerance import tolerance_of
from cutriage._workers.once import main as call_once
from cutriage._workers.serve import main as serve
from cutriage._workers.trial import Bench, References, Trial


def is_stable(reference: Reference, call: Call, trial: Trial) -> bool:
    """Where the reference misses its own result in float64, a kernel cannot be held to it."""
    wide = call.map(lambda tensor: widen(tensor).clone())
    exact = reference.function(*wide.args, **wide.kwargs)
    tolerance = tolerance_of(trial, reference)
    if math.isfinite(reference.magnitude.mean):
        tolerance = reference.magnitude.scaled(tolerance)
    return not compare(reference.expected, exact, tolerance, lambda _: None).get("mismatches")


class CaseBench(Bench):
    shapes = ""

    def measure(self, trial: Trial) -> dict[str, Any]:
        self.shapes = ""
        seen = super().measure(trial | {"lines": True})
        if trial["case"] in NOT_FINITE and "witnesses" in seen:
            # A NaN in this result does not show that a read of unwritten memory reached it.
            seen["witnesses"] = [w for w in seen["witnesses"] if not w.get("gives_nan")]
        return seen | {"extra": {"shapes": self.shapes, "lines": seen.pop("lines", {})}}

    def prepare(self, references: References, trial: Trial) -> Reference:
        reference = references.get(trial["seed"])
        if trial["case"]:
            self.announce(stage="change")
            with self.device.apart():
                reference = self.boundary(reference, trial)
        self.shapes = describe_call(call_of(reference.drawn))
        return reference

    def boundary(self, own: Reference, trial: Trial) -> Reference:
        case = trial["case"]
        drawn = case_drawn(case, own.drawn, own.function)
        try:
            reference = Reference(own.function, drawn, own.seed, self.device)
            stable = case not in VALUES or is_stable(reference, call_of(drawn), trial)
        except (RuntimeError, ValueError, IndexError, AssertionError) as error:
            raise Inapplicable("the reference refuses it") from error
        if case not in NOT_FINITE and not math.isfinite(reference.magnitude.mean):
            raise Inapplicable("the reference's result is not finite")
        if not stable:
            raise Inapplicable("rounding decides the reference's result")
        return reference


if __name__ == "__main__":
    if sys.argv[2:]:
        call_once(sys.argv[1], case_drawn)
    else:
        serve(sys.argv[1], CaseBench)
