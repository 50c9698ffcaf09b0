"""Dividing rows into periods by a column of dates or of names, a batch at a time."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option
from mcges.tables.columns.leaks import times_of
from mcges.tables.columns.notation import DATE
from mcges.tables.columns.numbers import parse_numbers
from mcges.tables.columns.times import DATES, add_times
from mcges.tables.encoding.column import MISSING_NAME, as_number
from mcges.tables.files.sheet import Cells, matches

ALL = "all"
UNITS = ("day", "week", "month", "quarter", "year")
USUAL_PERIODS = 36
MOST_PERIODS = 1_000
DAY = 86_400
BLANK = np.iinfo(np.int64).max  # so that it sorts last
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_TO_MONDAY = 3  # 1970 began on a Thursday


class Periods:
    """Gives each row a *moment*: its day since 1970, or the number of its period's name.

    Unless a `unit` is asked for, it grows with the span of the dates: day, month, quarter, year.
    Each of those lies wholly in the next, so what was counted by one can be added up by the next.
    """

    def __init__(self, unit: str | None = None) -> None:
        if unit not in (None, *UNITS):
            raise InputError(Option("period", unit), f" is none of {', '.join(UNITS)}.")
        self.unit, self._asked, self.column = unit, unit, ""
        self._are_dates: bool | None = None
        self._names: dict[str, int] = {}
        self._date_order, self._ends = "", np.zeros(0, np.int64)

    def read(self, cells: Cells) -> np.ndarray:
        """Each row's moment, or `BLANK`."""
        cells, self.column = cells.calculated(), cells.name
        if not len(cells.texts):
            return np.full(len(cells.codes), BLANK)
        if self._are_dates is None:
            is_date = matches(cells.texts, DATES)
            self._are_dates = bool(cells.sheet.date_format or is_date.mean() > 0.5)
        return self._days(cells) if self._are_dates else self._named(cells)

    def starts(self, moments: np.ndarray) -> np.ndarray:
        """The first moment of each one's period, in the `unit` so far."""
        if not self._are_dates or self.unit is None:
            return moments
        is_blank = moments == BLANK
        return np.where(is_blank, BLANK, _starts(np.where(is_blank, 0, moments), self.unit))

    def named(self, starts: list[int]) -> dict[int, str]:
        """Each period's name, the earliest first."""
        if not self.column:
            return dict.fromkeys(starts, ALL)
        names = {self._names[name]: name for name in _in_order(list(self._names))}
        if self._are_dates:
            names = {day: _name(day, self.unit) for day in sorted(starts) if day != BLANK}
        return names | ({BLANK: MISSING_NAME} if BLANK in starts else {})

    def _days(self, cells: Cells) -> np.ndarray:
        seconds = self._seconds(cells)
        days = np.where(np.isnan(seconds), 0, seconds // DAY).astype(np.int64)
        known = np.append(self._ends, days[~np.isnan(seconds)])
        self._ends = np.array([known.min(), known.max()])
        span = np.arange(known.min(), known.max() + 1)
        fitting = (u for u in ("day", "month", "quarter") if _count(span, u) <= USUAL_PERIODS)
        self.unit = self._asked or next(fitting, "year")
        if self._asked and _count(span, self._asked) > MOST_PERIODS:
            first, last = (_name(day, "day") for day in self._ends.tolist())
            raise InputError(
                f"{cells.sheet.source}, column {cells.name!r} runs from {first} to {last}, which "
                f"is over {MOST_PERIODS:,} {self._asked}s. Choose a longer ",
                Option("period"),
                ", or correct the dates.",
            )
        return np.where(np.isnan(seconds), BLANK, days)

    def _seconds(self, cells: Cells) -> np.ndarray:
        if cells.sheet.date_format:
            return times_of(cells, None)
        self._date_order = add_times(numbers := parse_numbers(cells), self._date_order)
        if (faulty := numbers.units != DATE).any():
            place, text = cells.first(faulty)
            raise InputError(
                f"{place}: {text!r} is not a date, as the others are. Write it as 2024-01-31, or "
                "leave the cell blank."
            )
        return cells.per_row(numbers.values, np.nan)

    def _named(self, cells: Cells) -> np.ndarray:
        texts = cells.texts.to_pylist()
        numbers = np.array([self._names.setdefault(text, len(self._names)) for text in texts])
        place, text = cells.first(np.ones(len(texts), bool))
        advice = "Write dates as 2024-01-31", *cells.sheet.offer(", or use ", Option("date_format"))
        if self._asked:
            problem = f"{place}: {text!r} is not a date, so it cannot be grouped by "
            raise InputError(problem, Option("period", self._asked), ". ", *advice, ".")
        if len(self._names) > MOST_PERIODS:
            problem = (
                f"{place}: {text!r} is not a date, so each value is a period, and there are over "
                f"{MOST_PERIODS:,}. "
            )
            raise InputError(problem, *advice, ".")
        return cells.per_row(numbers, BLANK)


def _starts(days: np.ndarray, unit: str) -> np.ndarray:
    if unit not in _MONTHS_IN:
        return days if unit == "day" else days - (days + _TO_MONDAY) % 7
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    first = (months - months % _MONTHS_IN[unit]).astype("datetime64[M]")
    return first.astype("datetime64[D]").astype(np.int64)


def _count(days: np.ndarray, unit: str) -> int:
    return 1 + int(np.count_nonzero(np.diff(_starts(days, unit))))


def _name(day: int, unit: str | None) -> str:
    date = np.datetime64(day, "D").item()
    if unit == "week":
        return "{}-W{:02}".format(*date.isocalendar())
    if unit == "quarter":
        return f"{date.year}-Q{(date.month + 2) // 3}"
    return str(date)[: {"month": 7, "year": 4}.get(unit or "", 10)]


def _in_order(names: list[str]) -> list[str]:
    """As numbers, as months such as Jan 2024, or else as text in which 9 comes before 10."""
    if None not in map(as_number, names):
        return sorted(names, key=float)
    for form in ("%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%m/%Y", "%b", "%B"):
        with suppress(ValueError):
            return [names[at] for at in pd.to_datetime(names, format=form).argsort()]
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
