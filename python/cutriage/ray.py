"""Triage on a Ray cluster. docs/clusters.md describes it."""

import ctypes
import io
import json
import os
import signal
import subprocess
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray

from cutriage._serve.binary import binary_environment, find_binary
from cutriage._serve.connection import Lost
from cutriage.client import Device
from cutriage.results import CutriageError, Label

PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Run:
    labels: list[Label]
    """In the order of a single run. `json["path"]` names the kernel; there is no feedback."""
    problems: list[str]
    """Bad input, and the shards that gave no labels."""


def _triage(arguments: Sequence[str]) -> tuple[list[Any], list[str]]:
    prctl = ctypes.CDLL(None).prctl
    done = subprocess.run(
        [find_binary(), "triage", "--format=jsonl", *arguments],
        capture_output=True,
        text=True,
        errors="replace",
        # Ray gives the GPU to another task as soon as this one ends.
        env=binary_environment() | {"CUTRIAGE_IDLE_SECONDS": "0"},
        # A killed worker must not leave a run behind to race with its retry.
        preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
    )
    if done.returncode < 0:
        raise Lost("failed", f"cutriage died of signal {-done.returncode}")
    problems = [line for line in done.stderr.split("\n") if line.startswith("cutriage: ")]
    return (
        [json.loads(line) for line in done.stdout.split("\n") if line],
        [line.removeprefix("cutriage: ") for line in problems],
    )


def compile_shard(arguments: Sequence[str]) -> bytes:
    """The builds, as one archive. The run that follows reports any problem."""
    archive = io.BytesIO()
    with tempfile.TemporaryDirectory() as builds, zipfile.ZipFile(archive, "w") as packed:
        _triage(["--device=none", "--dry-run", f"--builds={builds}", *arguments])
        for file in Path(builds).rglob("*"):
            packed.write(file, file.relative_to(builds), zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def run_shard(arguments: Sequence[str], archive: bytes | None) -> tuple[list[Any], list[str]]:
    with tempfile.TemporaryDirectory() as builds:
        if archive:
            zipfile.ZipFile(io.BytesIO(archive)).extractall(builds)
        return _triage([f"--builds={builds}", *arguments])


def triage(
    *paths: str | os.PathLike[str],
    task: str | os.PathLike[str] | None = None,
    tasks: str | os.PathLike[str] | None = None,
    device: Device = "cuda",
    arch: str = "sm_90",
    shards: int | None = None,
    cpus: int = 4,
    retries: int = 3,
    dry_run: bool = False,
    flags: Sequence[str] = (),
) -> Run:
    """Stores labels as `cutriage triage` does. Every node must see the paths by the same names."""
    if device == "auto":
        raise CutriageError("bad_request", "a cluster needs device cuda, cpu or none")
    if not ray.is_initialized():
        ray.init()
    resources = ray.cluster_resources()
    if device == "cuda" and not resources.get("GPU"):
        raise CutriageError("failed", 'the Ray cluster has no GPU; device="cpu" needs none')
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    # Ray would wait for ever for a node that is large enough.
    runners = [node for node in nodes if device != "cuda" or node.get("GPU")]
    cpus = max(1, min(cpus, int(max(node.get("CPU", 0) for node in runners))))
    shards = shards or max(1, int(resources.get("CPU", 0)) // cpus)

    common = [*flags, f"--jobs={cpus}", f"--arch={arch}"]
    for name, path in (("task", task), ("tasks", tasks)):
        if path is not None:
            common.append(f"--{name}={os.path.abspath(path)}")
    common += [os.path.abspath(path) for path in paths]
    own = [f"--device={device}", *(["--dry-run"] if dry_run else [])]
    options: dict[str, Any] = {"num_cpus": cpus, "max_retries": retries, "retry_exceptions": [Lost]}
    compiler = ray.remote(**options)(compile_shard)
    runner = ray.remote(**options, num_gpus=int(device == "cuda"))(run_shard)
    pending = []
    for shard in range(1, shards + 1):
        arguments = [f"--shard={shard}/{shards}", *common]
        # The CPU runner needs no build by nvcc.
        builds: Any = None if device == "cpu" else compiler.remote(arguments)
        pending.append(runner.remote([*own, *arguments], builds))

    labels: list[Label] = []
    problems: list[str] = []
    for shard, result in enumerate(pending, 1):
        try:
            found, complaints = ray.get(result)
        except ray.exceptions.RayError as error:
            found, complaints = [], [f"shard {shard}/{shards} gave no labels: {error}"]
        labels += map(Label.from_json, found)
        problems += complaints
    return Run(labels, list(dict.fromkeys(problems)))
