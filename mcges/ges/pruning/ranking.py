"""The current network's held-out posteriors, with the rows ranked from hardest to easiest.

A row's *rival* is its likeliest wrong class, and its *gap* is log P(rival) - log P(true class).
The order decides how soon a candidate is dropped, and no score. It comes from a counting sort of
the gaps: `bucket_rows`, then `place_rows`. Each takes one *part* of the rows, so that threads can
share them.
"""

from typing import NamedTuple

import numpy as np
from numba import uint32, uint64

from mcges.compiled import kernel
from mcges.counts.smoothing import TIE_TOLERANCE
from mcges.ges.held_out_tables import Sample

CHUNK = 32  # ranks that are made ready together
CHUNKS_AT_ONCE = 8  # as many rows as stay in the processor's nearest cache
ROWS_PER_BUCKET = 4
MAX_BUCKETS = 512  # so that the place where each is written stays in the processor's cache


class Ranking(NamedTuple):
    """The rows' posteriors and their order of difficulty, in arrays that each step refills."""

    # By row.
    odds: np.ndarray  # [row, class], against the likeliest class
    row_rivals: np.ndarray
    row_buckets: np.ndarray
    row_states: np.ndarray  # [row, node], so that one read from memory brings all of a row
    # By bucket.
    part_sizes: np.ndarray  # [part, bucket]
    part_weights: np.ndarray  # [part, bucket]
    bucket_starts: np.ndarray
    weight_before: np.ndarray
    # By rank.
    rows: np.ndarray
    truths: np.ndarray
    rivals: np.ndarray
    fold_starts: np.ndarray
    leads: np.ndarray  # exp(gap), nudged so that "above 1" also gives a tie to the first class
    true_log_odds: np.ndarray
    weights: np.ndarray  # what the row counts for in the score
    # By rank, and only in the chunks that `complete_chunks` has reached.
    states: np.ndarray  # [node, rank]
    row_places: np.ndarray  # of the true class and the rival, in any table by row
    is_complete: np.ndarray  # by chunk


