"""Runs each NAME.cu on a GPU and writes its rows to NAME.json: `python record.py NAME.cu ...`."""

import importlib.util
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INPUTS = [(thread - 31) / 8 for thread in range(64)]
FLAGS = ["-O3", "--use_fast_math", "-std=c++20", "--expt-relaxed-constexpr"]
HOPPER_FLAGS = ["-gencode=arch=compute_90a,code=sm_90a", "-lcuda"]


def header_flags(kernel: Path, folder: Path) -> list[str]:
    """PyTorch's main header takes a minute to compile, and a kernel needs at most its half type."""
    needs_half = "at::Half" in kernel.read_text()
    (folder / "torch").mkdir()
    text = "#include <c10/util/Half.h>\nnamespace at { using c10::Half; }\n" if needs_half else ""
    (folder / "torch/extension.h").write_text(text)
    torch = importlib.util.find_spec("torch") if needs_half else None
    more = [Path(torch.origin).parent / "include"] if torch and torch.origin else []
    return [f"-I{path}" for path in [folder, *more]]


def line(values: list[float]) -> str:
    short = [int(value) if value.is_integer() else round(value, 5) for value in values]
    return json.dumps(short, separators=(",", ":"))


def record(kernel: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "cases")
        target = HOPPER_FLAGS if "wgmma" in kernel.read_text() else ["-arch=native"]
        flags = [*FLAGS, *target, "-DRECORDING", *header_flags(kernel, Path(folder))]
        subprocess.run(["nvcc", *flags, kernel, "-o", program], check=True)
        given = " ".join(map(str, INPUTS))
        gpu, *values = subprocess.check_output([program], input=given, text=True).splitlines()
    count = len(INPUTS)
    rows = [list(map(float, values[at : at + count])) for at in range(0, len(values), count)]
    while not any(rows[-1]):
        rows.pop()
    body = ",\n".join(map(line, rows))
    kernel.with_suffix(".json").write_text(
        f'{{"recorded_on": {json.dumps(gpu)},\n"inputs": {line(INPUTS)},\n"rows": [\n{body}]}}\n'
    )


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        list(pool.map(record, map(Path, sys.argv[1:])))
