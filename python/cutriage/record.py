"""Describes what a task passes to its kernel, and stores the tensors' data in a folder."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cutriage.record_call import (
    Call,
    Describer,
    Json,
    run_where_affordable,
)
from cutriage.record_variants import variants
from cutriage.tasks import Task, TaskError
from cutriage.tensors import storage_bytes, tensors_of

MAX_INPUT_BYTES = 1 << 30


@dataclass
class Capture:
    call: Call
    on_host: set[int]  # Tensors that the model holds as plain attributes, which .cuda() leaves.
    parameter_sizes: set[int]


class Called(BaseException):
    """Stops the model as soon as it calls its function."""


def capture(task: Task, device: str) -> Capture:
    calls = []

    def note(*args: Any, **kwargs: Any) -> None:
        calls.append(Call(args, kwargs))
        raise Called

    with torch.device(device), contextlib.suppress(Called):
        model = task.build_model()
        model(*task.build_inputs(), fn=note)
    if not calls:
        raise TaskError("its model never calls fn")
    attributes = {id(value) for module in model.modules() for value in vars(module).values()}
    on_host = {index for index, tensor in enumerate(calls[0].tensors()) if id(tensor) in attributes}
    sizes = {size for tensor in tensors_of(model.state_dict()) for size in tensor.shape}
    return Capture(calls[0].map(torch.Tensor.detach), on_host, sizes)


def capture_where_affordable(task: Task) -> Capture:
    # A task that looks at values cannot be built on shapes alone; a broken one fails again below.
    with contextlib.suppress(Exception):
        shapes = capture(task, "meta")
        if storage_bytes(shapes.call.tensors()) > MAX_INPUT_BYTES:
            return shapes
    return capture(task, "cpu")


def record(task: Task, folder: Path) -> Json:
    own = capture_where_affordable(task)
    run = run_where_affordable(task.reference, own.call)
    describer = Describer(task.reference, folder, own.on_host, run.mutated)
    others = []
    if own.call.tensors() and task.entry == "forward":
        position = next(
            (i for i, value in enumerate(own.call.args) if tensors_of(value)), len(describer.names)
        )
        name = next(iter(describer.names[position:]), "the first tensor")
        for change, difference, call in variants(
            task.reference, own.call, own.parameter_sizes, name
        ):
            try:
                other = run_where_affordable(task.reference, call)
            except Exception:
                continue  # The reference refuses it, so it is no variant.
            # A small call that runs on data sees changes that shapes alone do not show.
            describer.mutated |= other.mutated
            others.append(
                describer.call(call, other) | {"change": change, "difference": difference}
            )
    return {"call": describer.call(own.call, run), "variants": others}
