"""What an evaluation says, on tables with a planted fault and without."""

import re

import numpy as np
import pandas as pd
import pytest

from mcges import MCDiscriminativeClassifier, NaiveBayes, evaluate
from mcges.report.signoff.findings import findings_of
from mcges.report.signoff.pages import evaluation_page
from tests.assessment.made_up import loans
from tests.assessment.simulated import ages, coded, zeros
from tests.report.signoff.support import said, words

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::mcges.McgesWarning")


@pytest.fixture(scope="module")
def fitted():
    return MCDiscriminativeClassifier(positive="bad").fit(*loans(4_000))


def true_to(classifier, X):
    """Labels for which the classifier's probabilities are the true ones."""
    luck = np.random.default_rng(0).random((len(X), 1))
    at = (classifier.predict_proba(X).cumsum(axis=1)[:, :-1] < luck).sum(axis=1)
    return pd.Series(classifier.classes_[at], X.index)


@pytest.fixture(scope="module")
def rows(fitted):
    X, _ = loans(12_000, seed=1)
    return X, true_to(fitted, X)


def without(X, y, dropped):
    return X[~dropped], y[~dropped]


def votes(n_rows, seed):
    """Three classes, of which "abstain" is rare and never the likeliest."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({name: random.choice(list("abc"), n_rows) for name in ("town", "job")})
    yes = 0.2 + 0.3 * (X["town"] == "a") + 0.3 * (X["job"] == "b")
    y = np.where(random.random(n_rows) < yes, "yes", "no")
    return X, pd.Series(np.where(random.random(n_rows) < 0.06, "abstain", y))


def test_true_probabilities_are_believed_only_on_enough_rows(fitted, rows):
    X, y = rows
    assert said(evaluate(fitted, X, y), "calibration").startswith(
        "Its probabilities can be believed"
    )
    few = said(evaluate(fitted, X[:300], y[:300]), "calibration")
    assert few.startswith("There are too few rows to tell")
    assert "within 0.9 to 1.1" in few


@pytest.mark.parametrize(("positive", "fault"), [("bad", "too low"), ("good", "too high")])
def test_more_events_than_expected_are_called_so_with_the_figures(fitted, rows, positive, fault):
    X, y = without(*rows, (rows[1] == "good") & (np.arange(12_000) % 3 == 0))
    text = said(evaluate(fitted, X[:2_000], y[:2_000], positive=positive), "calibration")
    expected = fitted.predict_proba(X[:2_000])[:, list(fitted.classes_).index(positive)].sum()
    ratio = (y[:2_000] == positive).sum() / expected
    assert f"of “{positive}” cannot be taken at face value: they are {fault}." in text
    assert f"observed over expected is {ratio:.2f} (" in text
    assert "The slope is" in text


def test_weights_that_restore_the_rows_restore_the_verdict(fitted, rows):
    X, y = without(*rows, (rows[1] == "good") & (np.arange(12_000) % 2 == 0))
    found = evaluate(fitted, X, y, weights=np.where(y == "good", 0.2, 0.1))
    assert said(found, "calibration").startswith("Its probabilities can be believed")
    assert "By weight, that is" in said(found, "thresholds")


@pytest.mark.parametrize("positive", [None, "yes"])
def test_every_class_is_checked(positive):
    X, y = votes(3_000, 1)
    y[:130] = "abstain"
    found = evaluate(NaiveBayes().fit(*votes(8_000, 0)), X, y, positive=positive)
    assert "“abstain” cannot be taken at face value: they are too low" in said(found, "calibration")
    figures = found.classes.set_index(["class", "measure"])["low"]
    assert figures["abstain", "observed_over_expected"] > 1.3
    assert {"abstain", "no", "yes"} <= {*found.calibration["class"]}


def test_weighted_classes_are_said_to_tilt_the_probabilities_and_nothing_else():
    X, y = loans(9_000)
    tilted = MCDiscriminativeClassifier(class_weight={"bad": 8}).fit(X[:3_000], y[:3_000])
    found = evaluate(tilted, X[3_000:], y[3_000:], by=np.arange(6_000) % 2)
    assert [f.section for f in findings_of(found) if f.alert] == ["calibration"]
    before, after = said(found, "calibration").split("With the weights taken out")
    assert ("too high" in before, "too high" in after) == (True, False)


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_the_smallest_of_forty_shops_is_named_and_shown_if_it_lost_its_events(
    fitted, rows, positive
):
    shops = pd.Series(np.arange(12_000) % 40, name="shop").map("shop {}".format)
    dropped = (shops == "shop 7") & (rows[1] == "bad") & (np.arange(12_000) // 40 % 4 > 0)
    found = evaluate(fitted, *without(*rows, dropped), by=shops[~dropped], positive=positive)
    assert "It works unevenly across shop, and worst for “shop 7”" in said(found, "groups")
    assert re.search(r"0\.\d\d times as many “bad” rows as it expects", said(found, "groups"))
    assert "Some gap is usual" not in said(found, "groups")
    assert re.search(r"^shop 7 ! ", str(found), re.MULTILINE)
    assert "shop 7 fares worse" in words(evaluation_page(found), "groups")
    assert found.groups.query("verdict == 'fault'")["group"].tolist() == ["shop 7"]


def test_groups_that_are_alike_are_called_so_only_on_enough_rows(fitted, rows):
    (X, y), halves = rows, pd.Series(np.arange(12_000) % 2, name="half")
    many = said(evaluate(fitted, X, y, by=halves), "groups")
    assert many.startswith("Every group of half fares about as well")
    assert "0.05 in AUC" in many
    few = said(evaluate(fitted, X[:400], y[:400], by=halves[:400]), "groups")
    assert re.match(r"There are too few rows .* looks worst is “[01]”", few)


def test_a_class_that_is_never_predicted_comes_first():
    found = evaluate(NaiveBayes().fit(*votes(3_000, 0)), *votes(1_000, 1))
    first = findings_of(found)[0]
    assert (first.headline, first.alert) == ("It never predicts “abstain” for these rows.", True)


def test_a_model_that_is_no_better_than_the_trivial_one_is_said_first(fitted, rows):
    X, y = rows
    found = findings_of(evaluate(fitted, X[:2_000], y[-2_000:].to_numpy()))
    assert [finding.headline for finding in found[:2]] == [
        "Its decisions are no better than always answering “good”.",
        "Its probabilities are no better than giving every row the same ones.",
    ]
    assert not any(finding.alert for finding in findings_of(evaluate(fitted, X, y)))


def test_with_costs_the_trivial_accuracy_is_still_that_of_the_commonest_class():
    X, y = votes(1_000, 1)
    costs = {"abstain": {"yes": 40, "no": 40}}
    found = evaluate(NaiveBayes().fit(*votes(3_000, 0)), X, y, costs=costs)
    assert f"Always answering “no” gets {(y == 'no').mean():.0%}" in said(found, "measures")
    assert "than always answering “abstain”" in said(found, "measures")


def accounts(n_rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"months": coded(random, n_rows), "claims": zeros(random, n_rows)})
    X = X.assign(age=ages(random, n_rows), branch=1.0)
    risk = 0.1 + X["age"] / 200 + 0.3 * (X["claims"] > 0) + 0.2 * (X["months"] == -9)
    return X, random.random(n_rows) < risk


@pytest.fixture(scope="module")
def on_accounts():
    special = {"months": [-9, -8]}
    return MCDiscriminativeClassifier(special=special).fit(*accounts(3_000, 0))


@pytest.mark.parametrize(
    ("column", "change", "sentence"),
    [
        ("months", lambda c: c.replace({-9: -8, -8: -9}), r"months: “-[89]” went from"),
        ("claims", lambda c: 100 * c, r"claims: .* lie outside the training range"),
        ("claims", lambda c: c / 100, r"claims: “0 to \d+.*” went from"),
        ("age", lambda c: c.mask(c.index < 20, 999), r"range of 18 to 79, 20 of them at 999"),
        ("age", lambda c: c.mask(c.index < 40), r"40 rows hold a blank that training never had"),
        ("branch", lambda c: c + 4, r"branch \(not used\): 2,000 rows lie outside"),
    ],
)
def test_each_kind_of_drift_is_named(on_accounts, column, change, sentence):
    X, y = accounts(2_000, 1)
    text = said(evaluate(on_accounts, X.assign(**{column: change(X[column])}), y), "drift")
    assert text.startswith(f"These rows differ from the training rows in {column}.")
    assert re.search(sentence, text)


def test_rows_resemble_the_training_rows_only_if_there_are_enough_and_none_is_odd(on_accounts):
    X, y = accounts(2_000, 1)
    X["claims"] = X["claims"].clip(upper=2_000)
    assert said(evaluate(on_accounts, X, y), "drift").startswith("These rows resemble")
    assert said(evaluate(on_accounts, X[:150], y[:150]), "drift").startswith("There are too few")
    X.loc[0, "age"] = 999
    text = said(evaluate(on_accounts, X, y), "drift")
    assert ("resemble" in text, "training range: 999 in age" in text) == (False, True)


def test_no_table_lets_a_few_rows_be_told_apart_by_their_scores(fitted, rows):
    X, y = (part[:300] for part in rows)
    found = evaluate(fitted, X, y, by=pd.Series(np.arange(300) < 12, name="new"))
    sizes = found.groups.set_index("group")["rows"]
    for table in (found.curves, found.thresholds):
        for group, lines in table.groupby("group"):
            flagged = np.unique([0, *(lines["share_flagged"] * sizes[group]).round(), sizes[group]])
            assert np.diff(flagged).min() >= 5
    assert found.calibration["rows"].min() >= 5
