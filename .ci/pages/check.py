"""Opens pages on screens of three sizes and for A4 paper, and lists what can't be read."""

import argparse
import base64
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

FAULTS = Path(__file__).with_name("faults.js").read_text("utf-8")
VIEWS = {
    "desktop": (1280, "screen"),
    "tablet": (768, "screen"),
    "phone": (390, "screen"),
    "paper": (718, "print"),
}
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
BAD_PAGE = """
<p style="font-size: 8px">small</p>
<p style="width: 2em; overflow: hidden; white-space: nowrap">too long for its box</p>
<p class="legend"><span>twice</span><span>twice</span><i style="background: red">&nbsp;</i></p>
<details><summary>folded</summary>unprinted</details>
<p style="width: 2em; overflow-wrap: anywhere">unbreakable</p>
<p>سؤال → جواب</p>
<div class="error">wrong</div>
<div class="timeline">
  <p class="legend"><span><i style="background: red"></i>Ann (1)</span>
  <span><i style="background: blue"></i>Ann (2)</span></p>
  <span>ask</span><svg><path d="M0 0H9V9z"/><path d="M0 0H9V9z"/></svg>
  <span>time</span><div class="axis"></div>
</div>
<h2>Left behind</h2>
<div style="break-before: page"><img height="1200" src="data:image/svg+xml;base64,PLOT"></div>
"""
BAD_PLOT = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 90 1200"/>'
KINDS = {
    *("small type", "clipped", "same entry", "no colour", "hidden", "broken word", "not isolated"),
    *("backwards", "no reason", "colour changes", "covered", "no unit", "sliced", "left behind"),
}
# Prints a number, unseen, at each heading and at the first thing below it that isn't a lead-in.
MARK_HEADINGS = """() => {
  const all = [...document.querySelectorAll(
    "h2, h3, caption, tbody th, img, dd, figcaption, p:not(.lead-in), .said",
  )].filter((x) => x.checkVisibility());
  const isHeading = (x) => x.matches("h2, h3, caption");
  const mark = (n) => `<b style="position: absolute; font-size: 2px; color: white">@${n}@</b>`;
  return all.filter(isHeading).map((heading, n) => {
    const below = all.slice(all.indexOf(heading)).find((x) => !isHeading(x));
    const text = heading.textContent;
    heading.insertAdjacentHTML("afterbegin", mark(n));
    below.insertAdjacentHTML(below.matches("img") ? "afterend" : "afterbegin", mark(n));
    return text;
  });
}"""


def faults(page: Page, view: str) -> list[str]:
    width, media = VIEWS[view]
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(media=media)
    # On a screen, a reader opens the folded sections. On paper, they must open by themselves.
    page.eval_on_selector_all(
        "details", "(all, open) => all.forEach(x => x.open = open)", media == "screen"
    )
    return page.evaluate(FAULTS, media == "print")


def headings_left_behind(page: Page) -> list[str]:
    """Those that are printed on another page than what they head."""
    headings = page.evaluate(MARK_HEADINGS)
    with TemporaryDirectory() as folder:
        page.pdf(path=(path := Path(folder, "marked.pdf")), format="A4")
        printed = subprocess.check_output(["pdftotext", "-raw", path, "-"], text=True)
    sheets = [re.findall(r"@(\d+)@", sheet) for sheet in printed.split("\f")]
    together = {int(number) for sheet in sheets for number in sheet if sheet.count(number) == 2}
    return [f"left behind: {text}" for n, text in enumerate(headings) if n not in together]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pages", type=Path, nargs="+")
parser.add_argument("--pictures", action="store_true", help="also save each view, which is slow")
args = parser.parse_args()

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
    page = browser.new_page()
    page.set_content(BAD_PAGE.replace("PLOT", base64.b64encode(BAD_PLOT).decode()))
    noticed = {x.partition(":")[0] for x in faults(page, "paper") + headings_left_behind(page)}
    assert noticed == KINDS, noticed ^ KINDS

    found = []
    for path in args.pages:
        page.goto(path.resolve().as_uri())
        for view in VIEWS:
            found += [f"{path.name}, {view}: {fault}" for fault in faults(page, view)]
            if args.pictures and view != "paper":
                page.screenshot(path=path.with_suffix(f".{view}.png"), full_page=True)
        if args.pictures:
            page.pdf(path=path.with_suffix(".pdf"), format="A4")
        found += [f"{path.name}, paper: {fault}" for fault in headings_left_behind(page)]
print("\n".join(found) or "The pages can be read.")
sys.exit(bool(found))
