"""`python -m cutriage._tables.convert MODE FROM TO FORMAT` converts between tables and JSON Lines.

MODE is `rows` or `tasks` to read a table, or `write`. FORMAT is the end of the table's name.
"""

import contextlib
import csv
import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cutriage._tables import delimited
from cutriage._tables.columns import CODE, PROBLEM, ROW_COLUMNS, TASK, TASK_COLUMNS

LACKS_PACKAGE = 3
# A file that does not name the column this early is not unpacked to its end.
BYTES_TRIED = 32 << 20


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """In one step, as another run may be reading the rows in the cache."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def as_line(row: dict[str, Any]) -> bytes:
    return json.dumps(row, default=as_text).encode() + b"\n"


def unpacked_lines(table: Path, needed: str) -> Iterator[bytes]:
    with gzip.open(table) as file:
        found = False
        while (found or file.tell() < BYTES_TRIED) and (line := file.readline(BYTES_TRIED)):
            found = found or needed.encode() in line.lower()
            yield line


def csv_lines(table: Path, gzipped: bool, wanted: set[str], needed: str) -> Iterator[bytes]:
    with gzip.GzipFile(table) if gzipped else table.open("rb") as file:
        text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
        yield from map(as_line, delimited.read_rows(text, wanted, needed))


def read_lines(table: Path, form: str, wanted: set[str], needed: str) -> Iterator[bytes]:
    if form == ".parquet":
        from cutriage._tables import parquet

        return map(as_line, parquet.read_rows(table, wanted))
    if form.startswith((".csv", ".tsv")):
        return csv_lines(table, form.endswith(".gz"), wanted, needed)
    return unpacked_lines(table, needed)


def as_far_as_readable(lines: Iterator[bytes]) -> Iterator[bytes]:
    """The rows before the place where a file is cut off or damaged still count."""
    started = False
    try:
        for line in lines:
            started = True
            yield line
    except (EOFError, gzip.BadGzipFile, zlib.error, csv.Error) as error:
        if not started:
            raise ValueError(error) from error
        yield b"\n" + as_line({PROBLEM: f"{error}; the rest was not read"})


def main(mode: str, source: str, target: str, form: str) -> None:
    with replacing(Path(target)) as partial:
        if mode == "write":
            from cutriage._tables import parquet

            parquet.write_rows(Path(source), partial)
            return
        wanted, needed = (ROW_COLUMNS, CODE) if mode == "rows" else (TASK_COLUMNS, TASK)
        lines = as_far_as_readable(read_lines(Path(source), form, wanted, needed))
        with partial.open("wb") as file:
            repeats = mode == "tasks" and "json" not in form
            file.writelines(dict.fromkeys(lines) if repeats else lines)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except ImportError:
        print(f"it needs pyarrow: run `{sys.executable} -m pip install pyarrow`", file=sys.stderr)
        sys.exit(LACKS_PACKAGE)
    except (OSError, ValueError) as error:
        sys.exit(" ".join(str(error).split()))
