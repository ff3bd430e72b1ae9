"""What a candidate may ask of torch.cuda without a GPU. All work is done when it is issued."""

import contextlib
import types
from typing import Any


class Idle:
    """A stream or an event."""

    cuda_stream = 0

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def nothing(self, *_: Any) -> None:
        pass

    synchronize = wait = wait_stream = wait_event = record = nothing

    def query(self) -> bool:
        return True

    def record_event(self, event: Any = None) -> Any:
        return event or Idle()


class Properties(types.SimpleNamespace):
    pass


def stand_ins(gpu: dict[str, Any]) -> dict[str, Any]:
    """`gpu` has the fields of PyTorch's device properties."""
    properties = Properties(**gpu)
    return {
        **dict.fromkeys(("Stream", "Event", "current_stream", "default_stream"), Idle),
        **dict.fromkeys(("stream", "device"), contextlib.nullcontext),
        "device_count": lambda: 1,
        "empty_cache": lambda: None,
        "is_current_stream_capturing": lambda: False,
        "is_bf16_supported": lambda *_, **__: properties.major >= 8,
        "get_device_properties": lambda *_, **__: properties,
        "get_device_name": lambda *_, **__: properties.name,
        "get_device_capability": lambda *_, **__: (properties.major, properties.minor),
    }
