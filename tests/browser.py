"""Pages in a real browser: Playwright drives the Chromium on PATH, which reaches no network."""

import shutil

import pytest

PHONE, DESKTOP = 360, 1280
PAPER = 703  # A4 less the page's margins, in CSS pixels
PIXELS_PER_POINT = 4 / 3

_SMALLEST_TEXT = """() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), sizes = [];
  while (texts.nextNode()) {
    const text = texts.currentNode.data.trim(), element = texts.currentNode.parentElement;
    if (!text || !element.checkVisibility() || element.closest("title, style")) continue;
    const svg = element.closest("svg"), units = svg?.viewBox.baseVal;
    const box = svg?.getBoundingClientRect();
    const scale = units?.width ? Math.min(box.width / units.width, box.height / units.height) : 1;
    sizes.push([parseFloat(getComputedStyle(element).fontSize) * scale, text]);
  }
  return sizes.reduce((least, next) => next[0] < least[0] ? next : least);
}"""


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright holds the thread's event loop, which Dask needs too."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """`visit(path, width)` gives Playwright's page. An error in its console fails the test."""
    context, errors = browser.new_context(offline=True), []
    context.on("weberror", lambda fault: errors.append(fault.error))
    context.on("console", lambda line: line.type == "error" and errors.append(line.text))

    def visit(path, width=DESKTOP):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media="print" if width == PAPER else "screen")
        page.goto(path.as_uri())
        return page

    yield visit
    context.close()
    assert errors == []


def smallest_text(page):
    """The least size of any text on show, in pixels as drawn, and that text."""
    return page.evaluate(_SMALLEST_TEXT)


def overflow(page):
    """By how many pixels the page is wider than its window."""
    return page.locator("html").evaluate("root => root.scrollWidth - root.clientWidth")
