"""Runs a candidate's Python, with its builds answered by the caller."""

import contextlib
import inspect
import os
import re
import subprocess
import sys
import tempfile
import traceback
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch

from cutriage._candidates.builds import read_sources
from cutriage._candidates.bundle import unbundle
from cutriage._candidates.cuda import Idle, NeedsGpu, Properties, stand_ins
from cutriage._candidates.extensions import NotForeseen, answered_by
from cutriage._candidates.graphs import Capture, Graph, Graphs
from cutriage._tasks.addresses import Dangling, with_addresses
from cutriage._tasks.load import Task, other_stream
from cutriage._tasks.pretend_gpu import pretending
from cutriage._tasks.tensors import tensors_of
from cutriage._trials.causes import Cause
from cutriage._trials.extension import Extension

FILE = "<candidate>"
MODULE = "solution"
# The machine's, or a kernel's that the next operator is told of.
NOT_THE_WRAPPERS = (
    "CUDA error",
    "out of memory",
    "CUBLAS_STATUS",
    "CUDNN_STATUS",
    "allocate memory",
)
STAND_INS = (Idle, Properties, Graph)
MAKE_FOLDER = os.mkdir
SUBPROCESS = subprocess.__file__
RAW_STREAM = "torch._C._cuda_getCurrentRawStream"
LIBRARY = re.compile(r"\bTORCH_LIBRARY\w*\s*\(\s*(\w+)")


class WrapperError(Exception):
    """Its text is the cause, the line and the message, with a bar between them."""

    def __init__(self, cause: Cause, line: int, message: str) -> None:
        super().__init__(f"{cause.value}|{line}|{message}")
        self.cause, self.line, self.message = cause, line, message


class CannotRun(Exception):
    """The candidate's Python needs what this machine or its sandbox does not give it."""


class Asked(NamedTuple):
    """One call of `load_inline` or `load`."""

    line: int
    given: dict[str, Any]
    files: dict[str, str]


class Built(NamedTuple):
    module: Any
    operators: Callable[[str], Any]
    """Gives what is to stand for a namespace of `torch.ops`."""


def storages_of(value: Any) -> set[int]:
    return {tensor.untyped_storage().data_ptr() for tensor in tensors_of(value)}


