"""Reads and writes Parquet. Nothing else needs pyarrow."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet  # type: ignore[import-untyped]

ROWS_IN_GROUP = 4096


def read_rows(table: Path, wanted: set[str]) -> Iterator[dict[str, Any]]:
    try:
        file = pyarrow.parquet.ParquetFile(table)
        columns = [name for name in file.schema_arrow.names if name.strip().lower() in wanted]
        for batch in file.iter_batches(batch_size=512, columns=columns, use_threads=False):
            yield from batch.to_pylist()
    except pyarrow.ArrowException as error:
        raise ValueError(error) from error


def write_rows(lines: Path, table: Path) -> None:
    """The first group decides the types. Arrow's own reader would take text for dates."""
    with lines.open(encoding="utf-8") as file:
        groups = iter(lambda: list(map(json.loads, itertools.islice(file, ROWS_IN_GROUP))), [])
        first = next(groups, [])
        try:
            schema = pyarrow.schema(pyarrow.infer_type(first) if first else [])
            with pyarrow.parquet.ParquetWriter(table, schema) as writer:
                for rows in itertools.chain([first], groups):
                    writer.write_table(pyarrow.Table.from_pylist(rows, schema))
        except pyarrow.ArrowException as error:
            raise ValueError(error) from error
