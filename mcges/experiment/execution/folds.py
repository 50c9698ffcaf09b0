"""Dealing rows into the outer folds, which every method shares."""

import warnings

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from mcges.errors import InputError, McgesWarning
from mcges.experiment.config.schema import Evaluation
from mcges.tables.labelled import LabelledTable


def assign_folds(
    table: LabelledTable, groups: np.ndarray | None, evaluation: Evaluation
) -> np.ndarray:
    """The fold that tests each row in each repeat, as [repeats, rows].

    Without groups these are the folds of scikit-learn's `RepeatedStratifiedKFold` for that seed,
    so that a figure can be checked by other means.
    """
    _check_enough_rows(table, groups, evaluation.folds)
    _warn_of_rare_classes(table, evaluation.folds)
    y = table.labels.cat.codes.to_numpy()
    random = np.random.RandomState(evaluation.seed)
    fold_of = np.empty((evaluation.repeats, len(y)), dtype=np.int16)
    for repeat in fold_of:
        for fold, rows in enumerate(_test_rows(y, groups, evaluation.folds, random)):
            repeat[rows] = fold
    return fold_of


def _test_rows(
    y: np.ndarray, groups: np.ndarray | None, folds: int, random: np.random.RandomState
) -> list[np.ndarray]:
    def split_by(splitter: type) -> list[np.ndarray]:
        splits = splitter(folds, shuffle=True, random_state=random).split(y, y, groups)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # we have warned
            return [test for _, test in splits]

    if np.bincount(y).max() >= folds:
        tests = split_by(StratifiedKFold if groups is None else StratifiedGroupKFold)
        if all(len(test) for test in tests):
            return tests
    return split_by(KFold if groups is None else GroupKFold)


def _check_enough_rows(table: LabelledTable, groups: np.ndarray | None, folds: int) -> None:
    count, unit = (len(table.labels), "rows") if groups is None else (groups.max() + 1, "groups")
    if count < folds:
        raise InputError(
            f"Data set {table.name!r} has {count} {unit}, too few for {folds} folds. "
            "Ask for fewer folds."
        )


def _warn_of_rare_classes(table: LabelledTable, folds: int) -> None:
    counts = table.labels.value_counts(sort=False)
    rare = [f"{label!r} ({count})" for label, count in counts.items() if 0 < count < folds]
    if not rare:
        return
    classes = f"class {rare[0]} has" if len(rare) == 1 else f"{len(rare)} classes have"
    message = f"In {table.name}, {classes} fewer rows than the {folds} folds"
    warnings.warn(f"{message}, and will be absent from some test folds.", McgesWarning, 2)
