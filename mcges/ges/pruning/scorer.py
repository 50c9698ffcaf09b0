"""The built-in cross-validated scores. A twin of `LocalScorer` that drops hopeless operators.

A candidate swaps one family's table, so its cost does not depend on the number of features.
"""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from mcges.compiled import kernel
from mcges.ges.held_out_tables import (
    BY_ROW,
    Sample,
    count_by_cell,
    fill_table,
    fill_wider_table,
    list_nodes,
    n_cells,
    table_size,
)
from mcges.ges.local_scoring import SCORE_TOLERANCE, HeldOutJoint
from mcges.ges.operators import Candidates
from mcges.ges.pruning.candidate import (
    BOUND_MARGIN,
    COST,
    ERRORS,
    LOG_LOSS,
    UNBOUNDED,
    Objective,
    Workspace,
    candidate_loss,
    current_loss,
    new_workspace,
)
from mcges.ges.pruning.ranking import (
    Ranking,
    bucket_rows,
    complete_chunks,
    empty_ranking,
    place_rows,
)
from mcges.ges.pruning.table_cache import NO_ROOM, UNFILLED, Slots, TableCache, toggle_node
from mcges.ges.ties import Choice, choose

KINDS = {"accuracy": ERRORS, "balanced_accuracy": ERRORS, "log_likelihood": LOG_LOSS, "cost": COST}

ROWS_PER_ENTRY = 4  # a bound pays only for a table this much smaller than the data


