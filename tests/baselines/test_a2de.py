"""A2DE against the paper's formulas written out."""

from itertools import combinations
from math import prod

import numpy as np
import pandas as pd
import pytest

from mcges import A2DE, InputError
from mcges.baselines import a2de
from tests.baselines.small_tables import Counts, table, with_unseen
from tests.model.random_models import quietly


def slow_joint(count, m, row, c, n_parents=2):
    members = [{x: row[x] for x in s} for s in combinations(row, n_parents)]
    if not (members := [s for s in members if count(**s)]):
        return slow_joint(count, m, row, c, n_parents - 1)
    return sum(
        count.estimate(m, {**s, "y": c}, {})
        * prod(count.estimate(m, {x: row[x]}, {**s, "y": c}) for x in row if x not in s)
        for s in members
    )


@pytest.mark.parametrize("n_features", [1, 2, 3, 5])
def test_it_equals_its_slow_twin_also_on_unseen_values(n_features, monkeypatch):
    monkeypatch.setattr(a2de, "CELLS_AT_ONCE", 200)
    X, y, weights = table(n_features)
    count, rows = Counts(X, y, weights), with_unseen(X)
    expected = count.posteriors(lambda row, c: slow_joint(count, 0.5, row, c), rows)
    found = quietly(A2DE(0.5).fit(X, y, counts=weights).predict_proba, rows)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_row_whose_values_never_met_is_answered_by_single_parents():
    X = pd.DataFrame({name: list("aaaabbc") for name in "uvw"})
    y = pd.Series(list("pppqqrr"))
    count, row = Counts(X, y, np.ones(7)), pd.DataFrame([list("abc")], columns=X.columns)
    expected = count.posteriors(lambda row, c: slow_joint(count, 1, row, c, n_parents=1), row)
    np.testing.assert_allclose(A2DE().fit(X, y).predict_proba(row), expected, atol=1e-12)


def test_it_learns_the_parity_of_three_features():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 5)).astype(bool))
    y = X[0] ^ X[1] ^ X[2]
    assert A2DE().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9


def test_the_order_of_the_rows_leaves_no_trace_in_its_record():
    X, y, _ = table()
    assert A2DE().fit(X, y).model_.to_record() == A2DE().fit(X[::-1], y[::-1]).model_.to_record()


def test_too_wide_a_table_is_refused_before_any_triple_is_counted(monkeypatch):
    monkeypatch.delattr(a2de, "_count")
    X = pd.DataFrame(np.random.default_rng(0).random((100, 190)) < 0.5)
    with pytest.raises(InputError, match=r"A2DE counts 380 values.*limit is 50,000,000.*AODE"):
        A2DE().fit(X, [0, 1] * 50)
