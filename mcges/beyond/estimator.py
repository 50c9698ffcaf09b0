"""What MG+ and MGE share: they cut numbers in their own way, and score by leaving rows out."""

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


class LeftOutClassifier(BaseClassifier):
    _rules: ClassVar = {"max_parents": whole(0) | NONE, "random_state": SEED}

    max_parents: int | None
    random_state: Seed

    def fit_prepared(self, data: TrainingData, progress: Progress = no_progress) -> Self:
        _warn_of_whole_weights(data)
        return super().fit_prepared(data, progress)

    def log_posterior_of(self, frame: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        """`codes` follow the training data's cuts, and the model has its own."""
        return self.model_.log_posterior_once(frame, encode(self.model_.columns, frame))

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))


def _warn_of_whole_weights(data: TrainingData) -> None:
    """A repeat that is left out is still predicted by its twins, which hides overfitting."""
    if data.weights.max() == 1 or not are_repeats(data.weights):
        return
    # Measurements seldom repeat exactly, so such weights are seldom true counts.
    for column, (_, cells) in zip(data.columns, data.frame.items(), strict=True):
        if column.is_numeric and cells.nunique() > MANY_VALUES:
            warnings.warn(
                "The sample weights are whole numbers, so each counts as that many identical "
                "observations. If they mark importance, as class or survey weights do, the model "
                "will be overconfident: divide them by their largest.",
                McgesWarning,
                stacklevel=4,
            )
            return
