"""Reading a DataFrame of new rows as a file's would be read, with the same warnings."""

import warnings
from collections.abc import Container, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from mcges.errors import InputError, McgesWarning
from mcges.tables.columns.notation import LOST_BY_PANDAS, PLAIN, is_read_by_mcges, notations_of
from mcges.tables.encoding.column import (
    UNSEEN,
    Column,
    as_numbers,
    encode,
    factorize,
    holds_numbers,
    is_narrow,
    numpy_type,
    plain,
    time_unit,
)
from mcges.tables.encoding.date_parts import supplied, with_date_parts
from mcges.tables.encoding.new_rows import RowReader, check_thousands, scale_doubt
from mcges.tables.encoding.values import blank_value
from mcges.tables.files.sheet import Batch, Cells, Sheet, number_text, tidy_all
from mcges.wording import listed

SOURCE, ROW_WORD = "X", "position"

_REMEDY = "read the file with keep_default_na=False"


def read_and_encode(
    frame: pd.DataFrame, columns: Sequence[Column]
) -> tuple[pd.DataFrame, np.ndarray]:
    """`read_frame` and `encode`, with one look at a nominal column whose cells are all known."""
    if columns[-1].part:
        return (frame := read_frame(frame, columns)), encode(columns, frame)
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
    """The frame, ready for `encode`. Columns go by position, and most need no change.

    It comes with the `supplied` columns, and gains any parts of their dates.
    """
    changed, unread = {}, {}
    notations, is_ours = notations_of(frame), is_read_by_mcges(frame)
    for at, (column, dtype) in enumerate(zip(supplied(columns), frame.dtypes, strict=True)):
        is_plain = column.notation == PLAIN and dtype.kind in "iufb"
        if (dtype.kind == "c" or is_plain) if column.is_numeric else only_numeric or at in known:
            continue
        series = frame.iloc[:, at]
        if column.is_numeric and (holds_numbers(series) or dtype.kind == "b"):
            unit = time_unit(series) or notations.get(column.name, PLAIN).unit
            changed[at] = _stored_numbers(column, series, unit, is_ours)
            continue
        if not is_ours and (mended := with_lost_word(column, series)) is not None:
            series, changed[at] = mended, mended.to_numpy()
        if cells := _unread_cells(column, series):
            unread[at] = cells
    if unread:
        reader = RowReader([columns[at] for at in unread])
        read = reader.read([(columns[at], cells) for at, cells in unread.items()])
        reader.finish()
        for at, cells in unread.items():
            if columns[at].is_numeric:
                changed[at] = read[cells.name]
            else:
                changed[at] = _objects(pd.Series(changed.get(at, frame.iloc[:, at])))
                changed[at][cells.lines] = np.asarray(read[cells.name], object)
    frame = frame.copy(deep=False) if changed else frame
    for at, values in changed.items():
        frame.isetitem(at, pd.Series(values, frame.index, values.dtype))
    return with_date_parts(frame, columns)


def _objects(series: pd.Series) -> np.ndarray:
    positions, distinct = factorize(series)
    return np.array([*distinct, None], object)[positions]


def _stored_numbers(column: Column, series: pd.Series, unit: str, is_ours: bool) -> np.ndarray:
    """`unit` is known for dates and durations, and if the frame `is_ours`, from `load_table`."""
    marks = np.array(column.notation.missing_numbers)
    if len(marks) and not time_unit(series):
        if is_narrow(series.dtype):  # which may have too few digits for a mark such as 99999999
            with np.errstate(over="ignore"):
                marks = marks.astype(numpy_type(series.dtype))
        series = series.mask(series.isin(marks))
    values, first = as_numbers(series), partial(_first, column, series)
    if series.dtype.kind == "f" and not is_ours:
        check_thousands(column.notation, values, first)
    if doubt := scale_doubt(column, values, unit, True, first):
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
        unknown = [*(not column.knows(v) for v in distinct), blank_value(column) is not None]
        if not any(unknown) or not len(rows := np.flatnonzero(np.array(unknown)[positions])):
            return None
        texts = [str(value) for value in distinct]
    are_numbers = not any(isinstance(value, str) for value in distinct)
    sheet = Sheet(
        SOURCE,
        [column.name],
        iter(()),
        ROW_WORD,
        ";" if column.notation.decimal == "," else ",",  # as a file that is written like it has
        {column.name: "numeric"} if are_numbers else {},
        is_file=False,
    )
    cells = tidy_all(pa.array(texts, pa.large_string())).take(
        pa.array(positions[rows], mask=positions[rows] < 0)
    )
    return Cells.of(sheet, Batch([cells], rows), 0)


def meanings_of_nan(column: Column) -> list[str | None]:
    """What NaN may stand for, in a file like that of training. None is a blank."""
    if column.had_blanks and not column.notation.lost_words:
        return [None]  # fitted on a DataFrame, where NaN was one
    words = _words(column)
    return [*words, *[None] * (column.had_blanks or "" in column.states or not words)]


def with_lost_word(column: Column, cells: pd.Series) -> pd.Series | None:
    """The cells with the word put back, or None if they need no change."""
    if not (words := _words(column)) or not (lost := _lost(cells)).any():
        return None
    problem = f"X, position {lost.argmax()}, column {column.name!r} is missing"
    word, *others = meanings = meanings_of_nan(column)
    if word is None:
        doubt = f"{problem}, and {words[0]!r} is one of the column's values."
        _warn(f"{doubt} If pandas.read_csv turned it into NaN, {_REMEDY}.")
        return None
    if others:
        either = listed(("a blank" if m is None else repr(m) for m in meanings), last=" or ")
        raise InputError(
            f"{problem}, which may mean {either}, as pandas.read_csv turns each into NaN. To keep "
            f'them apart, {_REMEDY}. If it is a blank, put "" in its place.'
        )
    _warn(
        f"{problem}, and is read as {word!r}, which pandas.read_csv turns into NaN: training had "
        f"no blank there. If it is a blank, {_REMEDY}."
    )
    return cells.astype(object).mask(lost, word)


def _words(column: Column) -> list[str]:
    return sorted(word for word in LOST_BY_PANDAS if word in column.states)


def _lost(cells: pd.Series) -> np.ndarray:
    """pandas makes no None, and loses either all such words or none."""
    positions, distinct = factorize(cells)
    lost = (positions < 0) & (LOST_BY_PANDAS.isdisjoint(distinct) and "" not in distinct)
    if cells.dtype == object:
        lost[lost] = [cell is not None for cell in cells[lost]]
    return lost


def _warn(message: str) -> None:
    warnings.warn(message, McgesWarning, stacklevel=3)
