"""Packed members give what counting the training rows anew gives."""

import numpy as np
import pytest

from mcges.mge import packed_tree
from mcges.mge.member import Member
from mcges.mge.model import Ensemble
from mcges.mge.packed_tree import MOST_TERMS
from mcges.model.base import normalised
from mcges.model.schema import Schema
from mcges.tables.encoding.column import UNSEEN, Column


def random_pool(rng, n_rows, n_classes, n_members=8, weighted=False, sizes=(2, 70, 3, 9, 1, 5, 12)):
    columns = tuple(Column(f"x{at}", tuple(range(size))) for at, size in enumerate(sizes))
    members = []
    for length in rng.integers(1, len(sizes) + 1, n_members):
        features = tuple(rng.permutation(len(sizes))[:length].tolist())
        starts = tuple((0, 2, 5) if sizes[x] > 8 and rng.random() < 0.5 else None for x in features)
        members.append(Member(features, starts, rng.random()))
    weights = rng.random(n_rows) + 0.01 if weighted else rng.integers(1, 3, n_rows).astype(float)
    schema = Schema(columns, "class", np.arange(n_classes))
    return Ensemble(schema, members, random_codes(rng, schema.sizes, n_rows), weights)


def random_codes(rng, sizes, n_rows, unseen=0.0):
    codes = np.array([rng.integers(size, size=n_rows) for size in sizes], np.int32)
    codes[rng.random(codes.shape) < unseen] = UNSEEN
    return codes


def assert_as_counted(pool, codes):
    counted = pool.log_posterior_once(None, codes)
    np.testing.assert_allclose(normalised(pool.scores(codes)), counted, atol=1e-11, rtol=0)


@pytest.mark.parametrize("seed", range(12))
def test_random_pools_with_and_without_unseen_values(seed):
    rng = np.random.default_rng(seed)
    pool = random_pool(rng, (1, 40, 3000)[seed % 3], (2, 3, 26, 2)[seed % 4], weighted=seed > 5)
    assert_as_counted(pool, pool.node_codes[:-1])
    assert_as_counted(pool, random_codes(rng, pool.schema.sizes[:-1], 300, unseen=0.15))


def test_a_level_with_more_terms_than_two_bytes_can_number():
    rng = np.random.default_rng(0)
    pool = random_pool(rng, 100_000, 2, weighted=True, sizes=(60, 60, 60))
    pool.members = (Member((0, 1, 2), (None,) * 3, 0.5),)
    assert_as_counted(pool, pool.node_codes[:-1])
    assert len(pool._packs[0].arrays[3]) > MOST_TERMS


def test_members_past_the_memory_budget_are_counted_anew(monkeypatch):
    monkeypatch.setattr(packed_tree, "SHELF_BYTES", 50_000)
    rng = np.random.default_rng(1)
    pool = random_pool(rng, 2000, 3, n_members=30)
    pool.memory_budget = 400_000
    assert_as_counted(pool, random_codes(rng, pool.schema.sizes[:-1], 200, unseen=0.05))
    assert len(pool._packs) > 1
    assert 0 < sum(len(held.weights) for held in pool._packs) < 30
    assert sum(array.nbytes for held in pool._packs for array in held.arrays) <= 400_000


def test_a_later_prediction_never_reads_the_training_rows():
    rng = np.random.default_rng(2)
    pool = random_pool(rng, 500, 2)
    codes = random_codes(rng, pool.schema.sizes[:-1], 50, unseen=0.1)
    first = normalised(pool.scores(codes))
    pool.node_codes = pool.counts = None
    assert (normalised(pool.scores(codes)) == first).all()
