"""Has lint follow a candidate's calls of its extensions, and stands in for their results."""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cutriage._candidates.small_values import SmallValues
from cutriage._tasks.call import Call, Describer, Json, Run
from cutriage._tasks.pretend_gpu import is_on_host
from cutriage._tasks.tensors import tensors_of
from cutriage._tasks.trace import Trace, on_meta, storage_of

MOST_CALLS = 64
MOST_CALLS_ON_DATA = 16


class Stopped(BaseException):
    """The candidate cannot go on. It is no Exception, which the candidate might catch."""


class Inexact(BaseException):
    """Lint has not computed every value that a call leaves."""


@dataclass
class Followed:
    number: int
    """By which lint knows it."""
    turn: int
    """How many calls the model had made with it."""
    place: Json
    call: Call
    blank: set[int]
    on_host: set[int]
    """The tensors that come from `torch.empty`, and that nothing has written."""
    effects: Json


def tensor_from(shape: Json, values: str | None, device: str) -> torch.Tensor:
    dtype = getattr(torch, shape["dtype"], None)
    if dtype is None or len(shape["strides"]) != len(shape["sizes"]):
        raise Stopped("the layout of a call's result is not known")
    made = torch.empty_strided(shape["sizes"], shape["strides"], dtype=dtype, device=device)
    return fill(made, values)


def fill(tensor: torch.Tensor, values: str | None) -> torch.Tensor:
    if not tensor.is_meta and tensor.numel():
        if values is None:
            raise Inexact
        data = torch.frombuffer(bytearray(base64.b64decode(values)), dtype=tensor.dtype)
        tensor.detach().copy_(data.view(tensor.shape))
    return tensor


def value_from(described: Json, tensor: Callable[[Json], torch.Tensor]) -> Any:
    match described["kind"]:
        case "tensor":
            return tensor(described["shape"])
        case "list" | "tuple" as kind:
            items = [value_from(item, tensor) for item in described.get("items", [])]
            return items if kind == "list" else tuple(items)
        case "bool" | "int" as kind:
            return bool(described["integer"]) if kind == "bool" else described["integer"]
        case "string":
            return described.get("text", "")
        case "none":
            return None
    raise Stopped(f"a call returns a {described['kind']}, whose value is not known")


class Calls:
    """Of one candidate. A call like an earlier one but for its values is not linted again."""

    def __init__(self, folder: Path, ask: Callable[[Json], Json]) -> None:
        self.folder = folder
        self.ask = ask
        self.known: dict[str, Followed] = {}
        self.asked = 0
        self.made: list[tuple[Json, Json]] = []
        """The place and the outline of this run's first calls."""

    def describe(self, followed: Followed, run: Run) -> Json:
        count = len(followed.call.tensors())
        describer = Describer(
            lambda: None, self.folder, followed.on_host, set(range(count)), followed.blank
        )
        describer.names = [f"argument {number + 1}" for number in range(len(followed.call.args))]
        described = describer.call(followed.call, run)
        for number, tensor in enumerate(tensors_in(described["arguments"])):
            tensor["text"] = str(number)
        return described | {"entry": followed.place["entry"], "isTraced": True}

    def send(self, followed: Followed, run: Run) -> Json:
        self.asked += 1
        described = self.describe(followed, run)
        earlier = [
            outline
            for place, outline in self.made[: followed.turn - 1]
            if place | {"entry": ""} == followed.place | {"entry": ""}
        ]
        text = json.dumps({"call": described, "earlier": earlier})
        (self.folder / "latest.call.json").write_text(text)
        return self.ask(followed.place | {"call": followed.number})

    def follow(
        self, place: Json, call: Call, trace: Trace, small: SmallValues, turn: int
    ) -> Followed:
        tensors = call.tensors()
        blank = {i for i, tensor in enumerate(tensors) if storage_of(tensor) in trace.blank}
        on_host = {i for i, tensor in enumerate(tensors) if is_on_host(tensor)}
        followed = Followed(self.asked, turn, place, call, blank, on_host, {})
        nothing = Run([], Trace(), random=False)
        outline = self.describe(
            Followed(0, 0, place, call.map(on_meta), blank, on_host, {}), nothing
        )
        self.made = [*self.made[: turn - 1], (place, outline)][:MOST_CALLS]
        key = json.dumps([place, outline])
        has_data = not any(tensor.is_meta for tensor in tensors)
        if key in self.known and not has_data:
            return self.known[key]
        if self.asked >= (MOST_CALLS_ON_DATA if has_data and tensors else MOST_CALLS):
            raise Inexact if has_data else Stopped(f"it makes over {MOST_CALLS} different calls")
        call = call if has_data else call.map(small.for_lint)
        followed.call = call.map(lambda tensor: tensor if tensor.is_meta else same_view(tensor))
        followed.effects = self.send(followed, nothing)
        self.known[key] = followed
        return followed

    def carry_out(
        self, followed: Followed, call: Call, trace: Trace, small: SmallValues, device: str
    ) -> Any:
        """Does to the arguments what the call does, and gives what it returns."""
        effects = followed.effects
        if "returned" not in effects:
            raise Stopped(f"what {followed.place['entry']} returns is not known")
        if device != "meta" and "results" not in effects:
            raise Inexact
        if "keeps" in effects:
            trace.blank.clear()
            small.data.clear()
        written = effects.get("arguments")
        for number, tensor in enumerate(call.tensors()):
            if written is None or str(number) in written:
                fill(tensor, (written or {}).get(str(number)))
                small.forget(tensor)
                trace.blank.pop(storage_of(tensor), None)
        values = iter(effects.get("results", []))
        result = value_from(
            effects["returned"], lambda shape: tensor_from(shape, next(values, None), device)
        )
        for tensor in tensors_of(result):
            trace.blank.pop(storage_of(tensor), None)
        return result


def same_view(tensor: torch.Tensor) -> torch.Tensor:
    """A copy that later changes of the tensor leave as it is."""
    storage = tensor.untyped_storage().clone()  # type: ignore[no-untyped-call]
    return tensor.new_empty(0).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


def tensors_in(described: list[Json]) -> list[Json]:
    found = []
    for value in described:
        found += [value] if value["kind"] == "tensor" else tensors_in(value.get("items", []))
    return found
