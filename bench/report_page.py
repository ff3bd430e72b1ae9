#!/usr/bin/env python3
"""Open a page of `cutriage report --format html` in Chromium, time it, and check that it works.

Needs `pip install playwright pillow` and a `chromium` on PATH.
"""

import argparse
import io
import random
import shutil
import time
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

GO = """(address) => { location.hash = address;
                       return new Promise(requestAnimationFrame).then(route); }"""
TIMES = """() => [performance.getEntriesByName("first-contentful-paint")[0].startTime,
                  performance.getEntriesByType("navigation")[0].loadEventEnd]"""
LINKED_COUNTS = """() => Object.values(JSON.parse(byId("report-data").textContent).tables)
    .flatMap((table) => table.rows.flatMap((row) => [row, ...Object.values(row.cells ?? {})]))
    .filter((cell) => cell.filter && cell.count > 0)
    .map((cell) => [kernelsAddress(cell.filter), cell.count])"""


def follow(page: Page, address: str, count: int) -> None:
    page.evaluate(GO, address)
    expect(page.locator("#found")).to_contain_text(f"{count:,} of ")
    first = page.locator("#results a").first.get_attribute("title")
    expect(page.locator("#detail h2")).to_have_text(first or "")


def browse(page: Page) -> None:
    """Goes the way a reader does: from a chart to a kernel, through a search, and back."""
    start = time.monotonic()
    page.locator("#overview .card a").first.click()
    page.wait_for_selector("#detail .source")
    print(f"from a chart to its first kernel: {time.monotonic() - start:.2f} s")

    chosen = page.locator("#results a").last
    path = chosen.get_attribute("title") or ""
    chosen.click()
    expect(page.locator("#detail h2")).to_have_text(path)
    longest = max(page.locator("#detail .line code").all_text_contents(), key=len)
    page.fill("#search", "no-kernel-holds-this")
    expect(page.locator("#results")).to_have_text("No kernel matches.")
    start = time.monotonic()
    page.check("#deep")
    page.fill("#search", f"{path} {longest}")
    expect(page.locator("#results")).not_to_have_text("No kernel matches.", timeout=120_000)
    print(f"a search of every source: {time.monotonic() - start:.2f} s")
    page.go_back()
    page.go_back()
    expect(page.locator("#overview")).to_be_visible()


def take_picture(page: Page, address: str, picture: Path) -> None:
    """The overview, and beside it the view at `address`."""
    width, height = 1240, 1280
    page.set_viewport_size({"width": width, "height": height})
    both = Image.new("RGB", (2 * width + 8, height), "#939bab")
    for place, view in enumerate(["#", address]):
        page.evaluate(GO, view)
        both.paste(Image.open(io.BytesIO(page.screenshot())), (place * (width + 8), 0))
    both.quantize(256, Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--links", type=int, default=50, help="how many of the counts to follow")
    parser.add_argument("--picture", type=Path, help="write a PNG such as docs/report.png")
    parser.add_argument("--view", default="#kernels", help="the address of its right half")
    options = parser.parse_args()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        faults: list[str] = []
        requests: list[str] = []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: requests.append(request.url))

        page.goto(options.page.resolve().as_uri())
        page.wait_for_function("() => performance.getEntriesByType('paint').length > 1")
        painted, loaded = page.evaluate(TIMES)
        print(f"overview painted: {painted / 1000:.2f} s; whole page read: {loaded / 1000:.2f} s")
        if options.picture:
            take_picture(page, options.view, options.picture)
            page.evaluate(GO, "#")
        browse(page)
        links = page.evaluate(LINKED_COUNTS)
        sample = random.Random(0).sample(links, min(options.links, len(links)))
        for address, count in sample:
            follow(page, address, count)
        print(f"{len(sample)} of {len(links)} counts followed: each leads to that many kernels")

    faults += [f"requested {url}" for url in requests[1:]]
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
