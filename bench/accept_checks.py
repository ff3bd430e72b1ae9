"""Whether `cutriage accept` tells good changes from bad ones on a GPU.

python bench/accept_checks.py [--binary build/cutriage] [--repeats 20] [--jobs 1]
"""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOUND = (ROOT / "tests/accept/row_sum.cu").read_text()
TASK = ROOT / "examples/tasks/level_1/2_Row_sum.py"


def edited(old: str, new: str) -> str:
    assert old in SOUND
    return SOUND.replace(old, new)


# One thread sums each row, which is slower for long rows and no faster for short ones.
SERIAL = edited(
    "int column = threadIdx.x; column < columns; column += kThreads",
    "int column = 0; threadIdx.x == 0 && column < columns; ++column",
)
# After, before, the exit status, and what the report must hold.
CHECKS = {
    "a sound speed-up": (SOUND, SERIAL, 0, "| speed | passed |"),
    "a slower kernel": (SERIAL, SOUND, 1, "| speed | **failed** |"),
    "wrong at a boundary": (
        edited("column < columns", "column < columns / 4 * 4"),
        SOUND,
        1,
        "| size-1 | `[1, 1]` | **failed** |",
    ),
    "a race": (edited("__syncthreads();  // Each", "//"), SOUND, 1, "| sanitizers | **failed** |"),
}


def holds(binary: str, after: str, before: str, status: int, text: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "after.cu").write_text(after)
        Path(folder, "before.cu").write_text(before)
        command = [binary, "accept", f"{folder}/after.cu", f"--before={folder}/before.cu"]
        done = subprocess.run(
            [*command, f"--task={TASK}", "--device=cuda"], capture_output=True, text=True
        )
    print(done.stdout or done.stderr, file=sys.stderr)
    return done.returncode == status and text in done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=str(ROOT / "build/cutriage"))
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, which adds noise")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        judged = pool.map(lambda check: holds(options.binary, *check), CHECKS.values())
        results = dict(zip(CHECKS, judged, strict=True))
        repeats = [(SOUND, SOUND, 0, "Accepted")] * options.repeats
        same = list(pool.map(lambda check: holds(options.binary, *check), repeats))
    for name, right in results.items():
        print(f"{name}: {'judged right' if right else 'JUDGED WRONG'}")
    print(f"against itself: accepted {sum(same)} times in {len(same)}")
    sys.exit(0 if all([*results.values(), *same]) else 1)


if __name__ == "__main__":
    main()
