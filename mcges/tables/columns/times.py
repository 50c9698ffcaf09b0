"""Dates as seconds since 1970, and durations as seconds."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from mcges.errors import InputError, Option
from mcges.tables.columns.notation import DATE, DURATION
from mcges.tables.columns.numbers import Numbers
from mcges.tables.files.sheet import Cells, matches

_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d[-.]\d\d[-.]\d\d|\d\d?\.?[-/ ]?{_MONTH}[-/ ,]*\d{{2,4}}|\d{{4}}-{_MONTH}-\d\d"
    rf"|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}"
)
DATES = (
    rf"{_WEEKDAY}(({_DAY})(([T ,:]+| at )\d\d?[:.]\d\d.{{0,24}})?"
    rf"|{_MONTH} +\d\d? \d\d:\d\d:\d\d .{{0,6}}\d{{4}})|\d{{8}}T\d{{6}}.{{0,12}}"
)
TIMES = r"-?\d{1,5}:\d\d(:[\d.]+)?( ?[ap]m)?"
DURATIONS = r"-?\d+ days?(,? \+?\d\d?:\d\d:[\d.]+)?"  # as pandas and Python write them
_YEAR_LAST = r"^(?:\pL+,? )?(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?P<year>\d{1,4})"
_RESPELT = {  # what dateutil would refuse or misread
    r"[年月]": "-",
    r"日": "",
    r"(?i)^(\d+\W?[a-z]{3}\W?\d+):": r"\1 ",  # SAS and web servers join the time with a colon
    r"( \d\d?)\.(\d\d)\.(\d\d)$": r"\1:\2:\3",
    r"( \d\d?)\.(\d\d)$": r"\1:\2",
    r"(?:GMT|UTC)([+-])": r"\1",  # dateutil takes GMT+1 as an hour behind
}
_GERMAN_MONTHS = {"mär": "mar", "mai": "may", "okt": "oct", "dez": "dec"}
_HOURS_AHEAD = {None: 0, "WET": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_HOURS_AHEAD |= {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7}
_HOURS_AHEAD |= {"PDT": -7, "PST": -8, "AEST": 10, "AEDT": 11}


class _Calendar(parser.parserinfo):
    def month(self, name: str) -> int | None:
        return super().month(_GERMAN_MONTHS.get(name[:3].lower(), name[:3]))

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Two digits mean 1950 to 2049, where dateutil would go by today's date."""
        return year if century_specified or year > 99 else year + (2000 if year < 50 else 1900)


_PARSER = parser.parser(_Calendar())


def seconds_of(times: pd.Series) -> np.ndarray:
    """Dates as seconds since 1970, in UTC unless they have a zone, or durations as seconds."""
    if times.dtype.kind == "M":
        times = pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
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


def _add(numbers: Numbers, chosen: np.ndarray, seconds: np.ndarray, unit: str) -> None:
    numbers.values[chosen] = seconds
    read = chosen & ~np.isnan(numbers.values)
    numbers.is_word[read], numbers.units[read] = False, unit


def _date_order(cells: Cells, known: str) -> str:
    parts = pc.extract_regex(cells.texts, _YEAR_LAST)
    year_last = parts.is_valid().to_numpy(zero_copy_only=False)
    if not year_last.any():
        return known
    if stated := re.match(r"%-?([dm])", cells.sheet.date_format or ""):
        return "day" if stated[1] == "d" else "month"
    parts = parts.filter(year_last)
    first, second, year = (
        parts.field(part).cast(pa.int16()).to_numpy() for part in ("first", "second", "year")
    )
    # In 24-01-02, 24-01-03 and so on, the part that changes least is the year.
    if not known and second.max() <= 12 and year.max() <= 31 and 2 * len({*first}) < len({*year}):
        doubt = "year or with the day"
    elif (first.max() > 12) != (second.max() > 12):
        return "day" if first.max() > 12 else "month"
    elif first.max() <= 12 and (known or (first == second).all()):
        return known
    elif first.max() <= 12 and matches(parts.field("mark"), r"\.").all():
        return "day"  # nobody puts the month first with points
    else:
        doubt = "day or with the month"
    place, text = cells.first(year_last)
    mark, year_code = parts.field("mark")[0].as_py(), "%Y" if year.max() > 99 else "%y"
    day, month = (mark.join([*order, year_code]) for order in (["%d", "%m"], ["%m", "%d"]))
    flags = ", or use ", Option("date_format", day), " or ", Option("date_format", month)
    raise InputError(
        f"{place}: {text!r} could start with the {doubt}. Write the dates as 2024-01-31",
        *cells.sheet.offer(*flags) if doubt.startswith("day") else (),
        ".",
    )


def _dates(texts: pa.Array, order: str) -> np.ndarray:
    """pandas is quick at ISO dates, and the rest go one by one."""
    iso = r"\3-\2-\1" if order == "day" else r"\3-\1-\2"
    texts = pc.replace_substring_regex(texts, r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", iso)
    seconds = np.full(len(texts), np.nan)
    has_zone = matches(texts, r".*:\d\d.*(Z|[+-][\d:]+)")
    for alike in (has_zone, ~has_zone):  # pandas 2 would lend one cell's zone to the next
        cells = texts.filter(alike).to_pandas()
        seconds[alike] = seconds_of(
            pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        )
    others = np.isnan(seconds)
    seconds[others] = [_date(text, order) for text in texts.filter(others).to_pylist()]
    return seconds


def _date(text: str, order: str) -> float:
    for pattern, respelt in _RESPELT.items():
        text = re.sub(pattern, respelt, text)
    # Told that the day comes first, dateutil would swap it with the month after a year too.
    day_first = order == "day" and not re.match(r"\D*\d{4}", text)
    try:
        return _PARSER.parse(text, dayfirst=day_first, tzinfos=_offset).timestamp()
    except (ValueError, OverflowError, KeyError):
        return np.nan


def _offset(zone: str | None, seconds: int | None) -> int:
    return 3600 * _HOURS_AHEAD[zone] if seconds is None else seconds


def _durations(cells: pd.Series) -> np.ndarray:
    """A time of day counts from midnight."""
    cells = cells.str.lower().str.replace(r"^(-?\d+:\d\d)\b( ?[ap]m)?$", r"\1:00\2", regex=True)
    is_afternoon = cells.str.endswith("pm").to_numpy(bool)
    clock = cells.str.replace(r"^12(:.*[ap]m)$", r"0\1", regex=True).str.rstrip(" apm")
    return seconds_of(pd.to_timedelta(clock, errors="coerce")) + is_afternoon * 12 * 3600
