from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

from mcges import load_dataset
from mcges.counts.smoothing import Smoothing
from mcges.model import family
from mcges.model.attribution import Attribution
from mcges.model.counting import fit_network
from mcges.model.score_table import ScoreTable
from mcges.tables.encoding.training import prepare

RANDOM = np.random.default_rng(0)
DATA = prepare(
    pd.DataFrame(RANDOM.choice(list("abc"), (60, 3), p=[0.6, 0.3, 0.1])),
    pd.Series(RANDOM.integers(3, size=60)),
)
FREQUENCIES = [np.bincount(states) / 60 for states in DATA.codes]
EVERY_ROW = np.array(list(product(range(3), repeat=3)), np.int32).T


def network_parts(model, codes, frequencies):
    return Attribution(model, model.families, model.score_tables(), frequencies).parts(codes)


def network(*arcs):
    dag = np.zeros((4, 4), bool)
    dag[tuple(zip(*arcs, strict=True))] = True
    return fit_network(DATA, dag, Smoothing())


def shapley_values(model, row):
    """By definition: the mean gain of fixing a feature, over every order of fixing them."""
    scores = model.scores(EVERY_ROW)

    def mean(fixed):
        chances = [np.eye(3)[row[f]] if f in fixed else FREQUENCIES[f] for f in range(3)]
        return np.prod(list(map(np.take, chances, EVERY_ROW)), axis=0) @ scores

    values = np.zeros((3, 3))
    for order in permutations(range(3)):
        for at, feature in enumerate(order):
            values[feature] += (mean(order[: at + 1]) - mean(order[:at])) / 6
    return values


@pytest.mark.parametrize("grouped", [False, True])
def test_with_tables_of_two_features_the_parts_are_shapley_values(grouped, monkeypatch):
    model = network((3, 1), (3, 2), (0, 1), (1, 2))  # feature 0 is only a parent
    if grouped:
        groups = (np.array([0, 1, 1]), np.array([1, 0, 2]))
        score_tables = [ScoreTable((0, 2), np.random.default_rng(1).normal(size=(2, 3, 3)), groups)]
        monkeypatch.setattr(model, "score_tables", lambda: score_tables)
        monkeypatch.setattr(model, "scores", lambda codes: score_tables[0].at(codes))
    parts = network_parts(model, EVERY_ROW, FREQUENCIES)
    expected = np.array([shapley_values(model, row) for row in EVERY_ROW.T])
    np.testing.assert_allclose(parts - parts[0], expected - expected[0], atol=1e-12)
    assert np.ptp(parts[:, 0, 0] - parts[:, 0, 1]) > 0.1


def test_a_sparse_table_is_divided_as_the_dense_one_is(monkeypatch):
    car = load_dataset("car")
    data = prepare(car.features[::29], car.labels[::29])
    dag = np.zeros((7, 7), bool)
    dag[:6, 6] = True
    frequencies = [np.bincount(states) / len(states) for states in data.codes]
    dense = network_parts(fit_network(data, dag, Smoothing()), data.codes, frequencies)
    monkeypatch.setattr(family, "SMALL_TABLE", 0)
    sparse = fit_network(data, dag, Smoothing())
    assert sparse.score_tables()[0].cells is not None
    np.testing.assert_allclose(network_parts(sparse, data.codes, frequencies), dense, atol=1e-12)


@pytest.mark.parametrize("unseen", [[0], [1], [2], [0, 2]])
def test_an_unseen_feature_has_no_part_and_the_rest_still_add_up(unseen):
    model = network((3, 0), (3, 1), (3, 2), (0, 1), (1, 2))
    codes = EVERY_ROW.copy()
    codes[unseen, ::2] = -1
    parts = network_parts(model, codes, FREQUENCIES)
    assert not parts[::2, unseen].any()
    total = np.log(model.full_table(3)) + parts.sum(axis=1)
    np.testing.assert_allclose(np.diff(total), np.diff(model.scores(codes)), atol=1e-12)
