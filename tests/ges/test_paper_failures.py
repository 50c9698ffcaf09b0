"""The four places where the paper's text fails, each beside what we do instead."""

import numpy as np

from mcges.counts.smoothing import Smoothing
from mcges.graph.equivalence import complete, extend
from mcges.model.counting import fit_network
from tests import slow

BDEU = Smoothing(1.0, bdeu=True)


def graph(n_nodes, *arcs):
    dag = np.zeros((n_nodes, n_nodes), bool)
    for arc in arcs:
        dag[arc] = True
    return dag


def families_offered(cpdag, x, y):
    candidates = slow.whole_space(len(cpdag)).operators(cpdag, inserting=True)
    offered = candidates.parents[(candidates.children == y) & candidates.toggles[:, x]]
    return [np.flatnonzero(family).tolist() for family in offered]


def posterior(data, dag, smoothing):
    return np.exp(fit_network(data, dag, smoothing).log_posterior(data.frame))


def test_proposition_8_admits_a_class_with_no_mc_dag():
    x, y, c = range(3)
    with_empty_t = graph(3, (x, y), (y, c))
    assert complete(with_empty_t)[c, y]  # Y is a neighbour of C, as the proposition asks
    assert slow.signature(with_empty_t) not in slow.mc_classes(2)
    assert families_offered(complete(graph(3, (c, y))), x, y) == [[c]]


def test_section_5_leaves_na_out_of_the_parents():
    a, b, d, c = range(4)
    before = graph(4, (c, a), (c, b), (c, d), (a, b), (b, d))
    assert families_offered(complete(before), a, d) == [[b, c]]
    data = slow.random_data(np.random.default_rng(0), 80, [2, 3, 2], 2)
    scorer = slow.SlowScorer(data, np.arange(80) % 4, BDEU)
    refit = scorer.log_joint(before | graph(4, (a, d)))
    ours = scorer.log_joint(before) + scorer.column(d, (a, b, c)) - scorer.column(d, (b, c))
    papers = scorer.log_joint(before) + scorer.column(d, (a, c)) - scorer.column(d, (c,))
    np.testing.assert_allclose(ours, refit, atol=1e-12)
    assert np.abs(papers - refit).max() > 0.1


def test_post_delete_as_defined_changes_the_posterior():
    a, b, c = range(3)
    triangle = graph(3, (c, a), (c, b), (b, a))
    deleted = graph(3, (c, b), (b, a))
    papers = graph(3, (c, b), (a, b))
    ours = extend(slow.whole_space(3).apply(complete(triangle), c, a, triangle[:, a].copy()))
    assert (ours == graph(3, (c, b))).all()
    data = slow.random_data(np.random.default_rng(0), 80, [2, 3], 2)
    np.testing.assert_allclose(posterior(data, ours, BDEU), posterior(data, deleted, BDEU))
    assert np.abs(posterior(data, papers, BDEU) - posterior(data, deleted, BDEU)).max() > 0.05


def test_equivalent_dags_agree_under_bdeu_but_not_under_add_one():
    a, b, c = range(3)
    one, other = graph(3, (c, a), (c, b), (a, b)), graph(3, (c, a), (c, b), (b, a))
    data = slow.random_data(np.random.default_rng(0), 30, [2, 5], 3)

    def gap(smoothing):
        return np.abs(posterior(data, one, smoothing) - posterior(data, other, smoothing)).max()

    assert gap(BDEU) < 1e-12
    assert gap(Smoothing(1.0)) > 0.01
