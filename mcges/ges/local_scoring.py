"""Scoring an operator by updating P(c, x), at a cost that is free of the features (section 5).

The paper's matrix A holds P(c, x) for each training row and class. An operator changes one family,
so it divides A by that family's old term and multiplies it by the new one. We keep logarithms, and
each row's terms are estimated without its inner fold, so any score of A is cross-validated.

Correction 2: the paper's update leaves NA(Y, X) out of Y's parents, and so scores no network of
the new class. The terms here are those of whole families, as `operators` lists them.
"""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np
from scipy.special import softmax

from mcges.compiled import kernel
from mcges.counts.smoothing import Smoothing
from mcges.errors import InputError
from mcges.ges.held_out_tables import (
    Sample,
    fill_table,
    list_nodes,
    make_sample,
    n_cells,
    table_size,
)
from mcges.ges.operators import Candidates, toggle
from mcges.ges.ties import Choice, choose
from mcges.tables.encoding.training import TrainingData

SCORE_TOLERANCE = 1e-10
MAX_ROWS_BY_CLASSES = 2**31  # tables are indexed by 32 bits


class HeldOutJoint:
    """The matrix A: each training row's held-out log P(c, x) under the current MC-DAG."""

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
        """Update A for this DAG, recomputing only the families that differ."""
        change_network(self.sample, self.dag, dag, self.log_joint)
        self.dag = dag


class LocalScorer:
    """Section 5 as it stands, for any function of the held-out probabilities.

    The built-in scores have a twin that skips most of this work: `pruning.scorer.PruningScorer`.
    """

    tolerance = SCORE_TOLERANCE
    perfect = math.inf

    def __init__(self, joint: HeldOutJoint, function: Callable[[np.ndarray], float]) -> None:
        self._joint, self._function = joint, function

    def adopt(self, dag: np.ndarray) -> float:
        """Update A for this DAG, and return its cross-validated score."""
        self._joint.change_to(dag)
        self._current = self._score(self._joint.log_joint)
        return self._current

    def best(self, candidates: Candidates) -> Choice | None:
        """Score every candidate on a copy of A, and choose the best unless all are worse."""
        scores = np.zeros(candidates.toggles.shape)
        for f, x in np.argwhere(candidates.toggles):
            y, family = candidates.children[f], candidates.parents[f].copy()
            log_joint = self._joint.log_joint.copy()
            add_term(self._joint.sample, y, family, -1.0, log_joint)
            toggle(family, x)
            add_term(self._joint.sample, y, family, 1.0, log_joint)
            scores[f, x] = self._score(log_joint)
        return choose(candidates, scores, self._current, self.tolerance)

    def _score(self, log_joint: np.ndarray) -> float:
        score = self._function(softmax(log_joint, axis=1))
        if not isinstance(score, Real) or not math.isfinite(score):
            raise InputError(f"The scoring function must return a finite number, not {score!r}.")
        return float(score)


@kernel
def change_network(sample: Sample, old: np.ndarray, new: np.ndarray, log_joint: np.ndarray) -> None:
    """Swap the terms of the families in which two MC-DAGs differ."""
    for y in range(len(old) - 1):
        differs = False
        for x in range(len(old)):
            differs |= old[x, y] != new[x, y]
        if differs:
            add_term(sample, y, old[:, y], -1.0, log_joint)
            add_term(sample, y, new[:, y], 1.0, log_joint)


@kernel
def add_term(
    sample: Sample, y: int, family: np.ndarray, sign: float, log_joint: np.ndarray
) -> None:
    """Add `sign` times log P(y | family). Without the class it is alike in all, and is left out."""
    if not family[-1]:
        return
    nodes = np.empty(len(family), np.int64)
    nodes = nodes[: list_nodes(y, family, nodes)]
    table = np.empty(table_size(sample, n_cells(sample, nodes)))
    places = np.empty(len(log_joint), np.uint32)
    fill_table(sample, nodes, table, places)
    for i in range(len(table)):
        table[i] = sign * math.log(table[i])
    for row in range(len(places)):
        start = np.uint32(places[row] - sample.y[row])
        for c in range(np.uint64(sample.n_classes)):
            log_joint[row, c] += table[start + c]
