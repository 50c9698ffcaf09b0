"""The built-in cross-validated scores. A twin of `LocalScorer` that drops hopeless operators."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from mcges.ges.local_scoring import SCORE_TOLERANCE, HeldOutJoint
from mcges.ges.operators import Candidates
from mcges.ges.pruning.candidate import Objective, current_loss, new_workspace
from mcges.ges.pruning.losses import COST, ERRORS, LOG_LOSS
from mcges.ges.pruning.ranking import bucket_rows, complete_chunks, empty_ranking, place_rows
from mcges.ges.pruning.scan import scan
from mcges.ges.pruning.table_cache import TableCache
from mcges.ges.ties import Choice, choose

KINDS = {"accuracy": ERRORS, "balanced_accuracy": ERRORS, "log_likelihood": LOG_LOSS, "cost": COST}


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
        return self.perfect - self._unit * loss

    def adopt(self, dag: np.ndarray) -> float:
        self.joint.change_to(dag)
        for stage in (bucket_rows, place_rows):
            self._in_parts(
                partial(stage, self.joint.sample, self.weights, self.joint.log_joint, self.ranking)
            )
        self.loss = current_loss(self.objective, self.ranking)
        return self.score_of(self.loss)

    def best(self, candidates: Candidates) -> Choice | None:
        current = self.score_of(self.loss)
        return choose(candidates, self.scores(candidates, self.loss), current, self.tolerance)

    def scores(self, candidates: Candidates, loss_to_beat: float = math.inf) -> np.ndarray:
        """By family and x. A candidate that was seen not to win has minus infinity."""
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
