"""Record every task under a folder on one core, and print the CPU seconds that each takes.

Each task is recorded in a fork of one process, as lint does it, so PyTorch is imported once. That
time is printed apart. Run it with a Python that has PyTorch.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path


def record(task: Path, folder: Path) -> dict:
    from cutriage._workers.recorder import CAUSE, answer

    before = os.times()
    cause = answer({"task": str(task), "seconds": 300}, [], folder, lambda _: {})
    after = os.times()
    CAUSE.unlink()
    row = {"task": str(task), "seconds": sum(after[2:4]) - sum(before[2:4]), "error": cause}
    if not cause:
        recording = json.loads((folder / "task.json").read_text())
        results = json.dumps(recording["call"]["results"])
        row["results"] = "data" if ".bin" in results else "none" if results == "[]" else "shapes"
        row["variants"] = [variant["difference"] for variant in recording["variants"]]
        row["bytes"] = sum(file.stat().st_size for file in folder.iterdir())
    return row


def summary(name: str, rows: list[dict]) -> str:
    made = [row for row in rows if not row["error"]]
    worst = max(rows, key=lambda row: row["seconds"])
    return (
        f"{name}: {len(made)} of {len(rows)} record, "
        f"median {statistics.median(row['seconds'] for row in rows):.2f} s, "
        f"worst {worst['seconds']:.1f} s ({Path(worst['task']).stem}); "
        f"{sum(row['results'] == 'data' for row in made)} with the results' data, "
        f"{sum(bool(row['variants']) for row in made)} with variants, "
        f"{sum(row['bytes'] for row in made) / 2**30:.1f} GiB"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, nargs="+", help="task files, or folders of them")
    parser.add_argument("--rows", action="store_true", help="also print a JSON line for each task")
    options = parser.parse_args()
    places = [place.resolve() for place in options.tasks]
    tasks = [t for p in places for t in (sorted(p.rglob("*.py")) if p.is_dir() else [p])]
    if not tasks:
        parser.error("there is no task")

    os.environ |= {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))
    from cutriage._workers.recorder import import_for_shapes

    import_for_shapes()
    print(f"importing PyTorch: {time.process_time():.1f} s", flush=True)
    groups: dict[str, list[dict]] = {}
    for task in tasks:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            row = record(task, Path(folder))
        groups.setdefault(task.parent.name, []).append(row)
        if options.rows or row["error"]:
            print(json.dumps(row), flush=True)
    rows = [row for group in groups.values() for row in group]
    for name, group in (groups | {"all": rows}).items():
        print(summary(name, group))
    return int(any(row["error"] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
