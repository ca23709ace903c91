"""Opens pages on a desktop, on a phone and for A4 paper, and lists what can't be read."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

FAULTS = Path(__file__).with_name("faults.js").read_text("utf-8")
VIEWS = {"desktop": (1280, "screen"), "phone": (390, "screen"), "paper": (718, "print")}
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
BAD_PAGE = """
<p style="font-size: 8px">small</p>
<p style="width: 2em; overflow: hidden; white-space: nowrap">too long for its box</p>
<p class="legend"><span>twice</span><span>twice</span><i style="background: red">&nbsp;</i></p>
<details><summary>folded</summary>unprinted</details>
"""


def faults(page: Page, view: str) -> list[str]:
    width, media = VIEWS[view]
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(media=media)
    # On a screen, a reader opens the folded sections. On paper, they must open by themselves.
    page.eval_on_selector_all(
        "details", "(all, open) => all.forEach(x => x.open = open)", media == "screen"
    )
    return page.evaluate(FAULTS, media == "print")


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
    page = browser.new_page()
    page.set_content(BAD_PAGE)
    noticed = {fault.partition(":")[0] for fault in faults(page, "paper")}
    assert noticed == {"small type", "clipped", "same entry", "no colour", "hidden"}, noticed

    found = []
    for path in map(Path, sys.argv[1:]):
        page.goto(path.resolve().as_uri())
        for view in VIEWS:
            found += [f"{path.name}, {view}: {fault}" for fault in faults(page, view)]
            page.screenshot(path=path.with_suffix(f".{view}.png"), full_page=True)
        page.pdf(path=path.with_suffix(".pdf"), format="A4")
print("\n".join(found) or "The pages can be read.")
sys.exit(bool(found))
