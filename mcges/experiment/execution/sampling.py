"""Drawing a share of the rows: to hold out, or to train on for a learning curve."""

import math

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit

from mcges.datasets.given_folds import NEVER_TESTED


def hold_out(
    y: np.ndarray, groups: np.ndarray | None, share: float, random: np.random.RandomState
) -> np.ndarray:
    """Fold 0 for the rows held out, which are those of scikit-learn's `StratifiedShuffleSplit`.

    That refuses a class of one row, which is therefore always trained on. With groups the share is
    of the groups. With fewer rows on either side than there are classes, nothing is stratified.
    """
    rows = np.flatnonzero(np.bincount(y)[y] > 1)
    tested = math.ceil(share * len(rows))
    splitter = StratifiedShuffleSplit
    if groups is not None or min(tested, len(rows) - tested) < max(len(np.unique(y[rows])), 1):
        rows, splitter = np.arange(len(y)), ShuffleSplit if groups is None else GroupShuffleSplit
    splits = splitter(1, test_size=share, random_state=random).split(rows, y[rows], groups)
    fold_of = np.full(len(y), NEVER_TESTED, np.int16)
    fold_of[rows[next(splits)[1]]] = 0
    return fold_of


def subsample(rows: np.ndarray, y: np.ndarray, share: float, seed: list[int]) -> np.ndarray:
    """That share of each class among `rows`, and at least one. A larger share holds a smaller."""
    shuffled = np.random.RandomState(seed).permutation(rows)
    by_class = (shuffled[y[shuffled] == label] for label in np.unique(y[rows]))
    return np.sort(np.concatenate([own[: max(1, round(share * len(own)))] for own in by_class]))
