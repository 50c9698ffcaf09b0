"""A column of dates or numbers that says which rows came first."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mcges.errors import InputError
from mcges.tables.columns.doubts import Doubts
from mcges.tables.columns.numbers import parse_numbers
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.columns.times import add_times
from mcges.tables.files.sheet import Cells, matches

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
_YEAR_LAST = r"(\d{1,2}|\d{3,4})(19|20)\d\d"  # 12024 for January, or 31012024
_YEAR_FIRST = r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d)?"


def times_of(cells: Cells, decimal: str | None) -> np.ndarray:
    """Each row's time as a number that sorts rightly, or NaN where the cell is missing."""
    if matches(cells.texts, _YEAR_LAST).all() and not matches(cells.texts, _YEAR_FIRST).all():
        raise _refusal(cells, ~matches(cells.texts, _YEAR_FIRST), "seems to end with its year")
    days = [_first_day(text) for text in cells.texts.to_pylist()]
    numbers = parse_numbers(replace(cells, texts=pa.array(days, cells.texts.type)))
    add_times(numbers)
    if numbers.is_word.any():
        raise _refusal(cells, numbers.is_word, "is neither a date nor a number")
    next(NumberReader(decimal, {}, Doubts()).read([numbers]))
    return cells.per_row(numbers.values, np.nan)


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
        "Write dates with the year first, as 2024-01-31 or 2024-01."
    )
