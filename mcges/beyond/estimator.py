"""What MGD, MG+ and MGE share: they cut numbers in their own way."""

from typing import ClassVar

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from mcges.model.estimator import BaseClassifier
from mcges.parameters import (
    NONE,
    SEED,
    Seed,
    whole,
)
from mcges.tables.encoding.column import encode


class BeyondClassifier(BaseClassifier):
    _rules: ClassVar = {"max_parents": whole(0) | NONE, "random_state": SEED}

    max_parents: int | None
    random_state: Seed

    def log_posterior_of(self, frame: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        """`codes` follow the training data's cuts, and the model has its own."""
        return self.model_.log_posterior_once(frame, encode(self.model_.columns, frame))

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
