"""The Python package, against the binary."""

import asyncio
import multiprocessing
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cutriage

SOUND = "__global__ void k(int *out) { *out = 1; }\n"
TASK = """import torch
def module_fn(x): return x * 2
class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn): return fn(x)
def get_inputs(): return [torch.rand(64)]
"""
NEARLY = """#include <torch/extension.h>
__global__ void twice(const float *x, float *y) { y[blockIdx.x] = x[blockIdx.x] * 2.002f; }
torch::Tensor forward(torch::Tensor x) {
  auto y = torch::empty_like(x);
  twice<<<x.numel(), 1>>>(x.data_ptr<float>(), y.data_ptr<float>());
  return y;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
"""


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

    def test_options_are_those_of_the_commands(self):
        Path("task.py").write_text(TASK)
        result = cutriage.lint(NEARLY, "task.py", precision="fp16", verbose=True)
        self.assertIn("float16[64]", result.json["calls"][0]["call"])
        self.assertIn("dtype-assumption", [error.rule for error in result.errors])
        result = cutriage.lint(NEARLY, "task.py")
        self.assertEqual({(f.severity, f.other_callers) for f in result.findings}, {("note", True)})
        self.assertEqual(result.feedback, "")
        result = cutriage.lint(NEARLY, calls=["(f32[8])", "(f16[8])"], entry="forward")
        self.assertEqual([error.rule for error in result.errors], ["dtype-assumption"])
        with self.assertRaisesRegex(cutriage.CutriageError, "A call looks like"):
            cutriage.lint(SOUND, calls=["k("])
        with self.assertRaisesRegex(TypeError, "lint has no option rtol; it has language"):
            cutriage.lint(SOUND, rtol=1)
        with self.assertRaisesRegex(cutriage.CutriageError, "preset: mine is not one of archive"):
            cutriage.triage(SOUND, preset="mine")

    def test_calls_that_wait_together_keep_their_own_tolerance(self):
        async def gathered():
            common = {"device": "cpu", "experiments": 0, "preset": "kernelbench", "trials": 1}
            calls = (
                cutriage.triage_async(NEARLY, TASK, tolerance=tolerance, **common)
                for tolerance in (None, 0.1)
            )
            return [label.outcome for label in await asyncio.gather(*calls)]

        self.assertEqual(asyncio.run(gathered()), ["wrong_values", "passes"])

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
