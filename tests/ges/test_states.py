"""The count of distinct states, against a walk that lists every member of every class."""

import math

import numpy as np
import pytest

from mcges import HillClimbKDB, MCGESClassifier, NaiveBayes
from mcges.datasets.loading import load_dataset
from mcges.experiment.execution.fitting import count_states
from mcges.graph.class_focused import naive_bayes_dag
from tests import slow

N_FEATURES = 4


def by_brute_force(estimator, names):
    start = getattr(estimator, "start", "naive_bayes")
    dag = naive_bayes_dag(N_FEATURES) & (start == "naive_bayes")
    seen, counts = {slow.signature(dag)}, []
    for move in estimator.moves_:
        members = [dag]
        if isinstance(estimator, MCGESClassifier):
            members = slow.mc_classes(N_FEATURES)[slow.signature(dag)]
        adding, limit = move["operator"] == "insert", estimator.max_parents or math.inf
        reached = set()
        for member in members:
            for x, y, edited in slow.edits(member, adding, limit):
                reached.add(slow.signature(edited))
                family = [names[z] for z in slow.parents(member, y)]
                if [names[x], names[y], family] == [move[k] for k in ("parent", "child", "family")]:
                    dag = edited
        counts.append(len(reached - seen))
        seen |= reached
    return tuple(counts)


@pytest.mark.parametrize(
    "estimator",
    [
        MCGESClassifier(),
        MCGESClassifier(start="empty"),
        MCGESClassifier(max_parents=1),
        HillClimbKDB(max_parents=1),
        HillClimbKDB(max_parents=2),
    ],
    ids=repr,
)
def test_states_are_those_that_brute_force_finds(estimator):
    operators = set()
    for seed in range(6):
        frame, labels = slow.random_table(np.random.default_rng(seed), 60, [2] * N_FEATURES, 2)
        names = estimator.fit(frame, labels).model_.schema.names
        assert count_states(estimator, names) == by_brute_force(estimator, names)
        operators |= {move["operator"] for move in estimator.moves_}
    assert operators == ({"insert"} if type(estimator) is HillClimbKDB else {"insert", "delete"})


def test_one_parent_hill_climbing_has_a_closed_form():
    """After t arcs, t (t + 1) / 2 pairs are spent, whatever the data. Nine steps give 961 - 1."""
    voting = load_dataset("voting")
    estimator = HillClimbKDB(max_parents=1).fit(voting.features, voting.labels)
    counts = count_states(estimator, estimator.model_.schema.names)
    assert counts[:10] == tuple(math.comb(16, 2) - math.comb(t + 1, 2) for t in range(10))


def test_a_learner_without_such_a_search_has_no_count():
    assert count_states(NaiveBayes(), []) is None
