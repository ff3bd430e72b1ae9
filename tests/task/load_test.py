"""Tasks that plain Python runs must load, and their arguments must keep their types."""

import collections
import copy
import dataclasses
import tempfile
import unittest
from pathlib import Path

import torch
from cutriage._tasks.load import load_task
from cutriage._tasks.narrow_products import widen_products
from cutriage._tasks.pretend_gpu import was_moved
from cutriage._tasks.tensors import map_tensors, map_weights, models_of, set_apart, tensors_of
from torch import nn

ASKS_FOR_GPU = """
from __future__ import annotations
import dataclasses, torch
from sizes import WIDTH

torch.set_default_device("cuda")
DEVICE = torch.device("cuda")
ONE = torch.tensor(1.0, device=DEVICE)

@dataclasses.dataclass
class Config:
    width: int = WIDTH

def module_fn(x, weight, table, plain):
    assert x.is_cuda
    torch.cuda.synchronize()
    return x @ weight + table + torch.ones(Config().width, device="cuda:0") * ONE

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(WIDTH, WIDTH).cuda().to("cuda")
        with torch.device("cuda"):
            self.table = torch.zeros(WIDTH) * 2
        self.plain = torch.zeros(WIDTH)

    def forward(self, x, fn=module_fn):
        return fn(x.pin_memory().cuda(), self.layer.weight, self.table, self.plain)

def get_inputs():
    return [torch.randn(2, WIDTH, device=torch.cuda.current_device())]
"""


@dataclasses.dataclass(frozen=True, slots=True)
class Held:
    first: torch.Tensor
    rest: dict


Pair = collections.namedtuple("Pair", "left right")


@unittest.skipIf(torch.cuda.is_available(), "nothing is pretended")
class Loading(unittest.TestCase):
    def load(self, width):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "sizes.py").write_text(f"WIDTH = {width}")
            Path(folder, "task.py").write_text(ASKS_FOR_GPU)
            task = load_task(Path(folder, "task.py"))
            self.assertEqual(len(list(Path(folder).iterdir())), 2)
            return task

    def test_each_task_has_its_own_siblings_and_runs_on_any_device(self):
        for width, device in ((3, "cpu"), (5, "meta")):
            task = self.load(width)
            with torch.device(device):
                model, inputs = copy.deepcopy(task.build_model()), task.build_inputs()
                result = model(*inputs, fn=task.reference)
            self.assertEqual((result.shape, result.device.type), ((2, width), device))

    def test_the_kernels_side_is_told_the_truth(self):
        task = self.load(3)
        seen = task.build_model()(
            *task.build_inputs(),
            fn=lambda x, _, table, plain: (x.is_cuda, was_moved(table), was_moved(plain)),
        )
        self.assertEqual(seen, (False, True, False))


class Containers(unittest.TestCase):
    def test_a_mapped_value_keeps_its_types_and_leaves_the_original(self):
        one = torch.ones(2)
        inner = nn.ParameterDict({"w": one.clone(), "heads": 8})
        layers = nn.Sequential(nn.GRU(2, 2), nn.BatchNorm1d(2))
        vars(layers[1])["parent"] = layers
        value = Pair(
            Held(one, {"list": nn.ParameterList([one.clone(), None]), "size": one.shape}),
            [nn.ParameterDict({"blocks": [inner]}), layers, one.max(0), one],
        )
        mapped = map_tensors(value, torch.Tensor.double)
        self.assertEqual({t.dtype for t in tensors_of(mapped)}, {torch.float64})
        self.assertEqual(len(tensors_of(mapped)), len(tensors_of(value)))
        self.assertNotIn(torch.float64, {t.dtype for t in tensors_of(value)})
        self.assertEqual(list(map(type, mapped.right)), list(map(type, value.right)))
        self.assertIs(mapped.left.first, mapped.right[3])
        self.assertEqual(mapped.left.rest["list"][0].dtype, torch.float64)
        self.assertEqual(mapped.right[0]["blocks"][0]["heads"], 8)
        self.assertEqual(mapped.right[1][0](torch.ones(1, 2).double())[0].dtype, torch.float64)

    def test_a_candidates_model_is_no_input(self):
        value = [set_apart(nn.Linear(2, 2)), torch.ones(2)]
        self.assertEqual((len(tensors_of(value)), models_of(value)), (1, value[:1]))
        wide = map_weights(value, torch.Tensor.double)
        self.assertEqual((wide[0].bias.dtype, wide[1].dtype), (torch.float64, torch.float32))
        self.assertEqual(models_of(wide), wide[:1])


class NarrowProducts(unittest.TestCase):
    def test_halves_are_summed_as_floats_and_rounded_once(self):
        widen_products()
        left, right = torch.randn(2, 3, 50).half(), torch.randn(2, 50, 3).half()
        for product in (
            lambda a, b: a[0] @ b[0],
            lambda a, b: torch.baddbmm(b[:, :3], a, b, alpha=2),
            lambda a, b: nn.functional.linear(a[0], a[1], b[0, 0]),
            lambda a, b: nn.functional.conv_transpose1d(a, b.permute(2, 0, 1), stride=2),
        ):
            wide = product(left.float(), right.float())
            self.assertTrue(product(left, right).equal(wide.half()))
        self.assertRaisesRegex(RuntimeError, "same dtype", torch.mm, left[0], right[0].float())

    def test_gradients_go_through_them(self):
        widen_products()
        layer = nn.Linear(3, 2).half()
        layer(torch.ones(4, 3).half()).sum().backward()
        self.assertEqual(layer.weight.grad.tolist(), [[4] * 3] * 2)


if __name__ == "__main__":
    unittest.main()
