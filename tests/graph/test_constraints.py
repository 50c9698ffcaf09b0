import numpy as np
import pytest

from mcges import HillClimbKDB, InputError, MCGESClassifier
from tests import slow

FRAME, LABELS = slow.random_table(np.random.default_rng(0), 150, [2, 3, 2, 3, 2, 2], 2)


@pytest.mark.parametrize("seed", range(30))
def test_the_network_obeys_random_constraints(seed):
    rng = np.random.default_rng(seed)
    known = slow.random_mc_dag(rng, 6, 0.15)
    names = [*FRAME.columns, "class"]
    required = [(names[x], names[y]) for x, y in np.argwhere(known[:-1])]
    kept = [names[y] for y in np.flatnonzero(known[-1])[:2]]
    forbidden = [(names[x], names[y]) for x, y in np.argwhere(~known & (rng.random((7, 7)) < 0.3))]
    arcs = {"required_arcs": required, "forbidden_arcs": forbidden, "max_parents": 3}
    start, scoring = ["empty", "naive_bayes"][seed % 2], ["accuracy", "bdeu"][seed % 3 == 0]
    ges = MCGESClassifier(start, scoring=scoring, keep_features=kept, **arcs).fit(FRAME, LABELS)
    for classifier in (ges, HillClimbKDB(**arcs).fit(FRAME, LABELS)):
        assert set(required) <= set(classifier.arcs_)
        assert not set(forbidden) & set(classifier.model_.all_arcs)
        assert slow.in_space(classifier.model_.dag)
        assert classifier.model_.dag[:-1].sum(axis=0).max() <= 3
    assert all("class" in ges.dag_[name] for name in kept)


def test_forbidding_an_arc_leaves_its_reverse_free():
    parent, child = MCGESClassifier(scoring="bic").fit(FRAME[["f0", "f1"]], LABELS).arcs_[0]
    turned = MCGESClassifier(scoring="bic", forbidden_arcs=[(parent, child)])
    assert turned.fit(FRAME[["f0", "f1"]], LABELS).arcs_ == [(child, parent)]


def test_augmented_naive_bayes_keeps_a_feature_that_the_search_would_drop():
    frame = FRAME.assign(noise=np.random.default_rng(1).choice(list("abcd"), len(FRAME)))
    assert MCGESClassifier(scoring="bic").fit(frame, LABELS).dag_["noise"] == []
    kept = MCGESClassifier("empty", scoring="bic", augmented_naive_bayes=True).fit(frame, LABELS)
    assert all("class" in kept.dag_[name] for name in frame)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"required_arcs": [("f0", "f1")], "forbidden_arcs": [(0, 1)]}, "'f0' -> 'f1' is both"),
        ({"required_arcs": [("f0", "f1"), ("f1", "f0")]}, "cycle 'f0' -> 'f1' -> 'f0'"),
        ({"required_arcs": [("f0", "f0")]}, "cycle 'f0' -> 'f0'"),
        ({"required_arcs": [("f0", "class")]}, "Require 'class' -> 'f0' instead"),
        ({"required_arcs": [("f0", "f2"), ("f1", "f2")], "max_parents": 1}, "'f2' 2 feature"),
        (
            {"keep_features": ["f1"], "forbidden_arcs": [("class", "f1")]},
            "keep_features makes 'f1'",
        ),
        ({"required_arcs": [(0, 1)], "forbidden_arcs": [("class", 1)]}, "required_arcs makes 'f1'"),
        (
            {"augmented_naive_bayes": True, "forbidden_arcs": [("class", 2)]},
            "augmented_naive.*'f2'",
        ),
        ({"forbidden_arcs": [("F0", "f1")]}, "Did you mean 'f0'"),
        ({"required_arcs": ["f0", "f1"]}, "must list .parent, child. pairs"),
    ],
)
def test_contradictions_are_refused_by_name(params, message):
    with pytest.raises(InputError, match=message):
        MCGESClassifier(**params).fit(FRAME, LABELS)
