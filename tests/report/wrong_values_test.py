"""The wrong element and the map that a worker gives of a result."""

import json
import math
import unittest

import torch
from cutriage._trials.compare import CHUNK, Tolerance, compare
from cutriage._trials.pattern import pattern

TOLERANCE = Tolerance(1e-2, 0)


def element_of(got, expected, known=None):
    seen = compare(got, expected, TOLERANCE, lambda _: known)
    return json.loads(json.dumps(seen, allow_nan=False)).get("element")


def map_of(got, known=None):
    return pattern(got, torch.zeros_like(got), TOLERANCE, lambda _: known)["map"]


class Elements(unittest.TestCase):
    def test_it_is_the_first_that_is_clearly_wrong(self):
        expected = torch.zeros(CHUNK["cpu"], 3).t()
        self.assertIsNone(element_of(expected + 1e-3, expected))
        got = expected.clone()
        got[2, 7:11] = torch.tensor([0.02, 3, 4, 900])
        self.assertEqual(
            element_of(got, expected),
            {"tensor": "the result", "index": [2, 8], "shape": [3, CHUNK["cpu"]]}
            | {"got": 3, "expected": 0},
        )

    def test_it_is_none_that_was_not_computed(self):
        got = torch.tensor([math.nan, 0, -math.inf])
        element = element_of(got, torch.zeros(3), ~got.isnan())
        self.assertEqual((element["index"], element["got"]), ([2], "-inf"))

    def test_every_kind_of_result_has_one(self):
        one, two = torch.ones(2), torch.tensor([1, 2])
        for got, expected, told in (
            (torch.ones(1), torch.tensor(2.0), ["the result", [], 1, 2]),
            ((one, two), (one, two * two), ["tensor 2 of the result", [1], 2, 4]),
            (one > 0, two < 2, ["the result", [1], 1, 0]),
            (one.bfloat16(), two.bfloat16(), ["the result", [1], 1, 2]),
            (one * 1j, two * 1j, ["the imaginary part of the result", [1], 1, 2]),
            (1.5, 2.5, ["the result", [], 1.5, 2.5]),
        ):
            element = element_of(got, expected)
            self.assertEqual([element[key] for key in ("tensor", "index", "got", "expected")], told)


class Maps(unittest.TestCase):
    def test_it_shows_the_dimensions_along_which_the_fault_varies(self):
        got = torch.zeros(2, 3, 50, 4)
        got[:, 1, :, 2:] = 1
        rows = ["0000", "0099", "0000"]
        self.assertEqual(map_of(got), {"shape": [2, 3, 50, 4], "dimensions": [1, 3], "rows": rows})
        self.assertEqual(map_of(got + 1)["dimensions"], [2, 3])

    def test_one_value_among_many_shows_in_few_bytes(self):
        got = torch.zeros(999, 1, 1001)
        got[-1, 0, 0] = 1
        drawn = map_of(got)
        self.assertEqual(drawn["rows"], ["0" * 16] * 15 + ["1" + "0" * 15])
        self.assertLess(len(json.dumps(drawn)), 400)
        self.assertIsNone(map_of(torch.ones(1, 1)))

    def test_what_was_not_computed_is_neither_right_nor_wrong(self):
        got, known = torch.ones(128), torch.arange(128) < 7
        got[:3] = got[6] = 0
        self.assertEqual(map_of(got, known)["rows"], ["049~" + "?" * 60])
        self.assertEqual(map_of(got.view(2, 64), known.view(2, 64))["rows"][1], "?" * 16)


unittest.main()
