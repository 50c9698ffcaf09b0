"""Columns that would make a result look better than it is: leaks, and the order of rows."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from mcges.errors import InputError, Option
from mcges.tables.columns.kinds import FEW
from mcges.tables.columns.numbers import parse_numbers
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.columns.times import add_times, seconds_of
from mcges.tables.columns.warnings import ColumnWarnings
from mcges.tables.files.sheet import Cells, matches

ROWS_JUDGED = 20_000
ERRORS_LEFT = 0.05  # of those made by always answering with the commonest class

_YEAR = r"(?P<year>(19|20)\d\d)"
_MONTH = r"(?P<month>0?[1-9]|1[0-2]|[a-zä]{3,9}\.?)"
_PERIODS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[-/ ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
        rf"{_YEAR}[-/ m]{_MONTH}",
        rf"{_MONTH}[-/. ]{_YEAR}",
    )
]
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_AND_NUMBER = r"({0})[-/ ']+\d\d?|\d\d?[-/ ]({0})".format("|".join(_MONTHS))
_YEAR_AND_PART = r"(19|20)\d\d([.,]\d\d?)?"
_YEAR_LAST = r"(\d{1,2}|\d{3,4})(19|20)\d\d"  # 12024 for January, or 31012024
_YEAR_FIRST = r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d)?"


def warn_of_leaks(
    source: str, features: pd.DataFrame, labels: pd.Series, doubts: ColumnWarnings
) -> None:
    """Name each feature that alone all but decides the class. Only the user knows if it may."""
    rows = np.random.default_rng(0).permutation(len(labels))[:ROWS_JUDGED]
    y = labels.array.codes[rows].astype(np.int64)
    baseline = int(len(y) - np.bincount(y).max())
    if baseline < FEW and math.comb(len(y), baseline) < 10**6:  # a column could do it by chance
        return
    for name, cells in features.items():
        is_numeric = cells.dtype.kind == "f"
        values = cells.to_numpy()[rows] if is_numeric else cells.array.codes[rows]
        by_value, by_range = _errors(values, y, baseline / len(y))
        if (min(by_value, by_range) if is_numeric else by_value) <= ERRORS_LEFT * baseline:
            doubts.tell(
                "leak",
                name,
                f"{source}: the column {name!r} alone all but decides {labels.name!r}. If it is "
                "known only once the class is, it is a leak, and the accuracy will not hold: use ",
                Option("drop", [name]),
                ". If it is known beforehand, say so with ",
                Option("keep", [name]),
                ".",
            )


def _errors(values: np.ndarray, y: np.ndarray, error_rate: float) -> tuple[float, float]:
    """The errors of a rule that answers by value, and of one that answers by ranges of values.

    Neither may just learn the rows by heart: a value seen once counts as a guess, and a range
    beyond one for each class as half an error.
    """
    distinct, rank = np.unique(values, return_inverse=True)  # NaN is one value, the last
    n_classes = y.max() + 1
    pairs, counts = np.unique(rank * n_classes + y, return_counts=True)
    order = np.lexsort((counts, pairs // n_classes))
    commonest = order[np.diff(pairs[order] // n_classes, append=len(distinct)) > 0]
    errors = len(y) - counts[commonest].sum()
    n_ranges = 1 + np.count_nonzero(np.diff(pairs[commonest] % n_classes))
    n_once = np.count_nonzero(np.bincount(rank) == 1)
    return errors + error_rate * n_once, errors + max(n_ranges - n_classes, 0) / 2


def times_of(cells: Cells, decimal: str | None) -> np.ndarray:
    """Each row's time as a number that sorts rightly, or NaN where the cell is missing."""
    if cells.sheet.date_format:
        times = _by_format(cells, cells.sheet.date_format)
    elif matches(cells.texts, _MONTH_AND_NUMBER).all():
        times = _months_or_days(cells)
    elif matches(cells.texts, _YEAR_AND_PART).all() and (parts := _periods(cells)) is not None:
        times = parts
    else:
        times = _dates_or_numbers(cells, decimal)
    return cells.per_row(times, np.nan)


