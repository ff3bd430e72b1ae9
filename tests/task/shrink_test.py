"""How the CPU runner makes a task smaller. It works on shapes alone, so the tasks can be huge."""

import tempfile
import unittest
from pathlib import Path

from cutriage._tasks.harness import Harness
from cutriage._tasks.load import load_task
from cutriage._tasks.resize import (
    LIMIT,
    SMALL,
    measure,
    shrink,
    with_smaller_setting,
    within_memory,
)


def task_of(layer, arguments, inputs):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "task.py")
        path.write_text(
            f"import torch\nfrom torch import nn\nModel = lambda *sizes: {layer}\n"
            f"def get_init_inputs(): return [{arguments}]\n"
            f"def get_inputs(): return [{inputs}]\n"
        )
        return within_memory(load_task(path, Harness(for_candidate=True)))


def shapes_of(task):
    return measure(task, shrink(task, LIMIT)).shapes


class Shapes(unittest.TestCase):
    def test_a_batch_as_large_as_the_channels_shrinks_alone(self):
        for inputs in ("64, 64, 1 << 16", "(64, 64, 1 << 16)", "size=[64, 64, 1 << 16]"):
            task = task_of("nn.Conv1d(*sizes)", "64, 64, 1", f"torch.rand({inputs})")
            self.assertEqual(shapes_of(task), [[16, 64, 1 << 16]])

    def test_the_inputs_follow_the_constructors_sizes(self):
        task = task_of("nn.Linear(*sizes)", "1 << 16, 40000", "torch.rand(5, 1 << 16)")
        self.assertEqual(task.reduced, "the model was reduced from 65536 to 2048 and 40000 to 2496")
        self.assertEqual(task.changed_sizes, (65536, 40000))
        self.assertEqual(shapes_of(task), [[5, 2048]])

    def test_a_reference_may_read_values(self):
        layer = "type('M', (nn.Linear,), {'forward': lambda self, x: x * x.max().item()})(*sizes)"
        task = task_of(layer, "1 << 16, 40000", "torch.rand(5, 1 << 16)")
        self.assertIn("from 65536 to 2048", task.reduced)

    def test_weights_of_a_fixed_size_are_refused(self):
        with self.assertRaisesRegex(MemoryError, "16384 MiB of weights"):
            task_of("nn.Linear(1 << 16, 1 << 16)", "", "torch.rand(5, 1 << 16)")

    def test_a_long_sequence_is_cut(self):
        task = task_of("nn.RNN(*sizes)", "3, 5", "torch.rand(1 << 15, 300, 3)")
        self.assertLess(shapes_of(task)[0][0], 1 << 15)

    def test_a_loop_that_reads_reals_keeps_many_turns_and_its_width(self):
        turns = "for h in range(x.size(1)) for t in range(x.size(2))"
        forward = f"lambda self, x: torch.stack([x[0, h, t] / float(x[0, h, t].max()) {turns}])"
        layer = f"type('M', (nn.Module,), {{'forward': {forward}}})()"
        task = task_of(layer, "", "torch.rand(1, 4, 1 << 13, 512)")
        self.assertEqual(shrink(task, LIMIT), {4: 2, 1 << 13: 4096})
        self.assertEqual(measure(task, shrink(task, SMALL)).shapes, [[1, 2, 256, 512]])

    def test_a_loop_over_heads_gets_fewer_heads_and_keeps_their_width(self):
        turns = "for row in x.flatten(0, 2)"
        forward = f"lambda self, x: torch.stack([row / float(row.max()) {turns}])"
        layer = f"type('M', (nn.Module,), {{'forward': {forward}}})()"
        sizes = shrink(task_of(layer, "", "torch.rand(6, 24, 1024, 64)"), LIMIT, (3,))
        self.assertEqual(sizes, {6: 2, 24: 2})

    def test_a_length_that_is_read_keeps_the_shapes(self):
        layer = "type('M', (nn.Module,), {'forward': lambda self, x, n: x[: int(n)]})()"
        task = task_of(layer, "", "torch.rand(1 << 30), torch.tensor(1 << 29)")
        self.assertEqual(shrink(task, LIMIT), {})

    def test_constants_that_the_settings_vary_shrink_a_task_that_reads_lengths(self):
        shapes = [(16, 65536, 64), (4, 1000, 128), (8, 77, 64), (32, 512, 64)]
        with tempfile.TemporaryDirectory() as folder:
            entries = [dict(zip("BLD", shape, strict=True)) for shape in shapes]
            Path(folder, "shapes.py").write_text(f"SHAPES = {entries}")
            path = Path(folder, "reference.py")
            path.write_text(
                "import torch\nB = L = D = 1\nclass Model(torch.nn.Module):\n"
                "    def forward(self, x, n): return x[:, : int(n)].sum(1)\n"
                "def get_inputs(): return [torch.rand(B, L, D), torch.tensor(L - 1)]\n"
            )
            task = with_smaller_setting(load_task(path, Harness(for_candidate=True, sweeps=True)))
        values, length = task.build_inputs()
        self.assertEqual((list(values.shape), int(length)), ([2, 8192, 64], 8191))
        self.assertEqual(
            (task.reduced, task.changed_sizes), ("the task was reduced to B=2, L=8192", ())
        )

    def test_no_size_inside_the_model_becomes_one(self):
        task = task_of("nn.Conv2d(*sizes, stride=32)", "64, 2048, 1", "torch.rand(6, 64, 512, 512)")
        (shape,) = measure(task, shrink(task, SMALL)).shapes
        self.assertEqual(shape[2:], [64, 64])

    def test_a_size_stays_a_multiple_of_the_kernels_tile(self):
        task = task_of("nn.Linear(*sizes)", "4096, 4096", "torch.rand(192, 4096)")
        self.assertNotEqual(measure(task, shrink(task, SMALL)).shapes[0][0] % 64, 0)
        self.assertEqual(measure(task, shrink(task, SMALL, (1, 3, 64))).shapes, [[64, 4096]])


if __name__ == "__main__":
    unittest.main()
