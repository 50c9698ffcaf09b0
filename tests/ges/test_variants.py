"""The two departures from the paper's text, against what the plain search gives."""

from itertools import pairwise

import numpy as np
import pytest

from mcges import HillClimbKDB, MCGESClassifier, NaiveBayes, load_dataset


def fitted(classifier, name):
    table = load_dataset(name)
    return classifier.fit(table.features, table.labels), table.features


@pytest.mark.parametrize(("name", "leaves"), [("car", False), ("wine", False), ("voting", True)])
def test_the_search_leaves_the_empty_graph_only_if_one_feature_matches_naive_bayes(name, leaves):
    plain, X = fitted(MCGESClassifier("empty", 1), name)
    from_all, _ = fitted(MCGESClassifier(max_parents=0, augmented_naive_bayes=True), name)
    assert (plain.moves_[0]["score"] >= from_all.start_score_) == leaves
    expected = plain if leaves else fitted(NaiveBayes(), name)[0]
    printed, _ = fitted(MCGESClassifier("empty", 1, empty_graph="naive_bayes"), name)
    assert printed.start_score_ == from_all.start_score_
    np.testing.assert_allclose(printed.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("kind", [MCGESClassifier, HillClimbKDB])
def test_a_least_gain_stops_the_plain_search_at_its_first_small_step(kind):
    plain, _ = fitted(kind(max_parents=1), "car")
    scores = [plain.start_score_, *(move["score"] for move in plain.moves_)]
    first_small = next(at for at, (a, b) in enumerate(pairwise(scores)) if b - a < 0.01)
    assert first_small > 0
    assert fitted(kind(max_parents=1, min_gain=0.01), "car")[0].moves_ == plain.moves_[:first_small]
