"""Runs each NAME.cu on a GPU and writes its rows to NAME.json: `python record.py NAME.cu ...`."""

import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INPUTS = [(thread - 31) / 8 for thread in range(64)]
FLAGS = ["-O3", "--use_fast_math", "-std=c++20", "--expt-relaxed-constexpr"]
HOPPER_TARGET = "-gencode=arch=compute_90a,code=sm_90a"
LIBRARIES = {"<cuda.h>": "-lcuda", "<cublas_v2.h>": "-lcublas", "<cublasLt.h>": "-lcublasLt"}
BUILD_SECONDS, RUN_SECONDS = 240, 60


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


def build(kernel: Path, folder: Path) -> Path:
    text, program = kernel.read_text(), folder / "cases"
    target = HOPPER_TARGET if "wgmma" in text else "-arch=native"
    libraries = [flag for header, flag in LIBRARIES.items() if header in text]
    toolkit = Path(shutil.which("nvcc") or "nvcc").resolve().parent.parent
    libraries.append(f"-Xlinker=-rpath={toolkit / 'lib64'}")
    flags = [*FLAGS, target, "-DRECORDING", *header_flags(kernel, folder)]
    command = ["nvcc", *flags, str(kernel), "-o", str(program), *libraries]
    subprocess.run(command, check=True, timeout=BUILD_SECONDS)
    return program


def record(kernel: Path) -> None:
    given = " ".join(map(str, INPUTS))
    with tempfile.TemporaryDirectory() as folder:
        program, written = build(kernel, Path(folder)), Path(folder, "values")
        subprocess.run([program, written], input=given, text=True, check=True, timeout=RUN_SECONDS)
        gpu, *values = written.read_text().splitlines()
    count = len(INPUTS)
    rows = [list(map(float, values[at : at + count])) for at in range(0, len(values), count)]
    while rows and not any(rows[-1]):
        rows.pop()
    body = ",\n".join(map(line, rows))
    kernel.with_suffix(".json").write_text(
        f'{{"recorded_on": {json.dumps(gpu)},\n"inputs": {line(INPUTS)},\n"rows": [\n{body}]}}\n'
    )


def try_to_record(kernel: Path) -> bool:
    try:
        record(kernel)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        print(f"{kernel} is not recorded: {error}", file=sys.stderr)
        return False
    print(f"{kernel} is recorded")
    return True


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        recorded = list(pool.map(try_to_record, map(Path, sys.argv[1:])))
    sys.exit(0 if all(recorded) else 1)
