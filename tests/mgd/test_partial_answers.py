"""Given part of a case, MGD answers as the data do."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from benchmarks.partial import misses, plain_and_directed
from mcges import MCDiscriminativeClassifier as MGD
from mcges import McgesWarning, contributions, load_dataset, load_model, predictions, query
from mcges.mgd import arcs, marginals
from tests.working import ENTRIES, working_table


def related(n_classes, rows=4000):
    """Strong causes that are partly correlated, one of them idle, and an interaction."""
    rng = np.random.default_rng(n_classes)
    shared = rng.normal(size=(rows, 1))
    X = pd.DataFrame(
        (rng.normal(size=(rows, 5)) + shared * [1, 1, 1, 0, 0]).round(), columns=[*"abcde"]
    )
    score = X["a"] - 0.7 * X["b"] + 1.5 * X["d"] + X["d"] * (X["e"] > 0) + rng.logistic(size=rows)
    return X, pd.qcut(score, n_classes, labels=False)


@pytest.mark.parametrize(
    ("n_classes", "directions"), [(2, None), (2, {"a": 1, "b": -1, "d": 1}), (3, None)]
)
def test_one_finding_gets_its_rate(n_classes, directions, tmp_path):
    X, y = related(n_classes)
    MGD(directions).fit(X, y).save(tmp_path / "model.json")
    found = misses(load_model(tmp_path / "model.json"), X, y)
    assert len(found) > 40 and not found.any()


def test_so_it_does_where_the_features_all_but_decide_the_class():
    cars = load_dataset("car")
    assert not misses(MGD().fit(cars.features, cars.labels), cars.features, cars.labels).any()


def suppressed(rows, seed):
    """Forty related numbers. The class follows x0 less x1, and x1 alone says nothing."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 40)) + rng.normal(size=(rows, 1))).add_prefix("x")
    return X, 2 * X["x0"] - X["x1"] + rng.logistic(size=rows) > 0


def test_in_a_small_table_a_number_that_alone_says_nothing_is_not_made_to_say_much():
    (X, y), (new_X, new_y) = suppressed(250, 0), suppressed(3000, 1)
    found = predictions(MGD().fit(X, y), new_X, proba=True, unobserved=X.columns.drop("x1"))
    assert log_loss(new_y, found.iloc[:, 1:]) < 1.05 * np.log(2)


def test_a_small_model_that_misses_says_so(monkeypatch):
    monkeypatch.setattr(arcs.Describer, "_depends", lambda *_: False)
    monkeypatch.setattr(marginals, "ROUNDS", [(1, 1.0)])
    with pytest.warns(McgesWarning, match=r"Given only x\d, for \d+ rows, it puts"):
        query(MGD().fit(*suppressed(400, 0)), {"x1": 1})


def test_a_model_that_misses_says_so(monkeypatch):
    monkeypatch.setattr(marginals, "ROUNDS", [(1, 1.0)])
    cars = load_dataset("car")
    with pytest.warns(McgesWarning, match="partial cases are rough.*training rows had"):
        query(MGD().fit(cars.features, cars.labels), {"safety": "low"})


def test_arcs_for_missed_features_keep_to_their_room(monkeypatch):
    cars = load_dataset("car")

    def n_arcs():
        return len(MGD().fit(cars.features, cars.labels).model_.background.links)

    with_room = n_arcs()
    monkeypatch.setattr(arcs, "MOST_ADDED_CELLS", 0)
    assert n_arcs() < with_room


def with_copies(rows, n_copies, correlation):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(rows + 3000, 1))
    copies = correlation**0.5 * z + (1 - correlation) ** 0.5 * rng.normal(size=(len(z), n_copies))
    return copies, rng.logistic(size=len(z)) < 2 * z[:, 0]


@pytest.mark.variants
@pytest.mark.parametrize("as_categories", [False, True])
@pytest.mark.parametrize(
    ("rows", "n_copies", "correlation"),
    [(2000, 50, 1), (300, 20, 1), (300, 20, 0.998), (1000, 40, 0.94)],
)
def test_copies_do_no_harm(rows, n_copies, correlation, as_categories):
    X, y = with_copies(rows, n_copies, correlation)
    X = np.digitize(X, [-1, -0.3, 0.3, 1]).astype(str) if as_categories else X
    many, one = (
        log_loss(y[rows:], MGD().fit(each[:rows], y[:rows]).predict_proba(each[rows:]))
        for each in (X, X[:, :1])
    )
    assert many < one + 0.015


@pytest.mark.slow
def test_a_near_copy_whose_departures_matter_is_used():
    rng = np.random.default_rng(0)
    price, is_cut = rng.normal(size=3000), rng.random(3000) < 0.01
    X = pd.DataFrame({"list": price, "paid": price - is_cut})
    assert MGD().fit(X, rng.logistic(size=3000) < 5 * is_cut + price - 2).features_used_ == list(X)


def test_a_copy_cannot_undo_a_direction_and_is_named():
    X, y = with_copies(0, 1, 1)
    frame = pd.DataFrame({"charge": (0.17 * X[:, 0]).round(2), "minutes": X[:, 0]})
    fitted = MGD({"minutes": -1}).fit(frame, y)
    assert np.ptp(fitted.predict_proba(frame)[:, 1]) < 0.01
    assert "charge is a near copy of minutes" in fitted.model_.constraints[-1]


def test_a_looser_twin_that_works_against_a_direction_is_named():
    X, y = with_copies(0, 2, 0.9)
    with pytest.warns(McgesWarning, match="'x1' moves with 'x0', and its effect works against"):
        assert MGD({0: -1}).fit(X, y).model_.doubts


def test_the_order_of_rows_changes_nothing():
    rng = np.random.default_rng(0)
    X, order = pd.DataFrame(rng.normal(size=(60_000, 2)), columns=[*"ab"]), rng.permutation(60_000)
    first, second = MGD().fit(X, X["a"] > 0), MGD().fit(X.iloc[order], X["a"].iloc[order] > 0)
    assert (first.predict(X) == (X["a"] > 0)).all()
    pd.testing.assert_frame_equal(contributions(first, X), contributions(second, X), atol=1e-12)
    np.testing.assert_allclose(first.feature_importances_, second.feature_importances_, atol=1e-12)


@pytest.mark.working
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", ENTRIES, ids=lambda path: path.stem)
def test_one_finding_gives_its_rate_on_the_working_tables(path):
    table = working_table(path)
    for classifier in plain_and_directed(table):
        assert misses(classifier, table.features, table.labels).mean() <= 0.02
