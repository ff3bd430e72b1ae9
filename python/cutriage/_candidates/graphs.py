"""torch.cuda's graphs without a GPU. A replay works on the tensors that the capture met."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _pop_mode_temporarily
from torch.utils._pytree import tree_map_only

from cutriage._tasks.pretend_gpu import is_on_host
from cutriage._tasks.tensors import tensors_of
from cutriage._tasks.trace import on_meta

Work = Callable[[], Any]
Capture = Callable[[Any, tuple[Any, ...], dict[str, Any]], tuple[Any, Work]]
"""Takes an extension's function and its arguments. Gives the result, and what replays the call."""


def unwritten(like: torch.Tensor) -> torch.Tensor:
    made = torch.empty_strided(like.shape, like.stride(), dtype=like.dtype, device="cpu")
    return made.fill_(torch.nan if made.is_floating_point() else 0)


def run_into(results: Any, func: Any, args: Any, kwargs: Any) -> None:
    for kept, made in zip(tensors_of(results), tensors_of(func(*args, **kwargs)), strict=True):
        if kept is not made:
            kept.copy_(made)


class Deferring(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """An operator gives its results their shapes, and leaves the values to the replay."""

    def __init__(self, work: list[Work]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.work = work

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        operands = tensors_of((args, kwargs))
        is_idle = func.is_view or torch.Tag.inplace_view in func.tags or "empty" in func.__name__
        is_idle |= func is torch.ops.aten._unsafe_view.default
        on_host = bool(operands) and all(map(is_on_host, operands))
        if is_idle or on_host:
            return func(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            shapes = {id(tensor): on_meta(tensor) for tensor in operands}
            given, named = tree_map_only(torch.Tensor, lambda t: shapes[id(t)], (args, kwargs))
            # What needs a value, such as `item`, fails here as it does on a GPU.
            shaped = func(*given, **named | ({"device": "meta"} if "device" in named else {}))
            written = {id(shapes[id(tensor)]): tensor for tensor in operands}
            results = tree_map_only(
                torch.Tensor, lambda t: written[id(t)] if id(t) in written else unwritten(t), shaped
            )
        self.work.append(functools.partial(run_into, results, func, args, kwargs))
        return results


class Graphs:
    """Those of one candidate. On shapes alone, its operators need not wait for a replay."""

    def __init__(self, capture: Capture, has_values: bool) -> None:
        self.capture = capture
        self.has_values = has_values
        self.open: Graph | None = None

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self.open is None:
            return function(*arguments, **keywords)
        with _pop_mode_temporarily() if self.has_values else contextlib.nullcontext():
            result, replay = self.capture(function, arguments, keywords)
        self.open.work.append(replay)
        return result


class Graph:
    graphs: Graphs

    def __init__(self) -> None:
        self.work: list[Work] = []
        self.stack = contextlib.ExitStack()

    def capture_begin(self, *_: Any, **__: Any) -> None:
        self.reset()
        self.graphs.open = self
        if self.graphs.has_values:
            self.stack.enter_context(Deferring(self.work))

    def capture_end(self) -> None:
        self.stack.close()
        self.graphs.open = None

    def replay(self) -> None:
        with torch._C.DisableTorchFunction(), torch.no_grad():
            for work in self.work:
                work()

    def reset(self) -> None:
        self.work.clear()

    def pool(self) -> None:
        pass
