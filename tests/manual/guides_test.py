"""Runs the manual's console blocks on a copy of examples/, and compares what they print."""

import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from pages import FENCED, ROOT, all_pages, links

SAVE_AS = re.compile(r"Save this as `([^`]+)`:\n\n\Z")
PROGRESS = re.compile(r"^\[[#.]+\] \d+/\d+ .*\n", re.MULTILINE)
DURATION = re.compile(r"(?<= in )(\d+[hms])+(?=:)")


def pages_in_order() -> list[Path]:
    """A page may use what those before it in the README have left."""
    readme = ROOT / "README.md"
    pages = all_pages()
    linked = [file for file, _ in links(readme) if file in pages]
    return list(dict.fromkeys([readme, *linked, *pages]))


def run(command: str, folder: Path) -> str:
    programs = [Path(os.environ["CUTRIAGE_BINARY"]).parent, Path(sys.executable).parent]
    path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=os.environ | {"PATH": path, "CUDA_VISIBLE_DEVICES": ""},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout


def steady_lines(output: str) -> list[str]:
    """Without what depends on the machine's speed."""
    return [line.rstrip() for line in DURATION.sub("", PROGRESS.sub("", output)).splitlines()]


def matches(shown: list[str], printed: list[str]) -> bool:
    pattern = "".join(r"(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown)
    return re.fullmatch(pattern, "".join(line + "\n" for line in printed)) is not None


class Guides(unittest.TestCase):
    def check_session(self, page: Path, session: str, folder: Path) -> None:
        before, *steps = re.split(r"^\$ ", session, flags=re.MULTILINE)
        self.assertEqual(before, "", f"{page}: output without a command")
        for step in steps:
            command, _, output = step.partition("\n")
            shown, printed = steady_lines(output), steady_lines(run(command, folder))
            difference = difflib.unified_diff(shown, printed, "shown", "printed", lineterm="")
            with self.subTest(page=page.name, command=command):
                self.assertTrue(matches(shown, printed), "\n" + "\n".join(difference))

    def test_the_output_shown_is_what_is_printed(self) -> None:
        checked = set()
        with tempfile.TemporaryDirectory() as scratch:
            folder = shutil.copytree(ROOT / "examples", Path(scratch, "examples"))
            for page in pages_in_order():
                text = page.read_text()
                for block in FENCED.finditer(text):
                    if saved := SAVE_AS.search(text[: block.start()]):
                        (folder / saved[1]).write_text(block["body"])
                    elif block["language"] == "console":
                        self.check_session(page, block["body"], folder)
                        checked.add(page)
        self.assertEqual(set(ROOT.glob("docs/guides/*.md")) - checked, set())


unittest.main()
