"""A reference that is taken apart gives its own result, and its cones hold what that depends on."""

import unittest

import torch
from cutriage._debugger.cones import reach_of, slopes_of
from cutriage._debugger.parts import in_float64
from cutriage._debugger.program import Operators, Place, Recording
from torch.nn import functional as F

ONES = torch.ones(4)
# With the number of inputs that the first element of the result can depend on.
CASES = [
    (lambda x, w: F.layer_norm(x, [6], w[:6], w[6:12]), 6),
    (lambda x, w: F.group_norm(x, 2, w[:4], w[4:8]), 72),
    (lambda x, w: F.batch_norm(x, None, None, w[:4], None, True), 72),
    (lambda x, w: F.batch_norm(x, w[:4], ONES), 1),
    (lambda x, w: F.instance_norm(x), 36),
    (lambda x, w: x.softmax(1), 4),
    (lambda x, w: x.log_softmax(0), 2),
    (lambda x, w: x.var(3), 6),
    (lambda x, w: x.mean(), 288),
    (lambda x, w: x.norm(p=1, dim=1) + x.norm(dim=1), 4),
    (lambda x, w: x.norm(p=3, dim=1), 288),
    (lambda x, w: F.conv2d(x, w[:16].view(1, 4, 2, 2), w[:1]), 16),
    (lambda x, w: F.linear(x.view(-1, 6), w[:12].view(2, 6), w[:2]), 6),
    (lambda x, w: F.max_pool2d(x, 3, 2, 1, ceil_mode=True), 4),
    (lambda x, w: F.max_pool3d(x, 2, dilation=2), 8),
    (lambda x, w: F.leaky_relu(x).amax(1).clone().relu_(), 4),
    (lambda x, w: x.flip(3).cumprod(3).flip(3), 6),
    (lambda x, w: F.mse_loss(x[0], x[1]), 288),
    (lambda x, w: x.sort(3).values, 288),
]


class Parts(unittest.TestCase):
    def test_each_operator(self):
        torch.manual_seed(0)
        x, w = torch.randn(2, 4, 6, 6), torch.randn(16)
        for number, (function, reach) in enumerate(CASES):
            with self.subTest(number):
                recording = Recording({"x": x, "w": w}, lambda _: Place())
                with Operators(recording):
                    result = function(x, w)
                program = in_float64(recording.leading_to(result))
                torch.testing.assert_close(program[-1].value.float(), result, atol=1e-5, rtol=1e-4)
                cone = reach_of(program, [0])[0][0] != 0
                self.assertEqual(int(cone.sum()), reach)
                slopes = slopes_of(program, [0], ())[0][0]
                self.assertFalse(slopes[~cone].any())


if __name__ == "__main__":
    unittest.main()
