"""What scikit-learn hands an estimator, as a DataFrame, a Series and weights."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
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
from mcges.progress import no_progress
from mcges.tables.columns.identifiers import REPEATED, find_identifiers, may_name_rows
from mcges.tables.columns.kinds import FEW, ID_NAME, LeftOut
from mcges.tables.columns.nominal import are_words_respelled, merged
from mcges.tables.columns.notation import ColumnReading, attach_notations, notations_of
from mcges.tables.columns.target import doubtful_label
from mcges.tables.columns.typed import typed_columns
from mcges.tables.columns.warnings import ColumnWarnings
from mcges.tables.columns.weights import are_whole, as_evidence, refuse_counts_as_feature
from mcges.tables.encoding.column import Column, holds_numbers
from mcges.tables.encoding.new_frames import read_frame
from mcges.tables.files.sheet import Batch, Sheet
from mcges.tables.files.typed_files import as_texts
from mcges.tables.labelled import screened_names
from mcges.wording import listed

MOST_REPEATS = 5  # the most by which taking whole weights for repeats may multiply their evidence
MANY_VALUES = 20
LARGEST_WEIGHT = 1e250  # sums of these, times their logs, stay finite

SOURCE = "X"
LONGEST_SCALE = 100  # a shorter run of whole numbers, made in Python, is likelier a grid of ages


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


@dataclass(frozen=True, eq=False)
class Screened:
    """The columns to learn from, those left out, and the groups that an identifier shows."""

    frame: pd.DataFrame
    left_out: list[LeftOut]
    groups: np.ndarray | None


def screen(
    frame: pd.DataFrame,
    y: np.ndarray,
    *,
    kept: Collection[int],
    nominal: Collection[int],
    has_names: bool,
    groups: np.ndarray | None = None,
    has_weights: bool = False,
) -> Screened:
    """Leave out identifiers, free text and dates that are text, and read numbers that are text.

    The columns at the positions `kept` and `nominal` stay. So do the numbers of a table without
    names. A column of pandas' dates was made so on purpose, and stays too.
    """
    names, done = [str(name) for name in frame.columns.tolist()], screened_names(frame)
    columns = {at: frame.iloc[:, at] for at, name in enumerate(names) if name not in done}
    columns = {at: c for at, c in columns.items() if has_names or not holds_numbers(c)}
    if not has_weights:
        refuse_counts_as_feature(SOURCE, frame, y, done | {names[at] for at in kept})
    frame = frame.copy(deep=False)
    for at, cells in columns.items():
        if at not in kept and (tidied := _with_words_merged(cells)) is not None:
            frame.isetitem(at, tidied)
    doubtful = [
        at
        for at, c in columns.items()
        if at not in nominal and _needs_reading(c, names[at], len(names) == 1)
    ]
    readings = _read(frame, doubtful, kept)
    reasons = {at: reading.note for at, reading in readings if reading.kind == "left out"}
    others = [at for at in columns if at not in kept]
    others = [at for at in others if at not in reasons or may_name_rows(names[at], reasons[at])]
    found = find_identifiers(((names[at], columns[at]) for at in others), y, groups is not None)
    found.tell(SOURCE, are_grouped=groups is None)
    groups = found.groups if groups is None else groups
    reasons |= {names.index(name): REPEATED for name in found.names}
    left_out = [LeftOut(at, names[at], reason) for at, reason in sorted(reasons.items())]
    _tell(left_out, len(names))
    return Screened(without(frame, left_out), left_out, groups)


def with_numbers_read(frame: pd.DataFrame, nominal: Collection[int]) -> pd.DataFrame:
    """The frame with numbers in place of text such as 1,200 or ?, and with nothing left out."""
    texts = [at for at, kind in enumerate(frame.dtypes) if kind.kind == "O" and at not in nominal]
    texts = [at for at in texts if len(_values(frame.iloc[:, at])) > 2 * FEW]
    _read(frame := frame.copy(deep=False), texts, kept=())
    return frame


def without(frame: pd.DataFrame, left_out: Collection[LeftOut]) -> pd.DataFrame:
    """The frame less the columns that were left out at fit."""
    gone = {column.position for column in left_out}
    return frame.iloc[:, [at for at in range(frame.shape[1]) if at not in gone]] if gone else frame


def _values(cells: pd.Series) -> list[object]:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.dtype.categories.tolist()
    try:
        return cells.dropna().unique().tolist() if cells.dtype.kind == "O" else []
    except TypeError:  # a cell that is no value, which the encoder names
        return []


def _with_words_merged(cells: pd.Series) -> pd.Series | None:
    """None unless some word is typed in several ways. A categorical's values are as declared."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or not are_words_respelled(_values(cells)):
        return None
    counts = cells[cells.map(type) == str].value_counts()  # noqa: E721
    texts = counts.index.tolist()
    return cells.replace(dict(zip(texts, merged([t.strip() for t in texts], counts), strict=True)))


