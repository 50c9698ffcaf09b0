"""Reading a DataFrame of new rows as a file's would be read, with the same warnings."""

import warnings
from collections.abc import Container, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from mcges.errors import McgesWarning
from mcges.tables.columns.notation import PLAIN, notations_of
from mcges.tables.encoding.column import (
    UNSEEN,
    Column,
    Value,
    as_numbers,
    factorize,
    holds_numbers,
    plain,
    time_unit,
)
from mcges.tables.encoding.new_rows import RowReader
from mcges.tables.encoding.scale import scale_doubt
from mcges.tables.files.sheet import Batch, Cells, Sheet, number_text, tidy_all

SOURCE, ROW_WORD = "X", "position"
_LOST_BY_PANDAS = ("NA", "N/A", "n/a", "None", "null", "NULL")


def read_and_encode(
    frame: pd.DataFrame, columns: Sequence[Column]
) -> tuple[pd.DataFrame, np.ndarray]:
    """`read_frame` and `encode`, with one look at a nominal column whose cells are all known."""
    codes, known = np.empty((len(columns), len(frame)), np.int32), set()
    for at, (column, (_, cells)) in enumerate(zip(columns, frame.items(), strict=True)):
        if not (column.is_numeric or column.has_missing):
            codes[at] = column.encode(cells)
            known.add(at)
    known -= set(np.flatnonzero(codes.min(axis=1) == UNSEEN).tolist())
    if len(known) < len(columns):
        frame = read_frame(frame, columns, known=known)
        for at, (_, cells) in enumerate(frame.items()):
            if at not in known:
                codes[at] = columns[at].encode(cells)
    return frame, codes


def read_frame(
    frame: pd.DataFrame,
    columns: Sequence[Column],
    only_numeric: bool = False,
    known: Container[int] = (),
) -> pd.DataFrame:
    """The frame, ready for `encode`. Columns go by position, and most need no change."""
    changed, unread = {}, {}
    notations = notations_of(frame)
    for at, (column, dtype) in enumerate(zip(columns, frame.dtypes, strict=True)):
        is_plain = column.notation == PLAIN and dtype.kind in "iufb"
        if (dtype.kind == "c" or is_plain) if column.is_numeric else only_numeric or at in known:
            continue
        series = frame.iloc[:, at]
        if column.is_numeric and (holds_numbers(series) or dtype.kind == "b"):
            unit = time_unit(series) or notations.get(column.name, PLAIN).unit
            changed[at] = _stored_numbers(column, series, unit)
        elif cells := _unread_cells(column, series):
            unread[at] = cells
    if unread:
        reader = RowReader([columns[at] for at in unread])
        read = reader.read([(columns[at], cells) for at, cells in unread.items()])
        reader.finish()
        for at, cells in unread.items():
            changed[at] = read[cells.name]
            if not columns[at].is_numeric:
                changed[at] = frame.iloc[:, at].to_numpy(object, copy=True)
                changed[at][cells.lines] = np.asarray(read[cells.name], object)
    frame = frame.copy(deep=False) if changed else frame
    for at, values in changed.items():
        frame.isetitem(at, pd.Series(values, frame.index, values.dtype))
    return frame


def _stored_numbers(column: Column, series: pd.Series, unit: str) -> np.ndarray:
    """`unit` is known for dates and durations, and if the frame came from `load_table`."""
    marks = np.array(column.notation.missing_numbers)
    if len(marks) and not time_unit(series):
        series = series.mask(
            series.isin(marks.astype(np.float32) if series.dtype == np.float32 else marks)
        )
    values = as_numbers(series)
    if doubt := scale_doubt(column, values, unit, True, partial(_first, column, series)):
        warnings.warn(doubt, McgesWarning, stacklevel=2)
    return values


def _first(column: Column, series: pd.Series, chosen: np.ndarray) -> tuple[str, str]:
    row = int(chosen.argmax())
    return f"{SOURCE}, {ROW_WORD} {row}, column {column.name!r}", str(plain(series.iloc[row]))


def _unread_cells(column: Column, series: pd.Series) -> Cells | None:
    """A numeric column's texts, or a nominal one's cells that are not just as they were at fit."""
    positions, distinct = factorize(series)
    if column.is_numeric:
        rows = np.arange(len(series))
        texts = [
            number_text(value) if isinstance(value, float) else str(value) for value in distinct
        ]
    else:
        _warn_of_lost_words(column, positions, distinct)
        unknown = [not column.knows(value) for value in distinct]
        if not any(unknown) or not len(
            rows := np.flatnonzero(np.array([*unknown, False])[positions])
        ):
            return None
        texts = [str(value) for value in distinct]
    are_numbers = not any(isinstance(value, str) for value in distinct)
    sheet = Sheet(
        SOURCE,
        [column.name],
        iter(()),
        ROW_WORD,
        ",",
        {column.name: "numeric"} if are_numbers else {},
        is_file=False,
    )
    cells = tidy_all(pa.array(texts, pa.large_string())).take(
        pa.array(positions[rows], mask=positions[rows] < 0)
    )
    return Cells.of(sheet, Batch([cells], rows), 0)


def _warn_of_lost_words(column: Column, positions: np.ndarray, distinct: list[Value]) -> None:
    words = [word for word in _LOST_BY_PANDAS if word in column.states]
    if words and positions.min() < 0 and not set(words) & set(distinct):
        warnings.warn(
            f"{SOURCE}, {ROW_WORD} {positions.argmin()}, column {column.name!r} is missing, and "
            f"{words[0]!r} is one of the column's values. If pandas.read_csv turned it into NaN, "
            "read the file with keep_default_na=False.",
            McgesWarning,
            stacklevel=2,
        )
