"""`python -m docs.tools.pictures DIR` retakes the pictures of the analyst's tutorial.

DIR is a folder in which the tutorial's commands were run.
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

IMAGES = Path(__file__).parents[1] / "images"
PARTS = {
    "effects": ("first.html", "#effects .grid"),
    "curves": ("review/report.html", "#curves .grid"),
    "thresholds": ("review/report.html", "#thresholds table"),
    "findings": ("committee/report.html", "#findings ul"),
}
HIDDEN = ".effect:nth-child(n+5), #thresholds tbody tr:nth-child(n+14), .to-contents"

folder = Path(sys.argv[1]).resolve()
shutil.copy(folder / "why.png", IMAGES / "loans-explanation.png")
with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 980, "height": 800})
    for name, (file, part) in PARTS.items():
        page.goto((folder / file).as_uri())
        page.add_style_tag(content=f"{HIDDEN} {{ display: none }}")
        page.locator(part).first.screenshot(path=IMAGES / f"loans-{name}.png")
