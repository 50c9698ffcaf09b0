"""What scikit-learn hands an estimator, as a DataFrame, a Series and weights."""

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

from mcges.errors import InputError
from mcges.tables.columns.target import doubtful_label
from mcges.tables.columns.weights import are_whole, as_evidence
from mcges.tables.encoding.column import Column
from mcges.tables.encoding.date_parts import supplied
from mcges.tables.encoding.new_frames import read_frame
from mcges.tables.encoding.screening import without

MOST_REPEATS = 5  # the most by which taking whole weights for repeats may multiply their evidence
MANY_VALUES = 20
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
    """`as_frame`, if X has the `columns` that were fitted, less any that were left out."""
    frame = without(as_frame(estimator, X, reset=False), getattr(estimator, "left_out_", ()))
    given, fitted = (
        [str(name) for name in frame.columns.tolist()],
        [column.name for column in supplied(columns)],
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
    if y.dtype.kind == "O" and not isinstance(y.dtype, pd.CategoricalDtype):
        texts = [label for label in y.unique() if isinstance(label, str)]
        if doubt := doubtful_label(texts):
            raise InputError(
                f"y holds {doubt}. Correct the labels or, if each is a class of its own, pass y "
                "as a categorical."
            )
    return y


def _is_flat(y: Any) -> bool:
    """Labels that pandas takes as they are, where NumPy would make text of 1 or NaN among words."""
    if isinstance(y, list | tuple):
        return all(map(pd.api.types.is_scalar, y))
    return isinstance(y, pd.api.extensions.ExtensionArray | pd.Index)


def as_weights(
    sample_weight: Any, counts: Any, frame: pd.DataFrame, labels: pd.Series | None = None
) -> np.ndarray | None:
    """For how many rows each one counts.

    scikit-learn asks that small whole weights act as repeats, and passes a bootstrap so.
    """
    if counts is not None:
        if isinstance(counts, str):
            raise InputError(f"Pass the counts themselves, as in counts=X.pop({counts!r}).")
        if sample_weight is not None:
            raise InputError("Give either sample_weight or counts, and not both.")
        if not are_whole(repeats := _by_row(counts, frame, "counts")):
            raise InputError("counts must be whole numbers. Pass weights as sample_weight.")
        return repeats
    if sample_weight is None:
        return None
    y = None if labels is None else pd.factorize(labels, use_na_sentinel=False)[0]
    if not are_whole(weights := _by_row(sample_weight, frame, "sample_weight")):
        return as_evidence(weights, y)
    if weights @ weights <= MOST_REPEATS * weights.sum():
        return weights
    if _holds_measurements(frame):
        return as_evidence(weights, y)
    raise InputError(
        f"sample_weight holds whole numbers up to {weights.max():,.0f}, which can mean two things. "
        "If they say how often each row occurred, pass them as counts=. If they are survey or "
        "class weights, whose scale does not matter, divide them by their largest."
    )


def _holds_measurements(frame: pd.DataFrame) -> bool:
    """Whether hardly any two rows are alike, so that none can have occurred many times."""
    is_measured = (frame.select_dtypes("number").nunique() > MANY_VALUES).any()
    return bool(is_measured and frame.duplicated().mean() < 0.1)


def _by_row(given: Any, frame: pd.DataFrame, name: str) -> np.ndarray:
    given = np.full(len(frame), given) if np.isscalar(given) else given
    weights: np.ndarray = check_array(
        given, ensure_2d=False, dtype=np.float64, order="C", input_name=name
    )
    if weights.shape != (len(frame),):
        raise InputError(f"{name} must hold one number for each of the {len(frame)} rows.")
    if weights.min() < 0:
        raise InputError(f"Negative values in {name}. Give each row a weight of 0 or more.")
    if not weights.any():
        raise InputError(f"Every {name} is zero. Give some rows a weight above zero.")
    if weights.max() > LARGEST_WEIGHT:
        raise InputError(
            f"{name} reaches {weights.max():.3g}, and the limit is {LARGEST_WEIGHT:g}. "
            "Divide the weights by their largest."
        )
    return weights
