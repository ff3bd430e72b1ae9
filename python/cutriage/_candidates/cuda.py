"""What a candidate may ask of torch.cuda without a GPU. All work is done when it is issued."""

import contextlib
import types
from collections.abc import Iterator
from typing import Any

from cutriage._candidates.graphs import Graph, Graphs
from cutriage._tasks.pretend_gpu import SIDE_STREAM


class Idle:
    """A stream or an event."""

    cuda_stream = SIDE_STREAM

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def nothing(self, *_: Any) -> None:
        pass

    synchronize = wait = wait_stream = wait_event = record = nothing

    def query(self) -> bool:
        return True

    def record_event(self, event: Any = None) -> Any:
        return event or Event()


class NeedsGpu(Exception):
    pass


class Event(Idle):
    def __init__(self, enable_timing: bool = False, *_: Any, **__: Any) -> None:
        # Not only when the time is read, which may be after hundreds of launches.
        if enable_timing:
            raise NeedsGpu("it times its own kernels, which needs a GPU")


class Properties(types.SimpleNamespace):
    pass


def stand_ins(gpu: dict[str, Any], graphs: Graphs) -> dict[str, Any]:
    """`gpu` has the fields of PyTorch's device properties."""
    properties = Properties(**gpu)
    streams = [Idle()]
    streams[0].cuda_stream = 0

    @contextlib.contextmanager
    def on_stream(stream: Idle | None) -> Iterator[None]:
        streams.append(stream or streams[-1])
        try:
            yield
        finally:
            streams.pop()

    @contextlib.contextmanager
    def capturing(graph: Graph, *_: Any, **__: Any) -> Iterator[None]:
        with on_stream(Idle()):
            graph.capture_begin()
            try:
                yield
            finally:
                graph.capture_end()

    return {
        "Stream": Idle,
        "Event": Event,
        "current_stream": lambda *_, **__: streams[-1],
        "default_stream": lambda *_, **__: streams[0],
        "stream": on_stream,
        "device": contextlib.nullcontext,
        "CUDAGraph": type("CUDAGraph", (Graph,), {"graphs": graphs}),
        "graph": capturing,
        "graph_pool_handle": lambda: None,
        "device_count": lambda: 1,
        "empty_cache": lambda: None,
        "is_current_stream_capturing": lambda: graphs.open is not None,
        "is_bf16_supported": lambda *_, **__: properties.major >= 8,
        "get_device_properties": lambda *_, **__: properties,
        "get_device_name": lambda *_, **__: properties.name,
        "get_device_capability": lambda *_, **__: (properties.major, properties.minor),
    }
