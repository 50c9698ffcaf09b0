"""A feature's states, and the encoding of cells as their numbers. Names and labels stop here."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError
from mcges.tables.columns.notation import DATE, DURATION, PLAIN, Notation
from mcges.tables.columns.numeric import not_a_number
from mcges.tables.columns.times import seconds_of

UNSEEN = -1
MISSING_NAME = "(missing)"

Value = str | bool | int | float
_TRUTHS = {"true": True, "false": False}
_DATES, _DURATIONS = ("date", "datetime", "datetime64"), ("timedelta", "timedelta64")


@dataclass(frozen=True)
class Column:
    """A nominal feature has `values`, and a numeric one `cuts`. Missing is the last state."""

    name: str
    values: tuple[Value, ...] | None = None
    cuts: tuple[float, ...] | None = None
    has_missing: bool = False
    notation: Notation = PLAIN
    special: tuple[float, ...] = ()
    """Numbers that are codes. Each has a state of its own, after the intervals."""

    @property
    def is_numeric(self) -> bool:
        return self.cuts is not None

    @cached_property
    def n_states(self) -> int:
        present = len(self.values or ()) if self.cuts is None else len(self.cuts) + 1
        return present + len(self.special) + self.has_missing

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        present = map(str, self.values or ()) if self.cuts is None else interval_names(self.cuts)
        codes = (str(plain(code)) for code in self.special)
        return (*present, *codes, *[MISSING_NAME] * self.has_missing)

    def encode(self, cells: pd.Series) -> np.ndarray:
        """The state of each cell, or `UNSEEN`. A value equal to a cut lies below it."""
        if self.cuts is not None:
            numbers = as_numbers(cells)
            states = np.searchsorted(self.cuts, numbers).astype(np.int32)
            for state, code in enumerate(self.special, len(self.cuts) + 1):
                states[numbers == code] = state
            states[np.isnan(numbers)] = self._missing_state
            return states
        return self.encode_factorized(*factorize(cells))

    def encode_factorized(self, positions: np.ndarray, distinct: list[Value]) -> np.ndarray:
        states = [*map(self._state_of, distinct), self._missing_state]
        return np.array(states, np.int32).take(positions)

    @property
    def _missing_state(self) -> int:
        return self.n_states - 1 if self.has_missing else UNSEEN

    def knows(self, value: Value) -> bool:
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
        return {value: state for state, value in enumerate(self.values or ())}

    def to_record(self) -> dict[str, Any]:
        states = (
            {"values": list(self.values or ())} if self.cuts is None else {"cuts": [*self.cuts]}
        )
        states |= {"special": [*self.special]} if self.special else {}
        notation = {} if self.notation == PLAIN else {"notation": self.notation.to_record()}
        return {"name": self.name, **states, "has_missing": self.has_missing, **notation}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Column":
        name, has_missing = record["name"], record["has_missing"]
        if not isinstance(name, str) or not isinstance(has_missing, bool):
            raise ValueError("a column's name or missing state is not valid")
        notation = Notation.from_record(record.get("notation", {}))
        if "cuts" in record:
            cuts = tuple(float(cut) for cut in record["cuts"])
            if not all(low < high for low, high in pairwise((-math.inf, *cuts, math.inf))):
                raise ValueError(f"the cuts of {name!r} do not ascend")
            special = tuple(float(code) for code in record.get("special", ()))
            return cls(name, cuts=cuts, has_missing=has_missing, notation=notation, special=special)
        values = tuple(record["values"])
        if len(set(values)) < len(values) or not (values or has_missing):
            raise ValueError(f"the values of {name!r} are repeated or absent")
        return cls(name, values=values, has_missing=has_missing, notation=notation)


def encode(columns: Sequence[Column], frame: pd.DataFrame) -> np.ndarray:
    """int32 states, one row per feature. The frame's columns are matched by position."""
    codes = np.empty((len(columns), len(frame)), np.int32)
    for states, column, (_, cells) in zip(codes, columns, frame.items(), strict=True):
        states[:] = column.encode(cells)
    return codes


def interval_names(cuts: Sequence[float]) -> list[str]:
    if not cuts:
        return ["any"]
    texts = [f"{cut:.12g}" for cut in cuts]  # hides the rounding noise of a midpoint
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
    is_number = cells.dtype.kind in "iufb"
    parsed = cells if is_number else pd.to_numeric(cells.astype(object), errors="coerce")
    numbers = parsed.to_numpy(np.float64, na_value=np.nan)
    bad = np.isinf(numbers) if is_number else ~np.isfinite(numbers) & cells.notna().to_numpy()
    if bad.any():
        row = int(bad.argmax())
        raise not_a_number(cells.name, row, plain(cells.iloc[row]))
    return numbers


def factorize(cells: pd.Series) -> tuple[np.ndarray, list[Value]]:
    """Each cell's position among the distinct values, with -1 for None, NaN and pd.NA alike."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        positions, distinct = cells.array.codes, cells.dtype.categories
    else:
        try:
            positions, distinct = pd.factorize(cells)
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
        value = value.item()
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else str(value)


def in_order(values: Iterable[Value]) -> tuple[Value, ...]:
    return tuple(sorted(set(values), key=lambda value: (isinstance(value, str), value)))


def as_number(value: Value) -> float | None:
    try:
        return float(value)
    except ValueError:
        return None
