"""Time an edit in Neovim until its diagnostics arrive, against a warm `cutriage lint`."""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path

from kernels import REPOSITORY, shuffled_kernels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--tasks", type=Path)
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cutriage", type=Path, default=REPOSITORY / "build/cutriage")
    args = parser.parse_args()

    flags = ["--tasks", str(args.tasks)] if args.tasks else []
    kernels = shuffled_kernels(args.corpus, args.seed)[: args.files]
    plan = {command: [str(args.cutriage), command, *flags] for command in ("lsp", "lint")}
    plan["kernels"] = [str(kernel.resolve()) for kernel in kernels]
    script = Path(__file__).with_suffix(".lua")
    output = subprocess.check_output(
        ["nvim", "--headless", "--clean", "-n", "-c", f"luafile {script}", "-c", "cquit"],
        env=os.environ | {"PLAN": json.dumps(plan)},
        stdin=subprocess.DEVNULL,
        text=True,
    )
    lints, edits = zip(*(map(float, line.split()) for line in output.splitlines()), strict=True)
    ratios = [edit / lint for lint, edit in zip(lints, edits, strict=True)]
    print(f"{len(ratios)} kernels")
    for name, values in (("warm lint, s", lints), ("edit, s", edits), ("edit / lint", ratios)):
        print(f"{name:14} median {statistics.median(values):6.3f}  most {max(values):6.3f}")


if __name__ == "__main__":
    main()
