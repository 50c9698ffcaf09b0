"""The values of a nominal column."""

import re
import unicodedata
import warnings

import numpy as np
import pandas as pd

from mcges.errors import InputError, McgesWarning
from mcges.tables import limits
from mcges.tables.columns.numbers import NO_NUMBER
from mcges.tables.files.sheet import AMBIGUOUS, Cells, matches

_DECIMAL = r"[+-]?\d+([.,]\d+)?"


def to_categorical(cells: Cells) -> pd.Categorical:
    """The column with its values sorted, so that neither row order nor format matters."""
    if len(cells.texts) > limits.MAX_VALUES:
        raise InputError(
            f"{cells.sheet.source}, column {cells.name!r} has {len(cells.texts):,} different "
            f"values, and the limit is {limits.MAX_VALUES:,}. Group them, or drop the column."
        )
    spellings = _spellings(cells)
    values = sorted({value for value in spellings if value is not None})
    code_of = {None: -1} | {value: code for code, value in enumerate(values)}
    _warn_of_look_alikes(cells, spellings)
    codes = np.array([code_of[value] for value in spellings], np.int32)
    return pd.Categorical.from_codes(cells.per_row(codes, -1), values)


def loosely(text: str) -> str:
    """The form shared by labels that differ only by case, width or a final full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def _spellings(cells: Cells) -> list[str | None]:
    """Each text as a value. Programs spell Booleans and numbers in their own ways; words stay."""
    texts = cells.texts.to_pylist()
    absent = matches(cells.texts, NO_NUMBER)
    if absent.all():
        return texts
    if (absent | matches(cells.texts, "true|false")).all():
        return [None if gap else text.title() for text, gap in zip(texts, absent, strict=True)]
    if not (absent | matches(cells.texts, _DECIMAL)).all():
        return texts
    short = [None if gap else _shortest(text) for text, gap in zip(texts, absent, strict=True)]
    fractions = [value for value in short if value and "." in value]
    return short if len(set(fractions)) == len(fractions) else texts  # versions 1.1 and 1.10


def _shortest(number: str) -> str:
    if re.fullmatch(AMBIGUOUS, number) or not re.search("[.,]", number):
        return number
    return number.replace(",", ".").rstrip("0").removesuffix(".")


def _warn_of_look_alikes(cells: Cells, spellings: list[str | None]) -> None:
    first_seen: dict[str, str] = {}
    for index, value in enumerate(spellings):
        if value is not None and (other := first_seen.setdefault(loosely(value), value)) != value:
            place, _ = cells.first(np.arange(len(spellings)) == index)
            warnings.warn(
                f"{place}: {value!r} and {other!r} differ only by case or a final full stop, "
                "and are kept apart. If they mean the same, spell them alike.",
                McgesWarning,
                stacklevel=2,
            )
            return
