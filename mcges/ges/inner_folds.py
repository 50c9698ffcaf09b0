"""The inner folds of a search, as the number of each training row's fold."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold
from sklearn.utils import check_random_state

from mcges.errors import InputError
from mcges.parameters import Rule, instance, whole
from mcges.tables.encoding.training import TrainingData

Folds = int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]]
FOLDS = (
    whole(2)
    | Rule("a splitter", lambda cv: hasattr(cv, "split") and not isinstance(cv, str))
    | instance("(train, test) pairs", list, tuple, Iterator)
)


def inner_folds(cv: Any, data: TrainingData, random_state: Any) -> np.ndarray:
    """`cv` is a number of folds, a splitter, or (train, test) pairs over the rows given to fit."""
    if isinstance(cv, Integral) and data.groups is None:
        return _stratified(data.y, int(cv), random_state)
    if isinstance(cv, Integral):
        return _grouped(data, int(cv), random_state)
    if not hasattr(cv, "split"):
        folds = _fold_numbers(cv, len(data.kept))[data.kept]
    else:
        groups = {} if data.groups is None else {"groups": data.groups}
        folds = _fold_numbers(cv.split(data.frame, data.y, **groups), len(data.y))
    return np.unique(folds, return_inverse=True)[1]


def _stratified(y: np.ndarray, n_folds: int, random_state: Any) -> np.ndarray:
    """Deals the shuffled rows of each class round the folds, however few they are."""
    seed = random_state
    if not isinstance(seed, Integral):
        seed = check_random_state(random_state).randint(2**31)
    shuffled = np.random.default_rng(seed).permutation(len(y))
    folds = np.empty(len(y), np.intp)
    folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % n_folds
    return folds


def _grouped(data: TrainingData, n_folds: int, random_state: Any) -> np.ndarray:
    groups = np.asarray(data.groups)
    if groups.max() == 0:
        raise InputError("groups holds one group only. Inner folds need at least two.")
    if groups.max() < n_folds:
        return groups
    # A class with fewer rows than folds cannot be spread over them, so it joins the largest.
    class_sizes = np.bincount(data.y)
    strata = np.where(class_sizes[data.y] >= n_folds, data.y, class_sizes.argmax())
    folds = _fold_numbers(grouped_splits(strata, groups, n_folds, random_state), len(groups))
    return np.unique(folds, return_inverse=True)[1]


def grouped_splits(
    strata: np.ndarray, groups: np.ndarray, n_folds: int, random_state: Any
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Those of a shuffled `StratifiedGroupKFold`, whose own shuffle lost the strata before 1.8."""
    distinct, positions = np.unique(groups, return_inverse=True)
    shuffled = np.argsort(check_random_state(random_state).permutation(len(distinct)))[positions]
    return StratifiedGroupKFold(n_folds).split(strata, strata, shuffled)


def _fold_numbers(splits: Iterable[Any], n_rows: int) -> np.ndarray:
    problem = InputError(
        "cv must partition the rows into two folds or more: each row is tested once, and each "
        "split trains on all the other rows. Use a number of folds, or a splitter such as KFold."
    )
    rows, folds = np.arange(n_rows), np.full(n_rows, -1)
    for fold, split in enumerate(splits):
        try:
            train, test = (rows[np.asarray(part)] for part in split)
        except (IndexError, TypeError, ValueError):
            raise problem from None
        if (folds[test] >= 0).any() or not np.array_equal(np.sort(np.append(train, test)), rows):
            raise problem
        folds[test] = fold
    if folds.min() < 0 or folds.min() == folds.max():
        raise problem
    return folds
