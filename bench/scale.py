#!/usr/bin/env python3
"""Time `lint` and `triage` on a corpus and on one ten times as large, with their peak memory.

The corpora are made in a scratch folder, in the error set's layout. Their kernels are tiny and need
no PyTorch, so that what grows with the corpus is not hidden by the work on each kernel.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

BINARY = Path(__file__).resolve().parent.parent / "build" / "cutriage"
KERNEL = "__global__ void fill(int *out) { out[threadIdx.x] = gone; }\n"
KERNELS_OF_TASK = 100


def make_corpus(folder: Path, count: int, source: str, info: str) -> Path:
    for number in range(count):
        place = folder / f"level_1/{number // KERNELS_OF_TASK}_Task/compilation_error"
        place.mkdir(parents=True, exist_ok=True)
        (place / f"kernel_{number}.cu").write_text(source)
        (place / f"kernel_{number}_info.json").write_text(info)
    return folder


def measure(command: list[str | Path]) -> str:
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    seconds, busy = time.monotonic() - start, usage.ru_utime + usage.ru_stime
    return f"{seconds:.1f} s | {busy:.1f} s | {usage.ru_maxrss >> 10} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=BINARY)
    parser.add_argument("--compiled", type=int, default=300, help="kernels, where each is compiled")
    parser.add_argument("--listed", type=int, default=10_000, help="kernels, where none is")
    options = parser.parse_args()
    lint, triage = [options.binary, "lint"], [options.binary, "triage", "--device=none"]

    print("| Run | Kernels | Time | Its own processor time | Peak memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        # This starts the warm process, and leaves nvcc's verdict in the cache.
        first = make_corpus(Path(scratch, "first"), 1, KERNEL, "{}")
        subprocess.run([*triage, first], check=True, capture_output=True)
        labelled = next(first.rglob("*.json")).read_text()
        for name, command, count, source, info in [
            ("`lint`", lint, options.compiled, KERNEL, "{}"),
            ("`triage`, with builds in the cache", triage, options.compiled, KERNEL, "{}"),
            ("`lint` of empty files", lint, options.listed, "", "{}"),
            ("`triage`, with current labels", triage, options.listed, KERNEL, labelled),
        ]:
            for size in (count, 10 * count):
                with tempfile.TemporaryDirectory(dir=scratch) as folder:
                    corpus = make_corpus(Path(folder), size, source, info)
                    print(f"| {name} | {size:,} | {measure([*command, corpus])} |", flush=True)


if __name__ == "__main__":
    main()
