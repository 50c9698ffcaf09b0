import numpy as np
import pytest

from mcges.counts.smoothing import Smoothing
from mcges.ges.local_scoring import HeldOutJoint
from mcges.ges.pruning.scorer import PruningScorer
from mcges.graph.equivalence import complete, extend
from tests import slow

SCORINGS = ["accuracy", "balanced_accuracy", "log_likelihood", "cost"]


def random_case(seed):
    """Few rows lay the tables out by row, and many by cell."""
    rng = np.random.default_rng(seed)
    n_rows, n_classes = (25, 90, 300)[seed % 3], 2 + seed % 2
    data = slow.random_data(rng, n_rows, rng.integers(1, 4, 4), n_classes, weighted=seed % 4 == 1)
    costs = rng.uniform(-1, 3, (n_classes, n_classes))
    return data, rng.permutation(n_rows) % 3, slow.random_mc_dag(rng, 4), costs


@pytest.mark.variants
@pytest.mark.parametrize("scoring", SCORINGS)
def test_under_bdeu_every_kind_of_local_update_equals_a_refit(scoring):
    kinds, smoothing, space = set(), Smoothing(2.0, bdeu=True), slow.whole_space(5)
    for seed in range(12):
        data, folds, dag, costs = random_case(seed)
        reference = slow.SlowScorer(data, folds, smoothing, scoring, costs)
        scorer = PruningScorer(HeldOutJoint(data, folds, smoothing), scoring, costs)
        assert scorer.adopt(dag) == pytest.approx(reference.score(reference.log_joint(dag)))
        cpdag = complete(dag)
        for candidates in (space.operators(cpdag, True), space.operators(cpdag, False)):
            for f, x in np.argwhere(candidates.toggles):
                alone = np.zeros_like(candidates.toggles)  # so that no rival has it dropped
                alone[f, x] = True
                local = scorer.scores(candidates._replace(toggles=alone))[f, x]
                y, family = candidates.children[f], candidates.parents[f]
                refit = reference.log_joint(extend(space.apply(cpdag, x, y, family)))
                assert local == pytest.approx(reference.score(refit), abs=1e-10)
                kinds.add((bool(family[x]), bool(x == 4)))
    assert len(kinds) == 4  # insert and delete, of a feature's arc and of the class's


@pytest.mark.parametrize("smoothing", [Smoothing(1.0), Smoothing(0.3, bdeu=True)])
def test_held_out_probabilities_follow_the_graph_through_many_changes(smoothing):
    for seed in range(6):
        data, folds, _, _ = random_case(seed)
        joint, reference = (
            HeldOutJoint(data, folds, smoothing),
            slow.SlowScorer(data, folds, smoothing),
        )
        for step in range(5):
            dag = slow.random_mc_dag(np.random.default_rng([seed, step]), 4)
            joint.change_to(dag)
            difference = joint.log_joint - reference.log_joint(dag)
            assert np.ptp(difference, axis=1).max() < 1e-10


def test_a_family_with_more_configurations_than_memory_is_scored():
    rng = np.random.default_rng(0)
    data, folds = slow.random_data(rng, 40, [5] * 70, 2), np.arange(40) % 2
    dag = np.zeros((71, 71), bool)
    dag[70, 0] = dag[1:70, 0] = True
    smoothing = Smoothing(1.0, bdeu=True)
    reference = slow.SlowScorer(data, folds, smoothing, "log_likelihood")
    scorer = PruningScorer(HeldOutJoint(data, folds, smoothing), "log_likelihood")
    assert scorer.adopt(dag) == pytest.approx(reference.score(reference.log_joint(dag)))


def test_odds_beyond_the_range_of_a_float_still_score():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    frame, labels = slow.random_table(rng, 60, [2] * 400, 2)
    frame[:], labels[:] = y[:, None].repeat(400, axis=1), y
    labels[0] = 1
    data, folds = slow.prepare(frame, labels, declared=True), np.arange(60) % 3
    dag = np.zeros((401, 401), bool)
    dag[400, :400] = True
    for scoring in ("accuracy", "log_likelihood"):
        reference = slow.SlowScorer(data, folds, Smoothing(), scoring)
        scorer = PruningScorer(HeldOutJoint(data, folds, Smoothing()), scoring)
        assert scorer.adopt(dag) == pytest.approx(reference.score(reference.log_joint(dag)))
