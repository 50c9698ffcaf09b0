"""HNB against Weka, and against the paper's formulas written out."""

from itertools import permutations, product
from math import log, prod

import numpy as np
import pandas as pd
import pytest

from mcges import HNB, InputError, load_dataset
from mcges.baselines import hnb
from mcges.model.description import describe
from tests.baselines.small_tables import Counts, table, with_unseen
from tests.model.random_models import quietly

# Weka 3.6.14's HNB, fitted on all rows: the conditional log-likelihood, and row 50's posterior.
WEKA = {
    "car": (-364.050429989, [0.029909272332, 0.062923641633, 0.732242850562, 0.174924235473]),
    "voting": (-55.646637798, [0.999999754914, 2.45086e-07]),
    "tictac": (-401.399158234, [0.057537509975, 0.942462490025]),
    "lymphography": (-17.442699161, [0.000208605772, 0.992230715113, 0.007550572809, 1.0106306e-5]),
}


@pytest.mark.parametrize("name", WEKA)
def test_posteriors_equal_wekas(name):
    data, (log_likelihood, posterior) = load_dataset(name), WEKA[name]
    fitted = HNB().fit(data.features, data.labels)
    log_p = fitted.predict_log_proba(data.features)
    np.testing.assert_allclose(np.exp(log_p[50]), posterior, rtol=0, atol=1e-11)
    is_true = data.labels.to_numpy()[:, None] == fitted.classes_
    assert log_p[is_true].sum() == pytest.approx(log_likelihood, abs=1e-8)


def information(count, i, j):
    total = 0
    for a, b, c in product(count.values[i], count.values[j], count.values["y"]):
        if both := count(**{i: a, j: b}, y=c):
            total += both * log(both * count(y=c) / count(**{i: a}, y=c) / count(**{j: b}, y=c))
    return total


@pytest.mark.parametrize("n_features", [1, 2, 5])
def test_it_equals_its_slow_twin_also_on_unseen_values(n_features, monkeypatch):
    monkeypatch.setattr(hnb, "CELLS_AT_ONCE", 50)
    X, y, weights = table(n_features)
    count, rows, m = Counts(X, y, weights), with_unseen(X), 0.5
    W = {pair: information(count, *pair) for pair in permutations(X, 2)}

    def given_hidden_parent(i, row, c):
        if not (parents := [j for j in row if j != i]):
            return count.estimate(m, {i: row[i]}, {"y": c})
        chances = [count.estimate(m, {i: row[i]}, {j: row[j], "y": c}) for j in parents]
        return np.average(chances, weights=[W[i, j] for j in parents])

    def joint(row, c):
        return count.estimate(m, {"y": c}, {}) * prod(given_hidden_parent(i, row, c) for i in row)

    found = quietly(HNB(m).fit(X, y, counts=weights).predict_proba, rows)
    np.testing.assert_allclose(found, count.posteriors(joint, rows), atol=1e-12)


def test_features_that_are_independent_in_each_class_have_no_hidden_parent():
    X = pd.DataFrame([*product("aab", "cd"), *product("abb", "cdd")], columns=["u", "v"])
    fitted = HNB().fit(X, ["p"] * 6 + ["q"] * 9)
    assert fitted.arcs_ == []
    joint = np.array([6.5 * (4.5 / 7) * (3.5 / 7), 9.5 * (3.5 / 10) * (3.5 / 10)])
    np.testing.assert_allclose(fitted.predict_proba(X[:1])[0], joint / joint.sum())


def test_its_description_gives_the_weights_of_the_hidden_parents():
    model = HNB().fit(*table(n_rows=600)[:2]).model_
    shares = {parent: w for (parent, child), w in model.arc_shares().items() if child == "x1"}
    assert shares["x0"] > 0.5
    assert f"x0 ({shares['x0']:.0%})" in describe(model).text()
    assert "hidden parent" in describe(model).diagram()[2][0]


def test_too_many_values_are_refused():
    X = pd.DataFrame({f"x{at}": [f"v{row % 200}" for row in range(400)] for at in range(11)})
    with pytest.raises(InputError, match=r"2,200 values in 2 classes.*limit is 8,388,608.*AODE"):
        quietly(HNB(keep=list(X)).fit, X, [0, 1] * 200)
