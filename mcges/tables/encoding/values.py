"""Finding the value of a nominal column that a new cell stands for."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from mcges.tables.columns.nominal import loosely
from mcges.tables.encoding.column import Column, Value
from mcges.tables.files.sheet import MISSING, NO_NUMBER, tidy

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})([.,]\d+)?(e[+-]?\d+)?%?", re.IGNORECASE)
_INTERVAL = re.compile(
    r"([(\[])(-?(?:\d+\.?\d*(?:e[+-]\d+)?|inf)), (-?(?:\d+\.?\d*(?:e[+-]\d+)?|inf))([)\]])"
)


class Matcher:
    """A cell matches a value only if no other value is as near to it."""

    def __init__(self, column: Column) -> None:
        values = column.values or ()
        self._exact = {tidy(str(value)): value for value in values}
        self._alike = _by(key_of, values)
        self._codes = _by(_unpadded_key, values)
        self._rounded = _by(lambda text: _as_float32(key_of(text)), values)
        intervals = [(_INTERVAL.fullmatch(str(value)), value) for value in values]
        self._intervals = [(found.groups(), value) for found, value in intervals if found]
        self._has_numbers = any(not isinstance(value, str) for value in values)
        self._has_words = any(isinstance(key_of(text), str) for text in self._exact)
        # A model fitted from Python may have been given ? or "" as a value like any other.
        marks = [self._exact[mark] for mark in MISSING if mark in self._exact]
        self.blank = marks[0] if marks and not column.has_missing else None

    def value(self, text: str, is_number: bool = False) -> Value | None:
        """The model's value, None for missing, or else the text itself.

        A cell that `is_number`, and not text, has lost any zeros that it started with.
        """
        if text in self._exact:
            return self._exact[text]
        if (is_number or self._has_numbers) and _unpadded_key(text) in self._codes:
            return self._codes[_unpadded_key(text)]
        key = key_of(text)
        if key in self._alike:
            return self._alike[key]
        if not self._has_words and re.fullmatch(NO_NUMBER, text, re.IGNORECASE):
            return None
        return self._rounded.get(_as_float32(key), self._within(text))

    def knows(self, value: Value | None) -> bool:
        return value is None or tidy(str(value)) in self._exact

    def _within(self, text: str) -> Value:
        """The interval that holds a number, for values such as `(18, 30]` from `pandas.cut`."""
        number = key_of(text)
        found = [
            value
            for (opening, low, high, closing), value in self._intervals
            if isinstance(number, float)
            and (float(low) < number or (opening == "[" and float(low) == number))
            and (number < float(high) or (closing == "]" and float(high) == number))
        ]
        return found[0] if len(found) == 1 else text


def key_of(text: str) -> Hashable:
    """What the spellings of one value share: 1 and 1.0, TRUE and true, Yes and yes."""
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        number = float(text.replace(",", ".").removesuffix("%"))
        return round(number / 100, 15) if text.endswith("%") else number
    if interval := _INTERVAL.fullmatch(text):
        return interval[1], float(interval[2]), float(interval[3]), interval[4]
    return {"true": True, "false": False}.get(text.lower(), loosely(text).removesuffix(" 00:00:00"))


def _unpadded_key(text: str) -> Hashable:
    return key_of(re.sub(r"^0+(?=\d)", "", text))


def _as_float32(key: Hashable) -> float | None:
    """So that 0.1 finds 0.10000000149. Whole numbers are codes, which must be exact."""
    return float(np.float32(key)) if isinstance(key, float) and 0 < key % 1 < 1 else None


def _by(key: Callable[[str], Hashable], values: Iterable[Value]) -> dict[Hashable, Value]:
    """Each value under its key, unless it has none or shares it."""
    alike = defaultdict(list)
    for value in values:
        alike[key(tidy(str(value)))].append(value)
    return {key: found[0] for key, found in alike.items() if len(found) == 1 and key is not None}
