"""Runs kernels for `cutriage triage`: `python -m cutriage._workers.serve DEVICE`.

This process imports PyTorch once and never touches the GPU. It forks the worker proper, and forks
another whenever that one ends. Requests and replies are JSON lines on standard input and output.
"""

import gc
import json
import os
import resource
import sys
from pathlib import Path
from typing import Any, BinaryIO

import torch

from cutriage._workers.forking import (
    die_with_parent,
    enter_fences,
    fences_from,
    import_for_shapes,
    take_streams,
)
from cutriage._workers.trial import Bench

LARGEST_FILE = 256 << 20
LAST_BYTES = 1000
LOG = Path("worker.log")


def send(replies: BinaryIO, event: str, **fields: Any) -> None:
    replies.write(json.dumps({"event": event, **fields}).encode() + b"\n")
    replies.flush()


def serve(device: str, kind: type[Bench], requests: BinaryIO, replies: BinaryIO) -> None:
    # A kernel that hangs must not outlive the run.
    die_with_parent()
    send(replies, "started", pid=os.getpid())
    bench = kind(device, lambda **fields: send(replies, "stage", **fields))
    for line in requests:
        os.truncate(LOG, 0)
        trial = json.loads(line)
        seen = bench.run_errand(trial) if trial["errand"] else bench.measure(trial)
        send(replies, "measured", **seen)


def last_words() -> str:
    """Not by the log's name, which a worker could link to what only this process may read."""
    size = os.fstat(1).st_size
    return os.pread(1, LAST_BYTES, max(size - LAST_BYTES, 0)).decode(errors="replace")


def main(device: str, kind: type[Bench] = Bench) -> None:
    requests, replies = take_streams(LOG)
    # Kernels print, and some without end.
    resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    if device == "cuda":
        import_for_shapes()
    gc.freeze()  # A worker collects around each trial, and need not search PyTorch's modules.

    for fences in fences_from(requests):
        worker = os.fork()
        if worker == 0:
            enter_fences(fences)
            serve(device, kind, requests, replies)
            return
        status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        # A worker that died early leaves its request unread.
        os.set_blocking(requests.fileno(), False)
        requests.read()
        os.set_blocking(requests.fileno(), True)
        replies.write(b"\n")
        send(replies, "ended", status=status, output=last_words())


if __name__ == "__main__":
    main(sys.argv[1])