class PruningScorer:
    """Accuracy, balanced accuracy, mean conditional log-likelihood, or minus the mean cost."""

    def __init__(
        self,
        joint: HeldOutJoint,
        scoring: str,
        costs: np.ndarray | None = None,
        cache_mb: float = 1024,
        pool: Executor | None = None,
        n_threads: int = 1,
    ) -> None:
        sample = joint.sample
        self.joint, self._pool = joint, pool
        self.weights = sample.weights
        if scoring == "balanced_accuracy":
            self.weights = sample.weights / np.bincount(sample.y, sample.weights)[sample.y]
        total = float(self.weights.sum())
        # The kernels add up losses that are never negative.
        self.perfect, scale = float(KINDS[scoring] == ERRORS), 1.0
        losses = np.zeros((0, 0))
        if scoring == "cost" and costs is not None:
            self.perfect, scale = -float(costs.min()), float(np.abs(costs).max())
            losses = np.ascontiguousarray(costs - costs.min()) / scale
        self._unit, self.tolerance = scale / total, scale * SCORE_TOLERANCE
        self.objective = Objective(KINDS[scoring], losses, total * SCORE_TOLERANCE)
        self.ranking = empty_ranking(sample, n_threads)
        self.cache = TableCache(sample, cache_mb)
        self.workspaces = [new_workspace(sample) for _ in range(n_threads)]
        self._chunks_read = 0  # in the last step, which foretells the next

    def score_of(self, loss: Any) -> Any:
        """Turn a summed loss, or an array of them, into a score where larger is better."""
        return self.perfect - self._unit * loss

    def adopt(self, dag: np.ndarray) -> float:
        """Make this DAG the current one, rank the rows under it, and return its score."""
        self.joint.change_to(dag)
        for stage in (bucket_rows, place_rows):
            self._in_parts(
                partial(stage, self.joint.sample, self.weights, self.joint.log_joint, self.ranking)
            )
        self.loss = current_loss(self.objective, self.ranking)
        return self.score_of(self.loss)

    def best(self, candidates: Candidates) -> Choice | None:
        """The choice that `LocalScorer` would make, without scoring losers in full."""
        current = self.score_of(self.loss)
        return choose(candidates, self.scores(candidates, self.loss), current, self.tolerance)

    def scores(self, candidates: Candidates, loss_to_beat: float = math.inf) -> np.ndarray:
        """The scores as [family, x], with minus infinity for a candidate seen not to win."""
        slots = self.cache.slots_for(candidates)
        scores = np.zeros(candidates.toggles.shape)
        n_threads = len(self.workspaces)

        def complete_share(thread: int) -> None:
            first, last = (self._chunks_read * part // n_threads for part in (thread, thread + 1))
            complete_chunks(self.ranking, first, last)

        def scan_share(thread: int) -> None:
            # Two threads may complete one chunk, with the same values. Neither trusts the other's.
            ranking = self.ranking._replace(is_complete=self.ranking.is_complete.copy())
            shared = (self.joint.sample, self.objective, ranking, *candidates, slots)
            scan(*shared, self.workspaces[thread], thread, n_threads, loss_to_beat, scores)

        self._in_parts(complete_share)
        self._in_parts(scan_share)
        were_read = (np.flatnonzero(work.ready_for >= 0) for work in self.workspaces)
        self._chunks_read = int(max(chunks.max(initial=-1) for chunks in were_read)) + 1
        return self.score_of(-scores)

    def _in_parts(self, work: Callable[[int], None]) -> None:
        list((map if self._pool is None else self._pool.map)(work, range(len(self.workspaces))))


@kernel(_nrt=False)
def scan(
    sample: Sample,
    objective: Objective,
    ranking: Ranking,
    children: np.ndarray,
    parents: np.ndarray,
    toggles: np.ndarray,
    slots: Slots,
    work: Workspace,
    first_family: int,
    family_step: int,
    current_loss: float,
    scores: np.ndarray,
) -> None:
    """Fill `scores[family, x]` with minus each loss, for a share of the families."""
    n = len(sample.sizes) - 1
    best, best_child, best_x = current_loss, -1, -1
    for chunk in range(len(work.ready_for)):
        work.ready_for[chunk] = -1
    for f in range(first_family, len(children), family_step):
        child, has_old, has_counted = children[f], False, False
        old_nodes = work.old_nodes[: list_nodes(child, parents[f], work.old_nodes)]
        old = _room(slots, f, child, work.old_table)
        for x in range(n + 1):
            if not toggles[f, x]:
                continue
            if not has_old and slots.bounds[f, child] == UNFILLED:
                _fill(sample, old_nodes, old)
                slots.bounds[f, child] = UNFILLED if slots.offsets[f, child] == NO_ROOM else 0.0
            has_old = True

            new_nodes = work.new_nodes[: toggle_node(child, old_nodes, x, n, work.new_nodes)]
            new, bound = _room(slots, f, x, work.new_table), slots.bounds[f, x]
            widens = len(new_nodes) > len(old_nodes) and n_cells(sample, new_nodes) != BY_ROW
            if bound == UNFILLED:
                if widens:
                    if not has_counted:
                        count_by_cell(sample, old_nodes, work.counts, work.counted_at)
                    has_counted = True
                    fill_wider_table(
                        sample, new_nodes, work.counts, work.counted_at, new, work.totals
                    )
                    bound = _gap_bound(sample, old_nodes, old, new_nodes, new)
                else:
                    _fill(sample, new_nodes, new)
                    bound = UNBOUNDED
                slots.bounds[f, x] = UNFILLED if slots.offsets[f, x] == NO_ROOM else bound

            # A tie goes to the lowest (Y, X, F), so a later candidate must do better.
            may_tie = best_child < 0 or (child == best_child and x <= best_x)
            limit = best + objective.tolerance if may_tie else best - objective.tolerance
            loss = candidate_loss(
                sample, objective, ranking, work, f, old_nodes, old, new_nodes, new, bound, limit
            )
            scores[f, x] = -loss
            if loss <= limit:
                best, best_child, best_x = min(best, loss), child, x


@kernel(inline="always")
def _room(slots: Slots, f: int, x: int, scratch: np.ndarray) -> np.ndarray:
    return scratch if slots.offsets[f, x] == NO_ROOM else slots.block[slots.offsets[f, x] :]


@kernel
def _fill(sample: Sample, nodes: np.ndarray, table: np.ndarray) -> None:
    if len(nodes):
        fill_table(sample, nodes, table, np.empty(len(sample.y), np.uint32))
    else:  # a feature that is no child of the class says nothing about it
        for i in range(table_size(sample, 1)):
            table[i] = 1.0


@kernel(_nrt=False)
def _gap_bound(
    sample: Sample, old_nodes: np.ndarray, old: np.ndarray, new_nodes: np.ndarray, new: np.ndarray
) -> float:
    """The most that a table by cell with one more parent can move the gap of any row."""
    old_size = table_size(sample, n_cells(sample, old_nodes))
    new_size = table_size(sample, n_cells(sample, new_nodes))
    if new_size * ROWS_PER_ENTRY > len(sample.y):
        return UNBOUNDED
    largest = 1.0
    for shift in range(0, new_size, old_size):
        for start in range(0, old_size, sample.n_classes):
            low, high = np.inf, 0.0
            for i in range(start, start + sample.n_classes):
                ratio = new[shift + i] / old[i]
                low, high = min(low, ratio), max(high, ratio)
            largest = max(largest, high / low)
    return math.log(largest) + BOUND_MARGIN
