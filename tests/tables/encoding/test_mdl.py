import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcges import MDLDiscretizer, load_dataset
from mcges.tables.encoding.mdl import mdl_cuts

WEKA = json.loads((Path(__file__).parents[2] / "reference/weka_cuts.json").read_text())


@pytest.mark.parametrize("name", WEKA)
def test_cuts_equal_wekas(name):
    table = load_dataset(name)
    fitted = MDLDiscretizer().fit(table.features[list(WEKA[name])], table.labels)
    for ours, theirs in zip(fitted.cut_points_, WEKA[name].values(), strict=True):
        assert ours.tolist() == pytest.approx(theirs)


def plain_cuts(rows):
    def entropy(part):
        shares = [count / len(part) for count in Counter(y for _, y in part).values()]
        return -sum(share * math.log2(share) for share in shares)

    def after(i):
        return round((i * entropy(rows[:i]) + (n - i) * entropy(rows[i:])) / n, 11)

    n = len(rows)
    i = min((i for i in range(1, n) if rows[i - 1][0] < rows[i][0]), key=after, default=0)
    if not i:
        return []
    k, k1, k2 = (len({y for _, y in part}) for part in (rows, rows[:i], rows[i:]))
    delta = (
        math.log2(3**k - 2) - k * entropy(rows) + k1 * entropy(rows[:i]) + k2 * entropy(rows[i:])
    )
    if entropy(rows) - after(i) <= (math.log2(n - 1) + delta) / n:
        return []
    return [*plain_cuts(rows[:i]), (rows[i - 1][0] + rows[i][0]) / 2, *plain_cuts(rows[i:])]


@pytest.mark.parametrize("seed", range(20))
def test_weighted_cuts_equal_the_plain_algorithm_on_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    y, weights = rng.integers(3, size=50), rng.integers(1, 4, size=50)
    values = np.round(y + rng.normal(0, 0.5, 50), seed % 3)
    rows = sorted(zip(values.repeat(weights), y.repeat(weights), strict=True))
    assert mdl_cuts(values, y, weights).tolist() == pytest.approx(plain_cuts(rows))


@pytest.mark.parametrize("pair", [(1 + 2**-52, 1 + 2**-51), (1e308, 1.7e308)])
def test_a_cut_separates_values_that_are_adjacent_or_huge(pair):
    values, y = np.repeat(pair, 20)[:, None], np.repeat([0, 1], 20)
    assert MDLDiscretizer().fit_transform(values, y).ravel().tolist() == y.tolist()


def test_a_frame_keeps_its_nominal_columns_and_missing_cells():
    frame = pd.DataFrame({"x": [1.0] * 9 + [3.0] * 9, "flat": 5, "word": "a", "zip": 7})
    fitted = MDLDiscretizer(nominal=["zip"]).fit(frame, [0] * 9 + [1] * 9)
    assert [cuts.tolist() for cuts in fitted.cut_points_] == [[2.0], [], [], []]
    result = fitted.transform(frame[:3].assign(x=[2.0, 2.1, np.nan]))
    assert result["x"].cat.codes.tolist() == [0, 1, -1]
    assert result.iloc[0, 1:].tolist() == [0, "a", 7]
