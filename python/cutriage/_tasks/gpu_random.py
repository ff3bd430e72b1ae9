"""Draws the numbers that PyTorch draws on a GPU, so that a seed gives the same inputs on both.

On a small input a wrong kernel can pass or fail by the luck of the draw. A large one averages
that out, and is left to PyTorch's own generator, which is much faster.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.overrides import TorchFunctionMode

Words = NDArray[np.integer[Any]]

# An H100 gives each element a thread up to here, and the thread's number picks its stream.
MOST_ELEMENTS = 132 * 2048
WORD = 0xFFFFFFFF


def philox(seed: int, call: int, threads: int) -> tuple[Words, Words]:
    """The first two words of Philox 4x32-10, for each thread."""
    a: Words = np.full(threads, call, dtype=np.uint64)
    b: Words = np.zeros(threads, dtype=np.uint64)
    c: Words = np.arange(threads, dtype=np.uint64)
    d = b
    low, high = seed & WORD, seed >> 32 & WORD
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = second >> 32 ^ b ^ low, second & WORD, first >> 32 ^ d ^ high, first & WORD
        low, high = low + 0x9E3779B9 & WORD, high + 0xBB67AE85 & WORD
    return a, b


def uniform(words: Words) -> torch.Tensor:
    return torch.from_numpy((words + 0.5) / 2**32)


class AsOnGpu(TorchFunctionMode):
    """Inside, `rand`, `randn` and `randint` draw small tensors as a GPU does."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.seed = seed
        self.calls = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        drawn = func(*args, **kwargs)
        if func not in (torch.rand, torch.randn, torch.randint) or "generator" in kwargs:
            return drawn
        self.calls += 1
        if drawn.numel() > MOST_ELEMENTS or drawn.requires_grad:
            return drawn
        first, second = philox(self.seed, self.calls - 1, drawn.numel())
        bounds = [bound for bound in args if isinstance(bound, int)]
        if func is torch.randn:
            values = (-2 * uniform(first).log()).sqrt() * (2 * math.pi * uniform(second)).sin()
        elif func is torch.rand:
            values = uniform(first).to(drawn.dtype) % 1
        elif bounds and not {"low", "high"} & set(kwargs):
            low, high = [0, *bounds][-2:]
            values = torch.from_numpy(first.astype(np.int64)) % (high - low) + low
        else:
            return drawn
        return drawn.copy_(values.view(drawn.shape))
