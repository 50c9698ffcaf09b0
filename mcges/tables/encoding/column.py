"""A feature's states, and the encoding of cells as their numbers. Names and labels stop here."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mcges.errors import InputError
from mcges.tables.columns.notation import DATE, DURATION, PLAIN, Notation
from mcges.tables.columns.numeric import not_a_number
from mcges.tables.columns.times import seconds_of
from mcges.tables.encoding.calendar import DatePart

UNSEEN = -1
MISSING_NAME = "(missing)"

Value = str | bool | int | float
_TRUTHS = {"true": True, "false": False}
_DATES, _DURATIONS = ("date", "datetime", "datetime64"), ("timedelta", "timedelta64")

ABSENT = "mcges_absent"  # the key in a frame's `attrs` for `absent_from`
NARROW = (np.float16, np.float32)
TELLING_DIGITS = 12  # nobody measures or types a number so long that is also exactly a float32


@dataclass(frozen=True, eq=False)
class NumberLine:
    """The state of every number. One that equals a cut lies below it."""

    cuts: tuple[float, ...]
    states: tuple[int, ...]
    """Of each interval."""
    codes: Mapping[float, int]
    """The numbers whose state is not that of their interval."""

    @cached_property
    def without_codes(self) -> "NumberLine":
        """The same, for one search: each code is an interval that holds a single float."""
        below = (math.nextafter(code, -math.inf) for code in self.codes)
        cuts = sorted({*self.cuts, *self.codes, *below})
        return NumberLine(tuple(cuts), (*map(self.state, cuts), self.states[-1]), {})

    def state(self, number: float) -> int:
        """The state of one number, which must not be NaN."""
        return self.codes.get(number, self.states[bisect_left(self.cuts, number)])


@dataclass(frozen=True)
class Column:
    """A nominal feature has `values`, and a numeric one `cuts`. Missing is the last state.

    This record alone says how the states are numbered. The readers and the exports ask it.
    """

    name: str
    values: tuple[Value, ...] | None = None
    cuts: tuple[float, ...] | None = None
    has_missing: bool = False
    notation: Notation = PLAIN
    special: tuple[float, ...] = ()
    """Numbers that are codes. Each has a state of its own, after the intervals."""
    sums_out_missing: bool = False
    """Training had missing cells, but they have no state: they count as not observed."""
    part: DatePart | None = None
    """For a feature that no table supplies: which part it is, and of which column of dates."""

    @property
    def had_blanks(self) -> bool:
        """Whether training had missing cells, with a state of their own or without."""
        return self.has_missing or self.sums_out_missing

    @property
    def is_numeric(self) -> bool:
        """Whether the states are intervals, even if no cut divides them."""
        return self.cuts is not None

    @cached_property
    def n_states(self) -> int:
        """The count of values or intervals, special codes, and any missing state."""
        present = len(self.values or ()) if self.cuts is None else len(self.cuts) + 1
        return present + len(self.special) + self.has_missing

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        """Each state as text: values or intervals, then special codes, then missing."""
        values = (" | ".join(map(str, pool)) for pool in self.members)
        present = values if self.cuts is None else interval_names(self.cuts)
        codes = (str(plain(code)) for code in self.special)
        return (*present, *codes, *[MISSING_NAME] * self.has_missing)

    @cached_property
    def members(self) -> tuple[tuple[Value, ...], ...]:
        """For each of `values`, all that count as it: itself, and any that are pooled with it."""
        pools = {pool[0]: pool for pool in self.notation.pools}
        return tuple(pools.get(value, (value,)) for value in self.values or ())

    @property
    def missing_state(self) -> int:
        """The state of a missing cell: the last one, or `UNSEEN` if there is no such state."""
        return self.n_states - 1 if self.has_missing else UNSEEN

    @cached_property
    def number_line(self) -> NumberLine:
        """Its codes are the special ones, the marks for missing, and any float32 that would slip
        off one of those, or over a cut, on being made a double.
        """
        cuts = self.cuts or ()
        codes = {code: state for state, code in enumerate(self.special, len(cuts) + 1)}
        marks = filter(math.isfinite, self.notation.missing_numbers)
        codes |= dict.fromkeys(marks, self.missing_state)
        line, slips = NumberLine(cuts, tuple(range(len(cuts) + 1)), codes), {}
        for wide, meant in widened([*cuts, *codes]).items():
            if wide in codes:  # the code itself was declared as a float32
                slips[meant] = codes[wide]
            elif line.state(wide) != line.state(meant):
                slips[wide] = line.state(meant)
        return replace(line, codes=slips | codes)

    def encode(self, cells: pd.Series) -> np.ndarray:
        """The state of each cell, or `UNSEEN`. A value equal to a cut lies below it."""
        if not self.is_numeric:
            return self.encode_factorized(*factorize(cells))
        line = self.number_line.without_codes
        places = np.searchsorted([*line.cuts, math.inf], as_numbers(cells))  # NaN sorts last
        return np.array([*line.states, self.missing_state], np.int32).take(places)

    def encode_factorized(self, positions: np.ndarray, distinct: list[Value]) -> np.ndarray:
        """Each cell's state, from the positions and distinct values that `factorize` gives."""
        states = [*map(self._state_of, distinct), self.missing_state]
        return np.array(states, np.int32).take(positions)

    def knows(self, value: Value) -> bool:
        """Whether the value matches a state, and so is not `UNSEEN`."""
        return self._state_of(value) != UNSEEN

    def _state_of(self, value: Value) -> int:
        if value in self.states:
            return self.states[value]
        # A column of codes may come as numbers in one table and as text in the next.
        if not isinstance(value, str):
            return self.states.get(str(value), UNSEEN)
        return self.states.get(_TRUTHS.get(value.lower(), as_number(value)), UNSEEN)

    @cached_property
    def states(self) -> dict[Value | None, int]:
        """Each nominal value's state, pooled values included. Empty for a numeric column."""
        return {value: state for state, pool in enumerate(self.members) for value in pool}

    @property
    def known_values(self) -> list[Value]:
        """Every value that has a state: `values`, and those that are pooled with them."""
        return [value for pool in self.members for value in pool]

    def to_record(self) -> dict[str, Any]:
        """The column for a model file, in types that JSON has."""
        states: dict[str, Any] = (
            {"values": list(self.values or ())} if self.cuts is None else {"cuts": [*self.cuts]}
        )
        states |= {"special": [*self.special]} if self.special else {}
        states |= {"part": {**vars(self.part)}} if self.part else {}
        notation = {} if self.notation == PLAIN else {"notation": self.notation.to_record()}
        gaps = {"sums_out_missing": True} if self.sums_out_missing else {}
        return {"name": self.name, **states, "has_missing": self.has_missing, **gaps, **notation}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Column":
        """The inverse of `to_record`. Raises ValueError if the states are not valid."""
        name, has_missing = record["name"], record["has_missing"]
        sums_out = record.get("sums_out_missing", False)
        if not isinstance(name, str) or {type(has_missing), type(sums_out)} != {bool}:
            raise ValueError("a column's name or missing state is not valid")
        notation = Notation.from_record(record.get("notation", {}))
        if "cuts" in record:
            cuts = tuple(float(cut) for cut in record["cuts"])
            if not all(low < high for low, high in pairwise((-math.inf, *cuts, math.inf))):
                raise ValueError(f"the cuts of {name!r} do not ascend")
            special = tuple(float(code) for code in record.get("special", ()))
            return cls(name, None, cuts, has_missing, notation, special, sums_out)
        values = tuple(record["values"])
        part = DatePart(**record["part"]) if "part" in record else None
        if part and values != part.values:
            raise ValueError(f"the values of {name!r} are not those of a date's {part.kind}")
        column = cls(name, values, None, has_missing, notation, (), sums_out, part)
        if len(column.states) < len(column.known_values) or not (values or has_missing):
            raise ValueError(f"the values of {name!r} are repeated or absent")
        return column


