#!/usr/bin/env python3
"""Time `cutriage triage` with a cold cache against plain PyTorch builds, and compare verdicts.

Triages a copy of a seeded sample of CORPUS, triages it again to see that no byte changes, and then
builds and runs some of the same kernels with plain_build.py, one on each core. The plain builds
need a GPU, and a Python that has PyTorch and ninja. Results go to OUT/labels.jsonl and
OUT/figures.json, which also says how many failures have a cause, and on what evidence.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Label = dict[str, Any]
CORES = len(os.sched_getaffinity(0))


def copy_sample(corpus: Path, count: int, seed: int, copy: Path) -> None:
    kernels = sorted(corpus.rglob("*.cu"))
    for kernel in random.Random(seed).sample(kernels, min(count, len(kernels))):
        folder = copy / kernel.parent.relative_to(corpus)
        folder.mkdir(parents=True, exist_ok=True)
        for file in (kernel, kernel.with_name(kernel.stem + "_info.json")):
            if file.exists():
                shutil.copyfile(file, folder / file.name)


def triage(args: argparse.Namespace, scratch: Path) -> tuple[str, float]:
    command = [args.cutriage.resolve(), "triage", "corpus", "--tasks", args.tasks.resolve()]
    experiments = ["--experiments", "0"] if args.outcomes_only else []
    start = time.monotonic()
    finished = subprocess.run(
        [*command, "--device", args.device, "--format", "jsonl", *experiments],
        cwd=scratch,
        env={**os.environ, "CUTRIAGE_CACHE": str(scratch / "cache")},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if not finished.stdout:
        sys.exit("triage gave no label")
    return finished.stdout, time.monotonic() - start


def contents(folder: Path) -> dict[Path, bytes]:
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def task_name(label: Label) -> str:
    return Path(label["path"]).parents[1].name


def plain_outcome(label: Label, tasks: Path, scratch: Path) -> str:
    task = next(tasks.rglob(task_name(label) + ".py"))
    script = Path(__file__).with_name("plain_build.py")
    files = [script, scratch / label["path"], task, tempfile.mkdtemp(dir=scratch)]
    command = [sys.executable, *map(str, files)]
    finished = subprocess.run(command, capture_output=True, errors="replace", check=False)
    if finished.returncode == -signal.SIGALRM:
        return "timeout"
    return finished.stdout.rpartition("outcome: ")[2].partition("\n")[0]


def run_baseline(labels: list[Label], tasks: Path, scratch: Path) -> dict[str, Any]:
    start = time.monotonic()
    with ThreadPoolExecutor(CORES) as pool:
        outcomes = list(pool.map(lambda label: plain_outcome(label, tasks, scratch), labels))
    seconds = time.monotonic() - start
    verdicts = [
        {"path": label["path"], "batched": label["outcome"], "plain": outcome}
        for label, outcome in zip(labels, outcomes, strict=True)
    ]
    return {
        "plain_kernels": len(labels),
        "plain_seconds": round(seconds, 1),
        "plain_per_minute": round(60 * len(labels) / seconds, 2),
        "same_outcome": sum(verdict["batched"] == verdict["plain"] for verdict in verdicts),
        "verdicts": verdicts,
    }


def explained(labels: list[Label]) -> dict[str, Any]:
    passing = [label for label in labels if label["outcome"].startswith("passes")]
    failing = [label for label in labels if label not in passing and label["outcome"] != "not_run"]
    compiling = [label for label in failing if label["outcome"] != "compile_error"]
    return {
        "failing": len(failing),
        "failing_with_cause": sum(label["root_cause"] != "unknown" for label in failing),
        "compile_and_fail": len(compiling),
        "their_evidence": Counter(label["evidence"] for label in compiling),
        "patched_outcomes": Counter(
            label["patch"]["outcome"] for label in failing if "patch" in label
        ),
        "causes_of_passes": Counter(str(label["root_cause"]) for label in passing),
        "experiments": Counter(made["change"] for label in labels for made in label["experiments"]),
    }


def measure(args: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    copy_sample(args.corpus, args.kernels, args.seed, scratch / "corpus")
    output, seconds = triage(args, scratch)
    (args.out / "labels.jsonl").write_text(output)
    labels = [json.loads(line) for line in output.splitlines()]
    before = contents(scratch / "corpus")
    again, seconds_again = triage(args, scratch)
    figures = {
        "cores": CORES,
        "toolchain": labels[0]["toolchain"],
        "kernels": len(labels),
        "tasks": len(set(map(task_name, labels))),
        "seconds": round(seconds, 1),
        "per_minute": round(60 * len(labels) / seconds, 1),
        "second_run_seconds": round(seconds_again, 1),
        "second_run_same": again == output and contents(scratch / "corpus") == before,
        **explained(labels),
    }
    if args.plain_rate:
        figures["speedup"] = round(figures["per_minute"] / args.plain_rate, 1)
    if args.plain:
        (args.out / "figures.json").write_text(json.dumps(figures, indent=2) + "\n")
        chosen = random.Random(args.seed).sample(labels, min(args.plain, len(labels)))
        figures |= run_baseline(chosen, args.tasks, scratch)
        figures["speedup"] = round(figures["per_minute"] / figures["plain_per_minute"], 1)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--tasks", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cutriage", type=Path, default=Path("build/cutriage"))
    parser.add_argument("--kernels", type=int, default=1500)
    parser.add_argument("--plain", type=int, default=32, help="how many get a plain build")
    parser.add_argument(
        "--plain-rate", type=float, help="with --plain 0: plain_per_minute of an earlier run"
    )
    parser.add_argument("--outcomes-only", action="store_true", help="no experiments or patches")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure(args, Path(scratch))
    (args.out / "figures.json").write_text(json.dumps(figures, indent=2) + "\n")
    for verdict in figures.pop("verdicts", []):
        if verdict["batched"] != verdict["plain"]:
            print("differs:", verdict)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
