"""The kernels of MG+ and MGE, against counting again without the row."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from mcges.counts import left_out
from mcges.mge.member import left_out_column
from mcges.mge.search import Growth, _margins_after, grow_chain
from mcges.plus import smoothed_tables
from mcges.tables.encoding.training import fine_cuts, prepare, with_fine_bins
from tests.slow_chains import chain_chances


@pytest.fixture(params=["repeats", "importance"])
def rows(request):
    rng = np.random.default_rng(3)
    y = rng.integers(3, size=40)
    frame = pd.DataFrame(
        {
            "spike": np.maximum(rng.normal(y - 1), 0),
            "word": (y + rng.integers(2, size=40)).astype(str),
            "gaps": np.where(rng.random(40) < 0.2, np.nan, rng.normal(y)),
        }
    )
    weights = rng.integers(1, 4, 40) + (request.param == "importance") * rng.random(40)
    return left_out.rows_of(with_fine_bins(prepare(frame, pd.Series(y), weights=weights), 4))


def without(rows, row):
    return rows.weights - rows.own * (np.arange(len(rows.y)) == row)


def some_hard_rows(rows):
    posterior = np.full((len(rows.y), 3), 1 / 3)
    return left_out.hard_rows(posterior, rows.y, rows.weights, 25, np.random.default_rng(0))


def test_a_chains_column_equals_refitting_without_each_row(rows):
    column = left_out_column(rows.codes, rows.sizes, rows.y, 3, rows.weights, rows.own)
    for row, states in enumerate(rows.codes.T):
        chances = chain_chances(rows.codes, rows.sizes, rows.y, without(rows, row), states)
        np.testing.assert_allclose(column[row], np.log(chances).sum(axis=0))


@pytest.mark.parametrize("n_cells", [4, 400])  # the two ways of clearing the table
def test_screening_a_link_gives_the_columns_margins(rows, n_cells):
    hard, table, totals = some_hard_rows(rows), np.zeros(10_000), np.zeros((n_cells, 4))
    np.add.at(totals, (rows.codes[1], rows.y), rows.weights)
    totals[:, 3] = totals.sum(axis=1)
    start = np.zeros(len(hard.rows))
    found = _margins_after(rows, hard, table, rows.codes[1], totals, rows.codes[2], 5, start)
    for margin, row, rival in zip(found, hard.rows, hard.rivals, strict=True):
        codes = rows.codes[1:]
        last = chain_chances(codes, rows.sizes[1:], rows.y, without(rows, row), codes[:, row])[-1]
        assert margin == pytest.approx(np.log(last[rows.y[row]] / last[rival]))
    assert not table.any()


def test_a_chain_has_distinct_features_and_keeps_missing_apart(rows):
    ranks, growth = (
        np.tile(np.linspace(0, 1, 4)[[0, 1, 2, 3, 0]], (3, 1)),
        Growth(3, 5, 2, 4.0, -9.0),
    )
    for seed in range(10):
        found = grow_chain(rows, ranks, some_hard_rows(rows), growth, np.zeros(10_000), seed)
        assert sorted(found[0]) == [0, 1, 2]
        merge = found[1][found[0].tolist().index(2)]
        assert set(np.diff(merge)) <= {0, 1}
        assert merge[4] > merge[3]


def slow_table(rows, child, parents, smoother, weights):
    """With an axis per feature parent, then the child's and the class's."""
    frequencies = np.bincount(rows.codes[child], weights, rows.sizes[child]) + 1
    table = (frequencies / frequencies.sum())[:, None]
    for depth in range(len(parents) + 1):
        nodes = [*parents[:depth], child]
        counts = np.zeros((*rows.sizes[nodes], 3))
        np.add.at(counts, (*rows.codes[nodes], rows.y), weights)
        for axis, node in enumerate(nodes):
            swaps = np.diag(smoother.blur[node, 1 : rows.sizes[node]], 1)
            spread = swaps + swaps.T + np.diag(1 - (swaps + swaps.T).sum(axis=0))
            counts = np.moveaxis(np.tensordot(spread, counts, (1, axis)), 0, axis)
        counts += smoother.back_off * (table[..., None, :, :] if depth else table)
        table = counts / counts.sum(axis=-2, keepdims=True)
    return table


@pytest.mark.parametrize("nodes", [(0,), (1, 2), (2, 1, 0), (0, 2, 1)])
def test_a_backed_off_table_equals_refitting_without_each_row(rows, nodes):
    child, *parents = nodes
    smoother = smoothed_tables.smoother_for(rows, 0.25, 4.0)
    table = smoothed_tables.family_table(rows, child, (3, *parents), smoother)
    expected = slow_table(rows, child, parents, smoother, rows.weights)
    np.testing.assert_allclose(table.chances.ravel(), expected.ravel())
    for row, states in enumerate(rows.codes[[*parents, child]].T):
        expected = slow_table(rows, child, parents, smoother, without(rows, row))
        assert table.left_out[row] == pytest.approx(expected[*states, rows.y[row]])


def test_only_intervals_blur_and_a_spike_blurs_less(rows):
    spike, word, gaps = smoothed_tables.smoother_for(rows, 0.25, 4.0).blur
    assert 0 < spike[1] < spike[2]
    assert not word.any()
    assert np.flatnonzero(gaps).tolist() == [1, 2, 3]


def test_the_best_parent_is_that_of_the_full_tables(rows):
    smoother, hard = smoothed_tables.smoother_for(rows, 0.25, 4.0), some_hard_rows(rows)
    for child, *others in itertools.permutations(range(3)):
        scores = []
        for parent in others:
            table = smoothed_tables.family_table(rows, child, (3, parent), smoother)
            cells = table.configurations[hard.rows], rows.codes[child, hard.rows], hard.rivals
            margins = np.log(table.left_out[hard.rows] / table.chances[cells])
            scores.append(hard.gradients @ margins / np.sqrt(hard.gradients @ margins**2))
        coarse = smoothed_tables.family_table(rows, child, (3,), smoother)
        found = smoothed_tables.best_parent(rows, coarse, np.array(others), hard, smoother)
        assert found == others[np.argmax(scores)]


def test_tempering_runs_from_no_evidence_to_the_table_and_stays_a_distribution(rows):
    table = smoothed_tables.family_table(
        rows, 0, (3, 1), smoothed_tables.smoother_for(rows, 0.25, 4.0)
    )
    none, whole, more = (np.exp(smoothed_tables.tempered(table, w)[0]) for w in (0.0, 1.0, 1.7))
    assert np.ptp(none, axis=2).max() < 1e-12
    np.testing.assert_allclose(whole, table.chances)
    np.testing.assert_allclose(more.sum(axis=1), 1)
    (column, slope), (later, _) = (
        smoothed_tables.tempered_column(rows, table, w) for w in (1.0, 1 + 1e-6)
    )
    np.testing.assert_allclose(column[np.arange(len(rows.y)), rows.y], np.log(table.left_out))
    np.testing.assert_allclose((later - column) / 1e-6, slope, atol=1e-4)


@pytest.mark.parametrize("signal", [1.0, -1.0])
def test_the_best_weight_is_the_minimum_and_never_negative(rows, signal):
    scores, column = np.random.default_rng(1).normal(size=(2, len(rows.y), 3))
    column += signal * np.eye(3)[rows.y]
    prior = left_out.WeightPrior(0.6, 2.0)

    def loss(weight):
        logs = log_softmax(scores + weight * column, axis=1)[np.arange(len(rows.y)), rows.y]
        return prior.cost(weight) - rows.weights @ logs

    best = minimize_scalar(loss, bounds=(0, 9))
    found = left_out.best_weight(scores, column, rows.y, rows.weights, prior, 0.3)
    assert found == pytest.approx((best.x, best.fun), abs=5e-3)


def test_hard_rows_stand_for_the_gradient(rows):
    rng = np.random.default_rng(2)
    posterior, gradients = (
        softmax(rng.normal(size=(len(rows.y), 3)), axis=1),
        np.zeros((len(rows.y), 3)),
    )
    for _ in range(4000):
        hard = left_out.hard_rows(posterior, rows.y, rows.weights, 20, rng)
        gradients[hard.rows, hard.rivals] += hard.gradients / 4000
    expected = rows.weights[:, None] * posterior * (1 - np.eye(3)[rows.y])
    np.testing.assert_allclose(gradients, expected, atol=0.12)


@pytest.mark.parametrize(
    ("values", "cuts"),
    [
        ([1, 2, np.nan, 4], [1.5, 3]),
        ([5, 5], []),
        (range(12), [2.5, 5.5, 8.5]),
        ([-1e308, -1, 0, 1, 1e308], [-5e307, -0.5, 5e307]),
    ],
)
def test_fine_cuts_fall_between_values(values, cuts):
    assert fine_cuts(np.array(values, float), np.ones(len(values)), 4).tolist() == cuts