def _needs_reading(cells: pd.Series, name: str, is_alone: bool) -> bool:
    """A quick look, after which most columns are used just as they are."""
    if cells.dtype.kind in "iuf":
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
        if (numbers[:100] > np.floor(numbers[:100])).any() or np.isinf(numbers).any():
            return False
        counts_rows = len(numbers) > LONGEST_SCALE and np.ptp(numbers) == len(numbers) - 1
        return bool((counts_rows and not is_alone) or ID_NAME.fullmatch(name))
    values = _values(cells)
    if not any(isinstance(value, str) for value in values) and cells.dtype != "category":
        return False
    is_dated = bool(values) and sum(map(str.isdigit, str(values[0]))) >= 4
    return len(values) > 2 * FEW or is_dated or bool(values and ID_NAME.fullmatch(name))


def _read(
    frame: pd.DataFrame, positions: list[int], kept: Collection[int]
) -> list[tuple[int, ColumnReading]]:
    """Type these columns as a file's. Those that are numbers written as text change in place."""
    if not positions:
        return []
    cells = [frame.iloc[:, at] for at in positions]
    names = [str(each.name) for each in cells]
    declared = {
        name: "nominal" if each.dtype == "category" else "integer"
        for name, each in zip(names, cells, strict=True)
        if each.dtype == "category" or each.dtype.kind in "iuf"
    }
    sheet = Sheet(SOURCE, names, iter(()), "position", ",", declared, is_file=False)  # type: ignore[arg-type]
    rows = Batch(list(map(as_texts, cells)), np.arange(len(frame)))
    roles = [{"keep"} if at in kept else set() for at in positions]
    typed, readings = typed_columns(sheet, rows, roles, None, ColumnWarnings(), no_progress)
    written = [ColumnReading(name, "", notation=n) for name, n in notations_of(frame).items()]
    for at, reading, given in zip(positions, readings, cells, strict=True):
        if reading.kind == "numeric" and reading.name not in declared and not _are_codes(given):
            frame.isetitem(at, typed[reading.name].to_numpy())
            written.append(reading)
    attach_notations(frame, written)
    return list(zip(positions, readings, strict=True))


def _are_codes(cells: pd.Series) -> bool:
    """Digits of one width that somebody has kept as text, such as postcodes."""
    texts = list(map(str, _values(cells)))
    return all(map(str.isdigit, texts)) and len(set(map(len, texts))) == 1 and len(texts[0]) > 2


def _tell(left_out: list[LeftOut], n_columns: int) -> None:
    def listing(columns: list[LeftOut]) -> tuple[object, ...]:
        found = listed(f"{column.name!r} ({column.reason})" for column in columns)
        remedy = Option("keep", [column.name for column in columns[:3]])
        return f"Left out: {found}. To use such columns, list them as in ", remedy, "."

    if len(left_out) == n_columns:
        raise InputError(f"{SOURCE} has no column to learn from. ", *listing(left_out))
    if untold := [column for column in left_out if column.reason != REPEATED]:
        warnings.warn(McgesWarning(*listing(untold)), stacklevel=4)
