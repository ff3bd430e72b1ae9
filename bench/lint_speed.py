"""Time a warm `cutriage lint` against `nvcc -c` on the same kernels, and measure its memory.

Each lint time is that of a whole command on one file. Run it on a quiet machine, with a Python
that has PyTorch.
"""

import argparse
import contextlib
import json
import math
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from kernels import REPOSITORY, cuda_home, extension_flags, shuffled_kernels


def timed(command: list[str]) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    return time.perf_counter() - start, finished


def percentile(values: list[float], percent: int) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def megabytes(process: Path, *fields: str) -> float:
    lines = (process / "smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(fields)) / 1024


def peak_memory(command: list[str], cache: str) -> tuple[float, float]:
    """The most that a warm process held while the command ran, and the most that a job added."""
    warm = job = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as lint:
        while lint.poll() is None:
            for process in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError):
                    if f"{cache}/front-end/".encode() not in (process / "cmdline").read_bytes():
                        continue
                    # The warm process leads the session that its jobs are in.
                    if os.getsid(int(process.name)) == int(process.name):
                        warm = max(warm, megabytes(process, "Rss:"))
                    else:
                        job = max(job, megabytes(process, "Private_"))
            time.sleep(0.005)
    return warm, job


def builds_as_written(output: str) -> bool:
    """nvcc gives up early on the others, which would flatter it."""
    results = [json.loads(line) for line in output.splitlines()]
    return any(
        result["compiles"] and all(f["rule"] != "toolchain-drift" for f in result["findings"])
        for result in results
    )


def nvcc_seconds(kernel: Path, scratch: str) -> float:
    flags = [
        "-O3",
        "--use_fast_math",
        "--expt-relaxed-constexpr",
        "-arch=sm_90",
        "-Xcompiler=-fPIC",
    ]
    nvcc = str(cuda_home() / "bin/nvcc")
    seconds, finished = timed(
        [nvcc, *flags, *extension_flags(), "-c", str(kernel), "-o", f"{scratch}/kernel.o"]
    )
    if finished.returncode != 0:
        raise SystemExit(f"nvcc failed on {kernel}:\n{finished.stderr}")
    return seconds


def report(name: str, seconds: list[float]) -> None:
    median, worst = statistics.median(seconds), percentile(seconds, 99)
    print(f"{name:28} {len(seconds):5} files  median {median:7.3f} s  99th {worst:7.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--tasks", type=Path)
    parser.add_argument("--files", type=int, default=300, help="how many kernels are linted")
    parser.add_argument("--nvcc-files", type=int, default=5, help="how many of them nvcc builds")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cutriage", type=Path, default=REPOSITORY / "build/cutriage")
    args = parser.parse_args()

    kernels = shuffled_kernels(args.corpus, args.seed)[: args.files]
    lint = [str(args.cutriage), "lint", "--format", "jsonl", "--jobs", "1"]
    lint += ["--tasks", str(args.tasks)] if args.tasks else []

    # The warm process ends when its cache folder goes.
    with tempfile.TemporaryDirectory() as cache:
        os.environ["CUTRIAGE_CACHE"] = cache
        first, _ = timed([*lint, str(kernels[0])])
        restarts = []
        for kernel in [kernels[0]] * 3:
            shutil.rmtree(f"{cache}/front-end")
            restarts.append(timed([*lint, str(kernel)])[0])
        # This pass also records the tasks. It is not timed, since watching it slows it.
        warm, job = peak_memory([*lint, *map(str, kernels)], cache)
        runs = {kernel: timed([*lint, str(kernel)]) for kernel in kernels}
        built = [k for k in kernels if builds_as_written(runs[k][1].stdout)][: args.nvcc_files]
        nvcc = [nvcc_seconds(kernel, cache) for kernel in built]

    every = [seconds for seconds, _ in runs.values()]
    print(f"first lint, with an empty cache: {first:.1f} s")
    print(f"with a filled cache and no warm process: {statistics.median(restarts):.1f} s")
    print(f"memory: {warm:.0f} MB for the warm process, at most {job:.0f} MB more for a job")
    report("warm lint", every)
    if not built:
        return
    same = [runs[kernel][0] for kernel in built]
    report("warm lint, on nvcc's files", same)
    report("nvcc -c", nvcc)
    usual = statistics.median(nvcc)
    print(
        f"nvcc's median is {usual / statistics.median(same):.0f} times lint's on the same files, "
        f"{usual / statistics.median(every):.0f} times lint's on all files, "
        f"and {usual / percentile(every, 99):.0f} times lint's 99th percentile"
    )


if __name__ == "__main__":
    main()
