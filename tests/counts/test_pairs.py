import numpy as np
import pytest

from mcges.baselines.tan import information_from_pairs
from mcges.counts.cells import count_pairs, first_states
from mcges.counts.family_scores import conditional_information


def random_table(seed):
    """Few states and no weights are counted by bits, and the others row by row."""
    rng = np.random.default_rng(seed)
    sizes, n_rows = rng.integers(1, [4, 40][seed % 2], 5), int(rng.integers(1, 300))
    codes = rng.integers(sizes[:, None], size=(5, n_rows)).astype(np.int32)
    return codes, sizes, np.ones(n_rows) if seed % 3 else rng.random(n_rows)


@pytest.mark.parametrize("seed", range(12))
def test_pairs_equal_those_counted_one_by_one(seed):
    codes, sizes, weights = random_table(seed)
    firsts = first_states(sizes)
    expected = np.zeros((firsts[-1], firsts[-1], sizes[-1]))
    for (*row, label), weight in zip(codes.T, weights, strict=True):
        states = firsts[:-1] + row
        expected[states[:, None], states, label] += weight
    np.testing.assert_allclose(count_pairs(codes, sizes, weights), expected)


@pytest.mark.parametrize("seed", range(6))
def test_the_information_from_pairs_equals_that_of_sparse_counts(seed):
    table, apart = random_table(seed), ~np.eye(4, dtype=bool)
    found, expected = information_from_pairs(*table), conditional_information(*table)
    np.testing.assert_allclose(found[apart], expected[apart], atol=1e-12)
