"""Which class an export calls positive, and how it chooses its prediction."""

from dataclasses import dataclass

import numpy as np

from mcges.counts.smoothing import TIE_TOLERANCE
from mcges.model.base import Model


@dataclass(frozen=True)
class Decision:
    """With a `threshold`, the positive class is predicted where its probability is at least that.

    Any other row gets the first class whose merit ties with the highest, as in `Model.decide`.
    """

    positive: int | None = None
    threshold: float | None = None

    def merits(self, model: Model) -> np.ndarray:
        """The matrix that takes a row's probabilities to the merit of predicting each class."""
        if self.threshold is None and model.costs is not None:
            return -model.costs / np.abs(model.costs).max()
        merits = np.eye(len(model.classes))
        if self.threshold is not None:
            merits[self.positive, self.positive] = -1
        return merits

    def choices(self, model: Model, chances: np.ndarray) -> np.ndarray:
        """The class that each row of probabilities gets."""
        merits = chances @ self.merits(model)
        best = np.argmax(merits >= merits.max(axis=1, keepdims=True) - TIE_TOLERANCE, axis=1)
        if self.threshold is None or self.positive is None:
            return best
        return np.where(chances[:, self.positive] >= self.threshold, self.positive, best)

    def in_words(self, model: Model) -> str:
        """The rule as a phrase, such as "the likeliest class"."""
        if self.threshold is not None and self.positive is not None:
            label = model.schema.labels[self.positive]
            return f"{label} where its probability is at least {self.threshold:g}"
        return "the likeliest class" if model.costs is None else "the class of least expected cost"
