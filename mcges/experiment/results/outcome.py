"""What comes of one method on one fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mcges.assessment import measures
from mcges.assessment.predictions import Predictions


@dataclass(frozen=True)
class Graph:
    """(parent, child) names: `arcs` among features, and `class_arcs` from or to the target."""

    arcs: tuple[tuple[str, str], ...]
    class_arcs: tuple[tuple[str, str], ...]


@dataclass(frozen=True, eq=False)
class FoldResult:
    """The predictions for a fold's test `rows`. Classes are positions in the data set's list.

    `predicted` is the method's own decision, which need not be the most probable class. A field
    is None where the method has no such thing.
    """

    rows: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray | None
    fit_seconds: float
    graph: Graph | None = None
    features_used: tuple[str, ...] | None = None
    candidates: int | None = None
    states: tuple[int, ...] | None = None
    """The new equivalence classes scored for each move, where the config has them counted."""
    weights: np.ndarray | None = None
    chosen: dict[str, Any] | None = None
    """The values that tuning chose."""
    doubts: tuple[str, ...] = ()
    """What the method warned of."""

    def fits(self, n_classes: int) -> bool:
        """Whether this can be the result on a data set with so many classes."""
        if self.probabilities is not None:
            return bool(self.probabilities.shape[1] == n_classes)
        return bool(max(self.truth.max(), self.predicted.max()) < n_classes)

    @property
    def predictions(self) -> Predictions:
        return Predictions(self.truth, self.predicted, self.probabilities, self.weights)

    @property
    def accuracy(self) -> float:
        return measures.accuracy(self.predictions)

    @property
    def log_loss(self) -> float | None:
        return measures.log_loss(self.predictions)


Outcome = FoldResult | str
"""A result, or the message of the error that prevented it."""
