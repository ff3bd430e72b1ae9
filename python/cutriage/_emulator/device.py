"""Runs an extension that was built for the CPU runner, on tensors that say they are on a GPU."""

import contextlib
import ctypes
import functools
import json
import os
import socket
import subprocess
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from cutriage._tasks.addresses import with_numbers
from cutriage._tasks.load import MIB, Drawn, Task
from cutriage._tasks.pretend_gpu import SIDE_STREAM, is_on_host, is_pinned
from cutriage._tasks.resize import LIMIT, SMALL, TINY, draw_resized, shrink, within_memory
from cutriage._tasks.shrinker import Sizes
from cutriage._tasks.tensors import map_tensors, tensors_of
from cutriage._trials.causes import Cause
from cutriage._trials.device import POISON, Host, Scale, load_module, scale_of

DEVICE_BYTES = 2048 * MIB
# A thread in lockstep takes a turn for each access.
LOCKSTEP_BUDGET = 3
WORDS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
# What PyTorch says when host code reaches the real CUDA libraries.
NEEDS_REAL_GPU = ("CUDA driver", "NVIDIA driver", "no CUDA", "No CUDA", "ATen_cuda", "with CUDA")


@functools.cache
def open_shim() -> tuple[Any, int]:
    """The library that stands in for CUDA, and the id of the device's memory."""
    # Extensions are not linked against these.
    for name in ("c10", "torch_cpu", "torch_python"):
        ctypes.CDLL(str(Path(torch.__file__).parent / f"lib/lib{name}.so"), ctypes.RTLD_GLOBAL)
    path = os.environ["CUTRIAGE_CPU_SHIM"]
    ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    shim = load_module("shim.cutriage_extension", path)
    return shim, shim.attach(DEVICE_BYTES)


class DeviceProcess:
    """The emulated GPU. It is started again if it has crashed."""

    def __init__(self, memory: int) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [os.environ["CUTRIAGE_CPU_DEVICE"], "--serve-emulated-device", str(memory)],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
            )

    def ask(self, options: dict[str, Any]) -> dict[str, Any]:
        """Nothing after a crash. A trial's options are answered with the last trial's report."""
        with contextlib.suppress(OSError), self.socket.makefile("rb") as replies:
            self.socket.sendall(json.dumps(options).encode() + b"\n")
            if line := replies.readline():
                return dict(json.loads(line))
        self.process.wait()
        return {}


def describe_extent(launches: list[dict[str, Any]], abandoned: bool) -> str:
    totals: dict[str, list[int]] = {}
    for launch in launches:
        total = totals.setdefault(launch["kernel"], [0, 0])
        total[0] += launch["finished"]
        total[1] += launch["blocks"]
    parts = [f"{done} of {blocks} blocks of {name} ran" for name, (done, blocks) in totals.items()]
    return "; ".join(parts + ["the rest of the call was not followed"] * abandoned)


def merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """A candidate may call its extensions several times in one trial."""
    both = earlier | {key: value for key, value in later.items() if value or key not in earlier}
    for key in ("witnesses", "launches", "library_calls", "grid_sides"):
        if key in earlier and key in later:
            both[key] = earlier[key] + later[key]
    distinct = {(w["cause"], w["line"], w["fatal"]): w for w in both["witnesses"]}
    both["witnesses"] = list(distinct.values())
    return both


def host_witness(cause: str, message: str, line: int, fatal: bool) -> dict[str, Any]:
    """As emulator/shim/device.h has it."""
    return {
        "cause": Cause[cause],
        "message": message,
        "line": line,
        "other_line": 0,
        "fatal": fatal,
    }


def swapped(value: Any, copies: dict[int, torch.Tensor]) -> Any:
    return map_tensors(value, lambda tensor: copies[id(tensor)])


