"""The card's calculator, filled in as a reader would fill it, in Chromium with no network."""

import shutil

import numpy as np
import pandas as pd
import pytest

from mcges import NaiveBayes, export, load_dataset, load_table, predictions
from mcges.model import family
from mcges.presets import build_preset
from mcges.report.signoff import calculator
from tests.model.notations import JUNK, NOTATIONS, fitted_on_text
from tests.model.random_models import METHODS, SEEDS, quietly, random_model

# Many cases at once, as typing each through the browser's protocol would take minutes.
FILL_IN = """cases => cases.map(cells => {
  for (const label of document.querySelectorAll("#calculator-form > label")) {
    const [control, cell] = [label.control, cells[label.textContent]];
    const box = control.parentNode.querySelector("[type=checkbox]");
    if (box) box.checked = cell === null;
    if (!control.options) control.value = cell ?? "";
    else control.selectedIndex = [...control.options].findIndex(
      option => option.text === (cell === null ? "(missing)" : cell ?? "not observed"));
  }
  document.querySelector("#calculator-form").dispatchEvent(new Event("input"));
  const all = query => [...document.querySelectorAll(query)];
  return {
    prediction: document.querySelector(".prediction").textContent,
    chances: all(".chances data").map(figure => Number(figure.value)),
    reasons: all(".reasons tr").map(
      row => [row.dataset.feature, Number(row.querySelector("data").value)]),
  };
})"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, timeout=0).new_context(offline=True)


@pytest.fixture
def card_of(browser, tmp_path):
    page, faults = browser.new_page(), []
    page.set_default_timeout(300_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))

    def opened(classifier):
        export(classifier, tmp_path / "card.html")
        page.goto((tmp_path / "card.html").as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def assert_same(page, classifier, rows, unobserved, has_reasons=True):
    unobserved = [*unobserved, *classifier.model_.features_unused]
    cases = rows.drop(columns=unobserved).astype(object)
    found = page.evaluate(
        FILL_IN,
        [
            {name: None if pd.isna(c) else str(c) for name, c in case.items()}
            for _, case in cases.iterrows()
        ],
    )
    expected = quietly(
        predictions, classifier, rows, proba=True, contributions=True, unobserved=unobserved
    )
    assert [each["prediction"] for each in found] == list(expected["prediction"])
    chances = expected[[f"p_{label}" for label in classifier.classes_]]
    np.testing.assert_allclose([each["chances"] for each in found], chances, 0, 1e-9)
    if has_reasons:
        reasons = [[dict(each["reasons"]).get(name, 0) for name in rows] for each in found]
        parts = expected[[f"c_{name}" for name in rows]]
        if len(classifier.classes_) == 2 and classifier.model_.positive_class() is None:
            is_second = expected["prediction"] == classifier.classes_[1]
            parts = parts.mul(2 * is_second - 1, axis=0)  # reasons are then for the prediction
        np.testing.assert_allclose(reasons, parts, 0, 2e-9)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS[:8])
def test_it_gives_mcgess_probabilities_and_reasons(card_of, seed):
    classifier, rows = random_model(seed)
    page, random = card_of(classifier), np.random.default_rng(seed)
    used, has_reasons = classifier.features_used_, METHODS[seed] != "AODE"
    assert_same(page, classifier, rows, [], has_reasons)
    for n_unobserved in range(1, len(used) + 1):
        unobserved = random.permutation(used)[:n_unobserved].tolist()
        assert_same(page, classifier, rows[:10], unobserved, has_reasons)


def test_so_it_does_from_sparse_tables(card_of, monkeypatch):
    monkeypatch.setattr(family, "SMALL_TABLE", 0)
    car = load_dataset("car")
    names = list(car.features.columns)
    classifier = build_preset("MG_NB", required_arcs=[(parent, names[-1]) for parent in names[:4]])
    page = card_of(classifier.fit(car.features[::37], car.labels[::37]))
    for unobserved in ([], names[:2], names[-1:]):
        assert_same(page, classifier, car.features[::111], unobserved)


def test_typing_changes_the_answer_and_a_bad_number_withdraws_it(card_of, tmp_path):
    days = pd.date_range("2024-01-01", periods=90).strftime("%Y-%m-%d")
    lines = [f"{n}%,{days[n]},{'ab'[n > 40]},{n // 45}" for n in range(90)]
    (tmp_path / "t.csv").write_text("\n".join(["rate,day,job,y", *lines]))
    table = quietly(load_table, tmp_path / "t.csv", "y", numeric=["day"])
    classifier = NaiveBayes().fit(table.features, table.labels)
    page = card_of(classifier)
    answer = page.locator("#calculator-answer")

    def assert_shows(**case):
        shown = float(answer.locator("data").first.get_attribute("value"))
        assert shown == pytest.approx(classifier.predict_one(case)["0"], abs=1e-9)
        assert answer.locator(".reasons tr").count() == len(case)

    assert_shows()
    page.get_by_label("rate", exact=True).fill("6")
    assert_shows(rate="6%")
    page.get_by_label("day", exact=True).fill("2024-03-01")
    page.get_by_label("job", exact=True).select_option(label="b")
    assert_shows(rate="6%", day="2024-03-01", job="b")
    for name, text in [("day", "2024-02-30"), ("rate", "1,5,")]:
        page.get_by_role("button", name="Clear all").click()
        assert_shows()
        page.get_by_label(name, exact=True).fill(text)
        assert answer.inner_text().startswith(f"{name} needs a")


@pytest.mark.variants
@pytest.mark.parametrize("notation", NOTATIONS)
def test_a_number_is_read_as_its_column_was_written(card_of, notation):
    classifier, written, numbers = fitted_on_text(notation)
    typed = dict(zip(written["x"], numbers["x"], strict=True)) | NOTATIONS[notation].others
    typed.pop("0.03", None)  # beside the field's own percent sign, that is 0.03%
    page = card_of(classifier)
    found = page.evaluate(FILL_IN, [{"x": text} for text in typed])
    expected = quietly(classifier.predict_proba, pd.DataFrame({"x": list(typed.values())}))
    np.testing.assert_allclose([each["chances"] for each in found], expected, 0, 1e-9)
    for text in JUNK:
        page.get_by_role("textbox").fill(text)
        assert page.locator("#calculator-answer").inner_text().startswith("x needs")


def test_a_card_says_why_it_has_no_calculator(tmp_path, monkeypatch):
    monkeypatch.setattr(calculator, "MOST_NUMBERS", 5)
    export(random_model(5)[0], tmp_path / "card.html")
    page = (tmp_path / "card.html").read_text("utf-8")
    assert "too large for a page" in page and "calculator-model" not in page
