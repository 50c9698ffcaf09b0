"""One candidate's loss, read from the hardest rows on and given up once it passes a limit."""

from typing import NamedTuple

import numpy as np
from numba import uint32, uint64

from mcges.compiled import kernel
from mcges.ges.held_out_tables import BY_ROW, Sample, locate, n_cells, table_size
from mcges.ges.pruning.losses import ERRORS, errors_against_rivals, exact_loss
from mcges.ges.pruning.ranking import Ranking, bucket_of

CHUNK = 32  # rows between two looks at the limit
# A candidate's *bound* is the most that it can move any row's gap.
UNBOUNDED = 1e9
BOUND_MARGIN = 1e-6  # far above both rounding and the tolerance for ties


class Objective(NamedTuple):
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
    leads: np.ndarray  # by rank, as are the next four
    old_places: np.ndarray
    new_places: np.ndarray
    row_places: np.ndarray  # in any table by row
    states: np.ndarray  # [feature, rank]
    ready_for: np.ndarray  # by chunk: the family that `leads` and `old_places` are for
    has_states: np.ndarray  # [feature, chunk]


def new_workspace(sample: Sample) -> Workspace:
    n_rows, n_classes, n_nodes = len(sample.y), sample.n_classes, len(sample.sizes)
    n_chunks = n_rows // CHUNK + 1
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
        row_places=np.empty((2, n_rows), np.uint32),
        states=np.empty((n_nodes, n_rows), np.uint32),
        ready_for=np.empty(n_chunks, np.int64),
        has_states=np.empty((n_nodes, n_chunks), bool),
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
    first, last = _rows_in_play(ranking, bound if counts_errors else UNBOUNDED)
    by_row = n_cells(sample, new_nodes) == BY_ROW
    widens = len(new_nodes) > len(old_nodes) and not by_row
    # A table with one more parent repeats the old one's layout once for each state of that parent.
    places = work.old_places if widens else work.row_places if by_row else work.new_places
    stride = uint32(table_size(sample, n_cells(sample, old_nodes)) if widens else 0)
    x = new_nodes[-1] if widens else 0
    states, leads, weights = work.states[x], work.leads, ranking.weights

    loss = ranking.weight_before[first]
    for chunk in range(first // CHUNK, (last + CHUNK - 1) // CHUNK):
        if loss > limit:
            return np.inf
        start, end = chunk * CHUNK, min((chunk + 1) * CHUNK, len(weights))
        if work.ready_for[chunk] != f:
            _take_out(sample, ranking, work, old_nodes, old, work.ready_for[chunk] < 0, start, end)
            work.ready_for[chunk] = f
        if widens and not work.has_states[x, chunk]:
            work.has_states[x, chunk] = True
            for j in range(uint64(start), uint64(end)):
                states[j] = sample.codes[x, ranking.rows[j]]
        elif not (widens or by_row):
            _find_classes(sample, ranking, new_nodes, places, start, end)
        if counts_errors:
            loss += errors_against_rivals(new, places, states, stride, leads, weights, start, end)
    if counts_errors and sample.n_classes == 2:
        last = first
    for start in range(first, last, CHUNK):
        if loss > limit:
            return np.inf
        end = min(start + CHUNK, len(weights))
        if counts_errors:
            loss -= errors_against_rivals(new, places, states, stride, leads, weights, start, end)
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


@kernel(inline="always")
def _rows_in_play(ranking: Ranking, bound: float) -> tuple[int, int]:
    """Rows ranked before these stay wrong, and those after them stay right."""
    if bound == UNBOUNDED:
        return 0, len(ranking.rows)
    n_buckets = len(ranking.bucket_starts) - 1
    first = ranking.bucket_starts[bucket_of(bound, n_buckets)]
    return first - first % CHUNK, ranking.bucket_starts[bucket_of(-bound, n_buckets) + 1]


@kernel(_nrt=False)
def _take_out(
    sample: Sample,
    ranking: Ranking,
    work: Workspace,
    nodes: np.ndarray,
    table: np.ndarray,
    is_first_visit: bool,
    start: int,
    end: int,
) -> None:
    """The rivals' leads without a family, which all of that family's candidates share."""
    places = work.old_places
    _find_classes(sample, ranking, nodes, places, start, end)
    for j in range(uint64(start), uint64(end)):
        work.leads[j] = ranking.leads[j] * table[places[0, j]] / table[places[1, j]]
        if is_first_visit:
            work.row_places[0, j] = ranking.rows[j] * sample.n_classes + ranking.truths[j]
            work.row_places[1, j] = ranking.rows[j] * sample.n_classes + ranking.rivals[j]


@kernel(_nrt=False)
def _find_classes(
    sample: Sample, ranking: Ranking, nodes: np.ndarray, places: np.ndarray, start: int, end: int
) -> None:
    locate(sample, nodes, ranking.rows[start:end], places[0, start:end])
    for j in range(uint64(start), uint64(end)):
        places[1, j] = places[0, j] + ranking.rivals[j]
        places[0, j] += ranking.truths[j]


@kernel
def current_loss(objective: Objective, ranking: Ranking) -> float:
    last = len(ranking.rows)
    if objective.kind == ERRORS:
        last = _rows_in_play(ranking, BOUND_MARGIN)[1]
    ones, places = np.ones(ranking.odds.shape[1]), ranking.truths.reshape(1, -1)
    return exact_loss(
        objective.kind,
        objective.costs,
        ranking,
        ones,
        places,
        ones,
        places,
        ranking.truths,
        uint32(0),
        0,
        last,
        np.empty_like(ones),
    )
