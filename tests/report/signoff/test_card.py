"""The model card's figures, against slow and obvious ways to get them."""

import hashlib
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcges import (
    MCDiscriminativeClassifier,
    NaiveBayes,
    contributions,
    export,
    load_dataset,
    load_model,
    query,
)
from mcges.api import Knowledge, fit_file
from mcges.assessment.spread import Spread
from mcges.model import profiling
from mcges.model.bins import interval_labels
from mcges.model.file import read_model
from mcges.presets import build_preset
from mcges.report.signoff import card as cards
from mcges.report.signoff.card import card_of
from mcges.report.signoff.card_findings import card_findings, marks_of
from mcges.report.signoff.pages import card_page
from mcges.tables.columns.notation import Notation
from mcges.tables.encoding.column import Column
from tests.assessment.made_up import loans
from tests.report.signoff.support import card, words

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SAMPLES = Path(__file__).parents[2] / "samples"


def effect_of(card, name):
    return next(effect for effect in card.effects if effect.column.name == name)


def page_of(path):
    saved = read_model(path)
    return card_page(card_of(saved, saved.model))


@pytest.fixture(scope="module")
def mgd():
    return MCDiscriminativeClassifier(monotone={"income": 1}, positive="good").fit(*loans(3_000))


def test_a_counted_effect_is_what_a_query_on_that_feature_alone_gives():
    X, y = loans(1_000)
    fitted = build_preset("TAN").fit(X, y)
    home = effect_of(card(fitted, "bad"), "home")
    bad = np.array([query(fitted, {"home": value})["bad"] for value in home.labels])
    rows = X["home"].value_counts()[home.labels].to_numpy()
    log_odds = np.log(bad / (1 - bad))
    prior = query(fitted, {})["bad"]
    np.testing.assert_allclose(home.log_odds[:, 0], log_odds - np.log(prior / (1 - prior)))
    assert home.rows.tolist() == rows.tolist()
    np.testing.assert_allclose(home.rates[:, 0], (y == "bad").groupby(X["home"]).mean())


def test_a_smoothed_effect_is_the_mean_log_odds_with_the_others_held(mgd):
    X, _ = loans(3_000)
    home = effect_of(card(mgd), "home")
    held = [np.diff(mgd.predict_log_proba(X.assign(home=value))).mean() for value in home.labels]
    np.testing.assert_allclose(np.diff(home.log_odds[:, 0]), np.diff(held), 0, 1e-6)
    reach = dict(zip(home.labels, home.reach[:, 0], strict=True))
    assert 0 < reach["own"] < reach["other"] < 1  # the rarest value is the least sure


def test_the_map_shows_the_planted_interaction_and_the_card_the_constraint(mgd):
    found = card(mgd, "bad")
    assert {*found.interactions[0].names} == {"age", "home"}
    cells = found.interactions[0].table()
    home = "bin" if found.interactions[0].names[0] == "home" else "other_bin"
    young, *_, old = cells.loc[cells[home] == "rent", "log_odds"]
    assert young > 0.4 > -0.2 > old
    income = effect_of(found, "income")
    assert (np.diff(income.log_odds[: len(income.column.cuts) + 1, 0]) <= 1e-9).all()
    assert "As income rises" in card_page(found)


def test_many_classes_show_no_interaction_that_the_model_lacks():
    iris = load_dataset("iris")
    reader = card(NaiveBayes().fit(iris.features, iris.labels)).reader
    (table,) = reader.together([(2, 3)])
    np.testing.assert_allclose(table - table[:1] - table[:, :1] + table[:1, :1], 0, atol=1e-9)


def test_pairs_that_are_not_examined_are_counted(monkeypatch):
    monkeypatch.setattr(profiling, "MOST_PAIRS", 1)
    assert "joins 2 other pairs" in card_page(card(build_preset("TAN").fit(*loans(500))))


def test_a_large_effect_of_a_few_rows_is_pointed_out():
    X, y = loans(1_000)
    X.loc[y.index[y == "bad"][:9], "home"] = "boat"
    details = [f.detail for f in card_findings(card(NaiveBayes().fit(X, y))) if f.alert]
    assert any("“boat” in home" in text and "9 training rows" in text for text in details)


