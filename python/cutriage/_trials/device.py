"""The memory and the error state that a kernel meets."""

import contextlib
import ctypes
import gc
import importlib.util
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

from cutriage._tasks.load import MIB, Drawn, Task
from cutriage._tasks.tensors import map_tensors

BLOCKING_SYNC = 4
# NaN as a half, a bfloat16, a float and a double. It must be neither the NaN that a GPU computes,
# 0x7FFF, nor the one that the CPU runner leaves for blocks that it does not run.
POISON = 0x7FFB7FFB


def load_module(name: str, library: str) -> Any:
    spec = importlib.util.spec_from_file_location(name, library)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Small(NamedTuple):
    grid_sides: tuple[int, ...]
    """Of the kernel's launches at full size."""
    is_tiny: bool


# None for the task's own shapes.
Scale = Small | None


def scale_of(trial: dict[str, Any]) -> Scale:
    sides = tuple(sorted(set(trial.get("grid_sides", ()))))
    return Small(sides, trial.get("tiny", False)) if trial.get("small") else None


class Host:
    """Runs a module's host code on CPU tensors."""

    name = "cpu"

    def take(self, task: Task) -> Task:
        """The task as this device can run it. Its inputs are drawn from here on."""
        return task

    def draw(self, task: Task, seed: int) -> Drawn:
        """On the device, where gigabytes take no time, unless the task's code needs the CPU."""
        model = task.build_model(seed).to(self.name)
        try:
            with torch.device(self.name):
                inputs = task.build_inputs(seed)
        except (RuntimeError, TypeError):
            inputs = task.build_inputs(seed)
        return Drawn(model, map_tensors(inputs, lambda tensor: tensor.to(self.name)))

    def warm_up(self) -> None:
        """Makes what PyTorch keeps from its first use on, which would pass for a kernel's leak."""

    def configure(self, trial: dict[str, Any]) -> None:
        """Sees each request before anything else is done."""

    def invoke(
        self, entry: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        return entry(*arguments, **keywords)

    def capture(
        self, entry: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[Any, Callable[[], Any]]:
        """A call inside torch.cuda.graph. Gives its result, and what replays its work."""
        raise NotImplementedError("only the CPU runner stands in for graphs")

    def computed(self, tensor: torch.Tensor) -> torch.Tensor | None:
        """A mask of the elements of a result that were computed; None for all."""
        return None

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        """For the harness's own tensors, whose memory no kernel may inherit."""
        yield

    def release(self) -> None:
        """Gives back all memory that holds no tensor."""

    @contextlib.contextmanager
    def filled(self, size: int, word: int) -> Iterator[None]:
        """Inside, the first `size` bytes of new tensors hold `word` over and over."""
        yield

    def allocated(self) -> int:
        return 0

    def wait(self) -> None:
        """For the work of every stream."""

    def finish(self, library: str) -> dict[str, Any]:
        """Waits for all work, and takes the error that the library's CUDA runtime holds."""
        return {}


class Gpu(Host):
    name = "cuda"

    def __init__(self) -> None:
        # A worker that spins while it waits takes a core from the builds.
        driver = ctypes.CDLL("libcuda.so.1")
        driver.cuInit(0)
        driver.cuDevicePrimaryCtxSetFlags_v2(0, BLOCKING_SYNC)
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        # The allocator keeps each stream's memory to that stream.
        self.stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self.grew = False
        self.size = 0

    def warm_up(self) -> None:
        # cuBLAS's workspaces. In the common pool they would leave gaps that `filled` misses.
        self.workspaces = torch.cuda.MemPool()
        with torch.cuda.use_mem_pool(self.workspaces):
            square = torch.ones(16, 16, device=self.name)
            torch.addmm(square[0], square, square @ square)

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        with torch.cuda.stream(self.stream):
            yield
        torch.cuda.synchronize()

    def release(self) -> None:
        torch.cuda.empty_cache()

    @contextlib.contextmanager
    def filled(self, size: int, word: int) -> Iterator[None]:
        # The default stream's free memory is exactly these blocks, so that each kernel meets the
        # same layout whatever ran before. Tensors of up to 1 MiB come from a pool of their own.
        if self.grew or size != self.size:
            self.release()
        self.size = size
        blocks = [self.block(length).fill_(word) for length in [size] + 16 * [MIB]]
        del blocks
        reserved = torch.cuda.memory_reserved()
        margins = [self.block(2 * MIB), self.block(MIB // 16)]
        try:
            yield
        finally:
            del margins
            self.grew = torch.cuda.memory_reserved() != reserved

    def block(self, size: int) -> torch.Tensor:
        return torch.empty(size // 4, dtype=torch.int32, device=self.name)

    def allocated(self) -> int:
        gc.collect()  # Copies of a model and of its inputs lie in cycles.
        return torch.cuda.memory_allocated()

    def wait(self) -> None:
        torch.cuda.synchronize()

    def finish(self, library: str) -> dict[str, Any]:
        torch.cuda.set_stream(torch.cuda.default_stream())
        major = str(torch.version.cuda).partition(".")[0]
        runtime = ctypes.CDLL(library or f"libcudart.so.{major}")
        runtime.cudaGetErrorString.restype = ctypes.c_char_p
        left = runtime.cudaGetLastError()
        fault = runtime.cudaDeviceSynchronize()
        runtime.cudaGetLastError()
        if not (fault or left):
            return {}
        message = runtime.cudaGetErrorString(fault or left).decode()
        return {"cuda_error": message, "faulted": bool(fault)}
