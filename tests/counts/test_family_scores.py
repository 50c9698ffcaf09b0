import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mcges.counts.cells import count_by_class
from mcges.counts.family_scores import bdeu_score
from mcges.counts.smoothing import Smoothing
from tests import slow


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(arrays(np.int32, (4, 30), elements=st.sampled_from([0, 1, 2, 70_000])))
def test_counts_hold_just_the_combinations_that_occur(codes):
    y = (codes[3] > 0).astype(np.int32)
    cells, counts = count_by_class(codes, np.array([2, 0, 1]), y, 2, np.ones(30))
    found = {(*cells[:, cell], c): counts[cell, c] for cell, c in np.argwhere(counts)}
    assert found == Counter(zip(codes[2], codes[0], codes[1], y, strict=True))
    assert counts.sum(axis=1).all()


@pytest.mark.parametrize("parents", [[], [1], [3, 1, 2]])
def test_bdeu_is_the_probability_of_the_rows_predicted_one_by_one(parents):
    data = slow.random_data(np.random.default_rng(0), 40, [3, 2, 4], 3)
    smoothing, rows = Smoothing(2.5, bdeu=True), data.node_codes.T.tolist()
    expected = sum(
        math.log(slow.estimate(data, range(i), 0, parents, smoothing)(row))
        for i, row in enumerate(rows)
    )
    score = bdeu_score(data.node_codes, data.sizes, data.weights, 0, np.array(parents, int), 2.5)
    assert score == pytest.approx(expected)
