"""What MGD, MG+ and MGE share: they cut numbers in their own way, and tell weights from counts."""

import warnings
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from mcges.beyond.left_out import are_repeats
from mcges.errors import McgesWarning
from mcges.model.estimator import BaseClassifier
from mcges.parameters import (
    NONE,
    SEED,
    Seed,
    whole,
)
from mcges.progress import Progress, no_progress
from mcges.tables.encoding.column import encode
from mcges.tables.encoding.training import TrainingData

MANY_VALUES = 20


class BeyondClassifier(BaseClassifier):
    _rules: ClassVar = {"max_parents": whole(0) | NONE, "random_state": SEED}

    max_parents: int | None
    random_state: Seed

    def fit_prepared(self, data: TrainingData, progress: Progress = no_progress) -> Self:
        # A repeat that is left out is still predicted by its twins, which hides overfitting.
        if data.weights.max() > 1 and self._are_repeats(data) and holds_measurements(data):
            warnings.warn(
                "The sample weights are whole numbers, so each counts as that many identical "
                "observations. If they mark importance, as class or survey weights do, the model "
                "will be overconfident: divide them by their largest.",
                McgesWarning,
                stacklevel=3,
            )
        return super().fit_prepared(data, progress)

    def log_posterior_of(self, frame: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        """`codes` follow the training data's cuts, and the model has its own."""
        return self.model_.log_posterior_once(frame, encode(self.model_.columns, frame))

    def _are_repeats(self, data: TrainingData) -> bool:
        return are_repeats(data.weights)

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))


def holds_measurements(data: TrainingData) -> bool:
    """Such rows seldom repeat exactly, so their whole weights are seldom true counts."""
    pairs = zip(data.columns, data.frame.items(), strict=True)
    return any(column.is_numeric and cells.nunique() > MANY_VALUES for column, (_, cells) in pairs)
