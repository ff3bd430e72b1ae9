"""Time `cutriage triage --device cpu` on single kernels against `nvcc -c`, and measure its memory.

Each time is that of a whole command on one kernel that compiles, with the front end warm and the
task recorded. It includes starting PyTorch and computing the reference, which the kernels of one
run share. Run it on a quiet machine, with a Python that has PyTorch.
"""

import argparse
import contextlib
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from kernels import REPOSITORY, shuffled_kernels
from lint_speed import builds_as_written, megabytes, nvcc_seconds, report, timed


def worker_megabytes(worker: Path) -> float:
    """With its emulated device, which is its child. What the two share counts once."""
    children = (worker / "task" / worker.name / "children").read_text().split()
    return megabytes(worker, "Rss:") + sum(
        megabytes(Path("/proc") / child, "Pss_Anon:", "Pss_File:") for child in children
    )


def peak_memory(command: list[str]) -> tuple[float, float]:
    """The seconds of the command, and the most megabytes that one of its workers held."""
    start, most = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            for process in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError):
                    if b"--serve-emulated-device" in (process / "cmdline").read_bytes():
                        parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
                        most = max(most, worker_megabytes(Path("/proc") / parent))
            time.sleep(0.25)
    return time.perf_counter() - start, most


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--tasks", type=Path, required=True)
    parser.add_argument("--files", type=int, default=30, help="how many kernels are run")
    parser.add_argument("--nvcc-files", type=int, default=3, help="how many of them nvcc builds")
    parser.add_argument("--experiments", default="16", help="as for triage")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cutriage", type=Path, default=REPOSITORY / "build/cutriage")
    args = parser.parse_args()

    tasks = ["--tasks", str(args.tasks), "--format", "jsonl"]
    kernels: list[Path] = []
    for kernel in shuffled_kernels(args.corpus, args.seed):
        if builds_as_written(timed([str(args.cutriage), "lint", *tasks, str(kernel)])[1].stdout):
            kernels.append(kernel)
        if len(kernels) == args.files:
            break

    triage = [str(args.cutriage), "triage", "--device", "cpu", "--dry-run", *tasks]
    triage += ["--experiments", args.experiments]
    timed([*triage, str(kernels[0])])
    together, memory = peak_memory([*triage, *map(str, kernels)])
    alone = [timed([*triage, str(kernel)])[0] for kernel in kernels]
    with tempfile.TemporaryDirectory() as scratch:
        nvcc = [nvcc_seconds(kernel, scratch) for kernel in kernels[: args.nvcc_files]]

    print(f"all in one command: {together / len(kernels):.1f} s a kernel")
    print(f"memory: at most {memory:.0f} MB for a worker and its device")
    report("one command for each", alone)
    if nvcc:
        report("nvcc -c", nvcc)
        print(f"ratio of the medians: {statistics.median(nvcc) / statistics.median(alone):.1f}")


if __name__ == "__main__":
    main()
