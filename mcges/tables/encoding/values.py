"""Finding the value of a nominal column that a new cell stands for."""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from mcges.tables.columns.nominal import loosely
from mcges.tables.columns.notation import DATE, LOST_BY_PANDAS
from mcges.tables.encoding.column import Column, Value
from mcges.tables.files.sheet import MISSING, NO_NUMBER, tidy

TRUTH_WORDS = dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True)
_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})([.,]\d+)?(e[+-]?\d+)?%?", re.IGNORECASE)
_INTERVAL = re.compile(
    r"([(\[])(-?(?:\d+\.?\d*(?:e[+-]\d+)?|inf)), (-?(?:\d+\.?\d*(?:e[+-]\d+)?|inf))([)\]])"
)

_NUMBERS = frozenset([float, int, np.float64, np.int64, np.int32])
_VALUES = _NUMBERS | {str, bool, np.str_, np.bool_}


TRUTH_WORDS |= dict.fromkeys(["false", "f", "no", "n", "off", "0"], False)


class Matcher:
    """A cell matches a value only if no other value is as near to it.

    Labels are held to their spelling: for a column that `is_target`, 1 is not Yes.
    """

    def __init__(self, column: Column, is_target: bool = False) -> None:
        values = column.known_values
        self._exact = {tidy(str(value)): value for value in values}
        self._alike = _by(key_of, values)
        self._codes = _by(_unpadded_key, values)
        self._rounded = _by(lambda text: _as_float32(key_of(text)), values)
        intervals = [(_INTERVAL.fullmatch(str(value)), value) for value in values]
        self._intervals = [(found.groups(), value) for found, value in intervals if found]
        self.drops_zeros = any(not isinstance(value, str) for value in values)
        """Whether 007 finds 7, as where the values are numbers and not texts."""
        self._has_words = any(isinstance(key_of(text), str) for text in self._exact)
        self._truths = {} if is_target else _truths(values)
        # So a file's n/a gets one answer, whether or not pandas has made NaN of it.
        self.gaps = LOST_BY_PANDAS if column.had_blanks and not is_target else frozenset()
        """The texts that mean missing, unless they are a value."""
        self._gaps_come_first = self.gaps.isdisjoint(self._exact)
        self.blank = blank_value(column)

    def value(self, text: str, is_number: bool = False) -> Value | None:
        """The model's value, None for missing, or else the text itself.

        A cell that `is_number`, and not text, has lost any zeros that it started with.
        """
        if text in self._exact:
            return self._exact[text]
        if text in self.gaps and (self._gaps_come_first or key_of(text) not in self._alike):
            return None
        return self.alike(text, text, is_number)

    def alike(self, text: str, otherwise: Value, is_number: bool = False) -> Value | None:
        """`value`, by the rules that take no notice of letter case. If none holds, `otherwise`."""
        if (is_number or self.drops_zeros) and _unpadded_key(text) in self._codes:
            return self._codes[_unpadded_key(text)]
        key = key_of(text)
        if key in self._alike:
            return self._alike[key]
        if (word := _word(text)) in self._truths:
            return self._truths[word]
        if not self._has_words and any(map(_is_no_number, (word, f"{word}."))):
            return None
        return self._rounded.get(_as_float32(key), self._within(text, otherwise))

    @property
    def edges(self) -> list[float]:
        """The finite ends of the values that are intervals."""
        ends = {float(end) for (_, *both, _), _ in self._intervals for end in both}
        return sorted(filter(math.isfinite, ends))

    def knows(self, value: Value | None) -> bool:
        """Whether the value is missing or, once tidied, is an exact spelling of a known one."""
        return value is None or tidy(str(value)) in self._exact

    def _within(self, text: str, otherwise: Value) -> Value:
        """The interval that holds a number, for values such as `(18, 30]` from `pandas.cut`."""
        number = key_of(text)
        found = [
            value
            for (opening, low, high, closing), value in self._intervals
            if isinstance(number, float)
            and (float(low) < number or (opening == "[" and float(low) == number))
            and (number < float(high) or (closing == "]" and float(high) == number))
        ]
        return found[0] if len(found) == 1 else otherwise


def blank_value(column: Column) -> Value | None:
    """A model fitted from Python may have been given "" or ? as a value like any other."""
    marks = {tidy(v): v for v in column.known_values if isinstance(v, str) and len(v.strip()) < 2}
    found = [marks[mark] for mark in MISSING if mark in marks]
    return found[0] if found and not column.had_blanks else None


def blank_state(column: Column) -> int:
    """The state of an empty cell."""
    return column.states.get(blank_value(column), column.missing_state)


def truth_of(value: Value) -> bool | None:
    """The Boolean that a database or a reader of CSV may make of a value such as Yes or f."""
    return TRUTH_WORDS.get(_word(str(value)))


def _truths(values: Sequence[Value]) -> dict[str, Value]:
    """A Boolean finds the word that it was made from. In a column of two such words, any does."""
    sides = _by(truth_of, values)
    answers = [v for v in values if v not in MISSING and not _is_no_number(str(v))]
    words = ("true", "false") if len(answers) > 2 or len(sides) < 2 else TRUTH_WORDS
    return {word: sides[TRUTH_WORDS[word]] for word in words if TRUTH_WORDS[word] in sides}


def _word(text: str) -> str:
    return re.sub(r"^([01])[.,]0+$", r"\1", loosely(text))


def _is_no_number(text: str) -> bool:
    return bool(re.fullmatch(NO_NUMBER, text, re.IGNORECASE))


def key_of(text: str) -> Hashable:
    """What the spellings of one value share: 1 and 1.0, TRUE and true, Yes and yes."""
    text = loosely(text)
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        number = float(text.replace(",", ".").removesuffix("%"))
        return round(number / 100, 15) if text.endswith("%") else number
    if interval := _INTERVAL.fullmatch(text):
        return interval[1], float(interval[2]), float(interval[3]), interval[4]
    return {"true": True, "false": False}.get(text, text.removesuffix(" 00:00:00"))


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


class CellEncoder:
    """The fast twin of `read_frame` and `Column.encode`, for cells of which they say nothing."""

    def __init__(self, column: Column) -> None:
        self._is_numeric, self._values, notation = column.is_numeric, column.states, column.notation
        self._state_of_number = column.number_line.state
        self._blank = blank_state(column)
        # Beside a value such as NA, NaN may be that value.
        self._nan = self._blank if LOST_BY_PANDAS.isdisjoint(column.states) else None
        # A number outside this range may be in the wrong unit.
        usual = (0, 0) if notation.unit == DATE else (-sys.float_info.max, sys.float_info.max)
        self._low, self._high = min(notation.span or usual), max(notation.span or usual)

    def state(self, cell: Any) -> int | None:
        """The state of a plain number, a known value or a blank. None for any other cell."""
        if not self._is_numeric:
            if type(cell) in _VALUES and cell in self._values:
                return self._values[cell]
        elif type(cell) in _NUMBERS and self._low <= cell <= self._high:
            return self._state_of_number(float(cell))
        if cell is None:
            return self._blank
        return self._nan if type(cell) in _NUMBERS and cell != cell else None
