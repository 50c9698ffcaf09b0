"""Fitting one method on one fold, and predicting the rows held out."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from mcges.errors import McgesError
from mcges.experiment.config.methods import Method
from mcges.experiment.execution import outside
from mcges.experiment.execution.dataset import Dataset
from mcges.experiment.execution.fold_data import Fold
from mcges.experiment.execution.state_counts import count_states
from mcges.experiment.execution.stopwatch import seconds_to
from mcges.experiment.results.outcome import FoldResult, Graph, Outcome
from mcges.model.estimator import BaseClassifier

LONGEST_ERROR = 400


def attempt(method: Method, fold: Fold, threads: int) -> Outcome:
    """The result, or the error's message. The method's own `n_jobs` is held to `threads`."""
    try:
        estimator = method.build()
        threads = _limit_n_jobs(estimator, threads)
        if isinstance(estimator, BaseClassifier):
            counting = fold.dataset.name in method.counts_states_on
            return _fit_network(estimator, fold, threads, counting)
        features = fold.dataset.table.features
        if not method.is_outside:
            return _fit_other(estimator, features, fold, threads)
        standardize = method.settings["standardize"]
        numbers = outside.encode_for(estimator, features, fold.train, standardize)
        outside.weigh_classes_by_position(estimator, fold.dataset.table.labels.cat.categories)
        with outside.ONE_AT_A_TIME:
            return _fit_other(estimator, numbers, fold, threads)
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, McgesError) else f"{type(error).__name__}: "
        return " ".join(f"{kind}{error}".split())[:LONGEST_ERROR]


def attempt_alone(
    method: Method, dataset: Dataset, repeat: int, fold: int, threads: int
) -> Outcome:
    """`attempt`, for another process, which shares neither our folds nor our thread limits."""
    with _thread_pools(method.estimator_class).limit(limits=1):
        return attempt(method, Fold(dataset, repeat, fold), threads)


@cache
def _thread_pools(_estimator_class: type) -> ThreadpoolController:
    """The search for them is slow, but each class may have brought a library of its own."""
    return ThreadpoolController()


def _limit_n_jobs(estimator: Any, threads: int) -> int:
    asked = getattr(estimator, "n_jobs", None)
    if asked is None:
        return 1
    estimator.n_jobs = threads if asked < 0 else min(asked, threads)
    return estimator.n_jobs


def _fit_network(estimator: BaseClassifier, fold: Fold, threads: int, counting: bool) -> FoldResult:
    encoded, test = fold.encoded(estimator.nominal, estimator.missing), fold.test
    seconds = seconds_to(lambda: estimator.fit_prepared(encoded.training), threads)
    log_posterior = estimator.log_posterior_of(encoded.test_frame, encoded.test_codes)
    model = estimator.model_
    arcs, target = model.all_arcs, model.target
    graph = Graph(
        arcs=tuple(arc for arc in arcs if target not in arc),
        class_arcs=tuple(arc for arc in arcs if target in arc),
    )
    return FoldResult(
        rows=test,
        truth=fold.dataset.y[test],
        predicted=model.decide(log_posterior),
        probabilities=_checked(np.exp(log_posterior)),
        fit_seconds=seconds,
        graph=graph if model.has_graph else None,
        features_used=tuple(model.features_used),
        candidates=int(estimator.n_candidates_),
        states=count_states(estimator, encoded.training.names) if counting else None,
    )


def _fit_other(
    estimator: Any, features: pd.DataFrame | np.ndarray, fold: Fold, threads: int
) -> FoldResult:
    y, train, test = fold.dataset.y, fold.train, fold.test
    training, held_out = features.take(train, axis=0), features.take(test, axis=0)
    seconds = seconds_to(lambda: estimator.fit(training, y[train]), threads)
    predicted = np.asarray(estimator.predict(held_out)).reshape(len(test))
    n_classes = len(fold.dataset.table.labels.cat.categories)
    if not np.isin(predicted, range(n_classes)).all():
        raise McgesError("It predicted a label that it was not given.")
    probabilities = None
    if hasattr(estimator, "predict_proba"):
        probabilities = np.zeros((len(test), n_classes))  # a class that training lacked stays at 0
        probabilities[:, np.unique(y[train])] = _checked(estimator.predict_proba(held_out))
    return FoldResult(test, y[test], predicted.astype(int), probabilities, seconds)


def _checked(probabilities: np.ndarray) -> np.ndarray:
    if not np.isfinite(probabilities).all():
        raise McgesError("It gave probabilities that are not numbers.")
    return probabilities