def encode(columns: Sequence[Column], frame: pd.DataFrame) -> np.ndarray:
    """int32 states, one row per feature. The frame's columns are matched by position."""
    codes, absent = np.empty((len(columns), len(frame)), np.int32), absent_from(frame)
    for states, column, (_, cells) in zip(codes, columns, frame.items(), strict=True):
        states[:] = UNSEEN if column.name in absent else column.encode(cells)
    return codes


def absent_from(frame: pd.DataFrame) -> frozenset[str]:
    """The features that the user's table lacked. Their columns only keep the others in place."""
    return frozenset(frame.attrs.get(ABSENT, ()))


def interval_names(cuts: Sequence[float], texts: Sequence[str] = ()) -> list[str]:
    """A name for each interval, such as "<= 1", "(1, 2]" and "> 2". With no cuts, "any".

    `texts` stand for the cuts, if they are not to be plain numbers.
    """
    if not cuts:
        return ["any"]
    texts = texts or [f"{cut:.12g}" for cut in cuts]  # hides the rounding noise of a midpoint
    if len(set(texts)) < len(texts):
        texts = [repr(cut) for cut in cuts]
    inner = [f"({low}, {high}]" for low, high in pairwise(texts)]
    return [f"<= {texts[0]}", *inner, f"> {texts[-1]}"]


def holds_numbers(cells: pd.Series) -> bool:
    """Numbers, dates and durations are numeric; text, Booleans and categories are nominal."""
    if cells.dtype == object:
        numbers = ("integer", "floating", "mixed-integer-float", "decimal")
        return _kind(cells) in (*numbers, *_DATES, *_DURATIONS)
    return cells.dtype.kind in "iufcmM"


