"""Dealing rows into folds: the outer ones that every method shares, and those of tuning."""

import warnings

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)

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
    def tests_of(splitter: KFold, groups: np.ndarray | None) -> list[np.ndarray]:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rare classes
            return [test for _, test in splitter.split(y, y, groups)]

    if np.bincount(y).max() >= folds:
        if groups is None:
            tests = tests_of(StratifiedKFold(folds, shuffle=True, random_state=random), None)
        else:
            # Before 1.8, scikit-learn's own shuffle parts the groups from their counts of classes.
            distinct, positions = np.unique(groups, return_inverse=True)
            shuffled = np.argsort(random.permutation(len(distinct)))[positions]
            tests = tests_of(StratifiedGroupKFold(folds), shuffled)
        if all(len(test) for test in tests):
            return tests
    unstratified = KFold if groups is None else GroupKFold
    return tests_of(unstratified(folds, shuffle=True, random_state=random), groups)


def _forward_in_time(times: np.ndarray, folds: int) -> np.ndarray:
    """The periods of scikit-learn's `TimeSeriesSplit`, but rows of equal time are never parted."""
    for moments in (np.sort(times), np.unique(times)):  # equal in rows, if ties allow
        starts = [moments[test[0]] for _, test in TimeSeriesSplit(folds).split(moments)]
        if len({moments[0], *starts}) == folds + 1:
            break
    return (np.searchsorted(starts, times, side="right") + NEVER_TESTED).astype(np.int16)
