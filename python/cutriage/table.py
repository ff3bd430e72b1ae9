"""`python -m cutriage.table rows|tasks|write FROM TO` converts between Parquet and JSON Lines."""

import contextlib
import itertools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LACKS_PACKAGE = 3

try:
    import pyarrow.parquet  # type: ignore[import-untyped]
except ImportError:
    print(f"it needs pyarrow: run `{sys.executable} -m pip install pyarrow`", file=sys.stderr)
    sys.exit(LACKS_PACKAGE)

TASK_COLUMNS = {"op_name", "level_id", "task_id", "pytorch_code_functional"}
ROW_COLUMNS = TASK_COLUMNS | {
    "kernel_name",
    "cuda_code",
    "cuda_speedup_native",
    "correct",
    "max_diff",
}
ROWS_IN_GROUP = 4096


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


def read_rows(table: Path, wanted: set[str]) -> Iterator[dict[str, Any]]:
    file = pyarrow.parquet.ParquetFile(table)
    columns = [name for name in file.schema_arrow.names if name.strip().lower() in wanted]
    for batch in file.iter_batches(batch_size=512, columns=columns, use_threads=False):
        yield from batch.to_pylist()


def write_rows(lines: Path, table: Path) -> None:
    """The first group decides the types. Arrow's own reader would take text for dates."""
    with lines.open(encoding="utf-8") as file:
        groups = iter(lambda: list(map(json.loads, itertools.islice(file, ROWS_IN_GROUP))), [])
        first = next(groups, [])
        schema = pyarrow.schema(pyarrow.infer_type(first) if first else [])
        with pyarrow.parquet.ParquetWriter(table, schema) as writer:
            for rows in itertools.chain([first], groups):
                writer.write_table(pyarrow.Table.from_pylist(rows, schema))


def main(mode: str, source: str, target: str) -> None:
    with replacing(Path(target)) as partial:
        if mode == "write":
            write_rows(Path(source), partial)
            return
        rows = read_rows(Path(source), ROW_COLUMNS if mode == "rows" else TASK_COLUMNS)
        lines = (json.dumps(row, default=as_text) + "\n" for row in rows)
        with partial.open("w") as file:
            file.writelines(lines if mode == "rows" else dict.fromkeys(lines))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        sys.exit(" ".join(str(error).split()))
