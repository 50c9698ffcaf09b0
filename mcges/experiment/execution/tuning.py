"""Choosing a method's parameters inside one training fold, by scikit-learn's grid search."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV

from mcges.assessment.measures import MEASURES
from mcges.errors import McgesError
from mcges.experiment.config.methods import Method
from mcges.experiment.execution.fold_data import UNUSED, Fold, part_of
from mcges.experiment.execution.folds import deal, most_folds
from mcges.experiment.results.outcome import FoldResult
from mcges.model.costs import as_cost_matrix

Fit = Callable[[Method, Fold], FoldResult]


def inner_folds(outer: Fold) -> list[Fold]:
    """Folds of the training rows, dealt as the outer ones were: at random, by group or by time.

    Those that cannot be fitted or measured, for lack of a second class, are left out.
    """
    dataset, rows, evaluation = outer.dataset, outer.train, outer.dataset.evaluation
    groups, times = part_of(dataset.groups, rows), part_of(dataset.table.times, rows)
    count = min(evaluation.inner_folds, most_folds(len(rows), groups, times)[0])
    if count < 2:
        return []
    fold_of = np.full_like(outer.fold_of, UNUSED)
    random = np.random.RandomState(evaluation.seed)
    fold_of[rows] = deal(dataset.y[rows], groups, times, count, random)
    return [
        fold
        for fold in (Fold(dataset, fold_of, number) for number in range(count))
        if fold.has_two_classes(fold.train)
        and (evaluation.measure != "auc" or fold.has_two_classes(fold.test))
    ]


def choose(method: Method, outer: Fold, fit: Fit) -> Method:
    """The candidate with the best mean over the inner folds. Of those that tie, the first."""
    if not (folds := inner_folds(outer)):
        raise McgesError("Its training rows are too few to tune it on.")
    dataset, measure = outer.dataset, MEASURES[outer.dataset.evaluation.measure]
    costs = dataset.costs
    if costs is None:
        costs = as_cost_matrix(method.params.get("costs"), dataset.table.labels.cat.categories)

    def score(candidate: int, first_test_row: int) -> float:
        (fold,) = (fold for fold in folds if fold.fold_of[first_test_row] == fold.number)
        result = fit(method.candidates[candidate], fold)
        value = measure.of(replace(result.predictions, costs=costs))
        return measure.sign * float(value or 0)

    search = GridSearchCV(
        _OnRows(score),
        {"candidate": range(len(method.candidates))},
        cv=[(fold.train, fold.test) for fold in folds],
        refit=False,
        error_score="raise",
    )
    return method.candidates[search.fit(np.arange(len(dataset.y))).best_index_]


class _OnRows(BaseEstimator):
    """What the search sees in place of a method. Its data are the numbers of rows.

    So an inner fit is encoded, grouped, weighted and measured by the same code as an outer one.
    """

    def __init__(self, measured: Callable[[int, int], float], candidate: int = 0) -> None:
        self.measured = measured
        self.candidate = candidate

    def fit(self, rows: np.ndarray, y: Any = None) -> Self:
        return self

    def score(self, rows: np.ndarray, y: Any = None) -> float:
        return self.measured(self.candidate, rows[0])
