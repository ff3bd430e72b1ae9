"""Runs NAME.cu on a GPU and writes its rows to NAME.json: `python record.py NAME.cu`."""

import json
import sys
import tempfile
from pathlib import Path

import torch
from torch.utils.cpp_extension import load

MOST_ROWS = 256


def main(kernel):
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "--use_fast_math"]
        module = load("cases", [str(kernel)], extra_cuda_cflags=flags, build_directory=folder)
    inputs = [(thread - 31) / 8 for thread in range(64)]
    rows = module.forward(torch.tensor(inputs, device="cuda"), MOST_ROWS).tolist()
    while not any(rows[-1]):
        rows.pop()

    def line(values):
        short = [int(value) if value.is_integer() else round(value, 5) for value in values]
        return json.dumps(short, separators=(",", ":"))

    about = json.dumps(f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}")
    body = ",\n".join(map(line, rows))
    kernel.with_suffix(".json").write_text(
        f'{{"recorded_on": {about},\n"inputs": {line(inputs)},\n"rows": [\n{body}]}}\n'
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
