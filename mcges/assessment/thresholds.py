"""One class against the rest, at every threshold on its probability."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Sweep:
    """Each distinct score, highest first, with the weight of the rows that score at least that."""

    thresholds: np.ndarray
    found: np.ndarray
    """Of the class: the true positives."""
    false_alarms: np.ndarray

    @classmethod
    def of(
        cls, is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
    ) -> "Sweep":
        order = np.argsort(scores)[::-1]
        scores, is_positive = scores[order], is_positive[order]
        weights = np.ones(len(order)) if weights is None else weights[order]
        ends = np.append(np.flatnonzero(scores[1:] != scores[:-1]), len(scores) - 1)
        found, false_alarms = np.cumsum(weights * is_positive), np.cumsum(weights * ~is_positive)
        return cls(scores[ends], found[ends], false_alarms[ends])

    @property
    def auc(self) -> float:
        """The chance that a positive row outscores a negative one. A tie counts half."""
        negatives = np.diff(self.false_alarms, prepend=0)
        positives_above = self.found - np.diff(self.found, prepend=0) / 2
        return float(negatives @ positives_above / (self.found[-1] * self.false_alarms[-1]))
