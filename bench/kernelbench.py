#!/usr/bin/env python3
"""Compares cutriage with the verdicts recorded in KernelBench runs.

    bench/kernelbench.py lint RUNS... [--sample N]
    bench/kernelbench.py triage RUNS... [--sample 200] [--device cuda]

`lint` gives the share of candidates with CUDA source that are linted, and how often `compiles`
agrees with the record. `triage` gives the share of recorded failures that get a cause, and lists
those that pass, as the recording machine may have been at fault. Neither writes to the runs
without --store. A run finds its tasks in its checkout, or else in --tasks.
"""

import argparse
import collections
import json
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def run(*arguments: Any) -> str:
    return subprocess.run(list(map(str, arguments)), stdout=subprocess.PIPE, text=True).stdout


def recorded_verdicts(runs: list[Path]) -> dict[Path, Row]:
    """Read here and not by cutriage, so that its reader is checked too."""
    verdicts = {}
    for file in sorted(file for folder in runs for file in folder.rglob("*results.json*")):
        if file.name == "eval_results.json":
            for problem, records in json.loads(file.read_text()).items():
                for record in records if isinstance(records, list) else [records]:
                    name = f"*problem_{problem}_sample_{record['sample_id']}_kernel.py"
                    verdicts |= dict.fromkeys(file.parent.glob(name), record)
        elif file.name == "detailed_results.json":
            for row in json.loads(file.read_text())["results"]:
                path = file.with_name(f"problem_{row['problem_id']}_kernel.py")
                verdicts[path] = row.get("eval_result")
        elif file.name == "results.jsonl":
            for row in map(json.loads, file.read_text().splitlines()):
                name = f"generated_kernels/level_{row['level']}/problem_{row['problem_id']}.py"
                verdicts[file.parent / name] = row.get("eval_result")
    return {path: record for path, record in verdicts.items() if record and path.exists()}


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({100 * part / max(whole, 1):.1f}%)"


def judge_lint(results: list[Row], verdicts: dict[Path, Row]) -> None:
    # A result with no finding and no analysis is a file that was refused or not read.
    linted = [row for row in results if row["findings"] or row["analysis"] != "none"]
    differing = [r for r in linted if r["compiles"] != verdicts[Path(r["path"])]["compiled"]]
    for row in differing:
        ours = row["findings"][0]["message"] if not row["compiles"] else "compiles"
        theirs = verdicts[Path(row["path"])].get("metadata")
        print(f"{row['path']}\n  lint: {ours}\n  recorded: {str(theirs)[:300]}", file=sys.stderr)
    print("linted:", share(len(linted), len(results)))
    print("compiles agrees:", share(len(linted) - len(differing), len(linted)))


def judge_triage(labels: list[Row], verdicts: dict[Path, Row]) -> None:
    def explained(group: list[Row]) -> str:
        return share(sum(row["root_cause"] not in (None, "unknown") for row in group), len(group))

    passing = [label for label in labels if label["outcome"].startswith("passes")]
    failing = [label for label in labels if label not in passing and label["outcome"] != "not_run"]
    causes = collections.Counter(label["root_cause"] for label in labels)
    print("with a cause:", explained(labels))
    print("with a cause, of those that fail here too:", explained(failing))
    print("pass here:", share(len(passing), len(labels)))
    for label in passing:
        print(f"{label['path']}\n  here: {label['summary']}", file=sys.stderr)
        print(
            f"  recorded: {str(verdicts[Path(label['path'])].get('metadata'))[:300]}",
            file=sys.stderr,
        )
    for counts in (collections.Counter(label["outcome"] for label in labels), causes):
        print(*(f"  {count:4} {name}" for name, count in counts.most_common()), "", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["lint", "triage"])
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--cutriage", default=Path(__file__).parent.parent / "build/cutriage")
    parser.add_argument("--sample", type=int, help="at most so many candidates, drawn at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--tasks")
    parser.add_argument("--jobs")
    parser.add_argument("--keep", type=Path, help="a file for cutriage's own output")
    parser.add_argument(
        "--store", action="store_true", help="keep the labels in side files, so that triage resumes"
    )
    options = parser.parse_args()

    verdicts = recorded_verdicts(options.runs)
    if options.command == "lint":
        paths = [path for path in verdicts if b"__global__" in path.read_bytes()]
        flags = []
    else:
        paths = [path for path, record in verdicts.items() if not record["correctness"]]
        flags = ["--device", options.device] + ([] if options.store else ["--dry-run"])
    print("to draw from:", len(paths))
    random.Random(options.seed).shuffle(paths)
    flags += ["--tasks", options.tasks] if options.tasks else []
    flags += ["--jobs", options.jobs] if options.jobs else []
    chosen = sorted(paths[: options.sample])
    output = run(options.cutriage, options.command, "--format", "jsonl", *flags, *chosen)
    if options.keep:
        options.keep.write_text(output)
    rows = [json.loads(line) for line in output.split("\n") if line]
    if len(rows) != len(chosen):
        sys.exit(f"cutriage gave {len(rows)} results for {len(chosen)} candidates")
    if options.command == "lint":
        judge_lint(rows, verdicts)
    else:
        judge_triage(rows, verdicts)


if __name__ == "__main__":
    main()
