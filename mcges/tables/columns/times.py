"""Dates as seconds since 1970, and durations as seconds."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcges.errors import InputError
from mcges.tables.columns.notation import DATE, DURATION
from mcges.tables.columns.numbers import Numbers
from mcges.tables.files.sheet import Cells, matches

_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    rf"|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
DATES = rf"({_DAY})([T ,]+\d\d?:\d\d.{{0,24}})?"
TIMES = r"\d{1,5}:\d\d(:[\d.]+)?( ?[ap]m)?"
DURATIONS = r"-?\d+ days?(,? \+?\d\d?:\d\d:[\d.]+)?"  # as pandas and Python write them
_YEAR_LAST = r"^(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?P<year>\d+)"


def seconds_of(times: pd.Series) -> np.ndarray:
    """Of pandas' dates, which count as UTC unless they have a zone, or of its durations."""
    if times.dtype.kind == "M":
        times = pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")
    return times.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def add_times(numbers: Numbers, date_order: str = "") -> str:
    """Read the words that are dates or durations. Returns the order of day and month, if known."""
    texts = numbers.cells.texts
    if (chosen := numbers.is_word & matches(texts, DATES)).any():
        date_order = _date_order(numbers.cells, date_order)
        _add(numbers, chosen, _dates(texts.filter(chosen), date_order), DATE)
    if (chosen := numbers.is_word & matches(texts, f"{TIMES}|{DURATIONS}")).any():
        _add(numbers, chosen, _durations(texts.filter(chosen).to_pandas()), DURATION)
    return date_order


def _add(numbers: Numbers, chosen: np.ndarray, times: pd.Series, unit: str) -> None:
    numbers.values[chosen] = seconds_of(times)
    read = chosen & ~np.isnan(numbers.values)
    numbers.is_word[read], numbers.units[read] = False, unit


def _date_order(cells: Cells, known: str) -> str:
    parts = pc.extract_regex(cells.texts, _YEAR_LAST)
    year_last = parts.is_valid().to_numpy(zero_copy_only=False)
    if not year_last.any():
        return known
    parts = parts.filter(year_last)
    first, second = (parts.field(part).cast(pa.int8()).to_numpy() for part in ("first", "second"))
    if (first.max() > 12) != (second.max() > 12):
        return "day" if first.max() > 12 else "month"
    if first.max() <= 12 and (known or (first == second).all()):
        return known
    if first.max() <= 12 and matches(parts.field("mark"), r"\.").all():
        return "day"  # nobody puts the month first with points
    place, text = cells.first(year_last)
    raise InputError(
        f"{place}: {text!r} could start with the day or with the month. "
        "Write the dates with the year first, as 2024-01-31."
    )


def _dates(texts: pa.Array, order: str) -> pd.Series:
    iso = r"\3-\2-\1" if order == "day" else r"\3-\1-\2"
    cells = pc.replace_substring_regex(texts, r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", iso).to_pandas()
    dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    if dates.notna().all():
        return dates
    with warnings.catch_warnings():  # about zones that it does not know
        warnings.simplefilter("ignore")
        others = cells[dates.isna()]
        # Told that the day comes first, pandas would swap it with the month after a year too.
        day_first = order == "day" and not others.str.match(r"\d{4}").any()
        others = pd.to_datetime(
            others, format="mixed", dayfirst=day_first, utc=True, errors="coerce"
        )
    return dates.fillna(others) if dates.notna().any() else others


def _durations(cells: pd.Series) -> pd.Series:
    """A time of day counts from midnight."""
    cells = cells.str.lower().str.replace(r"^(\d+:\d\d)\b( ?[ap]m)?$", r"\1:00\2", regex=True)
    is_afternoon = cells.str.endswith("pm").astype(int)
    clock = cells.str.replace(r"^12(:.*[ap]m)$", r"0\1", regex=True).str.rstrip(" apm")
    return pd.to_timedelta(clock, errors="coerce") + is_afternoon * pd.Timedelta(hours=12)
