"""The current network's held-out posteriors, with the rows ranked from hardest to easiest.

A row's *rival* is its likeliest wrong class, and its *gap* is log P(rival) - log P(true class).
"""

from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.counts.smoothing import TIE_TOLERANCE

ROWS_PER_BUCKET = 4
MAX_BUCKETS = 4096


class Ranking(NamedTuple):
    """All but `odds` and `bucket_starts` are in the ranked order."""

    odds: np.ndarray  # [row, class], against the likeliest class
    rows: np.ndarray
    truths: np.ndarray
    rivals: np.ndarray
    leads: np.ndarray  # exp(gap), nudged so that "above 1" also gives a tie to the first class
    true_log_odds: np.ndarray
    weights: np.ndarray  # what the row counts for in the score
    weight_before: np.ndarray
    bucket_starts: np.ndarray


def empty_ranking(n_rows: int, n_classes: int) -> Ranking:
    n_buckets = min(n_rows // ROWS_PER_BUCKET + 1, MAX_BUCKETS)
    rows, truths, rivals = np.empty((3, n_rows), np.uint32)
    leads, true_log_odds, weights = np.empty((3, n_rows))
    return Ranking(
        *(np.empty((n_rows, n_classes)), rows, truths, rivals, leads, true_log_odds, weights),
        weight_before=np.zeros(n_rows + 1),
        bucket_starts=np.empty(n_buckets + 1, np.int64),
    )


@kernel(inline="always")
def bucket_of(gap: float, n_buckets: int) -> int:
    """Descends with the gap, and is finest near zero, where rows change sides."""
    return min(int((1.0 - gap / (2.0 + abs(gap))) * 0.5 * n_buckets), n_buckets - 1)


@kernel
def rank_rows(y: np.ndarray, weights: np.ndarray, log_joint: np.ndarray, ranking: Ranking) -> None:
    """The order decides how soon a candidate is dropped, and no score."""
    rivals = _find_rivals(y, log_joint)
    _exponentiate(log_joint.ravel(), ranking.odds.ravel())
    _sort_by_gap(y, rivals, weights, log_joint, ranking)


@kernel(fastmath={"contract"})
def _exponentiate(logs: np.ndarray, out: np.ndarray) -> None:
    """exp(x) for x <= 0, within 1e-12 of itself. Unlike Numba's own, this loop is vectorised."""
    for i in range(len(logs)):
        small, power = max(logs[i], -800.0) / 4096, 1.0
        for term in range(11, 0, -1):
            power = 1.0 + power * small * (1.0 / term)
        for _ in range(12):  # 2**12 is 4096
            power *= power
        out[i] = power


@kernel
def _find_rivals(y: np.ndarray, log_joint: np.ndarray) -> np.ndarray:
    """Also shifts each row of `log_joint` so that its largest entry is zero."""
    rivals = np.empty(len(y), np.uint32)
    for row in range(len(y)):
        own, log_joint[row, y[row]] = log_joint[row, y[row]], -np.inf
        rival, rival_log = 0, -np.inf
        for c in range(log_joint.shape[1]):
            rival += (c - rival) * (log_joint[row, c] > rival_log)  # a branch would mispredict
            rival_log = max(rival_log, log_joint[row, c])
        rivals[row], log_joint[row, y[row]] = rival, own
        for c in range(log_joint.shape[1]):
            log_joint[row, c] -= max(rival_log, own)
    return rivals


@kernel
def _sort_by_gap(
    y: np.ndarray, rivals: np.ndarray, weights: np.ndarray, log_joint: np.ndarray, ranking: Ranking
) -> None:
    """A counting sort, which leaves the rows of a bucket in their own order."""
    odds, starts = ranking.odds, ranking.bucket_starts
    buckets, next_free = np.empty(len(y), np.uint32), np.zeros(len(starts), np.uint32)
    for row in range(len(y)):
        gap = log_joint[row, rivals[row]] - log_joint[row, y[row]]
        buckets[row] = bucket_of(gap, len(starts) - 1)
    for bucket in buckets:
        next_free[bucket + 1] += 1
    starts[0] = 0
    for later in range(1, len(starts)):
        next_free[later] += next_free[later - 1]
        starts[later] = next_free[later]
    for row, bucket in enumerate(buckets):
        ranking.rows[next_free[bucket]] = row
        next_free[bucket] += 1
    running_total = 0.0
    for j, row in enumerate(ranking.rows):
        truth, rival = y[row], rivals[row]
        nudge = 1 + TIE_TOLERANCE * (2 * (rival < truth) - 1)
        ranking.truths[j], ranking.rivals[j] = truth, rival
        ranking.leads[j] = nudge * odds[row, rival] / odds[row, truth]
        ranking.true_log_odds[j] = log_joint[row, truth]
        running_total += weights[row]
        ranking.weights[j], ranking.weight_before[j + 1] = weights[row], running_total
