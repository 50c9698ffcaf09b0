"""The texts that stand for each value of a nominal column, for formats that match text themselves.

Each is found by asking mcges's own reader, so the two cannot disagree on a text that is listed.
"""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from mcges.errors import McgesWarning
from mcges.tables.columns.nominal import loosely
from mcges.tables.encoding.column import UNSEEN, Column
from mcges.tables.encoding.new_frames import read_frame
from mcges.tables.encoding.values import key_of
from mcges.tables.files.sheet import MISSING, number_text, tidy

NO_NUMBERS = ("na", "n/a", "#n/a", "n.a.", "nan", "+nan", "-nan", "null", "none", "<na>", "\\n")
WHOLE_NUMBER = "(0|-?[1-9][0-9]{0,14})([.]0)?"
# These letters are no form of any in ASCII, as the sharp s is of "ss".
_ACCENTED = "\xc0-\xde\xe0-\xff"


@dataclass(frozen=True)
class Spellings:
    """A text that is not listed is an unseen value, unless it is *doubtful*.

    That is one which the reader might know by a rule that the format cannot follow: it has a sign
    outside `plain_signs` or, as the last two fields say, a digit.
    """

    exact: dict[str, int]
    """The state of each text that must be matched letter for letter."""
    lower: dict[str, int]
    """The state of each text that may come in any letter case. All may have spaces around them."""
    padded: dict[str, int]
    """Values that have such spaces of their own."""
    codes: dict[int, str]
    """Values such as 007, by the whole number that a column of numbers would hold for them."""
    plain_signs: str
    """As ranges, for a regular expression's brackets."""
    doubts_digits: bool
    doubts_whole_numbers: bool
    """False if a plain whole number, such as 7 or 7.0, is no cause for doubt."""

    @classmethod
    def of(cls, column: Column) -> Self:
        names = [str(value) for value in column.values or ()]
        texts = [tidy(text) for text in (*names, *column.notation.na)]
        candidates = list(dict.fromkeys(_candidates(texts)))
        states = _states(column, [*names, *(case for c in candidates for case in cases_of(c))])
        exact: dict[str, int] = {}
        lower: dict[str, int] = {}
        for text in candidates:
            if text.isascii() and len({states[case] for case in cases_of(text)}) == 1:
                lower[text.lower()] = states[text]
            else:
                exact |= {case: states[case] for case in cases_of(text)}
        numbers = _states(column, (int(t) for t in texts if re.fullmatch("0[0-9]{1,17}", t)))
        has_intervals = any(re.fullmatch(r"[(\[].*, .*[)\]]", text) for text in texts)
        return cls(
            exact,
            {text: state for text, state in lower.items() if state != UNSEEN or _has_digit(text)},
            padded={name: states[name] for name in names if name != tidy(name)},
            codes={
                number: names[state] for number, state in numbers.items() if 0 <= state < len(names)
            },
            plain_signs=" -~" + _ACCENTED * all(text.isascii() for text in texts),
            doubts_digits=has_intervals or any(not isinstance(key_of(t), str) for t in texts),
            doubts_whole_numbers=has_intervals,
        )


def cases_of(text: str) -> list[str]:
    return list(dict.fromkeys([text, text.lower(), text.upper(), text.title(), text.capitalize()]))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _states(column: Column, cells: Iterable[Any]) -> dict[Any, int]:
    if not (distinct := list(dict.fromkeys(cells))):
        return {}
    with warnings.catch_warnings(action="ignore", category=McgesWarning):
        frame = read_frame(pd.DataFrame({column.name: distinct}, dtype=object), [column])
    return dict(zip(distinct, column.encode(frame.iloc[:, 0]).tolist(), strict=True))


def _candidates(texts: list[str]) -> Iterator[str]:
    for text in texts:
        key = key_of(text)
        yield from (text, unicodedata.normalize("NFD", text))
        if isinstance(key, int | float) or re.fullmatch("[0-9]{1,15}", text):
            number = float(key if isinstance(key, int | float) else text)
            yield from (number_text(number), repr(number))
            yield from [str(bool(number)).lower()] * (number in (0, 1))
        elif isinstance(key, str):
            yield from (loosely(text), key, f"{key}.")
            yield from [f"{key} 00:00:00"] * bool(re.fullmatch(r"\d{4}-\d\d-\d\d", key))
    yield from MISSING
    yield from NO_NUMBERS
