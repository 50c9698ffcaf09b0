import numpy as np
import pandas as pd
import pytest

from mcges import KDB, SelectiveKDB, load_dataset
from mcges.baselines.kdb import rank_features
from mcges.baselines.selective_kdb import left_out_errors
from mcges.counts.left_out_counts import counted_rows
from mcges.counts.smoothing import SMOOTHINGS, Smoothing
from mcges.progress import no_progress
from mcges.tables.encoding.training import prepare
from tests.baselines import slow_counts as slow


def graph_within(ranking, n_features, n_kept, k):
    kept = dict(list(ranking.items())[:n_kept])
    return [sorted([*kept[x][:k], n_features]) if x in kept else [] for x in range(n_features + 1)]


@pytest.mark.parametrize("k", range(6))
def test_kdb_equals_the_slow_one(k):
    frame, labels = slow.made_up(k)
    rows, values = slow.rows_of(frame, labels)
    graph, fitted = graph_within(slow.kdb_ranking(rows, k), 5, 5, k), KDB(k).fit(frame, labels)
    assert slow.graph_of(fitted.model_) == graph
    np.testing.assert_allclose(fitted.predict_proba(frame), slow.posteriors(rows, values, [graph]))


def test_ties_in_a_symmetric_table_go_to_the_earlier_feature():
    table = load_dataset("tictac")
    rows, _ = slow.rows_of(table.features, table.labels)
    found = rank_features(prepare(table.features, table.labels), 3)
    assert list(found.items()) == list(slow.kdb_ranking(rows, 3).items())


@pytest.mark.parametrize(("seed", "smoothing"), list(enumerate(SMOOTHINGS)))
def test_selection_equals_refitting_without_each_row(seed, smoothing):
    frame, labels = slow.made_up(seed, 40)
    frame.loc[0, "echo"], labels[1] = "lone", 3  # which the other rows lack
    rows, values = slow.rows_of(frame, labels)
    ranking, errors = slow.kdb_ranking(rows, 2), np.zeros((5, 3))
    for last, k in np.ndindex(errors.shape):
        graph = graph_within(ranking, 5, last + 1, k)
        for at, row in enumerate(rows):
            others = rows[:at] + rows[at + 1 :]
            (joint,) = slow.joints(others, values, graph, [row], smoothing=smoothing, alpha=0.7)
            errors[last, k] += (1 - joint[row[-1]] / joint.sum()) ** 2 / len(rows)
    counted, named = counted_rows(prepare(frame, labels)), Smoothing.named(smoothing, 0.7)
    np.testing.assert_allclose(left_out_errors(counted, ranking, named, no_progress), errors**0.5)
    fitted = SelectiveKDB(2, 0.7, smoothing=smoothing).fit(frame, labels)
    last, k = np.unravel_index(errors.round(10).argmin(), errors.shape)
    assert (fitted.k_, fitted.rmse_) == (k, pytest.approx(errors.min() ** 0.5))
    assert slow.graph_of(fitted.model_) == graph_within(ranking, 5, last + 1, k)


def test_a_table_of_a_trillion_cells_stores_only_those_that_occur():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 120, (400, 6)), columns=list("abcdef"))
    labels = random.integers(0, 2, 400)
    fitted = KDB(5, nominal=list(frame), keep=list(frame)).fit(frame, labels)
    largest = max(fitted.model_.families, key=lambda family: len(family.parents))
    assert np.prod(largest.shape) > 1e12
    assert sum(table.values.size for table in largest.score_tables) < 2000
    assert fitted.score(frame, labels) == 1
