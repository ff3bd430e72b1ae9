"""Lint projects with no task: count the entry points that are followed whole, and draw findings."""

import argparse
import json
import random
import subprocess
from pathlib import Path

from kernels import REPOSITORY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path, help="each with its .cutriage.yaml")
    parser.add_argument("--findings", type=int, default=50, help="how many to draw")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cutriage", type=Path, default=REPOSITORY / "build/cutriage")
    args = parser.parse_args()

    findings = []
    for project in args.projects:
        command = [args.cutriage, "lint", project, "--verbose", "--format", "jsonl"]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
        gaps: dict[tuple[str, str], list[str]] = {}
        for result in map(json.loads, output.splitlines()):
            path = result["path"]
            # A file with no call counts as one entry point that was not followed.
            for call in result["calls"] or [{"entry": "?", "gaps": [result["reason"]]}]:
                if call["entry"]:
                    gaps.setdefault((path, call["entry"]), []).extend(call["gaps"])
            findings += [
                f"{path}:{one['line']}: {one['message']} [{one['rule']}]"
                for one in result["findings"]
                if one["severity"] != "note"
            ]
        whole = sum(not own for own in gaps.values())
        print(f"{project}: {whole} of {len(gaps)} entry points are followed whole")
        for (path, entry), own in gaps.items():
            if own:
                print(f"  {path}: {entry}: {own[0]}")
    drawn = random.Random(args.seed).sample(findings, min(args.findings, len(findings)))
    print(f"{len(drawn)} of {len(findings)} errors and warnings:", *sorted(drawn), sep="\n")


if __name__ == "__main__":
    main()
