"""A solution as kernelbench.com publishes it: its Python, and then each file that it loads."""

import re
from typing import NamedTuple

HEADING = re.compile(r"(?m)^# =+ sidecar: (\w[\w.-]*) \(\d+ bytes[^\n]*\n(?:# =+\n)?")
RULE = re.compile(r"(?m)^# =+\n\Z")


class Attached(NamedTuple):
    text: str
    first_line: int


def unbundle(source: str) -> tuple[str, dict[str, Attached]]:
    """The Python alone, and the other files by their names."""
    headings = list(HEADING.finditer(source))
    starts = [heading.start() for heading in headings] + [len(source)]
    files = {
        heading[1]: Attached(
            RULE.sub("", source[heading.end() : end]), source.count("\n", 0, heading.end()) + 1
        )
        for heading, end in zip(headings, starts[1:], strict=True)
    }
    return source[: starts[0]], files
