"""What a reward is made of: `ok` and `problem`, on labels that the first release stored."""

import json
import math
import unittest
from pathlib import Path

from cutriage import Element, Label, OtherCause, RelatedLine

KERNELS = Path(__file__).parents[1] / "fixtures/0.1.0/kernels"


def stored(name, **changes):
    label = json.loads((KERNELS / f"{name}_info.json").read_text())["triage"]
    return Label.from_json(label | changes)


class Rewards(unittest.TestCase):
    def test_a_pass_with_warnings_is_ok(self):
        for label in stored("passing"), stored("passing", outcome="passes_in_part"):
            self.assertTrue(label.findings)
            self.assertEqual((label.ok, label.problem), (True, None))

    def test_whatever_speaks_against_the_kernel_is_a_verdict(self):
        for label in (
            stored("racy"),
            stored("passing", root_cause="memory.global-out-of-bounds"),
            stored("passing", root_cause="logic.endless-loop", max_diff=None),
            stored("passing", findings=stored("racy").json["findings"]),
        ):
            self.assertEqual((label.ok, label.problem), (False, None))

    def test_what_was_not_measured_is_no_verdict(self):
        for label, why in (
            (stored("passing", outcome="passes_in_part", max_diff=None), "could be compared"),
            (stored("passing", outcome="not_run", reason="it needs cuDNN"), "it needs cuDNN"),
        ):
            self.assertFalse(label.ok)
            self.assertIn(why, label.problem)


class Pointers(unittest.TestCase):
    def test_an_old_label_has_none(self):
        label = stored("racy")
        self.assertEqual((label.step, label.element, label.related), (None, None, ()))
        self.assertEqual(label.findings[0].related, ())

    def test_each_bug_has_its_own(self):
        told = {
            "step": "relu",
            "element": {"tensor": "it", "index": [1], "shape": [2], "got": "inf", "expected": 3},
            "related": [{"line": 4, "note": "here", "of_a_later_version": 0}],
        }
        typed = "relu", Element("it", (1,), (2,), math.inf, 3), (RelatedLine(4, "here"),)
        other = {"cause": "unknown", "evidence": "none", "line": 2, "message": "m"}
        findings = [stored("racy").json["findings"][0] | told]
        label = stored("racy", other_causes=[other | told], findings=findings, **told)
        self.assertEqual((label.step, label.element, label.related), typed)
        self.assertEqual(label.other_causes, (OtherCause(*other.values(), *typed),))
        self.assertEqual(label.findings[0].related, label.related)


unittest.main()
