"""The operators of a call with their results, in a form that can be run again."""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from cutriage._tasks.tensors import tensors_of
from cutriage._trials.changes import Inapplicable
from cutriage._trials.reference import checksum, copy_tensors

MOST_STEPS = 1500
MOST_ELEMENTS = 48_000_000


@dataclasses.dataclass(frozen=True)
class Ref:
    """Stands for the result of an earlier step."""

    step: int


class Place(NamedTuple):
    name: str = ""
    line: int = 0


@dataclasses.dataclass
class Step:
    value: torch.Tensor
    place: Place
    func: Any = None
    """None for what the call is given, or what a kernel has written."""
    args: Any = ()
    kwargs: Any = dataclasses.field(default_factory=dict)
    output: int = 0
    part: str = ""
    optional: bool = False

    @property
    def operands(self) -> list[int]:
        return [one.step for one in tree_leaves((self.args, self.kwargs)) if isinstance(one, Ref)]

    def run(self, value_of: Callable[[int], torch.Tensor]) -> torch.Tensor:
        schema = getattr(self.func, "_schema", None)
        overwrites = schema is None or schema.is_mutable

        def operand(ref: Ref) -> torch.Tensor:
            return value_of(ref.step).clone() if overwrites else value_of(ref.step)

        args, kwargs = tree_map_only(Ref, operand, (self.args, self.kwargs))
        return tensors_of(self.func(*args, **kwargs))[self.output]


Program = list[Step]


def leading_to(program: Program, last: int) -> Program:
    """Only the steps from which that one's result comes."""
    needed = sorted(ancestors(program, {last}))
    refs = {old: Ref(new) for new, old in enumerate(needed)}

    def renumbered(step: Step) -> Step:
        args, kwargs = tree_map_only(Ref, lambda ref: refs[ref.step], (step.args, step.kwargs))
        return dataclasses.replace(step, args=args, kwargs=kwargs)

    return [renumbered(program[old]) for old in needed]


def ancestors(program: Program, steps: set[int], stops: Any = ()) -> set[int]:
    """With the steps themselves."""
    found = set(steps)
    for number in reversed(range(len(program))):
        if number in found and number not in stops:
            found.update(program[number].operands)
    return found


def frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


class Recording:
    """A tensor is known by what it holds, as a kernel writes to it behind PyTorch's back."""

    def __init__(self, named: dict[str, torch.Tensor], locate: Callable[[Any], Place]) -> None:
        self.program: Program = []
        self.known: dict[Any, Ref] = {}
        self.locate = locate
        self.elements = 0
        self.is_full = False
        for name, tensor in named.items():
            self.add(Step(tensor, Place(name)))

    def add(self, step: Step) -> Ref:
        tensor = step.value
        key = (
            checksum(tensor),
            tensor.storage_offset(),
            tensor.shape,
            tensor.stride(),
            tensor.dtype,
        )
        if key not in self.known:
            self.known[key] = Ref(len(self.program))
            if getattr(step.func, "is_view", False):
                step.value = step.run(lambda operand: self.program[operand].value)
            else:
                step.value = copy_tensors(tensor.detach())
                self.elements += tensor.numel()
            self.program.append(step)
        return self.known[key]

    def find(self, tensor: torch.Tensor) -> Ref:
        return self.add(Step(tensor, Place()))

    def call(self, func: Any, args: Any, kwargs: Any) -> Any:
        operands = tensors_of((args, kwargs))
        self.is_full |= len(self.program) > MOST_STEPS or self.elements > MOST_ELEMENTS
        self.is_full |= any(tensor.layout != torch.strided for tensor in operands)
        if self.is_full:
            return func(*args, **kwargs)
        refs = tree_map_only(torch.Tensor, self.find, (args, kwargs))
        result = func(*args, **kwargs)
        for output, tensor in enumerate(tensors_of(result)):
            if tensor.layout == torch.strided:
                self.add(Step(tensor, self.locate(func), func, refs[0], refs[1], output))
        return result

    def leading_to(self, result: torch.Tensor) -> Program:
        if self.is_full:
            raise Inapplicable("the call is too large to be recorded")
        return leading_to(self.program, self.find(result).step)


class Operators(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Sees ATen's operators, also those that C++ calls."""

    def __init__(self, recording: Recording) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.recording = recording

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.namespace != "aten":
            return func(*args, **(kwargs or {}))
        with torch._C.DisableTorchFunction():
            return self.recording.call(func, args, kwargs or {})


class Functions(TorchFunctionMode):
    """Sees the functions that a task's Python calls, and hands each call to `call`."""

    def __init__(self, call: Callable[[Any, Any, Any], Any]) -> None:
        super().__init__()
        self.call = call

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.call(func, args, kwargs or {})


def name_of(func: Any) -> str:
    return str(getattr(func, "overloadpacket", func).__name__).strip("_")