def empty_ranking(sample: Sample, n_parts: int) -> Ranking:
    """A ranking that is yet to be filled, with room for `n_parts` threads to share the work."""
    n_nodes, n_rows = sample.codes.shape
    n_buckets = min(n_rows // ROWS_PER_BUCKET + 1, MAX_BUCKETS)
    indices = ("row_rivals", "row_buckets", "rows", "truths", "rivals", "fold_starts")
    return Ranking(
        odds=np.empty((n_rows, sample.n_classes)),
        row_states=sample.codes.T.astype(np.uint16, order="C"),
        part_sizes=np.empty((n_parts, n_buckets), np.int64),
        part_weights=np.empty((n_parts, n_buckets)),
        bucket_starts=np.zeros(n_buckets + 1, np.int64),
        weight_before=np.zeros(n_buckets + 1),
        states=np.empty((n_nodes, n_rows), np.uint16),
        row_places=np.empty((2, n_rows), np.uint32),
        is_complete=np.empty(-(-n_rows // CHUNK), bool),
        **{name: np.empty(n_rows, np.uint32) for name in indices},
        **{name: np.empty(n_rows) for name in ("leads", "true_log_odds", "weights")},
    )


@kernel(_nrt=False)
def bucket_of(gap: float, n_buckets: int) -> int:
    """Descends with the gap, and is finest near zero, where rows change sides."""
    return min(int((1.0 - gap / (2.0 + abs(gap))) * 0.5 * n_buckets), n_buckets - 1)


@kernel(_nrt=False)
def bucket_rows(
    sample: Sample, weights: np.ndarray, log_joint: np.ndarray, ranking: Ranking, part: int
) -> None:
    """Give each row a bucket by its gap, and shift `log_joint` so that each row's maximum is 0."""
    y, (n_parts, n_buckets) = sample.y, ranking.part_sizes.shape
    for bucket in range(n_buckets):
        ranking.part_sizes[part, bucket] = ranking.part_weights[part, bucket] = 0
    first, last = share_of(len(y), part, n_parts)
    for row in range(first, last):
        own, log_joint[row, y[row]] = log_joint[row, y[row]], -np.inf
        rival, rival_log = 0, -np.inf
        for c in range(log_joint.shape[1]):
            rival += (c - rival) * (log_joint[row, c] > rival_log)  # a branch would mispredict
            rival_log = max(rival_log, log_joint[row, c])
        ranking.row_rivals[row], log_joint[row, y[row]] = rival, own
        for c in range(log_joint.shape[1]):
            log_joint[row, c] -= max(rival_log, own)
        at = ranking.row_buckets[row] = uint32(bucket_of(rival_log - own, n_buckets))
        ranking.part_sizes[part, at] += 1
        ranking.part_weights[part, at] += weights[row]
    n_classes = uint64(sample.n_classes)
    _exponentiate(log_joint, ranking.odds, first * n_classes, last * n_classes)


@kernel
def place_rows(
    sample: Sample, weights: np.ndarray, log_joint: np.ndarray, ranking: Ranking, part: int
) -> None:
    """Give each row its rank, bucket by bucket. The rows of a bucket keep their order."""
    n_parts, n_buckets = ranking.part_sizes.shape
    next_free, size, weight = np.empty(n_buckets, np.uint32), 0, 0.0
    for bucket in range(n_buckets):
        for other in range(n_parts):
            if other == part:
                next_free[bucket] = size
            size += ranking.part_sizes[other, bucket]
            weight += ranking.part_weights[other, bucket]
        if part == 0:
            ranking.bucket_starts[bucket + 1], ranking.weight_before[bucket + 1] = size, weight
    for row in range(*share_of(len(sample.y), part, n_parts)):
        j = next_free[ranking.row_buckets[row]]
        next_free[ranking.row_buckets[row]] += 1
        truth, rival = sample.y[row], ranking.row_rivals[row]
        nudge = 1 + TIE_TOLERANCE * (2 * (rival < truth) - 1)
        ranking.rows[j], ranking.truths[j], ranking.rivals[j] = row, truth, rival
        ranking.fold_starts[j], ranking.weights[j] = sample.fold_starts[row], weights[row]
        ranking.leads[j] = nudge * ranking.odds[row, rival] / ranking.odds[row, truth]
        ranking.true_log_odds[j] = log_joint[row, truth]
    for chunk in range(*share_of(len(ranking.is_complete), part, n_parts)):
        ranking.is_complete[chunk] = False


@kernel(_nrt=False)
def complete_chunks(ranking: Ranking, first: int, last: int) -> None:
    """The easy rows are seldom read, so this is put off until a chunk is likely to be."""
    rows, n_classes = ranking.rows, ranking.odds.shape[1]
    for chunk in range(first, last, CHUNKS_AT_ONCE):
        start = uint64(chunk * CHUNK)
        end = uint64(min(min(chunk + CHUNKS_AT_ONCE, last) * CHUNK, len(rows)))
        for node in range(uint64(len(ranking.states))):
            for j in range(start, end):
                ranking.states[node, j] = ranking.row_states[rows[j], node]
        for j in range(start, end):
            ranking.row_places[0, j] = rows[j] * n_classes + ranking.truths[j]
            ranking.row_places[1, j] = rows[j] * n_classes + ranking.rivals[j]
    for chunk in range(first, last):
        ranking.is_complete[chunk] = True


@kernel(_nrt=False)
def share_of(size: int, part: int, n_parts: int) -> tuple[int, int]:
    """The start and the end of one of `n_parts` nearly equal parts of `range(size)`."""
    return uint64(size * part // n_parts), uint64(size * (part + 1) // n_parts)


@kernel(_nrt=False, fastmath={"contract"})
def _exponentiate(logs: np.ndarray, out: np.ndarray, first: int, last: int) -> None:
    """exp(x) for x <= 0, within 1e-12 of itself. Unlike Numba's own, this loop is vectorised."""
    for i in range(first, last):
        small, power = max(logs.flat[i], -800.0) / 4096, 1.0
        for term in range(11, 0, -1):
            power = 1.0 + power * small * (1.0 / term)
        for _ in range(12):  # 2**12 is 4096
            power *= power
        out.flat[i] = power
