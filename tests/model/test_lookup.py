import numpy as np
import pytest

from mcges import load_dataset
from mcges.counts.smoothing import Smoothing
from mcges.model import family
from mcges.model.base import normalised
from mcges.model.counting import fit_network
from mcges.model.score_table import ScoreTable, number_columns
from mcges.tables.encoding.training import prepare

CAR = load_dataset("car")
DATA = prepare(CAR.features[::7], CAR.labels[::7])
EVERY_ROW = prepare(CAR.features, CAR.labels).codes


@pytest.mark.parametrize("class_at", [0, 3, 6])
def test_sparse_tables_equal_dense_ones_and_add_up_to_the_posterior(class_at, monkeypatch):
    order = np.argsort(np.insert(np.arange(6), class_at, 6))
    dag = order[:, None] < order  # complete, with the class first, in the middle or last
    dense = fit_network(DATA, dag, Smoothing(0.5))
    expected = normalised(dense.scores(EVERY_ROW))
    assert all(score_table.cells is None for score_table in dense.score_tables())
    monkeypatch.setattr(family, "SMALL_TABLE", 0)
    score_tables = fit_network(DATA, dag, Smoothing(0.5)).score_tables()
    assert any(score_table.cells is not None for score_table in score_tables)
    np.testing.assert_allclose(
        normalised(sum(each.at(EVERY_ROW) for each in score_tables)), expected
    )


def test_states_may_share_a_cell():
    groups = (np.array([0, 0, 1]), np.array([1, 0]))
    score_table = ScoreTable((1, 0), np.arange(4.0).reshape(2, 2, 1), groups)
    assert score_table.full_table([2, 3, 1])[..., 0].tolist() == [[1, 0], [1, 0], [3, 2]]


def test_combinations_too_many_for_an_integer_stay_apart():
    states = np.full((80, 4), 3)
    states[0, 1] = states[-1, 3] = 0
    assert number_columns(states).tolist() == [0, 1, 0, 2]
