"""The decompositions against a slow twin, and the two measures that go with them in papers."""

from collections import Counter
from itertools import permutations
from statistics import fmean

import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error, zero_one_loss

from mcges.assessment.bias_variance import decompose
from mcges.assessment.measures import MEASURES
from mcges.assessment.predictions import Predictions


def slowly(truth, said, n_classes):
    """One row's figures, with bias from Kohavi and Wolpert's sum of squares, corrected."""
    n, votes = len(said), Counter(said)
    p = [votes[c] / n for c in range(n_classes)]
    bias = sum(((c == truth) - p[c]) ** 2 - p[c] * (1 - p[c]) / (n - 1) for c in range(n_classes))
    variance = fmean(one != other for one, other in permutations(said, 2))
    central = [c for c in votes if votes[c] == max(votes.values())]
    webb_bias = fmean(s != truth and s == c for s in said for c in central)
    webb_variance = fmean(s != truth and s != c for s in said for c in central)
    return fmean(s != truth for s in said), bias / 2, variance / 2, webb_bias, webb_variance


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_parts_are_those_of_the_definitions(n_classes):
    random = np.random.default_rng(0)
    truth, weights = random.integers(n_classes, size=60), random.uniform(0.5, 2, 60)
    rows, said = random.integers(60, size=200), random.integers(n_classes, size=200)
    found = decompose(rows, Predictions(truth[rows], said, weights=weights[rows]), n_classes)
    kept = [row for row in range(60) if (rows == row).sum() > 1]
    each = [slowly(truth[row], said[rows == row].tolist(), n_classes) for row in kept]
    expected = [len(kept), *np.average(each, axis=0, weights=weights[kept])]
    assert len(kept) < 60
    assert list(vars(found).values()) == pytest.approx(expected)


def test_rows_that_are_predicted_once_tell_nothing():
    rows = np.arange(3)
    assert decompose(rows, Predictions(rows, rows), 3) is None


@pytest.mark.parametrize("n_classes", [2, 5])
def test_rmse_is_over_all_classes_and_error_is_the_zero_one_loss(n_classes):
    random = np.random.default_rng(0)
    truth, weights = random.integers(n_classes, size=40), random.uniform(0.5, 2, 40)
    stated = random.dirichlet(np.ones(n_classes), 40)
    given = Predictions(truth, stated.argmax(axis=1), stated, weights)
    rmse = root_mean_squared_error(
        np.eye(n_classes)[truth].ravel(), stated.ravel(), sample_weight=weights.repeat(n_classes)
    )
    assert MEASURES["rmse"].of(given) == pytest.approx(rmse)
    error = zero_one_loss(truth, given.predicted, sample_weight=weights)
    assert MEASURES["error"].of(given) == pytest.approx(error)
