import json
import math
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree

from mcges import ChowLiuForest, ChowLiuTAN, load_dataset
from tests.baselines import slow_counts as slow

LINKS = json.loads((Path(__file__).parents[1] / "reference/bnclassify_forests.json").read_text())


@pytest.mark.parametrize("case", LINKS)
def test_the_links_are_bnclassifys(case):
    name, penalty = case.split("/")
    table = load_dataset(name)
    arcs = ChowLiuForest(penalty).fit(table.features, table.labels).arcs_
    assert sorted(map(sorted, arcs)) == sorted(map(sorted, LINKS[case]))
    assert len({child for _, child in arcs}) == len(arcs)


@pytest.mark.parametrize("penalty", [None, "aic", "bic"])
@pytest.mark.parametrize("seed", range(4))
def test_with_available_cases_each_link_is_judged_on_its_own_rows(seed, penalty):
    frame, labels = slow.made_up(seed, 120, gaps=0.25)
    (rows, values), gains = slow.rows_of(frame, labels), np.zeros((5, 5))
    for x, y in combinations(range(5), 2):
        gains[x, y], n = slow.information(rows, x, y, [5]), len(slow.with_all(rows, [x, y]))
        if penalty:
            cost = 3 * (len(values[x]) - 1) * (len(values[y]) - 1)
            gains[x, y] = n * gains[x, y] - cost * (math.log(n) / 2 if penalty == "bic" else 1)
    learner = ChowLiuForest(penalty) if penalty else ChowLiuTAN()
    dag = learner.set_params(missing="available").fit(frame, labels).model_.dag[:-1, :-1]
    expected = minimum_spanning_tree(-gains.clip(0)).toarray() != 0
    assert expected.any()
    assert ((dag | dag.T) == (expected | expected.T)).all()