class Wrapper:
    def __init__(
        self,
        request: dict[str, Any],
        device: str,
        build: Callable[[Asked], Built],
        capture: Capture,
    ) -> None:
        self.source, attached = unbundle(request["source"])
        self.path = Path(request["path"])
        if attached:
            self.path = Path(tempfile.mkdtemp(), self.path.name)
            for name, file in attached.items():
                self.path.with_name(name).write_text(file.text)
        self.graphs = Graphs(capture, has_values=device != "meta")
        self.cuda = stand_ins(request["gpu"], self.graphs)
        self.device = device
        self.build = build
        self.namespaces: dict[str, Any] = {}
        self.from_extension: BaseException | None = None
        self.returned: list[set[int]] = []  # For each call of an extension, what it gave.
        self.unmade: set[Path] = set()  # The folders that it believes to have made.

    def make_folder(self, path: Any, *arguments: Any, **keywords: Any) -> None:
        """The sandbox refuses a folder for the build beside the file, and no build needs it."""
        try:
            MAKE_FOLDER(path, *arguments, **keywords)
        except (PermissionError, FileNotFoundError) as error:
            if isinstance(error, FileNotFoundError) and not self.lies_in_unmade(error):
                raise
            self.unmade.add(Path(os.fsdecode(path)))

    def lies_in_unmade(self, error: BaseException) -> bool:
        name = error.filename if isinstance(error, FileNotFoundError) else None
        return name is not None and any(map(Path(os.fsdecode(name)).is_relative_to, self.unmade))

    def load(self, line: int, given: dict[str, Any]) -> Any:
        paths = given.get("sources", [])
        paths = list(map(str, paths if isinstance(paths, list | tuple) else [paths]))
        asked = Asked(line, given, read_sources(paths, [self.path.parent, Path.cwd()]))
        built = self.build(asked)
        sources = [given.get("cpp_sources"), given.get("cuda_sources"), *asked.files.values()]
        text = "\n".join("\n".join(s) if isinstance(s, list) else str(s) for s in sources)
        for name in LIBRARY.findall(text):
            name = str(given["name"]) if name == "TORCH_EXTENSION_NAME" else name
            self.namespaces[name] = vars(torch.ops)[name] = Module(self, built.operators(name))
        return Module(self, built.module)

    def custom_op(self, name: str, function: Any = None, /, **options: Any) -> Any:
        """Without a GPU, the function itself stands for the operator that it would become."""
        if function is None:
            return lambda function: self.custom_op(name, function)
        namespace, _, operator = name.partition("::")
        function.register_fake = function.register_autograd = leave_as_it_is
        members = self.namespaces.setdefault(namespace, types.SimpleNamespace())
        vars(members)[operator] = function.default = function
        vars(torch.ops)[namespace] = members
        return function

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """What the candidate's own Python raises in here becomes a WrapperError."""
        try:
            with contextlib.ExitStack() as stack:
                stack.enter_context(answered_by(self.load))
                stack.enter_context(mock.patch.dict(vars(torch.ops), self.namespaces))
                stack.enter_context(mock.patch("os.mkdir", self.make_folder))
                # Compiling it changes no result, and needs programs and files of its own.
                stack.enter_context(mock.patch("torch.compile", leave_as_it_is))
                stack.enter_context(mock.patch("torch.library.register_fake", fake_nothing))
                if self.device != "cuda":
                    stack.enter_context(pretending(self.device, FILE))
                    stack.enter_context(mock.patch.multiple(torch.cuda, **self.cuda))
                    stack.enter_context(mock.patch(RAW_STREAM, raw_stream, create=True))
                    stack.enter_context(mock.patch("torch.cuda.is_available", asked_by_candidate))
                    stack.enter_context(mock.patch("torch.library.custom_op", self.custom_op))
                yield
        except (Exception, SystemExit) as error:
            raise self.blame(error) from None

    def blame(self, error: BaseException) -> BaseException:
        message = str(error)
        passes_through = error is self.from_extension or isinstance(
            error, WrapperError | MemoryError | CannotRun
        )
        self.from_extension = None
        if passes_through or any(words in message for words in NOT_THE_WRAPPERS):
            return error
        frames = traceback.extract_tb(error.__traceback__)
        needs_gpu = self.device != "cuda" and any("torch/cuda/" in f.filename for f in frames)
        first = message.strip().splitlines()[0] if message.strip() else ""
        needs_gpu |= isinstance(error, AttributeError) and isinstance(error.obj, STAND_INS)
        is_confined = isinstance(error, PermissionError) or self.lies_in_unmade(error)
        lacks_program = isinstance(error, FileNotFoundError) and frames[-1].filename == SUBPROCESS
        if (
            needs_gpu
            or is_confined
            or lacks_program
            or isinstance(error, NotForeseen | NeedsGpu)
            or lacks_package(error)
        ):
            return CannotRun(first)
        line = next((frame.lineno for frame in reversed(frames) if frame.filename == FILE), 0)
        text = f"{type(error).__name__}: {first}"
        return WrapperError(Cause.PYTHON_EXCEPTION, line or 0, text)

    def model(self, task: Task, seed: int) -> torch.nn.Module:
        standalone = task.harness.is_standalone
        module = sys.modules[MODULE] = types.ModuleType(MODULE)
        names = vars(module)
        if standalone:
            sys.modules["reference"] = task.module
        else:
            names |= vars(task.module) | {"os": sys.modules["os"], "__name__": MODULE}
        names["__file__"] = str(self.path)
        with self.running():
            exec(compile(self.source, FILE, "exec"), names)
            kind = names.get("ModelNew", names.get("Model") if standalone else None)
            if kind is None:
                raise WrapperError(Cause.MISSING_MODEL, 0, "the file defines no ModelNew")
            own = task.reseeded(other_stream(seed, "solution")) if standalone else task
            model = own.construct(lambda *a, **k: construct(kind, a, k), seed)
            return model.to(self.device)

    def give_weights(self, model: torch.nn.Module, reference: torch.nn.Module, task: Task) -> None:
        """As the harness does, if it does."""
        if not task.harness.is_standalone:
            return
        strict = task.harness.weights == "copied-strictly"
        with self.running():
            try:
                model.load_state_dict(reference.state_dict(), strict=strict)
            except RuntimeError as error:
                if strict:
                    said = " ".join(str(error).split())
                    cause = Cause.WEIGHT_INITIALIZATION
                    raise WrapperError(cause, first_line(type(model)), said) from None


def lacks_package(error: BaseException) -> bool:
    """As against a part of one that is installed, which the candidate may have made up."""
    return isinstance(error, ModuleNotFoundError) and "." not in (error.name or ".")


def leave_as_it_is(function: Any = None, **_: Any) -> Any:
    return leave_as_it_is if function is None else function


def fake_nothing(_: Any, function: Any = None, **__: Any) -> Any:
    return leave_as_it_is(function)


def raw_stream(_: int) -> int:
    return torch.cuda.current_stream().cuda_stream


def asked_by_candidate() -> bool:
    return sys._getframe(1).f_code.co_filename == FILE


def first_line(kind: Any) -> int:
    code = getattr(kind.__init__, "__code__", None)
    return int(code.co_firstlineno) if code and code.co_filename == FILE else 0


def construct(kind: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    try:
        inspect.signature(kind).bind(*arguments, **keywords)
    except TypeError as error:
        message = f"{kind.__name__} does not take the task's {len(arguments)} arguments: {error}"
        raise WrapperError(Cause.CONSTRUCTOR_SIGNATURE, first_line(kind), message) from None
    return kind(*arguments, **keywords)


class Module:
    """An extension, one of its functions or a namespace of operators, as the candidate sees it."""

    def __init__(self, wrapper: Wrapper, extension: Any) -> None:
        self._wrapper = wrapper
        self._extension = extension

    def __deepcopy__(self, _: Any) -> "Module":
        return self

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._extension, name)
        return Module(self._wrapper, member) if callable(member) else member

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            with torch._C.DisableTorchFunction():
                arguments, keywords = with_addresses((arguments, keywords))
                result = self._wrapper.graphs.call(self._extension, arguments, keywords)
                self._wrapper.returned.append(storages_of(result))
        except Dangling:
            raise CannotRun("it passes the address of a tensor that is gone") from None
        except Exception as error:
            self._wrapper.from_extension = error
            raise
        # Its methods would get the tensors as they are, in host memory.
        if self._wrapper.device != "cuda" and type(type(result)).__name__ == "pybind11_type":
            raise CannotRun("it uses an object of a class that its extension binds")
        return Module(self._wrapper, result) if isinstance(result, Extension) else result
