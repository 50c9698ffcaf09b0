"""CatBoost with early stopping, as its default of 1,000 trees overfits a small table."""

from typing import Self

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import train_test_split

HELD_OUT, PATIENCE = 0.2, 100


class StoppedCatBoost(ClassifierMixin, BaseEstimator):
    """Held-out rows choose the number of trees, which are then fitted again to all the rows."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        settings = {
            "cat_features": list(X.select_dtypes("category")),
            "random_state": self.random_state,
            "thread_count": 1,
            "verbose": False,
            "allow_writing_files": False,
        }
        X_fit, X_held, y_fit, y_held = train_test_split(
            X, y, test_size=HELD_OUT, stratify=y, random_state=self.random_state
        )
        trial = CatBoostClassifier(early_stopping_rounds=PATIENCE, **settings)
        trial.fit(X_fit, y_fit, eval_set=(X_held, y_held))
        self.model_ = CatBoostClassifier(trial.tree_count_, trial.learning_rate_, **settings)
        self.classes_ = self.model_.fit(X, y).classes_
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(X, thread_count=1)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
