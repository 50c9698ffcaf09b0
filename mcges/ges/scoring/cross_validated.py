"""Scorers that judge a network by its held-out predictions on the inner folds."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import softmax

from mcges.counts.smoothing import Smoothing
from mcges.errors import InputError
from mcges.ges.operators import Candidates, toggle_in_dag
from mcges.ges.scoring.cache import TableCache
from mcges.ges.scoring.candidate import Objective, current_loss, new_workspace
from mcges.ges.scoring.choice import Choice, choose
from mcges.ges.scoring.losses import COST, ERRORS, LOG_LOSS
from mcges.ges.scoring.ranking import change_network, empty_ranking, rank_rows
from mcges.ges.scoring.sample import make_sample
from mcges.ges.scoring.scan import scan
from mcges.tables.encoding.training import TrainingData

SCORE_TOLERANCE = 1e-10
MAX_ROWS_BY_CLASSES = 2**31  # tables are indexed by 32 bits
KINDS = {"accuracy": ERRORS, "balanced_accuracy": ERRORS, "log_likelihood": LOG_LOSS, "cost": COST}


class HeldOutJoint:
    """The held-out log P(c, x) of each training row and class, under the current MC-DAG."""

    def __init__(self, data: TrainingData, folds: np.ndarray, smoothing: Smoothing) -> None:
        n_classes, n_folds = len(data.classes), int(folds.max()) + 1
        if len(folds) * n_classes > MAX_ROWS_BY_CLASSES:
            raise InputError(
                f"{len(folds):,} rows by {n_classes:,} classes is past the limit of "
                f"{MAX_ROWS_BY_CLASSES:,} for a search. Fit on a sample, or merge rare classes."
            )
        self.sample = make_sample(data, folds, smoothing)
        counts = np.bincount(folds * n_classes + data.y, data.weights, n_folds * n_classes)
        counts = counts.reshape(n_folds, n_classes)
        prior = counts.sum(axis=0) - counts + smoothing.pseudo_count([n_classes])
        self.log_joint = np.log(prior)[folds]  # up to a constant per row
        self.dag = np.zeros((len(data.sizes),) * 2, bool)

    def change_to(self, dag: np.ndarray) -> None:
        change_network(self.sample, self.dag, dag, self.log_joint)
        self.dag = dag


class CrossValidatedScorer:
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
        self.stakes = sample.weights
        if scoring == "balanced_accuracy":
            self.stakes = sample.weights / np.bincount(sample.y, sample.weights)[sample.y]
        total = float(self.stakes.sum())
        # The kernels add up losses that are never negative.
        self.perfect, scale = float(KINDS[scoring] == ERRORS), 1.0
        losses = np.zeros((0, 0))
        if scoring == "cost" and costs is not None:
            self.perfect, scale = -float(costs.min()), float(np.abs(costs).max())
            losses = np.ascontiguousarray(costs - costs.min()) / scale
        self._unit, self.tolerance = scale / total, scale * SCORE_TOLERANCE
        self.objective = Objective(KINDS[scoring], losses, total * SCORE_TOLERANCE)
        self.ranking = empty_ranking(*joint.log_joint.shape)
        self.cache = TableCache(sample, cache_mb)
        self.workspaces = [new_workspace(sample) for _ in range(n_threads)]

    def score_of(self, loss: Any) -> Any:
        return self.perfect - self._unit * loss

    def adopt(self, dag: np.ndarray) -> float:
        self.joint.change_to(dag)
        rank_rows(self.joint.sample.y, self.stakes, self.joint.log_joint, self.ranking)
        self.loss = current_loss(self.objective, self.ranking)
        return self.score_of(self.loss)

    def best(self, candidates: Candidates) -> Choice | None:
        current = self.score_of(self.loss)
        return choose(candidates, self.scores(candidates, self.loss), current, self.tolerance)

    def scores(self, candidates: Candidates, loss_to_beat: float = math.inf) -> np.ndarray:
        """By family and x. A candidate that was seen not to win has minus infinity."""
        slots = self.cache.slots_for(candidates)
        scores = np.zeros(candidates.toggles.shape)
        shared = (self.joint.sample, self.objective, self.ranking, *candidates, slots)
        n_threads = len(self.workspaces)

        def scan_share(thread: int) -> None:
            scan(*shared, self.workspaces[thread], thread, n_threads, loss_to_beat, scores)

        if self._pool is None:
            scan_share(0)
        else:
            list(self._pool.map(scan_share, range(n_threads)))
        return self.score_of(-scores)


class FunctionScorer:
    """A user's own function of the held-out probabilities, called once for each candidate."""

    tolerance = SCORE_TOLERANCE
    perfect = math.inf

    def __init__(self, joint: HeldOutJoint, function: Callable[[np.ndarray], float]) -> None:
        self._joint, self._function = joint, function

    def adopt(self, dag: np.ndarray) -> float:
        self._joint.change_to(dag)
        self._current = self._score(self._joint.log_joint)
        return self._current

    def best(self, candidates: Candidates) -> Choice | None:
        scores = np.zeros(candidates.toggles.shape)
        for f, x in np.argwhere(candidates.toggles):
            before = np.zeros_like(self._joint.dag)
            before[:, candidates.children[f]] = candidates.parents[f]
            after = toggle_in_dag(before, x, candidates.children[f])
            log_joint = self._joint.log_joint.copy()
            change_network(self._joint.sample, before, after, log_joint)
            scores[f, x] = self._score(log_joint)
        return choose(candidates, scores, self._current, self.tolerance)

    def _score(self, log_joint: np.ndarray) -> float:
        score = self._function(softmax(log_joint, axis=1))
        if not isinstance(score, Real) or not math.isfinite(score):
            raise InputError(f"The scoring function must return a finite number, not {score!r}.")
        return float(score)
