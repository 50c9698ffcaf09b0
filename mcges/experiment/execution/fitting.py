"""Fitting one method on one fold, tuned on inner folds if asked, and predicting the test rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV
from threadpoolctl import ThreadpoolController

from mcges.assessment.measures import MEASURES
from mcges.errors import McgesError, noting_doubts
from mcges.experiment.config.methods import Method
from mcges.experiment.execution import outside
from mcges.experiment.execution.dataset import UNUSED, Dataset, Fold, deal, most_folds, part_of
from mcges.experiment.execution.stopwatch import seconds_once_warm
from mcges.experiment.results.store import FoldResult, Graph, Outcome
from mcges.ges.estimator import MCDagSearchClassifier
from mcges.ges.operators import Move
from mcges.ges.states import count_new_states
from mcges.model.base import GraphModel
from mcges.model.costs import as_cost_matrix
from mcges.model.estimator import BaseClassifier

LONGEST_ERROR = 400

Fit = Callable[[Method, Fold], FoldResult]


def attempt(method: Method, fold: Fold, threads: int) -> Outcome:
    """The result, or the error's message. The method's own `n_jobs` is held to `threads`."""
    fit = partial(_fit, threads=threads)
    try:
        return _fit_tuned(method, fold, fit) if method.candidates else fit(method, fold)
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, McgesError) else f"{type(error).__name__}: "
        return " ".join(f"{kind}{error}".split())[:LONGEST_ERROR]


def attempt_alone(
    method: Method, dataset: Dataset, repeat: int, fold: int, threads: int
) -> Outcome:
    """`attempt`, for another process, which shares neither our folds nor our thread limits."""
    with _thread_pools(method.estimator_class).limit(limits=1):
        return attempt(method, Fold(dataset, dataset.fold_of[repeat], fold), threads)


@cache
def _thread_pools(_estimator_class: type) -> ThreadpoolController:
    """The search for them is slow, but each class may have brought a library of its own."""
    return ThreadpoolController()


def _fit_tuned(method: Method, fold: Fold, fit: Fit) -> FoldResult:
    """Its time is that of all the fits that it took."""
    fits: list[float] = []

    def timed(candidate: Method, on: Fold) -> FoldResult:
        result = fit(candidate, on)
        fits.append(result.fit_seconds)
        return result

    best = choose(method, fold, timed)
    result = timed(replace(best, counts_states_on=method.counts_states_on), fold)
    chosen = {name: best.settings["params"][name] for name in method.settings["tune"]}
    return replace(result, fit_seconds=sum(fits), chosen=chosen)


def _fit(method: Method, fold: Fold, threads: int) -> FoldResult:
    estimator = method.build()
    threads = _limit_n_jobs(estimator, threads)
    with noting_doubts() as doubts:
        if isinstance(estimator, BaseClassifier):
            result = _fit_network(estimator, method, fold, threads)
        elif method.is_outside:
            result = outside.fit_outside(estimator, method.settings, fold, threads)
        else:
            result = outside.fit_and_predict(estimator, fold.dataset.table.features, fold, threads)
    if result.probabilities is not None and not np.isfinite(result.probabilities).all():
        raise McgesError("It gave probabilities that are not numbers.")
    return replace(result, doubts=tuple(dict.fromkeys([*doubts, *result.doubts])))


def _limit_n_jobs(estimator: Any, threads: int) -> int:
    asked = getattr(estimator, "n_jobs", None)
    if asked is None:
        return 1
    estimator.n_jobs = threads if asked < 0 else min(asked, threads)
    return estimator.n_jobs


def give_positive(estimator: BaseClassifier, dataset: Dataset, classes: np.ndarray) -> None:
    """The data set's positive class serves a method that has none, if its fold has that class."""
    if estimator.positive is None and dataset.table.positive in classes.tolist():
        estimator.positive = dataset.table.positive


def _fit_network(estimator: BaseClassifier, method: Method, fold: Fold, threads: int) -> FoldResult:
    encoded, test = fold.encoded(estimator.nominal, estimator.missing), fold.test
    classes = fold.dataset.classes
    known = np.array([*map(classes.tolist().index, encoded.training.classes)])  # all but later ones
    costs = as_cost_matrix(estimator.costs, classes)
    if (costs := fold.dataset.costs if costs is None else costs) is not None:
        estimator.costs = costs[np.ix_(known, known)]
    give_positive(estimator, fold.dataset, encoded.training.classes)
    kind = type(estimator), repr(method.params)
    seconds = seconds_once_warm(lambda: estimator._fit_encoded(encoded.training), threads, kind)
    log_posterior = estimator._log_posterior_of(encoded.test_frame, encoded.test_codes)
    probabilities = np.zeros((len(test), len(classes)))
    probabilities[:, known] = np.exp(log_posterior)
    model = estimator.model_
    arcs, target = model.predictive_arcs, model.target
    graph = Graph(
        arcs=tuple(arc for arc in arcs if target not in arc),
        class_arcs=tuple(arc for arc in arcs if target in arc),
    )
    counting = fold.dataset.name in method.counts_states_on
    return FoldResult(
        rows=test,
        truth=fold.dataset.y[test],
        predicted=known[model.decide(log_posterior)],
        probabilities=probabilities,
        fit_seconds=seconds,
        weights=part_of(fold.dataset.weights, test),
        graph=graph if isinstance(model, GraphModel) else None,
        features_used=tuple(model.features_used),
        candidates=int(estimator.n_candidates_),
        states=count_states(estimator, encoded.training.names) if counting else None,
    )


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
        for fold in (Fold(dataset, fold_of, number, is_inner=True) for number in range(count))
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


def count_states(estimator: BaseClassifier, names: list[str]) -> tuple[int, ...] | None:
    """New equivalence classes per move, or None for a learner that is not one of the paper's."""
    if not isinstance(estimator, MCDagSearchClassifier):
        return None
    moves = [
        Move(
            names.index(move["parent"]),
            names.index(move["child"]),
            np.isin(names, move["family"]),
            move["score"],
        )
        for move in estimator.moves_
    ]
    return tuple(count_new_states(*estimator.space_and_start(names), moves))
