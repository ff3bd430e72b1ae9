"""What the lint benchmarks share: a corpus's kernels, and the flags of an extension build."""

import random
import sysconfig
from pathlib import Path

from torch.utils import cpp_extension

REPOSITORY = Path(__file__).resolve().parent.parent


def shuffled_kernels(paths: list[Path], seed: int) -> list[Path]:
    kernels = sorted(
        kernel for path in paths for kernel in (path.rglob("*.cu") if path.is_dir() else [path])
    )
    if not kernels:
        raise SystemExit(f"no .cu file in {', '.join(map(str, paths))}")
    random.Random(seed).shuffle(kernels)
    return kernels


def cuda_home() -> Path:
    if cpp_extension.CUDA_HOME is None:
        raise SystemExit("no CUDA toolkit was found; set CUDA_HOME")
    return Path(cpp_extension.CUDA_HOME)


def extension_flags() -> list[str]:
    """The flags of torch.utils.cpp_extension that nvcc and Clang both take."""
    includes = [*cpp_extension.include_paths(), sysconfig.get_path("include")]
    return [
        "-std=c++17",
        "-DTORCH_EXTENSION_NAME=extension",
        "-DTORCH_API_INCLUDE_EXTENSION_H",
        *(flag for flag in cpp_extension.COMMON_NVCC_FLAGS if flag.startswith("-D")),
        *(word for folder in includes for word in ("-isystem", folder)),
    ]
