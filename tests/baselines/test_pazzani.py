import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from mcges import BSEJ, FSSJ
from mcges.baselines import pazzani
from tests.baselines import slow_counts as slow


def slow_joint(rows, weights, values, groups, row, smoothing):
    """Naive Bayes, in which each group is one feature."""
    joint, n_classes = [], len(values[-1])
    for c in values[-1]:
        own = [(other, w) for other, w in zip(rows, weights, strict=True) if other[-1] == c]
        total = sum(w for _, w in own)
        chance = total + (1 if smoothing == "additive" else 1 / n_classes)
        for group in groups:
            size = math.prod(len(values[x]) for x in group)
            added = {"additive": 1, "m_estimate": 1 / size, "bdeu": 1 / size / n_classes}[smoothing]
            alike = sum(w for other, w in own if all(other[x] == row[x] for x in group))
            chance *= (alike + added) / (total + size * added)
        joint.append(chance)
    return np.array(joint) / sum(joint)


def forward(groups):
    unused = [x for x in range(5) if not any(x in group for group in groups)]
    yield from ([*groups, [x]] for x in unused)
    for x in unused:
        yield from ([g + [x] * (g is group) for g in groups] for group in groups)


def backward(groups):
    for x in (x for group in groups for x in group):
        yield [[z for z in group if z != x] for group in groups if group != [x]]
    for a, b in combinations(groups, 2):
        yield [a + b, *(group for group in groups if group not in (a, b))]


def slow_search(rows, weights, values, groups, neighbours, smoothing):
    def accuracy(groups):
        right = Counter()
        for at, row in enumerate(rows):
            others = [*weights[:at], 0, *weights[at + 1 :]]
            chances = slow_joint(rows, others, values, groups, row, smoothing)
            right[chances.round(11).argmax() == row[-1]] += weights[at]
        return round(right[True] / sum(weights), 11)

    while True:
        best = max([groups, *neighbours(groups)], key=accuracy)
        if best is groups:
            return groups, accuracy(groups)
        groups = sorted(map(sorted, best))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("seed", "smoothing"), list(enumerate(["additive", "bdeu", "m_estimate"])))
@pytest.mark.parametrize("learner", [FSSJ, BSEJ])
def test_the_search_equals_refitting_without_each_row(learner, seed, smoothing, is_weighted):
    frame, labels = slow.made_up(seed, 40)
    given = np.random.default_rng(seed).uniform(0.5, 2, 40) if is_weighted else None
    fitted = learner(smoothing=smoothing).fit(frame, labels, given)
    scale = fitted.model_.families[-1].counts.sum()
    weights = (given * scale / given.sum()).tolist() if is_weighted else [1] * 40
    rows, values = slow.rows_of(frame, labels)
    start, moves = ([], forward) if learner is FSSJ else ([[x] for x in range(5)], backward)
    groups, accuracy = slow_search(rows, weights, values, start, moves, smoothing)
    assert fitted.groups_ == [frame.columns[group].tolist() for group in groups]
    assert fitted.search_score_ == pytest.approx(accuracy)
    expected = [slow_joint(rows, weights, values, groups, row, smoothing) for row in rows]
    np.testing.assert_allclose(fitted.predict_proba(frame), expected)


def test_features_that_matter_only_together_are_joined_unless_the_table_is_too_large(monkeypatch):
    frame, labels = slow.made_up(0, 400)
    assert ["a", "b"] in BSEJ().fit(frame, labels).groups_
    monkeypatch.setattr(pazzani, "MOST_JOINED_CELLS", 2 * 3 * 3 - 1)
    assert max(map(len, BSEJ().fit(frame, labels).groups_)) == 1
