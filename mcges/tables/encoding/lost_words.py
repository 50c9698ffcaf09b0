"""NaN in a new DataFrame, where the column has a value that `pandas.read_csv` turns into NaN."""

import warnings

import numpy as np
import pandas as pd

from mcges.errors import InputError, McgesWarning
from mcges.tables.columns.notation import LOST_BY_PANDAS
from mcges.tables.encoding.column import Column, factorize
from mcges.wording import listed

_REMEDY = "read the file with keep_default_na=False"


def meanings_of_nan(column: Column) -> list[str | None]:
    """What NaN may stand for, in a file like that of training. None is a blank."""
    if column.has_missing and not column.notation.lost_words:
        return [None]  # fitted on a DataFrame, where NaN was one
    words = _words(column)
    return [*words, *[None] * (column.has_missing or "" in column.states or not words)]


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
