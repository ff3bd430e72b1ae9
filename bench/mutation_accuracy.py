#!/usr/bin/env python3
"""Plant one known bug in sound kernels of CORPUS, and count how often triage names it and its line.

A mutant counts if its original passes with no cause, and it compiles and fails. Its line is right
within one of a changed line. Results go to OUT: the kernels, originals.jsonl, labels.jsonl, and
figures.json with the confusion table. Labels are stored beside the kernels, so the same command
resumes a run that was cut short.
"""

import argparse
import json
import math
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
    lines: list[int]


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
    kinds = KINDS[args.kinds]
    most = args.sample or args.per_kind * len(kinds)
    for number, kernel in enumerate(kernels):
        source = kernel.read_text(errors="replace")
        wanted = [kind for kind in kinds if counts[kind.name] < math.ceil(most / len(kinds))]
        if len(planted) >= most:
            break
        places = {kind: found for kind in wanted if (found := list(mutants(source, kind)))}
        # The folders above the kernel name its task.
        folder = args.out.joinpath("kernels", *kernel.parts[-4:-1])
        original = folder / f"kernel_{number}.cu"
        room = min(MUTANTS_OF_ONE, most - len(planted))
        if args.every_place:
            chosen = [(kind, place) for kind, found in places.items() for place in found]
        else:
            rarest = sorted(places, key=lambda kind: counts[kind.name])[:room]
            chosen = [(kind, chance.choice(places[kind])) for kind in rarest]
        for kind, (lines, text) in chosen:
            name = kind.name + (f"_{counts[kind.name]}" if args.every_place else "")
            planted.append(Mutant(kind, original, folder / f"kernel_{number}_{name}.cu", lines))
            counts[kind.name] += 1
            write_kernel(original, source)
            write_kernel(planted[-1].path, text)
    return planted


def triage(args: argparse.Namespace, paths: set[Path], name: str) -> dict[Path, Label]:
    command = [args.cutriage, "triage", *sorted(paths)]
    command += ["--task", args.task] if args.task else ["--tasks", args.tasks]
    command += ["--experiments", args.experiments] if args.experiments else []
    command += ["--device", args.device, *(["--jobs", args.jobs] if args.jobs else [])]
    with (args.out / name).open("w+") as output:
        subprocess.run([*command, "--format", "jsonl"], stdout=output, check=False)
        output.seek(0)
        labels = {Path(label["path"]): label for label in map(json.loads, output)}
    if len(labels) != len(paths):
        sys.exit(f"triage labelled {len(labels)} of {len(paths)} kernels")
    return labels


def is_sound(label: Label) -> bool:
    return label["outcome"] in PASSES and label["root_cause"] is None


def has_line(mutant: Mutant, label: Label) -> bool:
    return bool(label["line"]) and any(abs(label["line"] - line) <= 1 for line in mutant.lines)


def score(sound: list[Mutant], labels: dict[Path, Label]) -> dict[str, Any]:
    failing = [
        (mutant, labels[mutant.path])
        for mutant in sound
        if labels[mutant.path]["outcome"] not in (*PASSES, "not_run", "compile_error")
    ]
    confusion: dict[str, Counter[str]] = {}
    for mutant, label in failing:
        confusion.setdefault(mutant.kind.name, Counter())[label["root_cause"]] += 1
    missed = [
        f"{mutant.path}:{mutant.lines[0]}: {label['root_cause']}"
        for mutant, label in failing
        if label["root_cause"] not in (mutant.kind.cause, *mutant.kind.synonyms)
    ]
    lines = Counter(mutant.kind.name for mutant, label in failing if has_line(mutant, label))
    return {
        "toolchain": next(iter(labels.values()))["toolchain"],
        "of_sound_originals": len(sound),
        "failing": len(failing),
        "pass_with_a_cause": sum(
            labels[mutant.path]["outcome"] in PASSES and not is_sound(labels[mutant.path])
            for mutant in sound
        ),
        "pass_with_none": [str(mutant.path) for mutant in sound if is_sound(labels[mutant.path])],
        "kinds": len(confusion),
        "tasks": len({mutant.path.parents[1].name for mutant, _ in failing}),
        "named": sum(label["root_cause"] == mutant.kind.cause for mutant, label in failing),
        "named_with_synonyms": len(failing) - len(missed),
        "line": lines.total(),
        "other_line": sum(bool(label["line"]) for _, label in failing) - lines.total(),
        "evidence": Counter(label["evidence"] for _, label in failing),
        "patched": sum("patch" in label for _, label in failing),
        "confusion": confusion,
        "lines": lines,
        "missed": missed,
        "missed_lines": [
            f"{mutant.path}:{mutant.lines[0]}: {label['line']}"
            for mutant, label in failing
            if not has_line(mutant, label)
        ],
    }


def print_table(kinds: list[Kind], confusion: dict[str, Counter[str]], lines: Counter[str]) -> None:
    print("| Bug | Planted cause | Failing | Line | Named | Named instead |\n" + "|---" * 6 + "|")
    for kind in kinds:
        if said := confusion.get(kind.name):
            others = [f"`{cause}` {n}" for cause, n in said.most_common() if cause != kind.cause]
            cells = [
                kind.name,
                f"`{kind.cause}`",
                said.total(),
                lines[kind.name],
                said[kind.cause],
                ", ".join(others),
            ]
            print("|", " | ".join(map(str, cells)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="kernels of which most pass")
    tasks = parser.add_mutually_exclusive_group(required=True)
    tasks.add_argument("--tasks", type=Path)
    tasks.add_argument("--task", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cutriage", type=Path, default=Path("build/cutriage"))
    parser.add_argument("--device", choices=["auto", "cuda", "cpu"], default="auto")
    parser.add_argument("--jobs", help="as for triage")
    parser.add_argument("--experiments", help="as for triage")
    parser.add_argument(
        "--kinds",
        choices=KINDS,
        default="general",
        help="fused is for level 2, and tensor for kernels like those of bench/tensor_cores",
    )
    parser.add_argument("--every-place", action="store_true", help="use each kernel to the full")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--per-kind", type=int, default=28, help="how many mutants of each kind")
    size.add_argument("--sample", type=int, help="how many in all, spread evenly over the kinds")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    planted = plant(args)
    if not planted:
        sys.exit(f"no kernel in {args.corpus} has a place for a bug")
    originals = triage(args, {mutant.original for mutant in planted}, "originals.jsonl")
    sound = [mutant for mutant in planted if is_sound(originals[mutant.original])]
    if not sound:
        sys.exit(f"no original passes with no cause; see {args.out / 'originals.jsonl'}")
    labels = triage(args, {mutant.path for mutant in sound}, "labels.jsonl")
    figures = {"mutants": len(planted)} | score(sound, labels)
    (args.out / "figures.json").write_text(json.dumps(figures, indent=2) + "\n")
    print_table(KINDS[args.kinds], figures.pop("confusion"), figures.pop("lines"))
    del figures["missed"], figures["missed_lines"]
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
