"""Other libraries' classifiers, on an input that is prepared from the training rows alone.

Their stored folds depend on this file and on few others, so an edit here computes them again.
"""

import inspect
import re
import threading
import warnings
from collections.abc import Iterator
from dataclasses import replace
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from mcges.errors import InputError, McgesError, McgesWarning, suggest
from mcges.experiment.execution.dataset import Fold, part_of
from mcges.experiment.execution.stopwatch import seconds_to
from mcges.experiment.results.store import FoldResult

UNKNOWN = "?"  # the reader takes this for a missing cell, so it is never a value already

# libsvm and liblinear draw from one generator for the whole process, so two fits at once would
# not repeat. Local runs give each job a process; a Dask worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()

ROUNDING = float(np.finfo(np.float32).eps) ** 0.5  # how far from 1 probabilities may sum

LONGEST_WARNING = 200
# Ours are noted where they are made. The rest are about a library's future, or its files.
_PASSED_OVER = (McgesWarning, DeprecationWarning, FutureWarning, ResourceWarning)
_SHOWN: dict[Any, Any] = {}  # by which Python shows a warning once


def fit_outside(estimator: Any, settings: dict[str, Any], fold: Fold, threads: int) -> FoldResult:
    """Prepare the input as `settings` say, fit, and predict the fold's test rows."""
    features, train = fold.dataset.table.features, fold.train
    if settings["input"] == "discretized":
        prepared = as_codes(estimator, fold)
    elif settings["input"] == "native":
        prepared = as_native(estimator, features, train)
    else:
        prepared = as_one_hot(estimator, features, train, settings["standardize"])
    _weigh_classes_by_position(estimator, fold)
    with _ONE_AT_A_TIME, warnings.catch_warnings(record=True, action="always") as caught:
        result = fit_and_predict(estimator, prepared, fold, threads)
    return replace(result, doubts=tuple(_passed_on(caught)))


def _passed_on(caught: list[warnings.WarningMessage]) -> Iterator[str]:
    """Give each warning again, now to the user's filters. Yield those that may bear on results."""
    for each in caught:
        place = each.filename, each.lineno
        warnings.warn_explicit(each.message, each.category, *place, registry=_SHOWN)
        if not issubclass(each.category, _PASSED_OVER):
            first_paragraph = str(each.message).strip().partition("\n\n")[0]
            yield shorten(f"{each.category.__name__}: {first_paragraph}", LONGEST_WARNING)


def fit_and_predict(estimator: Any, features: Any, fold: Fold, threads: int) -> FoldResult:
    """Through scikit-learn's interface alone. `features` has all of the data set's rows."""
    dataset, train, test = fold.dataset, fold.train, fold.test
    training, held_out, y = features.take(train, axis=0), features.take(test, axis=0), dataset.y
    weighted = {}
    if (weights := part_of(dataset.weights, train)) is not None:  # a penalty would feel their scale
        weighted["sample_weight"] = (
            weights if dataset.table.are_counts else weights / weights.mean()
        )
    known, labels = np.unique(y[train], return_inverse=True)  # XGBoost allows no gap in them
    seconds = seconds_to(lambda: estimator.fit(training, labels, **weighted), threads)
    answers = np.asarray(estimator.predict(held_out))
    if answers.size != len(test):
        raise McgesError(f"It predicted {answers.size:,} labels for {len(test):,} rows.")
    answers = answers.reshape(len(test))
    if not np.isin(answers, range(len(known))).all():
        raise McgesError("It predicted a label that it was not given.")
    predicted, probabilities = known[answers.astype(int)], None
    if hasattr(estimator, "predict_proba"):
        probabilities = np.zeros((len(test), len(dataset.table.labels.cat.categories)))
        probabilities[:, known] = _checked(estimator.predict_proba(held_out), len(test), len(known))
        if dataset.costs is not None:
            predicted = known[(probabilities @ dataset.costs[:, known]).argmin(axis=1)]
    weights = part_of(dataset.weights, test)
    return FoldResult(test, y[test], predicted, probabilities, seconds, weights=weights)