@pytest.mark.parametrize(
    ("unit", "cuts", "labels"),
    [
        ("", [1207.5, 40_000], ["up to 1,207.5", "1,207.5 to 40,000", "over 40,000"]),
        ("%", [0.075], ["up to 7.5%", "over 7.5%"]),
        ("date", [1_704_067_200], ["up to 2024-01-01", "over 2024-01-01"]),
        ("duration", [5 * 86_400], ["up to 5 days", "over 5 days"]),
    ],
)
def test_intervals_are_in_the_columns_own_unit(unit, cuts, labels):
    assert interval_labels(cuts, Column("x", cuts=cuts, notation=Notation(unit=unit))) == labels


def test_the_card_of_a_file_says_how_it_was_trained_and_which_file_it_is(tmp_path):
    pd.concat(loans(400), axis=1).to_csv(tmp_path / "loans.csv", index=False)
    path = tmp_path / "model.json"
    fit_file(tmp_path / "loans.csv", "status", path, method="NB", positive="bad", folds=2, jobs=1)
    page, checksum = page_of(path), hashlib.sha256(path.read_bytes()).hexdigest()
    for fact in ("400 rows of loans", "2-fold cross-validation", "of the “bad” rows", checksum):
        assert fact in page
    assert "Unknown" not in page


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("model-v1-*.json")), ids=lambda p: p.stem)
def test_the_card_of_a_released_file_says_what_is_unknown(path, tmp_path):
    export(load_model(path), tmp_path / "card.html")
    page = (tmp_path / "card.html").read_text(encoding="utf-8")
    assert "What it was trained on is unknown." in page
    assert ("file holds the training rows" in page) == (read_model(path).model.holds == "rows")


def fitted_on(table, folder, **options):
    table.to_csv(folder / "table.csv", index=False)
    return fit_file(folder / "table.csv", "status", method="NB", folds=3, jobs=1, **options)


def headlines(card):
    return [finding.headline for finding in card_findings(card)]


@pytest.mark.parametrize(("bad", "good"), [("bad", "good"), (1.0, 0.0), (True, False)])
def test_the_held_out_figures_are_of_the_class_that_the_card_is_asked_for(bad, good, tmp_path):
    X, y = loans(600)
    table = X.assign(status=np.where(y == "bad", bad, good))
    of_good, of_bad = (fitted_on(table, tmp_path, positive=str(label)) for label in (good, bad))
    stored = of_bad.model_.training.validation.measures
    for found in (card(of_good, str(bad)), card(of_bad)):
        for name in ("recall", "precision"):
            assert found.held_out.measures[name] == pytest.approx(stored[name])
    assert headlines(card(of_good, str(bad))) == headlines(card(of_bad))


def test_of_three_classes_no_other_classs_figures_stand_in(tmp_path):
    X, y = loans(600)
    table = X.assign(status=y.mask((y == "bad") & (X["age"] < 35), "lost"))
    page = card_page(card(fitted_on(table, tmp_path, positive="bad"), "lost"))
    assert "“bad” rows" not in words(page, "findings")
    assert "The recall and precision of “lost” were not measured" in words(page, "training")


def test_with_costs_the_trivial_accuracy_is_that_of_the_commonest_class(tmp_path):
    table = pd.concat(loans(600), axis=1)
    fitted = fitted_on(table, tmp_path, knowledge=Knowledge(costs=[("bad", "good", 9)]))
    share = (table["status"] == "good").mean()
    assert f"commonest answer gets {share:.0%}" in words(card_page(card(fitted)), "findings")


def test_a_useless_model_is_called_so_first_even_from_an_older_file(tmp_path):
    X, _ = loans(900)
    fitted = fitted_on(X.assign(status=["bad", *["good"] * 9] * 90), tmp_path)
    expected = [
        "It never predicts “bad”.",
        "Its decisions are no better than always giving the same answer.",
        "Its probabilities are no better than giving every row the same ones.",
    ]
    assert headlines(card(fitted))[:3] == expected
    fitted.model_.training.decisions = None
    assert headlines(card(fitted))[:3] == expected
    useful = fitted_on(pd.concat(loans(4_000), axis=1), tmp_path)
    assert not any(finding.alert for finding in card_findings(card(useful)))


