"""Runs a candidate's Python, with `load_inline` answered by the caller."""

import contextlib
import inspect
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from cutriage.candidate_read import PARAMETERS
from cutriage.pretend_gpu import pretending
from cutriage.tasks import Task
from cutriage.tensors import tensors_of

FILE = "<candidate>"
# The machine's, or a kernel's that the next operator is told of.
NOT_THE_WRAPPERS = (
    "CUDA error",
    "out of memory",
    "CUBLAS_STATUS",
    "CUDNN_STATUS",
    "allocate memory",
)


class WrapperError(Exception):
    """Its text is the cause, the line and the message, with a bar between them."""

    def __init__(self, cause: str, line: int, message: str) -> None:
        super().__init__(f"{cause}|{line}|{message}")
        self.cause, self.line, self.message = cause, line, message


class NeedsGpu(Exception):
    """The candidate's Python uses CUDA in a way that cannot be pretended."""


def storages_of(value: Any) -> set[int]:
    return {tensor.untyped_storage().data_ptr() for tensor in tensors_of(value)}


class Wrapper:
    """`build(line, arguments)` gives the module for a call of `load_inline`."""

    def __init__(self, device: str, build: Callable[[int, dict[str, Any]], Any]) -> None:
        self.device = device
        self.build = build
        self.from_extension: BaseException | None = None
        self.returned: list[set[int]] = []  # For each call of an extension, what it gave.

    def load_inline(self, *arguments: Any, **keywords: Any) -> Any:
        given = dict(zip(PARAMETERS, arguments, strict=False)) | keywords
        return Module(self, self.build(sys._getframe(1).f_lineno, given))

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """What the candidate's own Python raises in here becomes a WrapperError."""
        # The real module takes seconds to import, and would build with nvcc.
        stand_in = types.ModuleType("torch.utils.cpp_extension")
        vars(stand_in).update(load_inline=self.load_inline, load=None, CUDA_HOME=None)
        vars(stand_in).update(CUDAExtension=None, CppExtension=None, BuildExtension=None)
        sys.modules[stand_in.__name__] = vars(torch.utils)["cpp_extension"] = stand_in
        try:
            with contextlib.ExitStack() as stack:
                if self.device != "cuda":
                    stack.enter_context(pretending(self.device, FILE))
                    stack.enter_context(mock.patch("torch.cuda.is_available", asked_by_candidate))
                yield
        except (Exception, SystemExit) as error:
            raise self.blame(error) from None

    def blame(self, error: BaseException) -> BaseException:
        message = str(error)
        passes_through = error is self.from_extension or isinstance(
            error, WrapperError | MemoryError
        )
        self.from_extension = None
        if passes_through or any(words in message for words in NOT_THE_WRAPPERS):
            return error
        frames = traceback.extract_tb(error.__traceback__)
        needs_gpu = any("torch/cuda/" in frame.filename for frame in frames)
        if "cpp_extension" in message or (needs_gpu and self.device != "cuda"):
            return NeedsGpu(message)
        line = next((frame.lineno for frame in reversed(frames) if frame.filename == FILE), 0)
        text = (
            f"{type(error).__name__}: {message.strip().splitlines()[0] if message.strip() else ''}"
        )
        return WrapperError("wrapper.python-exception", line or 0, text)

    def model(self, source: str, task: Task, seed: int) -> torch.nn.Module:
        # KernelBench runs the candidate in the namespace of its task.
        names = dict(vars(task.module))
        with self.running():
            exec(compile(source, FILE, "exec"), names)
            if "ModelNew" not in names:
                raise WrapperError("wrapper.missing-model", 0, "the file defines no ModelNew")
            model = task.construct(lambda *a, **k: construct(names["ModelNew"], a, k), seed)
            return model.to(self.device)


def asked_by_candidate() -> bool:
    return sys._getframe(1).f_code.co_filename == FILE


def construct(kind: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    try:
        inspect.signature(kind).bind(*arguments, **keywords)
    except TypeError as error:
        line = getattr(getattr(kind.__init__, "__code__", None), "co_firstlineno", 0)
        message = f"ModelNew does not take the task's {len(arguments)} arguments: {error}"
        raise WrapperError("wrapper.constructor-signature", line, message) from None
    return kind(*arguments, **keywords)


class Module:
    """An extension as the candidate sees it."""

    def __init__(self, wrapper: Wrapper, extension: Any) -> None:
        self._wrapper = wrapper
        self._extension = extension

    def __deepcopy__(self, _: Any) -> "Module":
        return self

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._extension, name)

        def call(*arguments: Any, **keywords: Any) -> Any:
            try:
                with torch._C.DisableTorchFunction():
                    result = member(*arguments, **keywords)
                    self._wrapper.returned.append(storages_of(result))
                    return result
            except Exception as error:
                self._wrapper.from_extension = error
                raise

        return call if callable(member) else member
