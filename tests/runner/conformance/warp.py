import functools
import operator

import torch

ROWS = 28


def expected(x):
    def warp(t, width=32):
        return range(t - t % width, t - t % width + width)

    def mask(t, holds):
        return sum(1 << u % 32 for u in warp(t) if holds(u))

    def signed(t):
        return [u * 7 % 23 - 11 for u in warp(t)]

    rows = [
        lambda t: warp(t)[5],
        lambda t: warp(t, 8)[3],
        lambda t: t - 3 if t % 32 >= 3 else t,
        lambda t: t - 3 if t % 8 >= 3 else t,
        lambda t: x[t + 3 if t % 32 < 29 else t],
        lambda t: t + 3 if t % 16 < 13 else t,
        lambda t: (t ^ 5) / 3,
        lambda t: (t ^ 1) << 33,
        lambda t: t ^ 8,
        lambda t: mask(t, lambda u: u % 3 == 0),
        lambda t: t < 32,
        lambda t: t >= 32,
        lambda t: t < 32,
        lambda t: mask(t, lambda u: u % 4 == t % 4),
        lambda t: sum(signed(t)),
        lambda t: min(signed(t)),
        lambda t: max(signed(t)),
        lambda t: min(value % 2**32 for value in signed(t)),
        lambda t: max(value % 2**32 for value in signed(t)),
        lambda t: 64 | t & 32,
        lambda t: t | 31,
        lambda t: functools.reduce(operator.xor, (u * u for u in warp(t))),
        lambda t: 2**32 - 1,
        lambda t: 13,
        lambda t: 0,
        lambda t: 1,
        lambda t: t + 1 if t % 16 < 15 else t,
        lambda t: sum(warp(t, 16)),
    ]
    return [[row(t) for t in range(64)] for row in rows]


def module_fn(x, rows):
    return torch.tensor(expected(x.tolist()), dtype=torch.float64, device=x.device)


class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x, ROWS)


def get_inputs():
    return [torch.arange(64) / 9 - 3.3]
