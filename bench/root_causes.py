#!/usr/bin/env python3
"""Print docs/root-causes.md: how often each root cause occurs in a set that triage has labelled."""

import argparse
import csv
import io
import json
import subprocess
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

BINARY = Path(__file__).resolve().parent.parent / "build" / "cutriage"
DEVICES = {"cuda": "on a GPU", "cpu": "on the CPU", "none": "with no device"}
NOT_FAILED = {"passes", "passes_in_part", "not_run"}


def report(binary: Path, paths: list[Path], form: str) -> str:
    command: list[Path | str] = [binary, "report", *paths, "--format", form]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def share(count: int, whole: int) -> str:
    return f"{count:,} ({count / whole:.1%})"


def table(headings: list[str], rows: list[list[str]]) -> str:
    rule = ["---", *["--:"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in [headings, rule, *rows])


def causes_table(causes: dict[str, Any]) -> str:
    def line(row: dict[str, Any]) -> list[str]:
        return [
            f"`{row['name']}`",
            f"{row['count']:,}",
            f"{row['share']:.1%}",
            "{:.1%} to {:.1%}".format(*row["interval"]),
            *(f"{cell['count']:,}" for cell in row["cells"].values()),
        ]

    headings = ["Cause", "Kernels", "Share", "95% interval", *causes["columns"]]
    return table(headings, [line(row) for row in causes["rows"]])


def unknowns_table(failures: list[dict[str, str]]) -> str:
    unknown = Counter(row["outcome"] for row in failures if row["root_cause"] == "unknown")
    outcomes = Counter(row["outcome"] for row in failures).most_common()
    rows = [[f"`{name}`", f"{count:,}", share(unknown[name], count)] for name, count in outcomes]
    return table(["Outcome", "Kernels", "Cause unknown"], rows)


def page(causes: dict[str, Any], kernels: list[dict[str, str]], about: str) -> str:
    labelled = [row for row in kernels if row["label"] == "current"]
    failures = [row for row in labelled if row["outcome"] not in NOT_FAILED]
    unknown = sum(row["root_cause"] == "unknown" for row in failures)
    tasks = len({row["task"] for row in labelled})
    devices = Counter(row["device"] for row in labelled).most_common()
    where = ", ".join(f"{count:,} {DEVICES.get(name, name)}" for name, count in devices)
    recorded = [row for row in labelled if row["recorded"].endswith("_error")]
    missed = Counter(row["outcome"] for row in recorded if row["outcome"] in NOT_FAILED)

    method = (
        f"`cutriage triage` labelled {len(labelled):,} of the {len(kernels):,} kernels ({where}), "
        "and `bench/root_causes.py` counted the labels. A kernel has one root cause, so a fault "
        "that another hides, as a compile error hides a race, is not counted. The causes are the "
        "tool's own verdicts; [Labels](labels.md) says what each kind of evidence means. The "
        "intervals are Wilson's, and take the kernels as independent, which a task's are not."
    )
    if missed:
        outcomes = ", ".join(f"{count:,} `{name}`" for name, count in missed.most_common())
        method += (
            f" Of the {len(recorded):,} labelled kernels that the data set records as failing, "
            f"{share(missed.total(), len(recorded))} were not seen to fail, and are in neither "
            f"table: {outcomes}."
        )
    lead = (
        f"{about} Of {len(labelled):,} labelled kernels for {tasks:,} tasks, {len(failures):,} "
        f"fail. The cause is unknown for {share(unknown, len(failures))} of those. "
        "The [taxonomy](taxonomy.md) describes each cause."
    )
    parts = [
        "<!-- Made by bench/root_causes.py. -->\n# Why generated kernels fail",
        textwrap.fill(lead, 110, break_on_hyphens=False),
        causes_table(causes),
        "## Unknowns",
        unknowns_table(failures),
        "## Method",
        textwrap.fill(method, 110, break_on_hyphens=False),
    ]
    return "\n\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    parser.add_argument("--about", required=True, help="a sentence on what the kernels are")
    parser.add_argument("--binary", type=Path, default=BINARY)
    options = parser.parse_args()

    tables = json.loads(report(options.binary, options.paths, "json"))["tables"]
    if "causes" not in tables:
        raise SystemExit("no kernel is labelled as failing; run `cutriage triage` first")
    kernels = csv.DictReader(io.StringIO(report(options.binary, options.paths, "csv")))
    print(page(tables["causes"], list(kernels), options.about))


if __name__ == "__main__":
    main()