def _checked(given: Any, rows: int, classes: int) -> np.ndarray:
    """Scores that are no probabilities could win on log loss, so they fail the fold."""
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise McgesError("Its predict_proba gave no array of numbers.") from error
    if values.shape != (rows, classes):
        raise McgesError(
            f"Its predict_proba gave the shape {values.shape}, not {(rows, classes)}. "
            "It must give a row for each test row, and a column for each class."
        )
    if not np.isfinite(values).all():
        raise McgesError("It gave probabilities that are not numbers.")
    # These messages hold no figure, so that the folds' failures are listed as one.
    if (values < -np.finfo(np.float32).eps).any():
        raise McgesError("Its predict_proba gave negative probabilities. Each must be from 0 to 1.")
    if (abs(values.sum(axis=1) - 1) > ROUNDING).any():
        raise McgesError(
            "Its predict_proba gave probabilities that do not sum to 1. Divide each row by its sum."
        )
    return values.clip(0, 1)


def as_one_hot(
    estimator: Any, features: pd.DataFrame, train: np.ndarray, standardize: bool
) -> np.ndarray:
    """All rows as numbers: the numeric columns, then the nominal ones one-hot.

    A missing nominal cell is a value of its own. A missing number stays NaN if the estimator takes
    that; otherwise it becomes the median, and a further column marks it.
    """
    # Slow to import, and a run of our own methods has no use for them.
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numeric, nominal = features.select_dtypes("number"), features.select_dtypes("category")
    blocks = []
    if numeric.shape[1]:
        numbers = numeric.to_numpy(dtype=float)
        if not (
            hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan
        ):
            imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
            numbers = imputer.fit(numbers[train]).transform(numbers)
        if standardize:
            numbers = StandardScaler().fit(numbers[train]).transform(numbers)
        blocks.append(numbers)
    if nominal.shape[1]:
        codes = np.column_stack([column.cat.codes for _, column in nominal.items()])
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        blocks.append(encoder.fit(codes[train]).transform(codes))
    return np.hstack(blocks)


def as_codes(estimator: Any, fold: Fold) -> np.ndarray:
    """The states that our own methods see, numbered from 0. An unseen one becomes the commonest."""
    encoded = fold.encoded(None, "category")
    training = encoded.training
    codes = np.zeros(fold.dataset.table.features.shape, np.int32)
    for at, (states, tested) in enumerate(zip(training.codes, encoded.test_codes, strict=True)):
        codes[:, at] = commonest = np.bincount(states, training.weights).argmax()
        codes[fold.train[training.kept], at] = states
        codes[fold.test, at] = np.where(np.isin(tested, states), tested, commonest)
    _set_if_unset(estimator, "min_categories", training.sizes[:-1])  # as CategoricalNB needs
    return codes


def as_native(estimator: Any, features: pd.DataFrame, train: np.ndarray) -> pd.DataFrame:
    """Numbers as they are, and pandas categories. One stands for missing and unseen cells."""
    prepared = features.copy()
    nominal = features.select_dtypes("category")
    for name, cells in nominal.items():
        seen = cells.take(train).cat.remove_unused_categories().cat.categories
        values = [*(value for value in seen if value != UNKNOWN), UNKNOWN]
        prepared[name] = cells.cat.set_categories(values).fillna(UNKNOWN)
    # LightGBM and XGBoost refuse these characters in a name.
    names = [re.sub(r'[\s\[\]{}<":,]', "_", name) for name in features]
    if len(set(names)) < len(names):
        names = [f"{name}_{at}" for at, name in enumerate(names)]
    _set_if_unset(estimator, "cat_features", [features.columns.get_loc(name) for name in nominal])
    return prepared.set_axis(names, axis="columns")


def _set_if_unset(estimator: Any, name: str, value: Any) -> None:
    takes_it = name in inspect.signature(type(estimator)).parameters
    if takes_it and estimator.get_params().get(name) is None:
        estimator.set_params(**{name: value})


def _weigh_classes_by_position(estimator: Any, fold: Fold) -> None:
    """A config names classes by label, but some libraries take only 0, 1, 2... as labels."""
    weights = getattr(estimator, "class_weight", None)
    if not isinstance(weights, dict):
        return
    classes = fold.dataset.table.labels.cat.categories
    for label in weights:
        if str(label) not in classes:
            raise InputError(f"class_weight names no class: {label!r}. {suggest(label, classes)}")
    known = classes[np.unique(fold.dataset.y[fold.train])]
    estimator.class_weight = {
        known.get_loc(str(label)): weight
        for label, weight in weights.items()
        if str(label) in known
    }
