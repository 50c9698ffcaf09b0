"""A number's intervals as a reader would say them, in the column's own unit."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mcges.assessment.spread import Spread
from mcges.model.written import SECONDS_IN
from mcges.tables.columns.notation import DATE, DURATION, PERCENT
from mcges.tables.encoding.column import Column
from mcges.wording import MINUS

DAY = SECONDS_IN["days"]

Numbers = Sequence[float] | np.ndarray


def number_labels(numbers: Numbers, column: Column | None = None) -> list[str]:
    """Dates, durations and percentages are held as seconds and fractions, and shown as written."""
    values, unit = np.asarray(numbers, float), "" if column is None else column.notation.unit
    if unit == DATE:
        return _dates(values)
    if unit == PERCENT:
        return [f"{text}%" for text in _told_apart(100 * values)]
    if unit == DURATION:
        longest = np.abs(values).max(initial=0)
        name = next((name for name, size in SECONDS_IN.items() if longest >= 3 * size), "seconds")
        return [f"{text} {name}" for text in _told_apart(values / SECONDS_IN[name])]
    return _told_apart(values)


def unit_of(column: Column) -> str:
    """A currency or a unit of measure, which the labels leave to a heading."""
    unit = column.notation.unit
    return unit if column.is_numeric and unit not in (DATE, DURATION, PERCENT) else ""


def interval_labels(
    cuts: Numbers, column: Column | None = None, spread: Spread | None = None
) -> list[str]:
    """If the training rows' `spread` had no fractions, an interval names the numbers in it."""
    if not len(cuts):
        return ["any value"]
    ends = upper_ends(cuts, column, spread)
    texts = number_labels(ends, column)
    if _is_date(column) and spread is not None and not _has_whole_days(spread):
        texts = _dates(ends, with_time=True)  # a day alone would seem to include its noon
    starts = number_labels(ends + 1, column) if _is_count(cuts, column, spread) else texts
    inner = [
        high if low == high else f"{low} to {high}"
        for low, high in zip(starts, texts[1:], strict=False)
    ]
    is_single = spread is not None and spread.low == ends[0] and _is_count(cuts, column, spread)
    return [texts[0] if is_single else f"up to {texts[0]}", *inner, f"over {texts[-1]}"]


def upper_ends(cuts: Numbers, column: Column | None, spread: Spread | None) -> np.ndarray:
    """The largest number in each interval but the last."""
    if _is_date(column) and spread is not None and _has_whole_days(spread):
        days = np.floor(np.divide(cuts, DAY)) * DAY
        if np.diff(days).all():
            return days
    return np.floor(cuts) if _is_count(cuts, column, spread) else np.asarray(cuts, float)


def state_labels(column: Column, spread: Spread | None = None) -> list[str]:
    """A name for each of the column's states."""
    if column.cuts is None:
        return list(column.state_names)
    intervals = interval_labels(column.cuts, column, spread)
    return [*intervals, *column.state_names[len(intervals) :]]


def _is_count(cuts: Numbers, column: Column | None, spread: Spread | None) -> bool:
    """Whether the column holds whole numbers, and each interval has one."""
    is_plain = column is None or column.notation.unit not in (DATE, DURATION, PERCENT)
    return bool(spread and spread.is_whole and is_plain and np.diff(np.floor(cuts)).all())


def _is_date(column: Column | None) -> bool:
    return column is not None and column.notation.unit == DATE


def _has_whole_days(spread: Spread) -> bool:
    """Judged by the rows' own values that a spread keeps: its ends and its quantiles."""
    known = np.array([spread.low, spread.high, *spread.cuts])
    return not (known[np.isfinite(known)] % DAY).any()


def _dates(seconds: np.ndarray, with_time: bool = False) -> list[str]:
    """Exact to the second, and finer only if that does not tell them apart."""
    moments = (1000 * seconds).astype("datetime64[ms]")
    steps: dict[Literal["D", "m", "s", "ms"], int] = {"D": DAY, "m": 60, "s": 1, "ms": 1}
    exact = [name for name, step in steps.items() if not (np.floor(seconds) % step).any()]
    for precision in (name for name in exact if name != "D" or not with_time):
        texts = np.datetime_as_string(moments, precision).tolist()
        if len(set(texts)) == len(set(seconds)):
            break
    return [text.replace("T", " ") for text in texts]


def _told_apart(numbers: np.ndarray) -> list[str]:
    """With as few digits as tell them apart, and all those of a short one such as 1207.5."""
    is_short = np.abs(numbers).max(initial=0) < 10_000  # so a year has no comma
    for digits in range(3, 18):
        texts = [_number(number, digits) for number in numbers.tolist()]
        texts = [text.replace(",", "") for text in texts] if is_short else texts
        if len(set(texts)) == len(set(numbers)):
            break
    return texts


def _number(number: float, digits: int) -> str:
    if float(f"{number:.7g}") == round(number, 3) and abs(number - round(number, 3)) < 1e-9:
        digits = max(digits, 7)
    if 10**digits <= abs(number) < 1e15:
        return f"{number:,.0f}".replace("-", MINUS)
    return f"{number:z,.{digits}g}".replace("-", MINUS)
