#!/usr/bin/env python3
"""Build one kernel with torch.utils.cpp_extension.load and run it: KERNEL TASK FOLDER.

The baseline of triage_speed.py. It shares no code with triage, so that it checks it. The last
"outcome:" line that it prints is the verdict, unless SIGALRM ends it, which is a timeout.
"""

import copy
import ctypes
import runpy
import signal
import sys
from pathlib import Path
from typing import Any

import torch
from torch.utils.cpp_extension import load

TIMEOUT_SECONDS = 15
TOLERANCE = 1e-2
# As in triage, x.type() in a dispatch macro is not held against a kernel.
DRIFT = """namespace detail {
template <class T>
auto scalar_type(const T &t) -> decltype(t.scalarType()) { return t.scalarType(); }
}
"""


def say(outcome: str) -> None:
    print(f"\noutcome: {outcome}", flush=True)


def build(kernel: str, folder: Path) -> Any:
    (folder / "drift.h").write_text(DRIFT)
    flags = ["-O3", "--use_fast_math", "-include", str(folder / "drift.h")]
    say("compile_error")
    try:
        module = load("kernel", [kernel], extra_cuda_cflags=flags, build_directory=str(folder))
        return module.forward
    except (ImportError, AttributeError):
        say("load_error")
        raise


def call(forward: Any, model: Any, inputs: list[Any], expected: torch.Tensor) -> str:
    torch.full((expected.nbytes + (1 << 26),), torch.nan, device="cuda")
    [torch.full((1 << 18,), torch.nan, device="cuda") for _ in range(16)]
    runtime = ctypes.CDLL(f"libcudart.so.{str(torch.version.cuda).partition('.')[0]}")
    # A crash can only come from the host code.
    signal.alarm(TIMEOUT_SECONDS)
    say("host_error")
    error = None
    try:
        result = model(*inputs, fn=forward)
    except Exception as raised:
        error = str(raised)
    left = runtime.cudaGetLastError()
    if runtime.cudaDeviceSynchronize():
        return "device_fault"
    signal.alarm(0)
    if left or (error and ("invalid argument" in error or "invalid configuration" in error)):
        return "launch_error"
    if error is not None:
        return "call_error" if "incompatible function arguments" in error else "host_error"
    if result.shape != expected.shape and (expected.dim() > 0 or result.numel() != 1):
        return "wrong_shape"
    same = torch.allclose(result.to(expected), expected, TOLERANCE, TOLERANCE, equal_nan=True)
    return "passes" if same else "wrong_values"


def main(kernel: str, task_file: str, folder: str) -> None:
    forward = build(kernel, Path(folder))
    say("not_run")
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    task = runpy.run_path(task_file)
    torch.manual_seed(42)
    model = task["Model"](*task["get_init_inputs"]()).cuda()
    torch.manual_seed(42)
    with torch.device("cuda"):
        inputs = task["get_inputs"]()
    expected = copy.deepcopy(model)(*copy.deepcopy(inputs))
    torch.cuda.empty_cache()
    say(call(forward, model, inputs, expected))


if __name__ == "__main__":
    main(*sys.argv[1:])
