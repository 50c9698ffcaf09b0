import math
from itertools import product

import numpy as np
import pandas as pd
import pytest

from mcges import AODE, InputError, NaiveBayes
from mcges.counts.smoothing import Smoothing
from mcges.model import terms
from mcges.model.base import normalised
from mcges.model.counting import fit_network
from mcges.tables.encoding.column import UNSEEN
from tests import slow


def by_enumeration(data, dag, smoothing, codes):
    """P(c, the seen values of x) for each row."""
    every_row = range(len(data.y))
    tables = [
        slow.estimate(data, every_row, y, slow.parents(dag, y), smoothing) for y in range(len(dag))
    ]
    joint = np.zeros((codes.shape[1], len(data.classes)))
    for i, row in enumerate(codes.T.tolist()):
        options = [
            range(data.sizes[x]) if s == UNSEEN else [s] for x, s in enumerate([*row, UNSEEN])
        ]
        for full in product(*options):
            joint[i, full[-1]] += math.prod(table(full) for table in tables)
    return joint


def with_holes(rng, data):
    codes = rng.integers(data.sizes[:-1, None], size=(len(data.columns), 25)).astype(np.int32)
    codes[rng.random(codes.shape) < np.linspace(0, 1, 25)] = UNSEEN
    return codes


@pytest.mark.parametrize("seed", range(12))
def test_unseen_values_are_summed_out_as_enumeration_does(seed, monkeypatch):
    monkeypatch.setattr(terms, "BATCH_CELLS", [1, 10**6][seed % 2])
    rng = np.random.default_rng(seed)
    data = slow.random_data(rng, 30, rng.integers(1, 4, 5), 3, weighted=True)
    order = rng.permutation(6)  # any DAG: the class may have parents
    dag = np.triu(rng.random((6, 6)) < 0.5, 1)[np.ix_(order, order)]
    smoothing, codes = Smoothing(0.7, bdeu=seed % 3 == 0), with_holes(rng, data)
    network, joint = fit_network(data, dag, smoothing), by_enumeration(data, dag, smoothing, codes)
    np.testing.assert_allclose(np.exp(network.scores(codes, whole_joint=True)), joint)
    posterior = joint / joint.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.exp(normalised(network.scores(codes))), posterior)


def test_aode_sums_out_unseen_values_in_every_member():
    rng = np.random.default_rng(0)
    data = slow.random_data(rng, 40, [2, 3, 2, 3], 2)
    mixture, codes = AODE()._fit_encoded(data).model_, with_holes(rng, data)
    joint = sum(by_enumeration(data, m.dag, Smoothing(), codes) for m in mixture.members)
    posterior = joint / joint.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.exp(normalised(mixture.scores(codes))), posterior)


def test_a_long_chain_of_unseen_parents_is_cheap_and_a_wide_family_is_refused():
    data = slow.random_data(np.random.default_rng(0), 200, [4] * 40, 2)
    codes = np.full((40, 1), UNSEEN, np.int32)
    codes[39] = 0
    chain = np.eye(41, k=1, dtype=bool)
    chain[:, 40], chain[40, :40] = False, True
    posterior = np.exp(fit_network(data, chain, Smoothing()).log_posterior(None, codes))
    assert posterior.sum() == pytest.approx(1)
    chain[:39, 39] = True
    with pytest.raises(InputError, match=r"unseen or missing values in 'f0'.*limit is 1,000,000"):
        fit_network(data, chain, Smoothing()).log_posterior(None, codes)


def test_a_full_table_holds_every_configuration_in_the_order_of_the_parents():
    data = slow.random_data(np.random.default_rng(0), 20, [2, 3, 4], 2)
    dag = np.zeros((4, 4), bool)
    dag[0, 3] = dag[0, 2] = dag[1, 2] = dag[3, 2] = True
    network = fit_network(data, dag, Smoothing())
    for node in range(4):
        nodes = (*slow.parents(dag, node), node)
        expected = slow.estimate(data, range(20), node, nodes[:-1], Smoothing())
        for states, value in np.ndenumerate(network.full_table(node)):
            assert value == pytest.approx(expected(dict(zip(nodes, states, strict=True))))


def test_a_tie_between_classes_goes_to_the_first_whatever_the_rounding():
    model = NaiveBayes().fit(pd.DataFrame({"a": list("xy")}), ["p", "q"]).model_
    assert model.decide(np.log([[0.5, 0.5 + 1e-15], [0.4999, 0.5001]])).tolist() == [0, 1]


def test_rows_that_lack_a_parent_share_one_sum_whichever_leaves_they_lack():
    rng = np.random.default_rng(0)
    data = slow.random_data(rng, 40, [2] * 8, 2)
    member, codes = AODE()._fit_encoded(data).model_.members[0], with_holes(rng, data)
    (tied,) = [term for term in member.terms(codes) if term.hidden]
    lacking = codes == UNSEEN
    assert tied.hidden == (0,)
    assert tied.rows.tolist() == np.flatnonzero(lacking[0] & ~lacking.all(axis=0)).tolist()
