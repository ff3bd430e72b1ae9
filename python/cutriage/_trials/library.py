"""Watches which steps of a call PyTorch does, and whether the result is PyTorch's alone.

A kernel's own writes cannot be seen, but their effect can: memory is known by what it holds. What
an operator makes of known contents is known too. A kernel that computes leaves contents that are
not known, and one that only copies, or whose result is dropped, leaves none in the result.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from cutriage._tasks.tensors import tensors_of
from cutriage._trials.reference import Checksum, checksum

MOVES = {
    *("clone", "copy_", "_to_copy", "_unsafe_view", "lift_fresh", "lift_fresh_copy", "resize_"),
    *("fill_", "zero_", "_local_scalar_dense", "record_stream", "set_", "is_pinned", "_pin_memory"),
}
# A long recurrence is not worth a look at each of its steps.
MOST_WATCHED = 3000


def computes(func: Any, operands: list[torch.Tensor]) -> bool:
    name = func.overloadpacket.__name__
    makes = name.startswith("new_") or name.endswith("_like")
    return bool(operands) and func.namespace == "aten" and not (makes or name in MOVES)


class LibraryWatch(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __init__(self, given: Iterable[torch.Tensor]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.given = {checksum(tensor): tensor for tensor in given}
        # Whether an operator has computed it from what the call was given.
        self.known: dict[Checksum, bool] = dict.fromkeys(self.given, False)
        self.read: set[Checksum] = set()
        self.steps: list[str] = []
        self.left = MOST_WATCHED

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.is_view:
            return func(*args, **kwargs)
        name = func.overloadpacket.__name__
        operands = tensors_of((args, kwargs))
        is_step = computes(func, operands)
        if is_step and name not in self.steps:
            self.steps.append(name)
        self.left -= 1
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():  # type: ignore[no-untyped-call]
            self.left = -1
        if self.left < 0 or func.namespace != "aten":
            return func(*args, **kwargs)
        read = list(map(checksum, operands if is_step or name in MOVES else []))
        result = func(*args, **kwargs)
        if all(contents in self.known for contents in read):
            self.read.update(read)
            depends = any(self.known[contents] or contents in self.given for contents in read)
            computed = depends if is_step else any(map(self.known.get, read))
            for tensor in tensors_of(result):
                self.known.setdefault(checksum(tensor), computed)
        elif result is not None and not tensors_of(result):
            self.left = -1  # A kernel's value goes on as a number of the host.
        return result

    def did_all(self, result: Any) -> bool:
        """A scale of ones that no operator reads is taken for a step of the kernel's own."""
        made = [self.known.get(checksum(tensor)) for tensor in tensors_of(result)]
        if self.left < 0 or None in made or not any(made):
            return False
        unread = (tensor for contents, tensor in self.given.items() if contents not in self.read)
        return not any(t.is_floating_point() and t.numel() and t.min() == t.max() for t in unread)
