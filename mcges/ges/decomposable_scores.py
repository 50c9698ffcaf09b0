"""A scorer for BIC and BDeu, under which a move's gain depends on its family alone."""

import math
from collections.abc import Callable

import numpy as np

from mcges.counts.family_scores import bdeu_score, bic_score
from mcges.ges.operators import Candidates, toggle
from mcges.ges.ties import Choice, choose
from mcges.tables.encoding.training import TrainingData


class DecomposableScorer:
    """A `Scorer` whose score is the sum of the families' BIC or BDeu."""

    perfect = math.inf

    def __init__(self, data: TrainingData, sample_size: float | None) -> None:
        """BDeu with this equivalent sample size, or BIC without one."""
        self._arrays = (data.node_codes, data.sizes, data.weights)
        self._settings = () if sample_size is None else (float(sample_size),)
        self._kernel: Callable[..., float] = bic_score if sample_size is None else bdeu_score
        self._gains: dict[tuple[int, bytes], np.ndarray] = {}
        self._scores: dict[tuple[int, bytes], float] = {}
        self.tolerance = 1e-10 * float(data.weights.sum())

    def adopt(self, dag: np.ndarray) -> float:
        """Make this DAG the current one, and return the sum of its families' scores."""
        self._current = math.fsum(self._kept_score(y, family) for y, family in enumerate(dag.T))
        return self._current

    def best(self, candidates: Candidates) -> Choice | None:
        """The candidate with the greatest gain, unless every one lowers the score."""
        gains = [self._gains_of(*family) for family in zip(*candidates, strict=True)]
        return choose(candidates, self._current + np.array(gains), self._current, self.tolerance)

    def _gains_of(self, y: int, family: np.ndarray, toggles: np.ndarray) -> np.ndarray:
        gains = self._gains.setdefault((y, family.tobytes()), np.full(len(family), np.nan))
        for x in np.flatnonzero(toggles & np.isnan(gains)):
            edited = family.copy()
            toggle(edited, x)
            gains[x] = self._score(y, edited) - self._kept_score(y, family)
        return gains

    def _kept_score(self, y: int, family: np.ndarray) -> float:
        key = (y, family.tobytes())
        if key not in self._scores:
            self._scores[key] = self._score(y, family)
        return self._scores[key]

    def _score(self, y: int, family: np.ndarray) -> float:
        return self._kernel(*self._arrays, y, np.flatnonzero(family), *self._settings)
