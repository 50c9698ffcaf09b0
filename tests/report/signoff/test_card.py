"""The model card's figures, against slow and obvious ways to get them."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcges import MCDiscriminativeClassifier, NaiveBayes, export, load_dataset, load_model, query
from mcges.api import fit_file
from mcges.model import training
from mcges.model.file import read_model
from mcges.presets import build_preset
from mcges.report.signoff.bins import interval_labels
from mcges.report.signoff.card import card_of
from mcges.report.signoff.card_findings import card_findings
from mcges.report.signoff.pages import card_page
from mcges.tables.columns.notation import Notation
from mcges.tables.encoding.column import Column
from tests.assessment.made_up import loans

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SAMPLES = Path(__file__).parents[2] / "samples"


def card(classifier, positive=None):
    return card_of(classifier, classifier.model_, positive)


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
    np.testing.assert_allclose(home.log_odds[:, 0], log_odds - np.average(log_odds, weights=rows))
    assert home.rows.tolist() == rows.tolist()
    np.testing.assert_allclose(home.rates[:, 0], (y == "bad").groupby(X["home"]).mean())


def test_a_smoothed_effect_is_the_mean_log_odds_with_the_others_held(mgd):
    X, _ = loans(3_000)
    home = effect_of(card(mgd), "home")
    held = [np.diff(mgd.predict_log_proba(X.assign(home=value))).mean() for value in home.labels]
    np.testing.assert_allclose(home.log_odds[:, 0], held - np.average(held, 0, home.rows), 0, 1e-6)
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
    monkeypatch.setattr(training, "MOST_PAIRS", 1)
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
    for words in ("400 rows of loans", "2-fold cross-validation", "of the “bad” rows", checksum):
        assert words in page
    assert "Unknown" not in page


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("model-v1-*.json")), ids=lambda p: p.stem)
def test_the_card_of_a_released_file_says_what_is_unknown(path, tmp_path):
    export(load_model(path), tmp_path / "card.html")
    page = (tmp_path / "card.html").read_text(encoding="utf-8")
    assert "What it was trained on is unknown." in page
    assert ("file holds the training rows" in page) == read_model(path).model.holds_training_rows