def _dates_or_numbers(cells: Cells, decimal: str | None) -> np.ndarray:
    if matches(cells.texts, _YEAR_LAST).all() and not matches(cells.texts, _YEAR_FIRST).all():
        raise _refusal(cells, ~matches(cells.texts, _YEAR_FIRST), "seems to end with its year")
    days = [_first_day(text) for text in cells.texts.to_pylist()]
    cells = replace(cells, texts=pa.array(days, cells.texts.type))
    try:
        add_times(numbers := parse_numbers(cells))
    except InputError:  # the day or the month may come first, which need not matter to the order
        add_times(numbers := parse_numbers(cells), "day")
        add_times(other := parse_numbers(cells), "month")
        if other.is_word.any() or not _in_one_order(numbers.values, other.values):
            raise
    if numbers.is_word.any():
        raise _refusal(cells, numbers.is_word, "is neither a date nor a number")
    NumberReader(decimal, {}, ColumnWarnings()).read([numbers])
    return numbers.values


def _in_one_order(times: np.ndarray, others: np.ndarray) -> bool:
    return bool((np.argsort(times, kind="stable") == np.argsort(others, kind="stable")).all())


def _by_format(cells: Cells, date_format: str) -> np.ndarray:
    try:
        dates = pd.to_datetime(
            cells.texts.to_pandas(), format=date_format, errors="coerce", utc=True
        )
    except ValueError as error:
        raise InputError(Option("date_format", date_format), f" is not valid: {error}.") from None
    if dates.isna().any():
        place, text = cells.first(dates.isna().to_numpy())
        problem = f"{place}: {text!r} is not written as "
        raise InputError(problem, Option("date_format", date_format), " says. Correct one of them.")
    return seconds_of(dates)


def _months_or_days(cells: Cells) -> np.ndarray:
    """Jan-21 is a month of 2021, as Excel writes it, or a day. Few gaps show which."""
    parts = [re.split(r"[-/ ']+", text) for text in cells.texts.to_pylist()]
    number = np.array([int(min(pair)) for pair in parts])
    month = np.array([_MONTHS.index(max(pair)[:3].lower()) for pair in parts])
    months, days = 12.0 * ((number + 50) % 100) + month, 31.0 * month + number
    cannot_be_days = number.min() == 0 or number.max() > 31
    if cannot_be_days or _in_one_order(months, days) or 2 * np.ptp(months) < np.ptp(days):
        return months
    place, text = cells.first(np.ones(len(number), bool))
    pattern = re.sub("[A-Za-z]+", "%b", text)
    year, day = (Option("date_format", re.sub(r"\d+", code, pattern)) for code in ("%y", "%d"))
    problem = f"{place}: the number in {text!r} could be a year or a day. Use "
    raise InputError(problem, year, " or ", day, ".")


def _periods(cells: Cells) -> np.ndarray | None:
    """2021.9 and 2021.10 are months or weeks. None where they are plain decimal numbers."""
    years, parts = zip(
        *(re.split("[.,]", f"{t}.")[:2] for t in cells.texts.to_pylist()), strict=True
    )
    short = {part for part in parts if len(part) == 1}
    if not short or not all(part and part[0] != "0" for part in parts):
        return None
    numbers = np.array(parts, int)
    are_months = numbers.max() in (11, 12) and len(short) > 1
    if not are_months and not any(part[1:] == "0" for part in parts):
        return None
    if "10" not in parts and "1" in parts:
        fault = "could be January, or October without its zero"
        raise _refusal(cells, np.array(parts) == "1", fault)
    return 100.0 * np.array(years, int) + numbers


def _first_day(text: str) -> str:
    """Of a month or a quarter, such as Dec-2015, 2015-12 or 2015Q4. Any other text stays."""
    found = next(filter(None, (period.fullmatch(text) for period in _PERIODS)), None)
    if not found:
        return text
    parts = found.groupdict()
    month = parts.get("month") or str(3 * int(parts["quarter"]) - 2)
    return f"{parts['year']}-{month:0>2}-01" if month.isdigit() else f"1 {month} {parts['year']}"


def _refusal(cells: Cells, faulty: np.ndarray, fault: str) -> InputError:
    place, text = cells.first(faulty)
    return InputError(
        f"{place}: {text!r} {fault}, so it cannot order the rows. "
        "Write dates with the year first, as 2024-01-31 or 2024-01, or say how they are written, "
        "as in ",
        Option("date_format", "%m%Y" if text.isdigit() and len(text) < 7 else "%d%m%Y"),
        ".",
    )
