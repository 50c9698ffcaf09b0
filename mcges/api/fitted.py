"""The model inside a fitted classifier, pipeline or search, and the rows as it sees them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from mcges.api.beside_rows import features_of
from mcges.errors import InputError
from mcges.model.base import Model
from mcges.model.file import SavedModel, model_from_record, model_record
from mcges.presets import learner_of, model_class
from mcges.tables.encoding.date_parts import mark_absent, renamed, supplied

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from mcges.model.estimator import BaseClassifier


def model_of(classifier: BaseEstimator | SavedModel) -> Model:
    """The model that takes the user's own columns, which that of a pipeline's last step may not."""
    if isinstance(classifier, SavedModel):
        return classifier.model
    classifier = getattr(classifier, "best_estimator_", classifier)
    if not hasattr(classifier, "named_steps"):
        return _ours(classifier)._fitted_model
    if earlier := [
        name for name, step in classifier.steps[:-1] if step not in (None, "passthrough")
    ]:
        raise InputError(
            f"This pipeline changes the columns in its step {earlier[0]!r}, which an export or a "
            "query would leave out. Fit the classifier alone, on the table as it is: it needs no "
            "scaling, encoding or imputing."
        )
    return model_of(classifier[-1])


def model_and_rows(estimator: BaseEstimator, X: Any) -> tuple[Model, pd.DataFrame]:
    """A pipeline's earlier steps transform X, and name the features if they can."""
    from sklearn.pipeline import Pipeline  # a command needs no scikit-learn

    estimator, names = getattr(estimator, "best_estimator_", estimator), None
    index = X.index if isinstance(X, pd.DataFrame) else None
    while isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            X, names = estimator[:-1].transform(X), _names_out(estimator[:-1])
        estimator = getattr(estimator[-1], "best_estimator_", estimator[-1])
    classifier = _ours(estimator)
    frame = classifier._as_fitted_frame(X)
    frame = frame if index is None else frame.set_axis(index)
    if names is None or hasattr(classifier, "feature_names_in_"):
        return classifier.model_, frame
    return _renamed(classifier, names), frame


def model_and_observed(
    estimator: BaseEstimator, X: Any, among_others: bool = False
) -> tuple[Model, pd.DataFrame]:
    """`model_and_rows`, for a DataFrame that may lack columns which the model does not need.

    With `among_others`, it may also have columns that are no features.
    """
    absent = _absent_and_not_needed(estimator, X)
    if absent:
        X = X.copy(deep=False)
        for at, column in enumerate(supplied(model_of(estimator).columns)):
            if column.name in absent:  # any cell that reads without a warning will do
                cell = column.values[0] if column.values else float("nan")
                X.insert(min(at, X.shape[1]), column.name, cell)
    model, frame = model_and_rows(estimator, features_of(estimator, X) if among_others else X)
    mark_absent(frame, model.columns, absent)
    return model, frame


def _absent_and_not_needed(estimator: BaseEstimator, X: Any) -> set[str]:
    """Empty for a pipeline, whose earlier steps may need any column."""
    classifier = getattr(estimator, "best_estimator_", estimator)
    is_named = hasattr(classifier, "model_") and hasattr(classifier, "feature_names_in_")
    if not (is_named and isinstance(X, pd.DataFrame)):
        return set()
    return set(model_of(classifier).columns_not_needed).difference(X.columns)


def last_step(estimator: BaseEstimator) -> BaseClassifier:
    """The classifier that a pipeline or search ends in."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    return last_step(estimator[-1]) if hasattr(estimator, "named_steps") else _ours(estimator)


def _ours(estimator: BaseEstimator) -> BaseClassifier:
    from mcges.model.estimator import BaseClassifier

    if not isinstance(estimator, BaseClassifier):
        raise InputError(f"A {type(estimator).__name__} is not one of mcges's classifiers.")
    return estimator


def _names_out(steps: BaseEstimator) -> list[str] | None:
    try:
        return list(map(str, steps.get_feature_names_out()))
    except AttributeError:  # some step does not name its output
        return None


def _renamed(classifier: BaseClassifier, names: Sequence[str]) -> Model:
    """A copy of the model, with these names in place of x0, x1 and so on."""
    model, learner = classifier.model_, learner_of(type(classifier))
    columns = renamed(model.columns, names) if len({*names}) == len(supplied(model.columns)) else []
    are_distinct = len({*(c.name for c in columns), model.target}) == len(model.schema.names)
    if learner is None or type(model) is not model_class(learner) or not are_distinct:
        return model
    record = model_record(model, learner)
    record["schema"]["columns"] = [column.to_record() for column in columns]
    return model_from_record(record)
