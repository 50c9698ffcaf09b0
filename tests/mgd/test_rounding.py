"""Processors round the last bit differently. That must not decide what MGD learns."""

from itertools import product

import numpy as np
import pandas as pd

from mcges import MCDiscriminativeClassifier as MGD
from mcges.mgd.terms import merged_runs
from tests.mgd.generated import labels


def rounded_otherwise(values, rng):
    return values * (1 + 4e-16 * rng.standard_normal(values.shape))


def test_of_equal_merges_the_first_is_made():
    rng, places = np.random.default_rng(0), np.linspace(0, 1, 12)[:, None]
    for _ in range(10):
        runs = merged_runs(
            rounded_otherwise(places, rng), np.ones(12), most=9, worth=0, walls=np.zeros(11, bool)
        )
        assert runs.tolist() == [0, 0, 1, 1, 2, 2, 3, 4, 5, 6, 7, 8]


def test_equally_common_values_give_one_model_however_eigenvectors_are_rounded(monkeypatch):
    rng, exact = np.random.default_rng(0), np.linalg.eigh
    codes = pd.DataFrame(list(product(range(5), repeat=3)) * 8, columns=list("abc"))
    y = labels(2 * (codes.a == codes.b) + codes.c / 2 - 1.5, rng)
    X = codes.astype("category")
    first = MGD().fit(X, y)
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: exact(rounded_otherwise(matrix, rng)))
    second = MGD().fit(X, y)
    assert first.arcs_ and second.arcs_ == first.arcs_
    np.testing.assert_allclose(second.predict_proba(X), first.predict_proba(X), atol=1e-5)
