"""The whole of Table 1, against the paper, a second implementation and the committed results.

Its report is then read in a browser, as a newcomer would.
"""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from mcges import run_experiment
from mcges.errors import McgesWarning
from tests.browser import DESKTOP, PAPER, PHONE, PIXELS_PER_POINT, overflow, smallest_text

ROOT = Path(__file__).parents[1]


def read(path):
    return pd.read_csv(path, index_col=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.warns(McgesWarning, match="fewer rows than the 10 folds"):
        return run_experiment("table1", out=tmp_path_factory.mktemp("table1")).folder


def test_table_1_is_near_the_paper_and_equals_the_committed_one(folder):
    ours = read(folder / "accuracy.csv")
    paper = read(ROOT / "configs/published/table1.csv")
    comparable = ours.columns.drop(["MG^1", "MG^2", "MG"])
    assert (ours - paper)[comparable].abs().to_numpy().mean() <= 0.015
    independent = read(ROOT / "tests/reference/table1-independent.csv")
    assert (ours - independent).abs().to_numpy().mean() <= 0.014
    pd.testing.assert_frame_equal(ours, read(ROOT / "results/table1/accuracy.csv"), atol=1e-12)
    findings = (
        base.joinpath("findings.md").read_text("utf-8")
        for base in (folder, ROOT / "results/table1")
    )
    assert next(findings) == next(findings)


@pytest.mark.slow
def test_the_report_opens_with_the_verdict_and_says_what_each_method_is(folder, visit):
    page = visit(folder / "report.html")
    assert page.locator("h1").inner_text().startswith("Reproducing Table 1 of Mihaljević")
    assert "reproduces in part: 7 of 10" in page.locator(".findings > li").first.inner_text()
    assert page.locator("section").nth(1).get_attribute("id") == "methods"
    names = page.locator("#methods dt").all_inner_texts()
    assert names == read(ROOT / "configs/published/table1.csv").columns.tolist()
    assert ".csv" not in page.content()
    assert " misses " not in page.content()
    assert len([*folder.glob("figures/*")]) == 6


@pytest.mark.slow
def test_each_claim_has_one_verdict_its_place_and_its_figures(folder, visit):
    page = visit(folder / "report.html")
    verdicts = Counter(page.locator(".claims .verdicts").all_inner_texts())
    tally = "{holds} hold, {does not hold} do not hold and the data cannot tell for {cannot tell}"
    assert f"Of 17 claims, {tally.format_map(verdicts)}." in page.locator(".findings").inner_text()
    for claim in page.locator(".claims > li").all():
        assert claim.locator(".where").inner_text().startswith("Section 6, paragraph")
    assert "968" in page.locator("#claim-11 .note").first.inner_text()
    page.locator(".findings a[href='#claim-4']").click()
    for words in (
        "0.998 against 1.000",
        "a lead of 0.01 is ruled out",
        "refuted if a lead of 0.01",
    ):
        assert words in page.locator(":target").inner_text()
    assert page.locator(".claims a").count() == 0  # the other sections have one repeat's figures


def test_the_reader_chooses_whose_matrix_network_and_arcs_to_see(folder, visit):
    page = visit(folder / "report.html", PHONE)
    page.locator("summary", has_text="tictac").click()
    matrices, arcs = set(), pd.read_csv(folder / "statistics/arcs.csv")
    for method in ("DB_CL^1", "MG"):
        page.locator(".dataset[open]").get_by_text(method, exact=True).locator(
            "xpath=self::label"
        ).click()
        shown = page.locator(".tab:visible")
        assert shown.locator("h4").inner_text() == method
        assert shown.locator(".axis").all_inner_texts() == ["Predicted class", "True class"]
        matrices.add(shown.locator(".matrix").inner_text())
        own = arcs.query(
            "dataset == 'tictac' and method == @method "
            "and 'class' not in parent and 'class' not in child"
        ).iloc[0]
        first = shown.locator(".arcs span").first.inner_text()
        assert first.split()[:3:2] == [own.parent, own.child]
        assert f"{own.share:.0%}" in first
        drawn = "".join(shown.locator(".network text").all_text_contents())
        assert own.parent in drawn and own.child in drawn
    assert len(matrices) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("width", "least"), [(PHONE, 10.5), (DESKTOP, 10.5), (PAPER, 6.5 * PIXELS_PER_POINT)]
)
def test_no_text_is_too_small_and_none_runs_off_the_page(folder, visit, width, least):
    page = visit(folder / "report.html", width)
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    size, text = smallest_text(page)
    assert size >= least, text
    assert overflow(page) == 0


@pytest.mark.slow
def test_the_page_is_short_and_its_contents_are_always_a_click_away(folder, visit):
    page = visit(folder / "report.html")
    assert page.locator("html").evaluate("root => root.scrollHeight / innerHeight") < 15
    page.locator("#repeat").scroll_into_view_if_needed()
    assert 0 < page.locator(".to-contents").bounding_box()["y"] < 800
    page.locator(".to-contents").click()
    assert 0 <= page.locator("#contents").bounding_box()["y"] < 100
    assert page.locator("#time circle").count() == 10  # a mark a method