def has_nan(result: Any, computed: Callable[[torch.Tensor], torch.Tensor | None]) -> bool:
    for leaf in tensors_of(result):
        if leaf.is_floating_point():
            mask = computed(leaf)
            if bool((leaf.isnan() if mask is None else leaf.isnan() & mask).any()):
                return True
    return False


UNKNOWN = 0x7FFD7FFD  # kUnknownWord of emulator/shim/protocol.h.


def known_in(tensor: torch.Tensor) -> torch.Tensor:
    """False where a block that was left out would have written."""
    unknown = torch.tensor([UNKNOWN] * 2, dtype=torch.int32)
    words = tensor.view(WORDS[tensor.element_size()])
    first, *rest = set(unknown.view(words.dtype).tolist())
    known: torch.Tensor = words != first
    for word in rest:
        known &= words != word
    return known


class Cpu(Host):
    name = "cpu"

    def __init__(self) -> None:
        self.device: DeviceProcess | None = None
        self.options: dict[str, Any] = {}
        self.sizes: dict[Scale, Sizes] = {}  # Of the task that was taken last.
        self.scale: Scale = None
        self.fill = POISON
        self.seen: dict[str, Any] = {}
        self.partial = self.abandoned = self.returns_result = self.keeps = False
        # A graph or an extension holds the addresses of what a call was given, so those stay.
        self.places: weakref.WeakKeyDictionary[Any, torch.Tensor] = weakref.WeakKeyDictionary()

    def take(self, task: Task) -> Task:
        self.sizes = {}
        return within_memory(task)

    def draw(self, task: Task, seed: int) -> Drawn:
        if self.scale not in self.sizes:
            sides, is_tiny = self.scale or ((), False)
            limit = TINY if is_tiny else SMALL if self.scale else LIMIT
            self.sizes[self.scale] = shrink(task, limit, sides)
        return draw_resized(task, seed, self.sizes[self.scale])

    def running_device(self) -> DeviceProcess:
        if self.device is None or self.device.process.poll() is not None:
            self.device = DeviceProcess(open_shim()[1])
        return self.device

    def configure(self, trial: dict[str, Any]) -> None:
        self.running_device()
        self.scale = scale_of(trial)
        self.returns_result = "candidate" not in trial
        self.keeps = trial.get("candidate", {}).get("keeps", False)
        self.options = {
            k: trial[k] for k in ("schedule", "budget", "threads", "lines") if k in trial
        }

    @contextlib.contextmanager
    def filled(self, size: int, word: int) -> Iterator[None]:
        self.fill, self.partial, self.abandoned = word, False, False
        yield

    def allocated(self) -> int:
        """Coarse, as a small leak changes nothing that a later kernel meets."""
        return int(open_shim()[0].held_bytes()) // (DEVICE_BYTES // 8)

    def placed(self, tensor: torch.Tensor, places: dict[Any, torch.Tensor]) -> torch.Tensor:
        """Tensors that share a storage share its copy, which `places` has."""
        shim, _ = open_shim()
        storage = tensor.untyped_storage()
        if is_on_host(tensor) and not is_pinned(tensor):
            return tensor
        if (before := places.get(storage, self.places.get(storage))) is not None:
            places[storage] = shim.to_same_place(tensor, before)
        else:
            places[storage] = (shim.to_pinned if is_pinned(tensor) else shim.to_device)(tensor)
        return places[storage]

    def invoke(
        self, entry: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        """A race is found in any schedule, but only lockstep computes what a GPU would."""
        shim, _ = open_shim()
        given = tensors_of([arguments, keywords])
        if self.keeps:
            given += [torch.empty(0, dtype=torch.uint8).set_(one) for one in list(self.places)]
        options, earlier = self.options, self.seen
        for _ in range(2):
            self.seen = earlier
            copies: dict[int, torch.Tensor] = {}
            places: dict[Any, torch.Tensor] = {}
            result, graphs = None, shim.graphs_made()
            with self.trial(options) as seen:
                copies = {id(t): self.placed(t, places) for t in given}
                placed, named = with_numbers(swapped([arguments, keywords], copies))
                result = shim.call(functools.partial(entry, *placed, **named))
            if self.keeps or shim.graphs_made() != graphs:
                self.places.update(places)
            if not seen["raced"] or options.get("schedule") or seen.get("faulted"):
                break
            # Lanes in lockstep may store the same wrong value, which then looks like no race.
            races = [w for w in seen["witnesses"] if w.get("of_order")]
            earlier = merged(earlier, {"witnesses": races})
            budget = LOCKSTEP_BUDGET * options.get("budget", 1)
            options = options | {"schedule": "lockstep", "budget": budget}

        for tensor in given:
            copy = copies[id(tensor)]
            if copy is not tensor and not shim.is_partial(copy) and copy.shape == tensor.shape:
                with contextlib.suppress(RuntimeError):  # An expanded tensor cannot be written.
                    tensor.data.copy_(shim.host_view(copy))
        if self.returns_result and not all(tensor.is_cuda for tensor in tensors_of(result)):
            self.seen["device"] = "cpu"
        result = map_tensors(result, lambda t: shim.host_view(t) if t.is_cuda else t)
        self.drop_harmless_reads(result)
        return result

    def capture(
        self, entry: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[Any, Callable[[], Any]]:
        shim, _ = open_shim()
        graph, kept = 0, None

        def captured(*placed: Any, **named: Any) -> Any:
            nonlocal graph, kept
            graph, kept = shim.capture(functools.partial(entry, *placed, **named), SIDE_STREAM)
            return kept

        def replayed(*_: Any, **__: Any) -> Any:
            shim.replay(graph)
            return kept

        result = self.invoke(captured, arguments, keywords)
        weakref.finalize(replayed, shim.destroy, graph)
        return result, lambda: self.invoke(replayed, arguments, keywords)

    @contextlib.contextmanager
    def trial(self, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
        shim, _ = open_shim()
        device = self.running_device()
        device.ask(options)
        shim.begin(device.socket.fileno(), self.fill)
        seen: dict[str, Any] = {"raced": False, "witnesses": []}
        try:
            yield seen
        except Exception as error:
            if shim.is_abandoned() or any(words in str(error) for words in NEEDS_REAL_GPU):
                reason = str(error).strip().partition("\n")[0]
                seen["unsupported"] = f"the CPU runner cannot follow its host code: {reason}"
            raise
        finally:
            seen |= device.ask({}) | shim.report()
            if seen["pinned"] and any(
                w["cause"] == Cause.HOST_DEVICE_POINTER for w in seen["witnesses"]
            ):
                seen["unsupported"] = (
                    "a kernel may have loaded a pointer to pinned or managed memory"
                )
            seen["witnesses"] += [host_witness(*one) for one in seen.pop("host_witnesses")]
            self.abandoned |= shim.is_abandoned()
            seen["partial"] = describe_extent(seen.get("partial", []), self.abandoned)
            self.partial |= bool(seen["partial"])
            self.seen = merged(self.seen, seen)

    def drop_harmless_reads(self, result: Any) -> None:
        """A value that was not written yet matters only if it reaches the result."""
        witnesses = self.seen["witnesses"]
        others = [w for w in witnesses if not w.get("gives_nan")]
        if others != witnesses and not has_nan(result, self.computed):
            self.seen["witnesses"] = others

    def computed(self, tensor: torch.Tensor) -> torch.Tensor | None:
        if not self.partial:
            return None
        if self.abandoned or tensor.element_size() not in WORDS:
            return torch.zeros_like(tensor, dtype=torch.bool)
        return known_in(tensor)

    def ask(self, question: dict[str, Any]) -> dict[str, Any]:
        """One of emulator/device/questions.h."""
        return self.running_device().ask(question)

    def finish(self, library: str) -> dict[str, Any]:
        seen, self.seen = self.seen, {}
        return seen
