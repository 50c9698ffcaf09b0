"""Pages in real browsers, those on PATH: Chromium by Playwright, and Firefox by Marionette.

`visit` gives Playwright's page. `view` runs a test in both browsers.
"""

import base64
import os
import shutil
import socket
import subprocess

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


def program(name, *other_names):
    """Its path. Without one the test is skipped, unless CI has installed everything."""
    if path := next(filter(None, map(shutil.which, [name, *other_names])), None):
        return path
    (pytest.fail if os.environ.get("REQUIRE_BROWSERS") else pytest.skip)(f"no {name} on PATH")


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright holds the thread's event loop, which Dask needs too."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = program("chromium")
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
        page.goto(path if isinstance(path, str) else path.as_uri())
        return page

    yield visit
    context.close()
    assert errors == []


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    marionette = pytest.importorskip("marionette_driver.marionette")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    files = {"gecko_log": str(folder / "log"), "workspace": str(folder)}
    path = program("firefox-esr", "firefox")
    driver = marionette.Marionette(port=port, bin=path, headless=True, **files)
    driver.start_session()
    driver.set_window_rect(width=DESKTOP + 50, height=900)
    yield driver
    driver.quit(in_app=False, clean=True)
    driver.cleanup()


class FirefoxPage:
    """Has the methods of Playwright's page that the tests in both browsers use."""

    def __init__(self, driver, address, width, is_dark):
        self.driver = driver
        driver.set_pref("layout.css.prefers-color-scheme.content-override", 0 if is_dark else 1)
        with driver.using_context("chrome"):  # no window can be as narrow as a phone
            driver.execute_script(f"gBrowser.selectedBrowser.style.maxWidth = '{width}px'")
        driver.navigate("about:blank")
        driver.navigate(address)

    def evaluate(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", [argument])

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def fill(self, selector, text):
        self.driver.find_element("css selector", selector).send_keys(text)

    def pdf(self, format):
        assert format == "A4"
        sheet = {"page": {"width": 21, "height": 29.7}, "background": True}
        return base64.b64decode(self.driver._send_message("WebDriver:Print", sheet, key="value"))


@pytest.fixture(params=["chromium", "firefox"])
def view(request):
    """`view(path, width, dark, part)` gives a page on a screen, at the id `part` if it is given."""

    def view(path, width=DESKTOP, dark=False, part=""):
        address = path.as_uri() + f"#{part}" * bool(part)
        if request.param == "firefox":
            return FirefoxPage(request.getfixturevalue("firefox"), address, width, dark)
        page = request.getfixturevalue("visit")(address, width)
        page.emulate_media(media="null", color_scheme="dark" if dark else "light")
        return page

    return view


def printed_text(page):
    """The text on each sheet of A4, in the order in which it stands there."""
    return _poppler(page, "pdftotext", "-layout", "-", "-").decode().split("\f")[:-1]


def printed_brightness(page):
    """Of the first sheet, from 0 for black to 1 for white."""
    bitmap = _poppler(page, "pdftoppm", "-gray", "-r", "10", "-singlefile")
    pixels = bitmap.split(b"\n", 3)[-1]
    return sum(pixels) / len(pixels) / 255


def _poppler(page, name, *options):
    command, pdf = [program(name), *options], page.pdf(format="A4")
    return subprocess.run(command, input=pdf, capture_output=True, check=True).stdout


def smallest_text(page):
    """The least size of any text on show, in pixels as drawn, and that text."""
    return page.evaluate(_SMALLEST_TEXT)


def overflow(page):
    """By how many pixels the page is wider than its window."""
    return page.evaluate("() => (r => r.scrollWidth - r.clientWidth)(document.documentElement)")
