#!/usr/bin/env python3
"""Time `cutriage triage` with a cold cache against plain PyTorch builds, and compare verdicts.

Builds and runs some kernels of a seeded sample of CORPUS with plain_build.py, one on each core.
Then it triages a copy of the sample, and again to see that no byte changes. The plain builds
need a GPU, and a Python that has PyTorch and ninja. Results go to OUT/labels.jsonl and
OUT/figures.json, which also says how many failures have a cause, and on what evidence. Both are
written as the run goes, so a run that is stopped keeps what it has measured.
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
from collections.abc import Iterator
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


def triage(args: argparse.Namespace, scratch: Path, output: Path) -> float:
    command = [args.cutriage.resolve(), "triage", "corpus", "--tasks", args.tasks.resolve()]
    experiments = ["--experiments", "0"] if args.outcomes_only else []
    start = time.monotonic()
    with output.open("w") as labels:
        subprocess.run(
            [*command, "--device", args.device, "--format", "jsonl", *experiments],
            cwd=scratch,
            env={**os.environ, "CUTRIAGE_CACHE": str(scratch / "cache")},
            stdout=labels,
            check=False,
        )
    if not output.stat().st_size:
        sys.exit("triage gave no label")
    return time.monotonic() - start


def contents(folder: Path) -> dict[Path, bytes]:
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def task_name(kernel: str) -> str:
    return Path(kernel).parents[1].name


def plain_outcome(kernel: str, tasks: Path, scratch: Path) -> str:
    task = next(tasks.rglob(task_name(kernel) + ".py"))
    script = Path(__file__).with_name("plain_build.py")
    files = [script, scratch / kernel, task, tempfile.mkdtemp(dir=scratch)]
    command = [sys.executable, *map(str, files)]
    finished = subprocess.run(command, capture_output=True, errors="replace", check=False)
    if finished.returncode == -signal.SIGALRM:
        return "timeout"
    return finished.stdout.rpartition("outcome: ")[2].partition("\n")[0]


def run_baseline(args: argparse.Namespace, scratch: Path) -> tuple[dict[str, str], float]:
    kernels = sorted(str(file.relative_to(scratch)) for file in scratch.rglob("*.cu"))
    chosen = random.Random(args.seed).sample(kernels, min(args.plain, len(kernels)))
    start = time.monotonic()
    with ThreadPoolExecutor(CORES) as pool:
        outcomes = list(pool.map(lambda kernel: plain_outcome(kernel, args.tasks, scratch), chosen))
    seconds = time.monotonic() - start
    print(f"{len(chosen)} plain builds took {seconds:.1f} s", file=sys.stderr)
    return dict(zip(chosen, outcomes, strict=True)), seconds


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


def measure(args: argparse.Namespace, scratch: Path) -> Iterator[dict[str, Any]]:
    """The figures of each stage."""
    copy_sample(args.corpus, args.kernels, args.seed, scratch / "corpus")
    plain, plain_seconds = run_baseline(args, scratch)
    plain_rate = 60 * len(plain) / plain_seconds if plain else args.plain_rate
    yield {"cores": CORES, "plain_kernels": len(plain)}
    if plain_rate:
        yield {"plain_per_minute": round(plain_rate, 2)}

    start, output = time.time(), args.out / "labels.jsonl"
    seconds = triage(args, scratch, output)
    stored = [file.stat().st_mtime - start for file in (scratch / "corpus").rglob("*.json")]
    labels = [json.loads(line) for line in output.read_text().splitlines()]
    rate = 60 * len(labels) / seconds
    yield {
        "toolchain": labels[0]["toolchain"],
        "kernels": len(labels),
        "tasks": len({task_name(label["path"]) for label in labels}),
        "seconds": round(seconds, 1),
        "first_label_seconds": round(min((at for at in stored if at > 0), default=seconds), 1),
        "builds": Counter(label.get("build", "none") for label in labels),
        "per_minute": round(rate, 1),
        **({"speedup": round(rate / plain_rate, 1)} if plain_rate else {}),
        **explained(labels),
        "plain_builds_that_differ": {
            label["path"]: plain[label["path"]]
            for label in labels
            if plain.get(label["path"], label["outcome"]) != label["outcome"]
        },
    }

    before, again = contents(scratch / "corpus"), scratch / "again.jsonl"
    yield {
        "second_run_seconds": round(triage(args, scratch, again), 1),
        "second_run_same": again.read_text() == output.read_text()
        and contents(scratch / "corpus") == before,
    }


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
    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for stage in measure(args, Path(scratch)):
            figures |= stage
            (args.out / "figures.json").write_text(json.dumps(figures, indent=2) + "\n")
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
