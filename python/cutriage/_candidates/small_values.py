"""Works out the values of small tensors in a run on shapes alone.

Kernels take lengths and indexes from them, and Python may read some. A random tensor gets other
numbers than in a run on data, as the large ones before it draw none.
"""

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_map_only

from cutriage._tasks.trace import needs_values, on_meta, operands, operator_of

MOST_BYTES = 4 << 20
HOST = torch.device("cpu")


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        yield


class Literals(TorchFunctionMode):
    """PyTorch drops the data of `torch.tensor` on the meta device before any operator sees it."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func not in (torch.tensor, torch.as_tensor) or list(operands(args)):
            return func(*args, **kwargs)
        return func(*args, **kwargs | {"device": HOST}).to(kwargs.get("device") or "meta")


class SmallValues(TorchDispatchMode):
    def __init__(self, has_floats: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.has_floats = has_floats
        # For a storage with no data, one that holds its values.
        self.data: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        with Literals(), self:
            yield

    def forget(self, tensor: torch.Tensor) -> None:
        self.data.pop(tensor.untyped_storage(), None)

    def is_wanted(self, tensor: torch.Tensor) -> bool:
        if tensor.layout is not torch.strided or (
            tensor.is_floating_point() and not self.has_floats
        ):
            return False
        return tensor.untyped_storage().nbytes() <= MOST_BYTES

    def for_lint(self, tensor: torch.Tensor) -> torch.Tensor:
        """With its values, if they are known and are integers."""
        with unwatched():
            has_values = self.is_known(tensor) and not tensor.is_floating_point()
            return self.values_of(tensor) if has_values else tensor

    def is_known(self, tensor: torch.Tensor) -> bool:
        return not tensor.is_meta or tensor.untyped_storage() in self.data

    def values_of(self, tensor: torch.Tensor) -> torch.Tensor:
        if not tensor.is_meta:
            return tensor
        view = torch.empty(0, dtype=tensor.dtype, device=HOST)
        storage = self.data[tensor.untyped_storage()]
        return view.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())

    def keep(self, shaped: Any, values: Any) -> None:
        for tensor, own in zip(operands([shaped]), operands([values]), strict=True):
            if not self.is_known(tensor):
                room = torch.zeros(
                    tensor.untyped_storage().nbytes(), dtype=torch.uint8, device=HOST
                )
                self.data[tensor.untyped_storage()] = room.untyped_storage()
                self.values_of(tensor).copy_(own)

    def on_values(self, func: Any, args: Any, kwargs: Any) -> Any:
        given, named = tree_map_only(torch.Tensor, self.values_of, (args, kwargs))
        return func(*given, **named | ({"device": HOST} if "device" in named else {}))

    def read(self, func: Any, args: Any, kwargs: Any) -> Any:
        """For an operator whose result, or the shape of it, depends on values."""
        with unwatched():
            values = self.on_values(func, args, kwargs)
            if operator_of(func).written or kwargs.get("device") == HOST:
                return values
            shaped = tree_map_only(torch.Tensor, on_meta, values)
            self.keep(shaped, values)
            return shaped

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        operator = operator_of(func)
        is_known = all(map(self.is_known, operands((*args, *kwargs.values()))))
        try:
            result = func(*args, **kwargs)
        except RuntimeError as error:
            if is_known and (needs_values(error) or torch.Tag.dynamic_output_shape in func.tags):
                return self.read(func, args, kwargs)
            raise
        targets = operator.targets(args, kwargs)
        changed = [*operands([result]), *targets]
        if operator.is_view or not any(tensor.is_meta for tensor in changed):
            return result
        if is_known and all(map(self.is_wanted, changed)) and "empty" not in operator.name:
            # The CPU lacks some operators for some dtypes.
            with unwatched(), contextlib.suppress(RuntimeError, IndexError):
                self.keep(result, self.on_values(func, args, kwargs))
                return result
        for target in targets:
            self.forget(target)
        return result
