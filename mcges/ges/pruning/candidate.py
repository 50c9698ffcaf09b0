"""One candidate's loss, read from the hardest rows on and given up once it passes a limit.

Each kernel covers the ranks from `first` to `last`. A table's *places* are two rows, which say
where in it each rank's true class and rival are.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint32, uint64

from mcges.compiled import kernel
from mcges.counts.smoothing import TIE_TOLERANCE
from mcges.ges.held_out_tables import BY_ROW, Sample, n_cells, table_size
from mcges.ges.pruning.ranking import CHUNK, Ranking, bucket_of, complete_chunks

# A candidate's *bound* is the most that it can move any row's gap.
UNBOUNDED = 1e9
BOUND_MARGIN = 1e-6  # far above both rounding and the tolerance for ties

ERRORS, LOG_LOSS, COST = range(3)


class Objective(NamedTuple):
    """Which loss to add up, with any costs of errors, and the tolerance for ties."""

    kind: int
    costs: np.ndarray
    tolerance: float


class Workspace(NamedTuple):
    """One thread's scratch space. The arrays by rank are filled a chunk at a time, on demand."""

    old_table: np.ndarray
    new_table: np.ndarray
    totals: np.ndarray
    counts: np.ndarray
    odds: np.ndarray
    counted_at: np.ndarray
    old_nodes: np.ndarray
    new_nodes: np.ndarray
    leads: np.ndarray  # by rank, as are the next two
    old_places: np.ndarray
    new_places: np.ndarray
    ready_for: np.ndarray  # by chunk: the family that `leads` and `old_places` are for


def new_workspace(sample: Sample) -> Workspace:
    """Uninitialised arrays, sized for this sample."""
    n_rows, n_classes, n_nodes = len(sample.y), sample.n_classes, len(sample.sizes)
    return Workspace(
        old_table=np.empty(n_rows * n_classes),
        new_table=np.empty(n_rows * n_classes),
        totals=np.empty(len(sample.fold_ends) * n_classes),
        counts=np.empty(n_rows * n_classes),
        odds=np.empty(n_classes),
        counted_at=np.empty(n_rows, np.uint32),
        old_nodes=np.empty(n_nodes, np.int64),
        new_nodes=np.empty(n_nodes, np.int64),
        leads=np.empty(n_rows),
        old_places=np.empty((2, n_rows), np.uint32),
        new_places=np.empty((2, n_rows), np.uint32),
        ready_for=np.empty(n_rows // CHUNK + 1, np.int64),
    )


@kernel(_nrt=False, forceinline=True)
def candidate_loss(
    sample: Sample,
    objective: Objective,
    ranking: Ranking,
    work: Workspace,
    f: int,
    old_nodes: np.ndarray,
    old: np.ndarray,
    new_nodes: np.ndarray,
    new: np.ndarray,
    bound: float,
    limit: float,
) -> float:
    """One candidate's loss, or infinity once it passes `limit`. Hard rows come first."""
    counts_errors = objective.kind == ERRORS
    first, last, loss = _rows_in_play(ranking, bound if counts_errors else UNBOUNDED)
    by_row = n_cells(sample, new_nodes) == BY_ROW
    widens = len(new_nodes) > len(old_nodes) and not by_row
    # A table with one more parent repeats the old one's layout once for each state of that parent.
    places = work.old_places if widens else ranking.row_places if by_row else work.new_places
    stride = uint32(table_size(sample, n_cells(sample, old_nodes)) if widens else 0)
    states = ranking.states[new_nodes[-1] if widens else 0]
    leads, weights = work.leads, ranking.weights

    chunks = range(first // CHUNK, (last + CHUNK - 1) // CHUNK)
    for chunk in chunks:
        if loss > limit:
            return np.inf
        if work.ready_for[chunk] != f:
            _take_out(sample, ranking, work, old_nodes, old, chunk)
            work.ready_for[chunk] = f
        start, end = max(chunk * CHUNK, first), min((chunk + 1) * CHUNK, last)
        if not (widens or by_row):
            _locate(sample, ranking, new_nodes, places, start, end)
        if counts_errors:
            loss += errors_against_rivals(
                new, places, states, stride, leads, weights, start, end, limit - loss
            )
    if counts_errors and sample.n_classes == 2:
        return loss if loss <= limit else np.inf
    for chunk in chunks:
        if loss > limit:
            return np.inf
        start, end = max(chunk * CHUNK, first), min((chunk + 1) * CHUNK, last)
        if counts_errors:
            loss -= errors_against_rivals(
                new, places, states, stride, leads, weights, start, end, np.inf
            )
        loss += exact_loss(
            objective.kind,
            objective.costs,
            ranking,
            old,
            work.old_places,
            new,
            places,
            states,
            stride,
            start,
            end,
            work.odds,
        )
    return loss if loss <= limit else np.inf


@kernel(_nrt=False, forceinline=True)
def _rows_in_play(ranking: Ranking, bound: float) -> tuple[int, int, float]:
    """Rows ranked before these stay wrong, and later ones right. Also the wrong ones' weight."""
    if bound == UNBOUNDED:
        return 0, len(ranking.rows), 0.0
    starts = ranking.bucket_starts
    first, last = bucket_of(bound, len(starts) - 1), bucket_of(-bound, len(starts) - 1) + 1
    return starts[first], starts[last], ranking.weight_before[first]


@kernel(_nrt=False)
def _take_out(
    sample: Sample,
    ranking: Ranking,
    work: Workspace,
    nodes: np.ndarray,
    table: np.ndarray,
    chunk: int,
) -> None:
    """The rivals' leads without a family, which all of that family's candidates share."""
    if not ranking.is_complete[chunk]:
        complete_chunks(ranking, chunk, chunk + 1)
    places, start, end = work.old_places, chunk * CHUNK, min((chunk + 1) * CHUNK, len(sample.y))
    if n_cells(sample, nodes) == BY_ROW:
        for j in range(uint64(start), uint64(end)):
            places[0, j], places[1, j] = ranking.row_places[0, j], ranking.row_places[1, j]
    else:
        _locate(sample, ranking, nodes, places, start, end)
    for j in range(uint64(start), uint64(end)):
        work.leads[j] = ranking.leads[j] * table[places[0, j]] / table[places[1, j]]


@kernel(_nrt=False)
def _locate(
    sample: Sample, ranking: Ranking, nodes: np.ndarray, places: np.ndarray, start: int, end: int
) -> None:
    """Where each rank's true class and rival are in a table by cell."""
    ranks, stride = range(uint64(start), uint64(end)), table_size(sample, 1)
    for j in ranks:
        places[0, j] = ranking.fold_starts[j]
    for node in nodes:
        states = ranking.states[node]
        for j in ranks:
            places[0, j] += states[j] * uint32(stride)
        stride *= sample.sizes[node]
    for j in ranks:
        places[1, j] = places[0, j] + ranking.rivals[j]
        places[0, j] += ranking.truths[j]


@kernel
def current_loss(objective: Objective, ranking: Ranking) -> float:
    """The weighted loss of the current network, from its ranked rows."""
    bound = BOUND_MARGIN if objective.kind == ERRORS else UNBOUNDED
    first, last, loss = _rows_in_play(ranking, bound)
    odds = np.empty(ranking.odds.shape[1])
    for j in range(first, last):
        for c in range(len(odds)):
            odds[c] = ranking.odds[ranking.rows[j], c]
        loss += loss_at(objective.kind, objective.costs, ranking, j, odds, 1.0)
    return loss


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
