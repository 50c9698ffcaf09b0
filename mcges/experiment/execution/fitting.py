"""Fitting one method on one fold, and predicting the rows held out."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from mcges.errors import McgesError, noting_doubts
from mcges.experiment.config.methods import Method
from mcges.experiment.execution import outside, tuning
from mcges.experiment.execution.dataset import Dataset
from mcges.experiment.execution.fold_data import Fold, part_of
from mcges.experiment.execution.state_counts import count_states
from mcges.experiment.execution.stopwatch import seconds_once_warm
from mcges.experiment.results.outcome import FoldResult, Graph, Outcome
from mcges.model.costs import as_cost_matrix
from mcges.model.estimator import BaseClassifier

LONGEST_ERROR = 400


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


def _fit_tuned(method: Method, fold: Fold, fit: tuning.Fit) -> FoldResult:
    """Its time is that of all the fits that it took."""
    fits: list[float] = []

    def timed(candidate: Method, on: Fold) -> FoldResult:
        result = fit(candidate, on)
        fits.append(result.fit_seconds)
        return result

    best = tuning.choose(method, fold, timed)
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
    seconds = seconds_once_warm(lambda: estimator.fit_prepared(encoded.training), threads, kind)
    log_posterior = estimator.log_posterior_of(encoded.test_frame, encoded.test_codes)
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
        graph=graph if model.has_graph else None,
        features_used=tuple(model.features_used),
        candidates=int(estimator.n_candidates_),
        states=count_states(estimator, encoded.training.names) if counting else None,
    )
