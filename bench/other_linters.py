"""Run clang-tidy and cppcheck on a sample of a corpus, and write what `lint --format jsonl` would.

OUT gets sample.txt, clang-tidy.jsonl and cppcheck.jsonl. An error is what the tool itself holds for
a bug: a compiler error, a report of Clang's static analyzer, or cppcheck's severity `error`.

Both get help, so that what they report is about the kernel. clang-tidy gets cutriage's headers for
nvcc's dialect. cppcheck gets the source without `<<<...>>>`, which it would take for shifts.
"""

import argparse
import csv
import itertools
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kernels import REPOSITORY, cuda_home, extension_flags, shuffled_kernels

Result = dict[str, Any]

DIAGNOSTIC = re.compile(r"^(.*):(\d+):(\d+): (error|warning): (.*) \[([^],]+).*\]$", re.MULTILINE)
# Those that follow paths to a fault. The others are about style, and walk all of PyTorch's headers.
ANALYZER_CHECKS = ["core.*", "cplusplus.*", "unix.*", "security.ArrayBound"]
LAUNCH = re.compile(rb"<<<.*?>>>", re.DOTALL)
CUDA_WORDS = ["__global__", "__device__", "__host__", "__forceinline__", "__constant__"]


def stratified(kernels: list[Path], labels: Path) -> list[Path]:
    """Takes a kernel of each outcome in turn, and four for `passes`, the commonest by far."""
    with labels.open(newline="") as file:
        outcomes = {row["id"]: row["outcome"] for row in csv.DictReader(file)}
    groups: dict[tuple[str, int], list[Path]] = defaultdict(list)
    for index, kernel in enumerate(kernels):
        if (match := re.match(r"kernel_(\d+)", kernel.name)) and match[1] in outcomes:
            outcome = outcomes[match[1]]
            groups[outcome, index % 4 if outcome == "passes" else 0].append(kernel)
    return [kernel for turn in itertools.zip_longest(*groups.values()) for kernel in turn if kernel]


def findings_of(command: list[str]) -> list[Result]:
    output = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", check=False
    ).stdout
    return [
        {
            "rule": rule,
            "cause": "unknown",
            "severity": "error" if rule.startswith("clang-analyzer") else severity,
            "line": int(line),
            "column": int(column),
            "message": message,
        }
        for _, line, column, severity, message, rule in DIAGNOSTIC.findall(output)
    ]


def result_of(kernel: Path, findings: list[Result], refusals: set[str]) -> Result:
    compiles = all(finding["rule"] not in refusals for finding in findings)
    analysis = "complete" if compiles else "none"
    return {"path": str(kernel), "compiles": compiles, "analysis": analysis, "findings": findings}


def clang_tidy(scratch: Path) -> Callable[[Path], Result]:
    """Precompiles PyTorch's headers, which would otherwise take most of the time."""
    cuda = cuda_home() / "include"
    flags = ["-xcuda", "--cuda-host-only", "-nocudainc", "-nocudalib", *extension_flags()]
    flags += ["-Xclang", "-target-sdk-version=12.8", "-Wno-c++11-narrowing", "-Wno-register"]
    flags += ["-w", "-fno-spell-checking", f"-isystem{cuda}", f"-isystem{cuda}/cccl"]
    flags += [f"-isystem{REPOSITORY}/analyzer/frontend/headers"]
    header, precompiled = scratch / "headers.cu", str(scratch / "headers.pch")
    names = ["cutriage_nvcc.h", "cutriage_dispatch.h", "torch/extension.h"]
    header.write_text("".join(f"#include <{name}>\n" for name in names))
    emit = ["-S", "-Xclang", "-emit-pch", "-fpch-instantiate-templates", "-o", precompiled]
    subprocess.run(["clang++-22", *flags, *emit, str(header)], check=True)

    def check(kernel: Path) -> Result:
        checks = ",".join(f"clang-analyzer-{name}" for name in ANALYZER_CHECKS)
        command = [
            "clang-tidy-22",
            "--quiet",
            f"--config={{Checks: '-*,{checks}'}}",
            str(kernel),
            "--",
            *flags,
        ]
        findings = findings_of([*command, "-include-pch", precompiled])
        return result_of(kernel, findings, {"clang-diagnostic-error"})

    return check


def cppcheck(scratch: Path) -> Callable[[Path], Result]:
    command = ["cppcheck", "--quiet", "--language=c++", "--std=c++17", "--enable=warning"]
    command += ["--template={file}:{line}:{column}: {severity}: {message} [{id}]"]
    command += [f"-D{word}=" for word in CUDA_WORDS]
    command += ["-D__shared__=static", "-D__launch_bounds__(...)=", "-D__align__(n)="]
    command += ["-DPYBIND11_MODULE(name,m)=void bind(pybind11::module m)"]
    refusals = {"syntaxError", "unknownMacro", "internalAstError", "preprocessorErrorDirective"}
    copy = scratch / "kernel.cu"

    def check(kernel: Path) -> Result:
        source = kernel.read_bytes()
        copy.write_bytes(LAUNCH.sub(lambda launch: re.sub(rb"\S", b" ", launch[0]), source))
        return result_of(kernel, findings_of([*command, str(copy)]), refusals)

    return check


TOOLS = {"cppcheck": cppcheck, "clang-tidy": clang_tidy}


def run(name: str, check: Callable[[Path], Result], kernels: list[Path], out: Path) -> None:
    seconds = []
    with (out / f"{name}.jsonl").open("w") as file:
        for kernel in kernels:
            start = time.perf_counter()
            print(json.dumps(check(kernel)), file=file, flush=True)
            seconds.append(time.perf_counter() - start)
    print(f"{name}: {len(kernels)} kernels, median {statistics.median(seconds):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--files", type=int, default=39)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--labels", type=Path, help="a CSV of `id` and `outcome` to stratify by")
    parser.add_argument("--only", choices=list(TOOLS))
    args = parser.parse_args()

    kernels = shuffled_kernels(args.corpus, args.seed)
    kernels = (stratified(kernels, args.labels) if args.labels else kernels)[: args.files]
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "sample.txt").write_text("".join(f"{kernel}\n" for kernel in kernels))
    with tempfile.TemporaryDirectory() as scratch:
        for name in [args.only] if args.only else TOOLS:
            run(name, TOOLS[name](Path(scratch)), kernels, args.out)


if __name__ == "__main__":
    main()
