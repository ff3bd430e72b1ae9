"""What a candidate is built on, and which of its architectures fits that."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Every supported toolkit builds for this one.
OLDEST = 75
DEPENDS_ON_ARCHITECTURE = re.compile(r"__CUDA_ARCH|\b(asm|__asm__)\b|cutlass|\bcute\b|\bptx::")


class Refused(Exception):
    """The candidate is of a kind that cannot be judged. The message names the kind."""


@dataclass
class Machine:
    architecture: str = "90"
    standard: str = "c++17"
    """The one that PyTorch builds with."""
    nvcc: str = "nvcc"
    gxx: str = "g++"
    libraries: list[Path] = field(default_factory=list)
    """The include folders that every kernel may read."""


def number(architecture: str) -> int:
    return int(architecture.rstrip("af"))


def translates(virtual: str, gpu: str) -> bool:
    """Whether PTX of that architecture can be assembled for the GPU."""
    return number(virtual) <= number(gpu) if virtual.isdigit() else number(virtual) == number(gpu)


def runs(code: str, gpu: str) -> bool:
    kind, _, architecture = code.partition("_")
    same_family = number(architecture) // 10 == number(gpu) // 10
    return translates(architecture, gpu) and (kind == "compute" or same_family)


def listed_targets(source: str) -> list[tuple[str, str]]:
    """Those that the Python puts in TORCH_CUDA_ARCH_LIST. They count where no flag names any."""
    targets = []
    listed = re.search(r"""TORCH_CUDA_ARCH_LIST["']\] *= *["']([^"'\n]*)""", source)
    for major, minor, ptx in re.findall(
        r"(\d{1,2})\.(\d[af]?)(\+PTX)?", listed[1] if listed else ""
    ):
        targets += [(major + minor, f"{'compute' if ptx else 'sm'}_{major}{minor}")]
    return targets


def choose_architecture(targets: list[tuple[str, str]], gpu: str, source: str) -> dict[str, Any]:
    """The virtual architecture and the code to build; both are empty for the machine's own.

    Text that means the same on every GPU is built for this one, though its flags name another.
    A target such as sm_120a may mean more, if only in its limits.
    """
    order = sorted((virtual for virtual, _ in targets), key=lambda name: (number(name), name))
    fitting = [virtual for virtual in order if translates(virtual, gpu)]
    depends = bool(DEPENDS_ON_ARCHITECTURE.search(source))
    foreign = bool(order) and not fitting and (depends or not order[-1].isdigit())
    virtual = order[-1] if foreign else fitting[-1] if fitting else gpu
    virtual = gpu if number(virtual) < OLDEST else virtual
    code = virtual if foreign or not virtual.isdigit() else gpu
    return {
        "architecture": "" if virtual == gpu else virtual,
        "code": "" if virtual == gpu else code,
        # Each architecture costs lint a warm process, so it is taken only where it may add code.
        "parsedFor": virtual
        if (depends or not virtual.isdigit()) and virtual == code != gpu
        else "",
        "isForeign": foreign,
        "lacksCode": bool(targets) and not any(runs(code, gpu) for _, code in targets),
    }
