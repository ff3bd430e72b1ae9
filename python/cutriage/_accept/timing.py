"""Times the cases of `accept`: `python -m cutriage._accept.timing DEVICE RESULTS`.

The request is on standard input. It draws no conclusion: RESULTS gets the time of every round.
"""

import functools
import json
import math
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from cutriage._accept.cases import case_call
from cutriage._tasks.load import load_task
from cutriage._trials.device import load_module
from cutriage._workers.opening import open_device

WARM_UP = 3
# A round is this long, so that the clock's own cost is lost in it.
ROUND_SECONDS = 0.005
MOST_REPEATS = 500

Work = Callable[[], Any]


def load(role: str, built: list[str], entry: str) -> Any:
    """pybind11 remembers a module by its name, which two builds may share."""
    library, name = built
    module = load_module(f"{role}.{name}", library)
    return getattr(module, entry)


def seconds(work: Work, repeat: int, on_gpu: bool) -> tuple[float, float]:
    """For one call: until the whole device is idle, and between two events on the stream."""
    events = []
    if on_gpu:
        events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()
        events[0].record()
    start = time.perf_counter()
    for _ in range(repeat):
        work()
    if on_gpu:
        events[1].record()
        torch.cuda.synchronize()
    total = time.perf_counter() - start
    between = events[0].elapsed_time(events[1]) / 1000 if on_gpu else 0
    return total / repeat, between / repeat


def time_case(works: dict[str, Work], rounds: int, on_gpu: bool) -> dict[str, Any]:
    """Each round runs all in a new order, so that a drift of the clocks favours none."""
    once = {}
    for role, work in works.items():
        seconds(work, WARM_UP, on_gpu)
        once[role] = seconds(work, WARM_UP, on_gpu)[0]
    # A round's fixed cost must weigh the same on both kernels.
    once["before"] = once["after"]
    repeats = {role: min(math.ceil(ROUND_SECONDS / once[role]), MOST_REPEATS) for role in works}
    samples: dict[str, Any] = {r: {"repeat": repeats[r], "total": [], "gpu": []} for r in works}
    for _ in range(rounds):
        for role in random.sample(list(works), len(works)):
            total, between = seconds(works[role], repeats[role], on_gpu)
            samples[role]["total"].append(total)
            samples[role]["gpu"].append(between)
    return samples


def compiled(reference: Callable[..., Any], arguments: Any, keywords: Any) -> Work | None:
    """None where torch.compile fails, as it does without Triton."""
    try:
        torch.compiler.reset()
        work = functools.partial(torch.compile(reference, dynamic=False), *arguments, **keywords)
        work()
    except Exception:
        return None
    return work


def main(name: str, results: Path) -> None:
    request = json.load(sys.stdin)
    torch.set_grad_enabled(False)
    device = open_device(name)
    on_gpu = device.name == "cuda"
    task = load_task(Path(request["task"]))
    drawn = device.draw(task, request["seed"])
    kernels = {role: load(role, built, task.entry) for role, built in request["kernels"].items()}
    cases = []
    for case in request["cases"]:
        call = case_call(case["id"], drawn, task.reference)
        functions = {role: kernels[role] for role in case["kernels"]} | {"eager": task.reference}
        works: dict[str, Work] = {
            role: functools.partial(function, *call.args, **call.kwargs)
            for role, function in functions.items()
        }
        if on_gpu and (work := compiled(task.reference, call.args, call.kwargs)):
            works["compile"] = work
        cases.append(time_case(works, request["rounds"], on_gpu))
    results.write_text(json.dumps({"backward": task.entry == "backward", "cases": cases}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
