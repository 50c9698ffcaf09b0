"""What every measure is taken from: a classifier's answers beside the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Predictions:
    """Classes are positions, from 0. `predicted` is the decision, which costs may have swayed."""

    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray | None = None
    weights: np.ndarray | None = None
    costs: np.ndarray | None = None
    """[true class, predicted class]."""
    are_counts: bool = False
    """Whether the `weights` say how many rows each line stands for."""

    @property
    def counts(self) -> np.ndarray | None:
        """The weights, if they say how often each row occurred."""
        return self.weights if self.are_counts else None

    @property
    def rows(self) -> int:
        """How many rows there are, with repeats counted."""
        return len(self.truth) if self.counts is None else int(self.counts.sum())

    @classmethod
    def pooled(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """The rows of several folds, one after another."""

        def joined(field: str) -> np.ndarray:
            return np.concatenate([getattr(part, field) for part in parts])

        first = parts[0]
        return cls(
            joined("truth"),
            joined("predicted"),
            None if first.probabilities is None else joined("probabilities"),
            None if first.weights is None else joined("weights"),
            first.costs,
            all(part.are_counts for part in parts),
        )

    def of_rows(self, rows: np.ndarray) -> "Predictions":
        """The same for the rows at these positions."""
        return Predictions(
            self.truth[rows],
            self.predicted[rows],
            None if self.probabilities is None else self.probabilities[rows],
            None if self.weights is None else self.weights[rows],
            self.costs,
            self.are_counts,
        )

    @cached_property
    def class_weights(self) -> np.ndarray:
        """The rows, or their weight, in each true class."""
        n_classes = 0 if self.probabilities is None else self.probabilities.shape[1]
        return np.bincount(self.truth, self.weights, n_classes)

    def mean(self, by_row: np.ndarray) -> float:
        """Of a figure for each row, by the rows' weights."""
        return float(np.average(by_row, weights=self.weights))

    def confusion(self, n_classes: int) -> np.ndarray:
        """Rows, or their weight, by true class and predicted class."""
        pairs = self.truth.astype(np.int64) * n_classes + self.predicted
        return np.bincount(pairs, self.weights, n_classes**2).reshape(n_classes, n_classes)
