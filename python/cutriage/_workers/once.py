"""Calls one kernel once, for compute-sanitizer to watch: `python -m cutriage._workers.once DEVICE`.

The request is the worker's, on standard input. The reference is not run, nor is memory filled.
"""

import json
import sys
from collections.abc import Callable

import torch

from cutriage._tasks.load import Drawn
from cutriage._workers.opening import load_entry, open_device
from cutriage._workers.trial import task_of


def main(name: str, boundary: Callable[..., Drawn] | None = None) -> None:
    trial = json.load(sys.stdin)
    torch.set_grad_enabled(False)
    device = open_device(name)
    task = task_of(trial, device)
    drawn = device.draw(task, trial["seed"])
    if boundary:
        drawn = boundary(trial["case"], drawn, task.reference)
    drawn.model(*drawn.inputs, fn=load_entry(trial, task, device, lambda **_: None))
    sys.exit(1 if device.finish(trial["library"]) else 0)


if __name__ == "__main__":
    main(sys.argv[1])
