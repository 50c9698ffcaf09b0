"""What trees and effects say of new rows, against enumeration."""

import itertools

import numpy as np
import pytest

from mcges.mge import trees as trees_module
from mcges.mge.effects import as_effects, evidence_of, pooled_effects
from mcges.mge.growing import Grown
from mcges.mge.trees import LEAST_SHARE, Trees, for_each_class, pooled_trees
from mcges.model.score_table import ScoreTable, sum_at
from mcges.tables.encoding.column import UNSEEN

SIZES = np.array([2, 7, 4])


def random_codes(rng, n_rows=30):
    return rng.integers(UNSEEN, SIZES[:, None], size=(3, n_rows), dtype=np.int32)


def random_trees(rng, width):
    features = (0, 1, 1, 2)
    ranks = tuple(rng.permutation(SIZES[node]) for node in features)
    shares = rng.dirichlet(np.ones(16), 5) * (rng.random((5, 16)) < 0.7)
    splits = rng.integers(4, size=(5, 4)), rng.integers(3, size=(5, 4))
    return Trees(features, ranks, Grown(*splits, rng.normal(size=(5, 16, width)), shares))


def slow_parts(trees, states):
    parts = np.zeros((len(states), trees.grown.leaves.shape[2]))
    bits = np.array(list(itertools.product([0, 1], repeat=4)))
    for orders, cuts, leaves, shares in zip(*trees.grown, strict=True):
        weights = shares + LEAST_SHARE
        for level, (order, cut) in enumerate(zip(orders, cuts, strict=True)):
            if states[node := trees.features[order]] != UNSEEN:
                parts[node] -= np.average(leaves, 0, weights)
                weights = weights * (bits[:, level] == (trees.ranks[order][states[node]] > cut))
                parts[node] += np.average(leaves, 0, weights)
    return for_each_class(parts)


@pytest.mark.parametrize("width", [1, 3])
def test_trees_average_over_the_leaves_that_agree_with_what_is_known(width, monkeypatch):
    monkeypatch.setattr(trees_module, "ROWS_AT_ONCE", 7)
    rng = np.random.default_rng(width)
    trees, codes = random_trees(rng, width), random_codes(rng)
    expected = np.stack([slow_parts(trees, states) for states in codes.T], axis=1)
    np.testing.assert_allclose(trees.parts(codes), expected, atol=1e-12)
    np.testing.assert_allclose(trees.evidence(codes), expected.sum(axis=0), atol=1e-12)


def test_pooled_trees_give_the_weighted_sum_of_their_bags():
    rng = np.random.default_rng(0)
    bags, codes = [random_trees(rng, 3) for _ in range(3)], random_codes(rng)
    expected = 0.4 * sum(bag.evidence(codes) for bag in bags)
    np.testing.assert_allclose(pooled_trees(bags, 0.4).evidence(codes), expected, atol=0.01)


def test_effects_are_their_tables_with_unseen_values_averaged_out():
    rng = np.random.default_rng(0)
    states = [np.array([1, 0]), np.array([0, 0, 1, 1, 2, 3, 3]), np.arange(4)]
    bands = (np.arange(2), np.array([0, 1, 1, 2]), np.array([1, 0, 1, 0]))
    tables = [
        ScoreTable((), rng.normal(size=3)),
        *(ScoreTable((1,), rng.normal(size=(4, 3))) for _ in range(2)),
        ScoreTable((0, 1, 2), rng.normal(size=(2, 3, 2, 3)), bands),
    ]
    counts = [rng.integers(1, 9, size) * 1.0 for size in SIZES]
    every = np.indices(SIZES).reshape(3, -1)
    scores = sum_at(tables, np.array(list(map(np.take, states, every))))
    weights = np.prod(list(map(np.take, counts, every)), axis=0)
    codes = random_codes(rng)
    agree = ((codes[:, :, None] == every[:, None]) | (codes[:, :, None] == UNSEEN)).all(axis=0)
    expected = np.array([np.average(scores, 0, weights * some) for some in agree])
    expected = 0.5 * (expected - np.average(scores, 0, weights))

    effects = pooled_effects(as_effects(tables, states, counts), 0.5)
    assert len(effects) == 2
    np.testing.assert_allclose(evidence_of(effects, codes, 3), expected, atol=1e-6)
    parts = np.zeros((3, 30, 3))
    for effect in effects:
        effect.add_parts(codes, parts)
    np.testing.assert_allclose(parts.sum(axis=0), expected, atol=1e-6)
    assert not parts[codes == UNSEEN].any()
