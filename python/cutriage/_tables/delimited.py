"""Reads the rows of a CSV or TSV file, as scripts and spreadsheets save them."""

import csv
import itertools
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from cutriage._tables.columns import CODE, NUMBERS, PROBLEM, TASK, TRUTH

SEPARATORS = ",;\t|"
# A title or a note may stand above the header.
LINES_TRIED = 50
MISSING = {"", "-", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"}
TRUTHS = {"true", "yes", "1", "1.0", "false", "no", "0", "0.0"}


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def names_in(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return ["_".join(cell.lower().split()) for cell in cells]


def find_header(lines: Iterator[str], needed: str) -> Header | None:
    """The first line that names the column. It shows the separator too."""
    for number, line in enumerate(itertools.islice(lines, LINES_TRIED), 1):
        if "\0" in line:
            raise ValueError("it is binary or UTF-16, as it holds NUL bytes; save it as UTF-8")
        for separator in SEPARATORS:
            if needed in (names := names_in(line, separator)):
                return Header(number, separator, names)
    return None


def value_of(name: str, cell: str, separator: str) -> object:
    """None for a missing value. An error says what the cell should be."""
    if name in (CODE, TASK):
        return cell
    word = cell.strip()
    if name not in NUMBERS and name != TRUTH:
        return word
    if word.lower() in MISSING:
        return None
    if name == TRUTH:
        if word.lower() not in TRUTHS:
            raise ValueError("True or False")
        return word
    # Spreadsheets part their cells with semicolons where the comma is the decimal mark.
    if separator == ";" or not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", word):
        word = word.replace(",", ".")
    try:
        return float(word)
    except ValueError:
        raise ValueError("a number such as 1234.5") from None


def row_of(cells: list[str], line: int, header: Header, wanted: set[str]) -> dict[str, Any]:
    names = header.names
    if "".join(cells[len(names) :]).strip() or wanted.intersection(names[len(cells) :]):
        return {
            PROBLEM: f"line {line}: the row has {len(cells)} cells and the header {len(names)}; "
            f"a cell with a line break or {header.separator!r} in it needs double quotes"
        }
    row: dict[str, Any] = {}
    for name, cell in zip(names, cells, strict=False):
        try:
            if name in wanted:
                row[name] = value_of(name, cell, header.separator)
        except ValueError as error:
            row[PROBLEM] = f"line {line}: {name} is {cell[:40]!r}, not {error}; going on without it"
    return row


def read_rows(file: Iterable[str], wanted: set[str], needed: str) -> Iterator[dict[str, Any]]:
    """None if no header names the column `needed`."""
    csv.field_size_limit(sys.maxsize)
    lines = iter(file)
    header = find_header(lines, needed)
    if header is None:
        return
    for name in sorted(wanted):
        if header.names.count(name) > 1:
            raise ValueError(f"line {header.line}: two columns are called {name}")
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield row_of(cells, line, header, wanted)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: the quotes of the row do not pair up ({error})") from error
