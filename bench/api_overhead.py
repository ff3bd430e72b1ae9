"""What the command and the Python call add to a warm analysis, and whether memory stays flat.

    python bench/api_overhead.py KERNEL --task TASK

The analysis alone is what one more copy of the kernel adds to a `lint --jobs 1` of many copies.
The three are measured in turns, so that a change of load meets them alike.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

import cutriage  # noqa: E402
from cutriage._serve.binary import binary_environment, find_binary  # noqa: E402

COPIES = 11


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def resident_mib(process: int | str) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def overhead(client: cutriage.Client, kernel: Path, task: Path | None, rounds: int) -> None:
    source = kernel.read_text()
    command = [find_binary(), "lint", "--jobs=1", *([f"--task={task}"] if task else [])]
    environment = binary_environment()

    def lint(path: Path | str) -> None:
        done = subprocess.run([*command, path], capture_output=True, text=True, env=environment)
        if done.returncode not in (0, 1):
            sys.exit(done.stderr)

    lint(kernel)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for copy in range(COPIES):
            shutil.copy(kernel, f"{folder}/{copy}.cu")
        for _ in range(rounds):
            one = milliseconds(lambda: lint(kernel))
            call = milliseconds(lambda: client.lint(source, task))
            rows.append((milliseconds(lambda: lint(folder)), one, call))
    fastest = map(min, zip(*rows, strict=True))
    many, process, call = map(statistics.median, zip(*rows, strict=True))
    analysis = (many - process) / (COPIES - 1)
    print(f"medians of {rounds} rounds: the analysis takes {analysis:.1f} ms,")
    print(f"the command adds {process - analysis:.1f} ms, the Python call {call - analysis:.1f} ms")
    print("the fastest command took {1:.1f} ms in all, and call {2:.1f} ms".format(*fastest))


def memory(client: cutriage.Client, kernel: Path, task: Path | None, calls: int) -> None:
    source = kernel.read_text()
    assert client._connection
    server = client._connection._process.pid
    for call in range(1, calls + 1):
        client.lint(f"{source}\n// {call}", task)
        if call % max(calls // 10, 1) == 0:
            print(
                f"{call} calls: Python {resident_mib('self'):.1f} MiB,",
                f"cutriage serve {resident_mib(server):.1f} MiB",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", type=Path)
    parser.add_argument("--task", type=Path)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--calls", type=int, default=10_000, help="for the memory; 0 for none")
    options = parser.parse_args()
    with cutriage.Client() as client:
        client.lint(options.kernel, options.task)
        overhead(client, options.kernel, options.task, options.rounds)
        memory(client, options.kernel, options.task, options.calls)


if __name__ == "__main__":
    main()
