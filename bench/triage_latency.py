#!/usr/bin/env python3
"""Time `triage` of new kernels with everything warm, as a generation loop meets it.

Each kernel of a seeded sample goes through the Python API, and then through the command, without
experiments. The baseline is the command with --whole-builds and with no worker that is kept. Then
many requests are sent at once, and with --requests so many more that a growth in memory would show.
"""

import argparse
import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

import cutriage  # noqa: E402
from cutriage._serve.binary import binary_environment, find_binary  # noqa: E402

RUN = uuid.uuid4().hex


class Kernel(NamedTuple):
    path: Path
    task: Path

    def anew(self) -> str:
        """A text that no cache knows."""
        return f"{self.path.read_text()}\n// {uuid.uuid4()}\n"


def sample(args: argparse.Namespace) -> list[Kernel]:
    tasks = {(task.parent.name, task.stem): task for task in args.tasks.rglob("*.py")}
    paths = sorted(path for corpus in args.corpus for path in corpus.rglob("*.cu"))
    chosen = random.Random(args.seed).sample(paths, max(args.kernels, args.at_once))
    return [Kernel(path, tasks[path.parents[2].name, path.parents[1].name]) for path in chosen]


def command(kernel: Kernel, folder: Path, device: str, whole: bool = False) -> dict[str, Any]:
    (folder / "kernel.cu").write_text(kernel.anew())
    flags = [f"--task={kernel.task}", f"--device={device}", "--experiments=0", "--format=jsonl"]
    done = subprocess.run(
        [find_binary(), "triage", folder / "kernel.cu", *flags, *["--whole-builds"] * whole],
        env=binary_environment() | ({"CUTRIAGE_IDLE_SECONDS": "0"} if whole else {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    return dict(json.loads(done.stdout))


def timed(kernels: list[Kernel], label_of: Callable[[Kernel], dict[str, Any]]) -> dict[str, Any]:
    rows = []
    for kernel in kernels:
        start = time.monotonic()
        label = label_of(kernel)
        rows.append((round(time.monotonic() - start, 2), label["outcome"], label.get("build")))
    refused = [seconds for seconds, outcome, _ in rows if outcome == "compile_error"]
    return {
        "median": statistics.median(row[0] for row in rows) if rows else None,
        "median_of_compile_errors": statistics.median(refused) if refused else None,
        "all": rows,
    }


async def at_once(client: cutriage.Client, kernels: list[Kernel], device: Any) -> dict[str, Any]:
    start = time.monotonic()
    labels = await asyncio.gather(
        *(
            client.triage_async(one.anew(), one.task, device=device, experiments=0)
            for one in kernels
        )
    )
    outcomes = Counter(label.json["outcome"] for label in labels)
    return {"seconds": round(time.monotonic() - start, 1), "outcomes": outcomes}


def private_mib() -> dict[str, int]:
    """Of the server and of the workers, among the processes that this run has started."""
    sums: Counter[str] = Counter()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
            status = (process / "status").read_text()
            is_ours = RUN.encode() in (process / "environ").read_bytes()
        except OSError:
            continue
        for role, word in (("server", b"serve"), ("workers", b"cutriage._workers.serve")):
            if is_ours and word in words[1:3] and "RssAnon:" in status:
                sums[role] += int(status.partition("RssAnon:")[2].split()[0])
    return {role: kib // 1024 for role, kib in sums.items()}


def report(name: str, figure: object) -> None:
    print(f"{name}: {json.dumps(figure)}", flush=True)


def measure(args: argparse.Namespace, folder: Path) -> None:
    kernels = sample(args)
    single, many = kernels[: args.kernels], kernels[: args.at_once]
    report("cores", len(os.sched_getaffinity(0)))
    with cutriage.Client() as client:

        def call(kernel: Kernel) -> dict[str, Any]:
            label = client.triage(kernel.anew(), kernel.task, device=args.device, experiments=0)
            return dict(label.json)

        report("warming up", asyncio.run(at_once(client, kernels, args.device)))
        report("at once", asyncio.run(at_once(client, many, args.device)))
        for done in range(len(many), args.requests + len(many), len(many)):
            asyncio.run(at_once(client, many, args.device))
            report(f"MiB after {done} more", private_mib())
        report("API", timed(single, call))
    report("command", timed(single, lambda one: command(one, folder, args.device)))
    baseline = single[: args.baseline]
    report("baseline", timed(baseline, lambda one: command(one, folder, args.device, True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="+")
    parser.add_argument("--tasks", type=Path, required=True)
    parser.add_argument("--kernels", type=int, default=30)
    parser.add_argument("--baseline", type=int, default=1, help="how many get a whole build too")
    parser.add_argument("--at-once", type=int, default=64)
    parser.add_argument("--requests", type=int, default=0)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--seed", type=int, default=0)
    os.environ["CUTRIAGE_BENCHMARK"] = RUN
    with tempfile.TemporaryDirectory() as folder:
        measure(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
