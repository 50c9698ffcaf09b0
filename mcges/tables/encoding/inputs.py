"""What scikit-learn hands an estimator, as a DataFrame, a Series and weights."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    column_or_1d,
    validate_data,
)

from mcges.errors import InputError, McgesWarning, Option
from mcges.tables.encoding.column import Column, as_number
from mcges.tables.encoding.new_frames import read_frame

MANY_NUMBERS = 20  # more than a column of codes tends to have
LARGEST_WEIGHT = 1e250  # sums of these, times their logs, stay finite


def as_frame(estimator: BaseEstimator, X: Any, *, reset: bool) -> pd.DataFrame:
    """Keeps each column's type. The columns of an array are named x0, x1 and so on."""
    X = _in_pandas(X)
    if isinstance(X, pd.DataFrame) and X.size:
        frame = X
    else:
        mixed = isinstance(X, list | tuple)  # NumPy would turn its numbers into text
        array = check_array(X, dtype=object if mixed else None, ensure_all_finite=False)
        names = getattr(X, "columns", [f"x{position}" for position in range(array.shape[1])])
        frame = pd.DataFrame(array, columns=list(names), copy=False)
    validate_data(
        estimator, X if hasattr(X, "columns") else array, reset=reset, skip_check_array=True
    )
    return frame


def as_fitted_frame(
    estimator: BaseEstimator, X: Any, columns: Sequence[Column], only_numeric: bool = False
) -> pd.DataFrame:
    """`as_frame` after fitting, with its cells read as the `columns` say."""
    return read_frame(as_frame_like(estimator, X, columns), columns, only_numeric)


def as_frame_like(estimator: BaseEstimator, X: Any, columns: Sequence[Column]) -> pd.DataFrame:
    """`as_frame`, if X has the `columns` that were fitted."""
    frame = as_frame(estimator, X, reset=False)
    given, fitted = (
        [str(name) for name in frame.columns.tolist()],
        [column.name for column in columns],
    )
    # scikit-learn checks the order of names only if they are text.
    if hasattr(X, "columns") and given != fitted and sorted(given) == sorted(fitted):
        raise InputError(
            f"The columns must be in the same order as they were in fit: {', '.join(fitted[:10])}."
        )
    return frame


def _in_pandas(given: Any) -> Any:
    """Polars and Arrow would lose their columns' types on the way through NumPy."""
    return given.to_pandas() if hasattr(given, "to_pandas") else given


def warn_of_numbers_as_text(frame: pd.DataFrame, columns: Sequence[Column], nominal: Any) -> None:
    """One `?` makes pandas read a column of measurements as text, and so as many categories."""
    asked = set(() if nominal is None else nominal)
    for position, (column, dtype) in enumerate(zip(columns, frame.dtypes, strict=True)):
        values = column.values or ()
        is_meant = isinstance(dtype, pd.CategoricalDtype) or {position, column.name} & asked
        if len(values) <= MANY_NUMBERS or is_meant:
            continue
        words = [value for value in values if as_number(value) is None]
        if 10 * len(words) < len(values):
            cause = f"holds {words[0]!r} among its numbers" if words else "holds numbers as text"
            warnings.warn(
                McgesWarning(
                    f"Column {column.name!r} {cause}, so it is read as {len(values):,} categories. "
                    "Convert it with pandas.to_numeric or, if they are codes, list it in ",
                    Option("nominal"),
                    ".",
                ),
                stacklevel=3,
            )


def as_labels(estimator: BaseEstimator, y: Any, frame: pd.DataFrame) -> pd.Series:
    """Labels of any type, unless they are plainly a measurement."""
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    y = _in_pandas(y)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if not isinstance(y, pd.Series):
        y = pd.Series(y if _is_flat(y) else column_or_1d(y, warn=True))
    check_consistent_length(frame, y)
    if y.dtype.kind == "f" and (y.dropna() % 1 != 0).any():
        raise InputError(
            "Unknown label type: continuous. The target holds fractions or infinities. "
            "Cut it into classes, or pass its labels as text or as a categorical."
        )
    return y


def _is_flat(y: Any) -> bool:
    """Labels that pandas takes as they are, where NumPy would make text of 1 or NaN among words."""
    if isinstance(y, list | tuple):
        return all(map(pd.api.types.is_scalar, y))
    return isinstance(y, pd.api.extensions.ExtensionArray | pd.Index)


def as_weights(sample_weight: Any, frame: pd.DataFrame) -> np.ndarray | None:
    if sample_weight is None:
        return None
    given = np.full(len(frame), sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights: np.ndarray = check_array(
        given, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.shape != (len(frame),):
        raise InputError(f"sample_weight must hold one number for each of the {len(frame)} rows.")
    if weights.min() < 0:
        raise InputError("Negative values in sample_weight. Give each row a weight of 0 or more.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some rows a weight above zero.")
    if weights.max() > LARGEST_WEIGHT:
        raise InputError(
            f"sample_weight reaches {weights.max():.3g}, and the limit is {LARGEST_WEIGHT:g}. "
            "Divide the weights by their largest."
        )
    return weights
