"""MGD as an estimator, and what a user can declare."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from mcges import InputError
from mcges import MCDiscriminativeClassifier as MGD
from tests.mgd.generated import labels, loans, log_odds, numbers


@parametrize_with_checks([MGD()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_neither_threads_nor_seed_nor_row_order_change_a_prediction():
    X, y = loans(40_000)
    one = MGD().fit(X, y)
    two = MGD(n_jobs=2, random_state=5).fit(X[::-1], y[::-1])
    np.testing.assert_array_equal(one.predict_proba(X[:500]), two.predict_proba(X[:500]))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotone_feature_stays_so_whatever_the_others_hold(sign):
    X, y = loans(3000)  # the risk rises with age given a record, and else falls
    classifier = MGD(monotone={"age": sign, "income": -1, "record": 1}, positive="late").fit(X, y)
    assert ("age", "record") in classifier.interactions_
    others = X[:60]
    grids = {"age": np.arange(10.0, 80), "income": np.arange(0.0, 90), "record": ["no", "yes"]}
    for name, direction in classifier.monotone.items():
        rows = pd.concat([others.assign(**{name: value}) for value in grids[name]])
        scores = log_odds(classifier, rows).reshape(-1, len(others))
        assert (direction * np.diff(scores, axis=0) >= -1e-12).all()


def test_a_monotone_fit_keeps_the_slope_that_is_allowed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(-1, 1, 6000), "kind": rng.choice(["a", "b"], 6000)})
    y = labels(np.where(X.kind == "a", 2, -2) * X.dose, rng)
    classifier = MGD(monotone={"dose": 1}).fit(X, y)
    ends = pd.DataFrame({"dose": [-0.9, 0.9] * 2, "kind": ["a", "a", "b", "b"]})
    rises = np.diff(log_odds(classifier, ends))[::2]
    np.testing.assert_allclose(rises, [3.6, 0], atol=0.6)


def test_a_true_direction_costs_nothing():
    X, y = loans(4000)
    free, bound = (
        log_loss(
            y[1000:], MGD(monotone, positive="late").fit(X[:1000], y[:1000]).predict_proba(X[1000:])
        )
        for monotone in (None, {"income": -1, "assets": -1})
    )
    assert bound < 1.003 * free


def test_an_ordered_category_is_monotone_in_its_own_order():
    rng = np.random.default_rng(0)
    grades = pd.CategoricalDtype(["low", "fair", "unused", "high", "top"], ordered=True)
    codes = rng.choice([0, 1, 3, 4], 2000)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, dtype=grades)})
    y = labels(np.array([-2, 1, 0, 0, 2])[codes], rng)
    classifier = MGD(monotone={"grade": 1}).fit(X, y)
    scores = log_odds(classifier, pd.DataFrame({"grade": grades.categories}))
    assert (np.diff(scores) >= 0).all() and scores[-1] - scores[0] > 3


def test_special_codes_stand_outside_a_monotone_order():
    rng = np.random.default_rng(0)
    months = np.concatenate([rng.integers(0, 100, 1000), np.repeat([-9, 50.5], 100)])
    y = np.concatenate([labels(months[:1000] / 30 - 2, rng), np.repeat([1, 0], 100)])
    classifier = MGD({0: 1}, special={0: [-9, 50.5]}).fit(months[:, None], y)
    code, low, middle, other_code = classifier.predict_proba([[-9], [-8], [50], [50.5]])[:, 1]
    assert code > 0.9 > middle > low > other_code
    assert classifier.model_.columns[0].state_names[-2:] == ("-9", "50.5")


def test_declared_cuts_are_kept_exactly_even_where_empty():
    X, y = loans()
    classifier = MGD(cuts={"age": [65, 5, 25, 26], "assets": []}).fit(X, y)
    assert classifier.cut_points_["age"].tolist() == [5, 25, 26, 65]
    assert classifier.cut_points_["assets"].tolist() == []


@pytest.mark.parametrize("weight", [None, 0.25])
def test_every_interval_holds_the_least_bin(weight):
    X, y = loans()
    classifier = MGD(min_bin=200).fit(X, y, weight and np.resize([weight, 1], len(y)))
    for name, cuts in classifier.cut_points_.items():
        assert len(cuts) and np.bincount(np.searchsorted(cuts, X[name].dropna())).min() >= 200


def test_class_weights_multiply_the_odds():
    X, y = loans()
    plain = log_odds(MGD().fit(X, y), X)
    balancing = np.log((y == "good").sum() / (y == "late").sum())
    for given, shift in ({"late": 3}, np.log(3)), ("balanced", balancing):
        np.testing.assert_allclose(log_odds(MGD(class_weight=given).fit(X, y), X), plain + shift)


def test_weights_of_importance_move_the_fit():
    X, y = loans()
    chances = MGD().fit(X, y, np.where(y == "late", 1, 0.3)).predict_proba(X)[:, 1]
    assert chances.mean() > (y == "late").mean() + 0.15


def test_arcs_are_required_forbidden_and_limited():
    X, y = loans()
    assert MGD(max_parents=0).fit(X, y).arcs_ == []
    forbidden = [("age", "record"), ("record", "age"), ("home", "assets"), ("status", "income")]
    required = [("colour", "home"), ("record", "home")]
    classifier = MGD(required_arcs=required, forbidden_arcs=forbidden).fit(X, y)
    assert set(required) <= set(classifier.arcs_)
    assert not set(forbidden) & set(classifier.model_.all_arcs)
    assert "income" not in classifier.features_used_


def test_an_idle_feature_is_left_out_unless_it_is_kept():
    rng = np.random.default_rng(0)
    X = numbers(1000, 12, rng)
    y = labels(2 * X.x0, rng)
    idle = MGD().fit(X, y).model_.features_unused
    assert idle and idle[0] in MGD(keep_features=idle[:1]).fit(X, y).features_used_


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"monotone": {"agee": 1}}, "'agee', which is no feature. Did you mean 'age'"),
        ({"monotone": {"age": 2}}, "Give 1 for rising"),
        ({"monotone": {"age": 1, 0: -1}}, "'age' twice"),
        ({"monotone": {"home": 1}}, "no order"),
        ({"monotone": ["age"]}, "dictionary by column"),
        ({"cuts": {"home": [1]}}, "only to numbers"),
        ({"cuts": {"age": [30, 30]}}, "none twice"),
        ({"cuts": {"age": ["old"]}}, "finite numbers"),
        ({"special": {"age": [np.inf]}}, "finite numbers"),
        ({"cuts": {"age": [18]}, "min_bin": 100}, "rows with 'age' <= 18, but min_bin"),
        ({"min_bin": 0}, "whole number from 1"),
        ({"class_weight": {"lat": 2}}, "Did you mean 'late'"),
        ({"class_weight": {"late": 0}}, "above 0"),
        (
            {
                "required_arcs": [("age", "home"), ("record", "home")],
                "forbidden_arcs": [("age", "record"), ("record", "age")],
            },
            "links the parents",
        ),
    ],
)
def test_a_contradiction_is_named(declared, message):
    with pytest.raises(InputError, match=message):
        MGD(**declared).fit(*loans(200))


def test_monotone_needs_two_classes():
    X, _ = loans(200)
    with pytest.raises(InputError, match="needs two classes, and 'home' has 3"):
        MGD(monotone={"age": 1}).fit(X.drop(columns="home"), X.home)


@pytest.mark.parametrize(
    "cells",
    [
        [1.0] * 60,
        [np.nan] * 60,
        [np.nan] * 30 + [1.0] * 30,
        np.linspace(-1, 1, 60) * 1.7e308,
        1 + np.arange(60) * np.finfo(float).eps,
        np.arange(60) * 5e-324,
        [f"id{row}" for row in range(60)],
        pd.date_range("2020-01-01", periods=60),
    ],
)
def test_odd_columns_give_probabilities(cells):
    X, y = pd.DataFrame({"odd": cells, "plain": np.arange(60) % 7}), np.arange(60) // 20
    chances = MGD().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
