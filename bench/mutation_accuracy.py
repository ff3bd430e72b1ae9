#!/usr/bin/env python3
"""Plant one known bug in sound kernels of CORPUS, and count how often triage names it.

The mutants and their originals go through one `cutriage triage`. A mutant counts if its original
passes with no cause, and it compiles and fails. Results go to OUT: the kernels, labels.jsonl, and
figures.json with the confusion table. Labels are stored beside the kernels, so the same command
resumes a run that was cut short.
"""

import argparse
import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from mutations import KINDS, Kind, mutants

Label = dict[str, Any]
PASSES = ("passes", "passes_in_part")
# Each original is built and run too, so a few mutants share one.
MUTANTS_OF_ONE = 4


class Mutant(NamedTuple):
    kind: Kind
    original: Path
    path: Path
    line: int


def write_kernel(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    info = path.with_name(path.stem + "_info.json")
    if not info.exists():
        info.write_text("{}\n")


def plant(args: argparse.Namespace) -> list[Mutant]:
    chance = random.Random(args.seed)
    kernels = sorted(args.corpus.resolve().rglob("*.cu"))
    chance.shuffle(kernels)
    planted: list[Mutant] = []
    counts: Counter[str] = Counter()
    for number, kernel in enumerate(kernels):
        source = kernel.read_text(errors="replace")
        wanted = [kind for kind in KINDS if counts[kind.name] < args.per_kind]
        if not wanted:
            break
        places = {kind: found for kind in wanted if (found := list(mutants(source, kind)))}
        # The folders above the kernel name its task.
        folder = args.out.joinpath("kernels", *kernel.parts[-4:-1])
        original = folder / f"kernel_{number}.cu"
        for kind in sorted(places, key=lambda kind: counts[kind.name])[:MUTANTS_OF_ONE]:
            line, text = chance.choice(places[kind])
            planted.append(Mutant(kind, original, folder / f"kernel_{number}_{kind.name}.cu", line))
            counts[kind.name] += 1
            write_kernel(original, source)
            write_kernel(planted[-1].path, text)
    return planted


def triage(args: argparse.Namespace, planted: list[Mutant]) -> dict[Path, Label]:
    paths = sorted({path for mutant in planted for path in (mutant.original, mutant.path)})
    command = [args.cutriage, "triage", *paths, "--tasks", args.tasks, "--device", args.device]
    with (args.out / "labels.jsonl").open("w+") as output:
        subprocess.run([*command, "--format", "jsonl"], stdout=output, check=False)
        output.seek(0)
        labels = {Path(label["path"]): label for label in map(json.loads, output)}
    if len(labels) != len(paths):
        sys.exit(f"triage labelled {len(labels)} of {len(paths)} kernels")
    return labels


def score(planted: list[Mutant], labels: dict[Path, Label]) -> dict[str, Any]:
    sound = [
        mutant
        for mutant in planted
        if labels[mutant.original]["outcome"] in PASSES
        and labels[mutant.original]["root_cause"] is None
    ]
    failing = [
        (mutant, labels[mutant.path])
        for mutant in sound
        if labels[mutant.path]["outcome"] not in (*PASSES, "not_run", "compile_error")
    ]
    confusion: dict[str, Counter[str]] = {}
    for mutant, label in failing:
        confusion.setdefault(mutant.kind.name, Counter())[label["root_cause"]] += 1
    missed = [
        f"{mutant.path}:{mutant.line}: {label['root_cause']}"
        for mutant, label in failing
        if label["root_cause"] not in (mutant.kind.cause, *mutant.kind.synonyms)
    ]
    return {
        "toolchain": next(iter(labels.values()))["toolchain"],
        "mutants": len(planted),
        "of_sound_originals": len(sound),
        "failing": len(failing),
        "kinds": len(confusion),
        "tasks": len({mutant.path.parents[1].name for mutant, _ in failing}),
        "named": sum(label["root_cause"] == mutant.kind.cause for mutant, label in failing),
        "named_with_synonyms": len(failing) - len(missed),
        "evidence": Counter(label["evidence"] for _, label in failing),
        "patched": sum("patch" in label for _, label in failing),
        "confusion": confusion,
        "missed": missed,
    }


def print_table(confusion: dict[str, Counter[str]]) -> None:
    print("| Bug | Planted cause | Failing | Named | Named instead |\n|---|---|---|---|---|")
    for kind in KINDS:
        if said := confusion.get(kind.name):
            others = [f"`{cause}` {n}" for cause, n in said.most_common() if cause != kind.cause]
            cells = [
                kind.name,
                f"`{kind.cause}`",
                said.total(),
                said[kind.cause],
                ", ".join(others),
            ]
            print("|", " | ".join(map(str, cells)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="kernels of which most pass")
    parser.add_argument("--tasks", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cutriage", type=Path, default=Path("build/cutriage"))
    parser.add_argument("--device", choices=["auto", "cuda", "cpu"], default="auto")
    parser.add_argument("--per-kind", type=int, default=28, help="how many mutants of each kind")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    planted = plant(args)
    if not planted:
        sys.exit(f"no kernel in {args.corpus} has a place for a bug")
    figures = score(planted, triage(args, planted))
    (args.out / "figures.json").write_text(json.dumps(figures, indent=2) + "\n")
    print_table(figures.pop("confusion"))
    del figures["missed"]
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
