"""Stands in for torch.utils.cpp_extension, which takes seconds to import and builds with nvcc."""

import contextlib
import os
import sys
import tempfile
import types
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from cutriage._candidates.builds import PARAMETERS

NAME = "torch.utils.cpp_extension"


class NotForeseen(Exception):
    """The candidate's Python does what cannot be stood in for."""


def stand_in(build: Callable[[int, dict[str, Any]], Any]) -> types.ModuleType:
    """`build(line, arguments)` answers each call of `load_inline` and `load`."""

    def builder(function: str) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            given = dict(zip(PARAMETERS[function], arguments, strict=False)) | keywords
            return build(sys._getframe(1).f_lineno, given)

        return call

    def missing(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return mock.Mock(side_effect=NotForeseen(f"it calls cpp_extension.{name}"))

    root, toolkit = os.path.dirname(torch.__file__), os.environ.get("CUDA_HOME", "/usr/local/cuda")
    module = types.ModuleType(NAME)
    vars(module).update(
        {function: builder(function) for function in PARAMETERS},
        CUDA_HOME=toolkit,
        ROCM_HOME=None,
        IS_WINDOWS=False,
        include_paths=lambda *_, **__: [f"{root}/include", f"{toolkit}/include"],
        library_paths=lambda *_, **__: [f"{root}/lib", f"{toolkit}/lib64"],
        get_default_build_root=tempfile.gettempdir,
        _get_build_directory=lambda *_, **__: tempfile.mkdtemp(),
        is_ninja_available=lambda: True,
        verify_ninja_availability=lambda: None,
        __getattr__=missing,
    )
    return module


@contextlib.contextmanager
def answered_by(build: Callable[[int, dict[str, Any]], Any]) -> Iterator[None]:
    module = stand_in(build)
    real = sys.modules.pop(NAME, None)
    sys.modules[NAME] = module
    try:
        with mock.patch.object(torch.utils, "cpp_extension", module, create=True):
            yield
    finally:
        del sys.modules[NAME]
        sys.modules.update({NAME: real} if real else {})
