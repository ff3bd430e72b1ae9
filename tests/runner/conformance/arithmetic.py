import math
import struct

import torch

ROWS = 32


def real_rows(v):
    size = abs(v) + 0.5
    return [
        math.sin(v) + 2 * math.cos(v),
        3 * math.exp(v) + 2**v + 10 ** (v / 4) - 1,
        2 * math.log(size) + math.log2(size) + math.log10(size) + math.log1p(size),
        size**0.5
        + 2 * size**-0.5
        + math.copysign(abs(v) ** (1 / 3), v)
        + size ** (-1 / 3)
        + 1 / size,
        math.tanh(v)
        + math.erf(v)
        + math.erfc(v / 2)
        + math.erfc(-v / 2**0.5) / 2
        + torch.tensor(v / 4).erfinv().item(),
        math.sin(math.pi * v)
        + math.cos(math.pi * v)
        + math.atan2(v, size)
        + math.hypot(v, 2)
        + 1 / math.hypot(v, 2),
        size**1.5 + v**3,
        v < 0,  # Fast math takes the logarithm of the base.
        v * v + 5 * v + v / size + 1 / size,
        min(v, 1) + v + min(max(v, 0), 1) + math.copysign(2, v) + size % 0.75,
        math.floor(v) + 10 * math.ceil(v) + 100 * math.trunc(v) + 11000 * round(v),
        math.floor(v) + 10 * math.ceil(v) + 100 * math.trunc(v) + 1000 * round(v),
        -32768 if v < 0 else 32767,
    ]


def integer_rows(t, v):
    bits = t * 0x9E3779B9 % 2**32
    signed = bits - (bits >> 31 << 32)
    return [
        t * t - 0.75 * t,
        2 * (v < 0) + 4,
        struct.unpack("i", struct.pack("f", v))[0] >> 23,
        v,
        bits.bit_count() + 100 * (32 - bits.bit_length()) + 10000 * (bits & -bits).bit_length(),
        (2 if t < 63 else 1) + 100 * (63 - t) + 10000 * (t + 1),
        int(f"{bits:032b}"[::-1], 2) & 0xFFFF,
        (bits * 1000 >> 32) + 1000 * (signed * 100 >> 32),
        t // 2 - 100 * t,
        4997 * t,
        bits >> 8 & 0xFF | t << 8,
        min(t, 9) + 100 * max(t - 30, -5) + 10000 * abs(t - 40),
        1 << t & 0xFFFF,
    ]


def half_rows(v):
    def rounded(value, dtype=torch.float16):
        return torch.tensor(value, dtype=torch.float64).to(dtype).item()

    half, size = rounded(v), rounded(abs(v) + 0.5)
    return [
        half,
        rounded(rounded(half + 3) * rounded(half * half) - rounded(3 - half)),
        abs(half) + (half < 1) + math.floor(half),
        rounded(3 * half) + 2 * rounded(size * half),
        rounded(v * 1.01, torch.bfloat16),
        rounded(half * size),
    ]


def expected(x):
    columns = [real_rows(v) + integer_rows(t, v) + half_rows(v) for t, v in enumerate(x)]
    return list(zip(*columns, strict=True))


def module_fn(x, rows):
    return torch.tensor(expected(x.tolist()), dtype=torch.float64, device=x.device)


class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x, ROWS)


def get_inputs():
    return [torch.arange(64) / 9 - 3.3]
