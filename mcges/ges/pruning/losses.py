"""The loss on some ranked rows when one family's table replaces another's.

Each kernel covers the ranks from `first` to `last`. A table's *places* are two rows, which say
where in it each rank's true class and rival are.
"""

import math

import numpy as np
from numba import uint64

from mcges.compiled import kernel
from mcges.counts.smoothing import TIE_TOLERANCE
from mcges.ges.pruning.ranking import Ranking

ERRORS, LOG_LOSS, COST = range(3)


@kernel(_nrt=False, forceinline=True)
def errors_against_rivals(
    table: np.ndarray,
    places: np.ndarray,
    states: np.ndarray,
    stride: int,
    leads: np.ndarray,
    weights: np.ndarray,
    first: int,
    last: int,
    limit: float,
) -> float:
    """The inner loop: a lower bound on the errors, and their number where there are two classes.

    Rank j's true class and rival are at `places[:, j] + states[j] * stride` in `table`. `leads`
    are the rivals' odds without the family that `table` replaces. It stops once past `limit`.

    That exit also keeps the loop scalar, which is faster: vector gathers cost more than loads.
    """
    errors = 0.0
    for j in range(uint64(first), uint64(last)):
        shift = states[j] * stride
        wrong = leads[j] * table[places[1, j] + shift] > table[places[0, j] + shift]
        errors += weights[j] * wrong
        if errors > limit:
            break
    return errors


@kernel(_nrt=False)
def exact_loss(
    kind: int,
    costs: np.ndarray,
    ranking: Ranking,
    old: np.ndarray,
    old_places: np.ndarray,
    new: np.ndarray,
    new_places: np.ndarray,
    states: np.ndarray,
    stride: int,
    first: int,
    last: int,
    odds: np.ndarray,
) -> float:
    """`odds` is scratch space for one row."""
    total = 0.0
    for j in range(uint64(first), uint64(last)):
        row, truth = ranking.rows[j], ranking.truths[j]
        at_old, at_new = old_places[0, j] - truth, new_places[0, j] - truth + states[j] * stride
        for c in range(uint64(len(odds))):
            odds[c] = ranking.odds[row, c] * new[at_new + c] / old[at_old + c]
        shrinkage = old[at_old + truth] / new[at_new + truth] if kind == LOG_LOSS else 1.0
        total += loss_at(kind, costs, ranking, j, odds, shrinkage)
    return total


@kernel(_nrt=False, forceinline=True)
def loss_at(
    kind: int, costs: np.ndarray, ranking: Ranking, j: int, odds: np.ndarray, shrinkage: float
) -> float:
    """Rank j's weighted loss under `odds`. The true class's were divided by `shrinkage`."""
    truth = ranking.truths[j]
    if kind == ERRORS:
        loss = 1.0 if _is_wrong(odds, truth) else 0.0
    elif kind == COST:
        loss = costs[truth, _cheapest(odds, costs)]
    else:  # the true class's odds may have underflowed, but not their logarithm
        loss = math.log(_sum(odds) * shrinkage) - ranking.true_log_odds[j]
    return ranking.weights[j] * loss


@kernel(_nrt=False, forceinline=True)
def _is_wrong(odds: np.ndarray, truth: int) -> bool:
    wrong = False
    for c in range(len(odds)):
        wrong |= odds[c] > odds[truth] * (1 - TIE_TOLERANCE if c < truth else 1 + TIE_TOLERANCE)
    return wrong


@kernel(_nrt=False, forceinline=True)
def _sum(odds: np.ndarray) -> float:
    total = 0.0
    for value in odds:
        total += value
    return total


@kernel(_nrt=False)
def _cheapest(odds: np.ndarray, costs: np.ndarray) -> int:
    best, least, tolerance = 0, np.inf, TIE_TOLERANCE * _sum(odds)
    for decision in range(len(odds)):
        expected = 0.0
        for c in range(len(odds)):
            expected += odds[c] * costs[c, decision]
        if expected < least - tolerance:
            best, least = decision, expected
    return best
