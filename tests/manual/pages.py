"""The manual's pages, as prose and fenced blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)


def all_pages() -> list[Path]:
    return sorted([*ROOT.glob("*.md"), *ROOT.glob("examples/*.md"), *ROOT.glob("docs/**/*.md")])


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link that stays in the repository."""
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    targets = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose)
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in targets]


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
