"""The Python package, against the binary."""

import asyncio
import multiprocessing
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cutriage

SOUND = "__global__ void k(int *out) { *out = 1; }\n"


def missing(number):
    return f"__global__ void k(int *out) {{\n  *out = gone{number};\n}}\n"


def first_message(number):
    return cutriage.lint(missing(number)).errors[0].message


class Api(unittest.TestCase):
    def test_results_are_typed_and_carry_feedback(self):
        result = cutriage.lint(SOUND.replace(";", ""))
        self.assertFalse(result.ok)
        self.assertEqual(result.errors[0].fix.edits[0].text, ";")
        self.assertRegex(result.feedback, "does not compile.\nerror: .*\n  line 1: .*\n  fix: ")
        Path("k.cu").write_text(SOUND)
        result = cutriage.lint(Path("k.cu"))
        self.assertEqual((result.ok, result.feedback), (True, ""))
        self.assertIn("gone.py", cutriage.lint(SOUND, task="gone.py").problem)
        self.assertNotIn("torch", sys.modules)

    def test_generated_code_cannot_silence_a_finding(self):
        self.assertTrue(cutriage.lint("int a = gone;  // NOLINT").errors)

    def test_bad_input_raises(self):
        with self.assertRaisesRegex(cutriage.CutriageError, "gone.cu: cannot read"):
            cutriage.lint(Path("gone.cu"))
        with self.assertRaisesRegex(cutriage.CutriageError, "not an architecture"):
            cutriage.Client(flags=["--arch=volta"]).lint(SOUND)

    def test_each_caller_gets_its_own_answer(self):
        async def gathered():
            results = await asyncio.gather(*(cutriage.lint_async(missing(n)) for n in range(8)))
            return [result.errors[0].message for result in results]

        expected = [f"use of undeclared identifier 'gone{n}'" for n in range(8)]
        self.assertEqual(asyncio.run(gathered()), expected)
        with ThreadPoolExecutor(4) as threads:
            self.assertEqual(list(threads.map(first_message, range(8))), expected)
        with multiprocessing.get_context("fork").Pool(2) as children:
            self.assertEqual(children.map(first_message, range(8)), expected)

    def test_a_killed_process_is_replaced(self):
        with cutriage.Client(jobs=1) as client:
            before = client.lint(missing(0))
            client._connection._process.kill()
            self.assertEqual(client.lint(missing(0)), before)

    def test_triage(self):
        async def gathered():
            calls = (cutriage.triage_async(missing(n), device="none") for n in range(2))
            return await asyncio.gather(*calls)

        for number, label in enumerate(asyncio.run(gathered())):
            self.assertEqual(label.root_cause, "build.undeclared-name")
            self.assertIn(f"line 2: *out = gone{number};", label.feedback)


unittest.main()
