"""Which of a step's operators wins. Many tie, and rounding must not choose among them."""

from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.ges.operators import Candidates


class Choice(NamedTuple):
    """The winning operator: its row in `Candidates`, the node it toggles, and its score."""

    family: int
    x: int
    score: float


def choose(
    candidates: Candidates, scores: np.ndarray, current: float, tolerance: float
) -> Choice | None:
    """The best of `scores[family, x]`, unless it is worse. Ties go to the lowest (Y, X, F)."""
    family, x, score = choose_among(*candidates, scores, current, tolerance)
    return None if family < 0 else Choice(family, x, score)


@kernel
def choose_among(
    children: np.ndarray,
    parents: np.ndarray,
    toggles: np.ndarray,
    scores: np.ndarray,
    current: float,
    tolerance: float,
) -> tuple[int, int, float]:
    """The kernel of `choose`: (family, x, score), with a family of -1 if all are worse."""
    top = current
    for f in range(len(children)):
        for x in range(toggles.shape[1]):
            if toggles[f, x]:
                top = max(top, scores[f, x])
    best_f = best_x = -1
    for f in range(len(children)):
        if best_f >= 0 and children[f] > children[best_f]:
            break
        for x in range(toggles.shape[1] if best_f < 0 else best_x + 1):
            if toggles[f, x] and scores[f, x] >= top - tolerance:
                if best_f < 0 or x < best_x or _sorts_first(parents[f], parents[best_f], x):
                    best_f, best_x = f, x
                break
    return best_f, best_x, scores[best_f, best_x]


@kernel
def _sorts_first(one: np.ndarray, other: np.ndarray, x: int) -> bool:
    """Compares two families as ascending lists of their features, without x."""
    n = len(one) - 1
    for z in range(n):
        if z != x and one[z] != other[z]:
            lacking, goes_on = other if one[z] else one, False
            for later in range(z + 1, n):
                goes_on |= later != x and lacking[later]
            return one[z] == goes_on
    return False
