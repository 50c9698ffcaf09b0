"""The evaluation's page and the card, in a browser."""

import re

import pandas as pd
import pytest

from mcges import evaluate, export, load_dataset
from mcges.presets import build_preset
from tests.assessment.made_up import loans
from tests.browser import PAPER, PHONE, PIXELS_PER_POINT, overflow, smallest_text

pytestmark = pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")

MARKUP = "</title></svg></script><b id=planted>$x$ &amp; {{ 1 }}\"'"
LONG = "a_name_that_goes_on_" * 4
CLIPPED = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1).length"


def with_markup(rows, seed):
    X, y = loans(rows, seed)
    X = X.replace({"rent": f"={MARKUP}", "own": LONG})
    X = X.rename(columns={"home": f"home{MARKUP}", "age": LONG})
    return X, y.replace({"bad": f"z{MARKUP}"}).rename(f"status{MARKUP}")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    plain = build_preset("MGD").fit(*loans(2_000))
    export(plain, folder / "card.html")
    evaluate(plain, *loans(600, 1), positive="bad", by="home", out=folder / "plain")
    X, y = with_markup(600, 1)
    X.iloc[:5, 1] = f"new{MARKUP}"
    tan = build_preset("TAN").fit(*with_markup(2_000, 0))
    evaluate(tan, X, y, by=X.columns[1], out=folder / "markup")
    glass = load_dataset("glass")
    many = build_preset("AODE").fit(glass.features[::2], glass.labels[::2])
    evaluate(many, glass.features[1::2], glass.labels[1::2], out=folder / "many")
    return folder


@pytest.mark.variants
@pytest.mark.parametrize("width", [PHONE, PAPER])
@pytest.mark.parametrize("name", ["card.html", "markup/report.html", "many/report.html"])
def test_a_page_fits_and_can_be_read(folder, visit, name, width):
    page = visit(folder / name, width)
    page.locator("details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
    assert overflow(page) == 0
    size, text = smallest_text(page)
    assert size >= (6 * PIXELS_PER_POINT if width == PAPER else 10), text
    if width == PAPER:  # paper cannot scroll
        assert page.locator(".scroll").evaluate_all(CLIPPED) == 0


def test_findings_come_first_and_every_link_and_chart_works(folder, visit):
    page = visit(folder / "plain/report.html")
    assert re.match(r"Findings\s+It finds \d+% of the “bad” rows", page.inner_text("main"))
    targets = page.locator("a").evaluate_all("links => links.map(a => a.getAttribute('href'))")
    assert all(page.locator(target).count() == 1 for target in set(targets))
    charts = page.locator(".plot > svg:visible, .network svg").all()
    assert len(charts) >= 6
    assert min(chart.bounding_box()["height"] for chart in charts) > 80
    assert not re.search(r"\b(nan|None|inf)\b", page.inner_text("main"))
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0


def test_users_text_stays_text_on_the_page_and_in_a_spreadsheet(folder, visit):
    page = visit(folder / "markup/report.html")
    assert page.locator("#planted").count() == 0
    assert page.title().startswith(f"status{MARKUP}")
    for section, start in {"groups": "=", "drift": "new", "effects": "home", "curves": "z"}.items():
        assert f"{start}{MARKUP}" in page.inner_text(f"#{section}")
    assert f"'={MARKUP}" in pd.read_csv(folder / "markup/measures.csv")["group"].tolist()
