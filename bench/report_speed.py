#!/usr/bin/env python3
"""Time `report` and `export` on a large labelled set, which is made in a scratch folder.

The kernels are those of CORPUS, repeated. The labels are made up, with two or three findings
each, so the figures in these reports mean nothing.
"""

import argparse
import hashlib
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

BINARY = Path(__file__).resolve().parent.parent / "build" / "cutriage"
FAILURES = [
    ("compile_error", "build.undeclared-name"),
    ("compile_error", "build.type-mismatch"),
    ("load_error", "interface.missing-binding"),
    ("launch_error", "launch.block-too-large"),
    ("device_fault", "memory.global-out-of-bounds"),
    ("wrong_values", "sync.missing-barrier"),
    ("wrong_values", "logic.partial-reduction"),
    ("wrong_values", "unknown"),
]
WARNINGS = ["sync.stream-order", "shape.contiguity", "shape.divisibility"]
TOOLCHAIN = {"cutriage": "0.1.0", "nvcc": "13.0", "torch": "2.11.0", "gpu": "H100", "arch": "sm_90"}


class Case(NamedTuple):
    level: int
    task: str
    filed: str
    source: bytes
    label: dict[str, Any]


def made_up_finding(cause: str, severity: str, line: int, rng: random.Random) -> dict[str, Any]:
    thread, index = rng.randrange(1024), rng.randrange(1 << 24)
    edit = {"line": line, "column": 1, "end_line": line, "end_column": 1, "text": "guard();\n"}
    return {
        "rule": "made-up",
        "cause": cause,
        "severity": severity,
        "line": line,
        "column": 5,
        "message": f"thread ({thread},0,0) reads input[{index}], which has only {index} elements",
        "witness": {"block": [rng.randrange(64), 0, 0], "thread": [thread, 0, 0], "index": index},
        "fix": {"message": "add a guard", "edits": [edit]},
    }


def made_up_label(source: bytes, fails: bool, rng: random.Random) -> dict[str, Any]:
    def some_line() -> int:
        return rng.randrange(1, source.count(b"\n") + 2)

    outcome, cause = rng.choice(FAILURES) if fails else ("passes", None)
    findings = [made_up_finding(cause, "error", some_line(), rng)] if cause else []
    findings += [made_up_finding(c, "warning", some_line(), rng) for c in rng.sample(WARNINGS, 2)]
    error = {"stage": "frontend", "severity": "error", "file": None, "line": some_line()}
    error["message"] = f'identifier "name{rng.randrange(500)}" is undefined'
    return {
        "schema": 1,
        "outcome": outcome,
        "root_cause": cause,
        "evidence": rng.choice(["proven", "witnessed", "suspected"]) if fails else "none",
        "summary": findings[0]["message"] if fails else "it matches the reference",
        "line": findings[0]["line"] if fails else None,
        "device": "cuda",
        "max_diff": rng.random(),
        "findings": findings,
        "diagnostics": [error] if outcome == "compile_error" else [],
        "experiments": [{"change": "zeroed-memory", "outcome": outcome}] if fails else [],
        "toolchain": TOOLCHAIN,
        "source_sha256": hashlib.sha256(source).hexdigest(),
        "task_sha256": None,
    }


def made_up_cases(corpus: Path, count: int) -> Iterator[Case]:
    """`corpus` is laid out as level_1/TASK/CLASS/kernel.cu. Each repeat is a level of its own."""
    kernels = [(path, path.read_bytes()) for path in sorted(corpus.rglob("*.cu"))]
    if not kernels:
        raise SystemExit(f"no .cu file in {corpus}")
    rng = random.Random(0)
    for index in range(count):
        repeat, place = divmod(index, len(kernels))
        path, source = kernels[place]
        task, filed = path.parts[-3:-1]
        label = made_up_label(source, not filed.startswith("speedup_"), rng)
        yield Case(repeat + 1, f"{task}_{repeat}", filed, source, label)


def write_folders(cases: Iterator[Case], folder: Path) -> None:
    for index, case in enumerate(cases):
        target = folder / f"level_{case.level}" / case.task / case.filed
        target.mkdir(parents=True, exist_ok=True)
        info = {"op_name": case.task, "max_diff": None, "triage": case.label}
        (target / f"kernel_{index}.cu").write_bytes(case.source)
        (target / f"kernel_{index}_info.json").write_text(json.dumps(info, indent=2))


def write_table(cases: Iterator[Case], folder: Path) -> None:
    folder.mkdir()
    table = folder / "rows.jsonl"
    with table.open("w") as rows, open(f"{table}.triage.jsonl", "w") as labels:
        for number, case in enumerate(cases, 1):
            row = {"Op_Name": case.task, "Level_ID": case.level, "CUDA_Code": case.source.decode()}
            print(json.dumps({**row, "Correct": case.label["outcome"] == "passes"}), file=rows)
            print(json.dumps({"case": str(number), "triage": case.label}), file=labels)


def measure(binary: Path, words: list[str], folder: Path, output: Path) -> str:
    start = time.monotonic()
    child = subprocess.Popen([binary, words[0], folder, *words[1:], "-o", output])
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.monotonic() - start
    if status != 0:
        raise SystemExit(f"cutriage {' '.join(words)} failed")
    return (
        f"{seconds:6.2f} s  {usage.ru_utime + usage.ru_stime:6.2f} CPU s"
        f"  {usage.ru_maxrss / 1024:5.0f} MB memory  {output.stat().st_size / 1e6:6.1f} MB written"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("--kernels", type=int, nargs="+", default=[27_000, 270_000])
    parser.add_argument("--formats", nargs="+", default=["text", "html", "md", "json", "csv"])
    parser.add_argument("--export", action="store_true", help="time `export` too")
    parser.add_argument("--table", action="store_true", help="as JSON Lines, and not as folders")
    parser.add_argument("--binary", type=Path, default=BINARY)
    options = parser.parse_args()

    commands = [["report", "--format", name] for name in options.formats]
    commands += [["export"]] if options.export else []
    for count in options.kernels:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "set")
            write = write_table if options.table else write_folders
            write(made_up_cases(options.corpus, count), folder)
            for words in commands:
                result = measure(options.binary, words, folder, Path(scratch, "output"))
                print(f"{count:7} kernels  {' '.join(words):21} {result}", flush=True)


if __name__ == "__main__":
    main()