def test_the_note_counts_the_features_that_are_drawn(monkeypatch):
    X, y = loans(1_000)
    noise = np.random.default_rng(0).normal(0, 0.1, (1_000, 6))
    X = X.assign(**{f"echo{n}": X["noise"] + noise[:, n] for n in range(6)})
    found = card(MCDiscriminativeClassifier().fit(X, y))
    for most in (2, len(found.features) + 1):
        monkeypatch.setattr(cards, "MOST_NODES", most)
        assert found.network_notes()[0].startswith(f"Only {len(found.diagram().nodes) - 1} of ")
    assert "matters only when one is not observed" in " ".join(found.network_notes())


def test_an_effect_against_its_rates_one_of_few_rows_and_an_imposed_one_are_marked():
    """Treatment helps, but goes to the gravely ill, so more of the treated die."""
    random = np.random.default_rng(0)
    gravity = random.normal(size=3_000)
    is_treated = gravity + random.normal(0, 0.7, 3_000) > 0
    y = random.logistic(size=3_000) < 2.5 * gravity - 1.2 * is_treated
    X = pd.DataFrame({"gravity": gravity, "treated": is_treated, "ward": "a", "age": gravity[::-1]})
    X.loc[np.flatnonzero(y & (gravity < 0))[:6], "ward"] = "b"
    options = {"monotone": {"age": 1}, "keep_features": ["ward", "age"]}
    found = card(MCDiscriminativeClassifier(**options).fit(X, y))
    notes = {e.column.name: " ".join(marks_of(found, e).notes) for e in found.effects}
    assert "Runs against its own rates: taken alone, the rows of “False”" in notes["treated"]
    assert "Rests on few rows, under 20: “b” (6 rows)" in notes["ward"]
    assert "its direction was a constraint" in notes["age"]
    assert notes["gravity"] == ""
    assert all(note in words(card_page(found), "effects") for note in notes.values())


def test_a_counted_effect_of_a_few_rows_is_withheld():
    X, y = loans(1_000)
    X.loc[:1, "home"] = "boat"
    found = card(build_preset("TAN").fit(X, y))
    tables = found.tables()
    for table in (tables["effects"], tables["interactions"]):
        is_few = table["rows"].between(1, 4)
        assert (is_few.any(), table.loc[is_few, "log_odds"].isna().all()) == (True, True)
    assert re.search(r"boat \*? ?withheld 2 ", words(card_page(found), "effects"))


@pytest.mark.parametrize(
    ("numbers", "labels"),
    [
        ([0, 1, 2, 9], ["0", "1", "2 to 4", "over 4"]),
        ([-3, 1, 2, 9], ["up to 0", "1", "2 to 4", "over 4"]),
        ([0, 1.2, 2, 9], ["up to 0.5", "0.5 to 1.5", "1.5 to 4.5", "over 4.5"]),
    ],
)
def test_the_intervals_of_a_count_name_whole_numbers(numbers, labels):
    assert interval_labels([0.5, 1.5, 4.5], spread=Spread.of(np.array(numbers, float))) == labels


def test_the_card_explains_its_terms_before_it_uses_them(mgd):
    page = card_page(card(mgd))
    assert not re.search(r"odds|AUC|interval|fold|recall|precision", words(page, "findings"))
    assert re.findall(r'<section id="(\w+)"', page)[1] == "reading"
    assert "+0.69 is \N{MULTIPLICATION SIGN}2" in words(page, "reading")
    assert re.search(r"<h3>\w+ with \w+: the odds of “good”</h3>", page)
    assert not re.search(r"\d\.5 to \d+\.5 ", words(page, "interactions"))


@pytest.mark.parametrize("method", ["MGD", "NB"])
def test_an_effect_on_the_card_is_that_values_reason(method):
    X, y = loans(2_000)
    fitted = build_preset(method, **{"max_parents": 0} if method == "MGD" else {})
    fitted.set_params(positive="bad").fit(X, y)
    home = effect_of(card(fitted), "home")
    on_card = X["home"].map(dict(zip(home.labels, home.log_odds[:, 0], strict=True)))
    np.testing.assert_allclose(on_card.astype(float), contributions(fitted, X)["c_home"], atol=1e-6)


def test_features_without_effect_are_not_said_to_be_relied_on():
    random = np.random.default_rng(0)
    fitted = NaiveBayes().fit(
        pd.DataFrame(random.random((60, 4)), columns=list("abcd")), [0, 1] * 30
    )
    assert not [f for f in card_findings(card(fitted)) if f.section == "importance"]


def test_a_year_has_no_comma():
    assert interval_labels([1995.5, 1999.5])[1] == "1995.5 to 1999.5"
