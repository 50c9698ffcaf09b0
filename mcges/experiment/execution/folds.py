"""Dealing rows into folds: the outer ones that every method shares, and those of tuning."""

import warnings

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from mcges.ges.inner_folds import grouped_splits

NEVER_TESTED = -1
"""In place of a fold's number, for the rows of a training file, and the earliest rows in time."""


def deal(
    y: np.ndarray,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    folds: int,
    random: np.random.RandomState,
) -> np.ndarray:
    """The fold that tests each row.

    Without groups or times these are the folds of scikit-learn's `RepeatedStratifiedKFold` for the
    seed of `random`, so that a figure can be checked by other means.
    """
    if times is not None:
        return _forward_in_time(times, folds)
    fold_of = np.empty(len(y), dtype=np.int16)
    for fold, rows in enumerate(_test_rows(y, groups, folds, random)):
        fold_of[rows] = fold
    return fold_of


def most_folds(rows: int, groups: np.ndarray | None, times: np.ndarray | None) -> tuple[int, str]:
    """The most folds that can be dealt, and what they are made of."""
    if times is not None:
        return len(np.unique(times)) - 1, "times after the first"
    return (rows, "rows") if groups is None else (len(np.unique(groups)), "groups")


def _test_rows(
    y: np.ndarray, groups: np.ndarray | None, folds: int, random: np.random.RandomState
) -> list[np.ndarray]:
    if np.bincount(y).max() >= folds:
        if groups is None:
            splits = StratifiedKFold(folds, shuffle=True, random_state=random).split(y, y)
        else:
            splits = grouped_splits(y, groups, folds, random)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rare classes
            tests = [test for _, test in splits]
        if all(len(test) for test in tests):
            return tests
    unstratified = (KFold if groups is None else GroupKFold)(
        folds, shuffle=True, random_state=random
    )
    return [test for _, test in unstratified.split(y, y, groups)]


def _forward_in_time(times: np.ndarray, folds: int) -> np.ndarray:
    """The periods of scikit-learn's `TimeSeriesSplit`, but rows of equal time are never parted."""
    for moments in (np.sort(times), np.unique(times)):  # equal in rows, if ties allow
        starts = [moments[test[0]] for _, test in TimeSeriesSplit(folds).split(moments)]
        if len({moments[0], *starts}) == folds + 1:
            break
    return (np.searchsorted(starts, times, side="right") + NEVER_TESTED).astype(np.int16)
