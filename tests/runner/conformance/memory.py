import functools
import operator

import torch

ROWS = 7


def expected(x):
    squares = functools.reduce(operator.xor, (t * t for t in range(64)))
    cells = [2016, -128, -43, 63, -256, 511, squares, 4, 192, 320]
    rows = [
        lambda t: (x[63 - t] if t >= 32 else 0) + [2, 3, 5, 7][t % 4],
        lambda t: sum((i + 1) * x[t // 4 * 4 + i] for i in range(4)) + x[t],
        lambda t: t % 48 * t,
        lambda t: x[t ^ 1] + (t ^ 2),
        lambda t: x[2] + 2 * x[3] + t % 32,
        lambda t: cells[t % 10],
        lambda t: 0.75 * 2016 + 64,
    ]
    return [[row(t) for t in range(64)] for row in rows]


def module_fn(x, rows):
    return torch.tensor(expected(x.tolist()), dtype=torch.float64, device=x.device)


class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x, ROWS)


def get_inputs():
    return [torch.arange(64) / 9 - 3.3]
