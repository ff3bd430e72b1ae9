"""The memory before and after each launch of a call, as the CPU runner or lint has kept it."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from cutriage._debugger.matching import Match, Matcher
from cutriage._trials.reference import bytes_of, checksum

CELL_BYTES = 2

Ask = Callable[[dict[str, Any]], dict[str, Any]]


@dataclasses.dataclass
class Contents:
    data: torch.Tensor
    is_written: bool
    """By a kernel."""
    met: list[int]
    """The contents that its launch was given."""
    matches: list[Match] = dataclasses.field(default_factory=list)

    def viewed(self, dtype: torch.dtype) -> torch.Tensor:
        return self.data[: len(self.data) // dtype.itemsize * dtype.itemsize].view(dtype)

    @property
    def is_uniform(self) -> bool:
        words = self.viewed(torch.int32)
        return len(words) != 1 and bool((words == words[:1]).all())


class Journal:
    def __init__(self, ask: Ask, folder: Path, listed: dict[str, Any]) -> None:
        self.ask = ask
        self.folder = folder
        self.files = 0
        self.contents: list[Contents] = []
        for entry in listed.get("contents", []):
            size = Path(entry["path"]).stat().st_size
            data = torch.from_file(entry["path"], size=size, dtype=torch.uint8)
            self.contents.append(Contents(data, entry["launch"] >= 0, entry["met"]))
        self.numbers = {checksum(one.data): number for number, one in enumerate(self.contents)}

    def match(self, matcher: Matcher, dtypes: set[torch.dtype]) -> None:
        for contents in self.contents:
            if contents.is_uniform:
                continue
            views = [contents.viewed(dtype) for dtype in dtypes]
            contents.matches = sorted(filter(None, map(matcher.whole, views)))[:1]
            if not contents.matches and not contents.is_written:
                contents.matches = [match for view in views for match in matcher.within(view)]

    def number_of(self, tensor: torch.Tensor) -> int | None:
        return self.numbers.get(checksum(bytes_of(tensor)))

    def keep(self, array: torch.Tensor) -> str:
        """The path of a file with its bytes."""
        self.files += 1
        path = self.folder / f"array{self.files}"
        array.contiguous().numpy().tofile(path)
        return str(path)


def cells_of(tensor: torch.Tensor, elements: torch.Tensor) -> torch.Tensor:
    """Where each lies in the tensor's storage, as debugger/tape.h counts."""
    places = torch.full_like(elements, int(tensor.storage_offset()) + 1)
    for index, stride in zip(
        torch.unravel_index(elements, tensor.shape), tensor.stride(), strict=False
    ):
        places += index * stride
    return places * tensor.element_size() // CELL_BYTES - 1
