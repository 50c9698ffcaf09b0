"""The kernels that grow a tree, against plain NumPy."""

import numpy as np
import pytest
from scipy.special import softmax

from mcges.counts.left_out import Rows
from mcges.mge.growing import Grown, Pace, Ranked, add_by_step, grow_trees
from mcges.mge.orders import earlier_rows, orders_of
from mcges.mge.trees import for_each_class


def slow_tree(rows, pace, scores, depth):
    """With every row and every order tried. Returns each row's step."""
    chances = softmax(for_each_class(scores), axis=1)
    truth, width = np.eye(chances.shape[1])[rows.y], scores.shape[1]
    errors = (rows.weights[:, None] * (truth - chances))[:, -width:]
    curves = (rows.weights[:, None] * chances * (1 - chances))[:, -width:]

    def gain(leaf_of):
        leaves = (leaf_of == leaf for leaf in np.unique(leaf_of))
        return sum(
            (errors[at].sum(0) ** 2).sum() / (curves[at].sum() / width + pace.shrinkage)
            for at in leaves
        )

    leaf_of = np.zeros(len(scores), int)
    for _ in range(depth):
        splits = (ranks > cut for ranks in rows.ranks for cut in range(ranks.max()))
        leaf_of = max((2 * leaf_of + split for split in splits), key=gain)
    same = leaf_of[:, None] == leaf_of
    return pace.rate * (same @ errors) / (same @ curves + pace.shrinkage)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_trees_take_the_best_splits_and_shrunk_newton_steps(n_classes):
    rng = np.random.default_rng(n_classes)
    sizes, width = np.array([2, 5, 17, 9]), 1 if n_classes == 2 else n_classes
    ranks = rng.integers(sizes[:, None], size=(4, 300)).astype(np.uint16)
    y, weights = rng.integers(n_classes, size=300, dtype=np.int32), rng.integers(3, size=300) * 0.7
    rows, pace = Ranked(ranks, sizes, np.ones(4), y, weights), Pace(0.3, 2.0, 1.0)
    scores = rng.normal(size=(300, width))
    expected = scores.copy()
    for _ in range(2):
        expected += slow_tree(rows, pace, expected, 3)
    grown = Grown(*np.zeros((2, 2, 3), np.int64), np.zeros((2, 8, width)), np.zeros((2, 8)))
    grow_trees(rows, pace, scores, grown, 0)
    np.testing.assert_allclose(scores, expected)
    first_split = ranks[grown.orders[0, 0]] > grown.cuts[0, 0]
    assert grown.shares[0, 4:].sum() == pytest.approx(np.average(first_split, weights=weights))


@pytest.mark.parametrize("width", [2, 4])
def test_slopes_are_summed_by_node_and_step(width):
    rng = np.random.default_rng(0)
    ranks, slopes = rng.integers(100, size=80, dtype=np.uint16), rng.normal(size=(40, width))
    sample, nodes = np.arange(0, 80, 2, dtype=np.uint32), rng.integers(4, size=40, dtype=np.uint32)
    found, expected = np.zeros((2, 4, 14, width))
    add_by_step(ranks, 5, 3, sample, nodes, slopes, found)
    np.add.at(expected, (nodes, (ranks[sample] + 5) // 8), slopes)
    np.testing.assert_allclose(found, expected)


def test_random_starts_reach_a_cut_between_the_steps():
    ranks = np.arange(128, dtype=np.uint16)[None]
    y = (ranks[0] > 42).astype(np.int32)
    rows = Ranked(ranks, np.array([128]), np.ones(1), y, np.ones(128))
    grown = Grown(*np.zeros((2, 40, 1), np.int64), np.zeros((40, 2, 1)), np.zeros((40, 2)))
    grow_trees(rows, Pace(0.01, 1.0, 1.0), np.zeros((128, 1)), grown, 0)
    assert 42 in grown.cuts
    assert abs(grown.cuts - 42).max() < 8


def test_earlier_rows_share_the_state_and_not_the_turn():
    states, turns = np.random.default_rng(0).integers(6, size=(2, 60))
    order, starts, stops = earlier_rows(states, turns)
    for row in range(60):
        expected = np.flatnonzero((states == states[row]) & (turns < turns[row]))
        assert sorted(order[starts[row] : stops[row]]) == expected.tolist()


def test_a_rare_value_does_not_give_its_class_away():
    rng = np.random.default_rng(0)
    codes, y, ones = rng.integers(1000, size=(1, 2000)), rng.integers(2, size=2000), np.ones(2000)
    rows = Rows(codes, np.array([1000]), y, 2, ones, ones, np.zeros(1, int))
    by_rate = next(orders_of(rows, ones, rng.permutation(2000)))
    assert np.corrcoef(by_rate.ranks[codes[0]], y)[0, 1] > 0.4
    assert abs(np.corrcoef(by_rate.by_row, y)[0, 1]) < 0.07