def _kind(cells: pd.Series) -> str:
    """What a column of Python objects holds."""
    return pd.api.types.infer_dtype(cells[cells.notna()]) if cells.dtype == object else ""


def time_unit(cells: pd.Series) -> str:
    """`DATE`, `DURATION`, or "" for a column that holds neither."""
    kind = _kind(cells)
    if cells.dtype.kind == "M" or kind in _DATES:
        return DATE
    return DURATION if cells.dtype.kind == "m" or kind in _DURATIONS else ""


def as_numbers(cells: pd.Series) -> np.ndarray:
    """float64 with NaN for missing; dates count seconds since 1970, and durations seconds."""
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {cells.name!r} holds it.")
    if unit := time_unit(cells):
        return seconds_of(
            pd.to_datetime(cells, utc=True) if unit == DATE else pd.to_timedelta(cells)
        )
    is_number, cells = cells.dtype.kind in "iufb", _in_double_precision(cells)
    parsed = cells if is_number else pd.to_numeric(cells.astype(object), errors="coerce")
    numbers = parsed.to_numpy(np.float64, na_value=np.nan)
    bad = np.isinf(numbers) if is_number else ~np.isfinite(numbers) & cells.notna().to_numpy()
    if bad.any():
        row = int(bad.argmax())
        raise not_a_number(cells.name, row, plain(cells.iloc[row]))
    return numbers


def _in_double_precision(cells: pd.Series) -> pd.Series:
    """With each float32 or float16 as the decimal that it means."""
    dtype = cells.dtype
    if is_narrow(own := dtype.categories.dtype if dtype == "category" else dtype):
        narrow = cells.to_numpy(numpy_type(own), na_value=np.nan)
        return pd.Series(as_decimals(narrow), name=cells.name)
    if cells.dtype == object and not set(map(type, cells.to_numpy())).isdisjoint(NARROW):
        return cells.map(lambda cell: plain(cell) if isinstance(cell, NARROW) else cell)
    return cells


def factorize(cells: pd.Series) -> tuple[np.ndarray, list[Value]]:
    """Each cell's position among the distinct values, with -1 for None, NaN and pd.NA alike."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        positions, distinct = cells.array.codes, cells.dtype.categories
        if is_narrow(distinct.dtype):
            distinct = _in_double_precision(pd.Series(distinct))
    else:
        try:
            is_float = cells.dtype.kind == "f"
            positions, distinct = pd.factorize(_in_double_precision(cells) if is_float else cells)
        except TypeError as error:
            raise TypeError(
                f"Column {cells.name!r} holds an {error}. "
                "The X argument must be a table of strings and numbers."
            ) from None
    return positions, [plain(value) for value in distinct.tolist()]


def plain(value: Any) -> Value:
    """The value as JSON can hold it; whole floats become integers, so `1.0` is named `1`."""
    if type(value) is str:
        return value
    if isinstance(value, np.number | np.bool_):
        value = float(str(value)) if isinstance(value, NARROW) else value.item()
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else str(value)


def in_order(values: Iterable[Value]) -> tuple[Value, ...]:
    """The distinct values, sorted, with numbers before texts."""
    return tuple(sorted(set(values), key=lambda value: (isinstance(value, str), value)))


def as_number(value: Value) -> float | None:
    """The value as a float, or None for a text that is no number."""
    try:
        return float(value)
    except ValueError:
        return None


def is_narrow(dtype: Any) -> bool:
    """Whether a type of NumPy or pandas holds floats of fewer than 64 bits."""
    return dtype.kind == "f" and numpy_type(dtype).itemsize < 8


def numpy_type(dtype: Any) -> np.dtype:
    """The NumPy type of the cells of a nullable, Arrow or sparse column."""
    return np.dtype(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))


def as_decimals(narrow: np.ndarray) -> np.ndarray:
    """float64. Arrow is the quicker to print a float32, but prints a float16 in full."""
    if narrow.dtype == np.float32:
        texts = pa.array(narrow).cast(pa.large_string())
        return np.array(texts.cast(pa.float64()).to_numpy())
    distinct, positions = np.unique(narrow, return_inverse=True)
    return np.array([float(str(number)) for number in distinct])[positions]


def widened(numbers: Iterable[float]) -> dict[float, float]:
    """The float32 nearest to each number, as a double, with the decimal that it means.

    `Series.to_dict` and SQLite turn a float32 into a double, which only its digits then betray.
    """
    with np.errstate(over="ignore"):
        narrow = np.array([*numbers], np.float32)
    return {
        wide: meant
        for wide, meant in zip(narrow.tolist(), as_decimals(narrow).tolist(), strict=True)
        if wide != meant and float(f"{wide:.{TELLING_DIGITS - 1}g}") != wide
    }
