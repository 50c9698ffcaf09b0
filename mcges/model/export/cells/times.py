"""Dates and durations as seconds, by arithmetic: a database's own cast fails on 30 February."""

from itertools import accumulate
from string import ascii_lowercase

from mcges.model.export.cells.expression import Expression, Pattern, first, when
from mcges.tables.encoding.column import NumberLine
from mcges.tables.encoding.scale import DAY

HOUR, MINUTE = 3600, 60
DAYS_BEFORE_1970 = 719_162

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAMES = dict(
    zip([*_MONTHS, "mär", "mai", "okt", "dez"], [*range(1, 13), 3, 5, 10, 12], strict=True)
)
_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_DAYS_IN = NumberLine(tuple(range(13)), (0, *_LENGTHS, 0), {})
_DAYS_BEFORE = NumberLine(tuple(range(1, 12)), (0, *accumulate(_LENGTHS[:-1])), {})
_FILLING = f" {ascii_lowercase}"
_EMPTY = Pattern("", like=("",))
_YEAR = Pattern("[0-9]{2}|[0-9]{4}", like=("[0-9]" * 2, "[0-9]" * 4))
_WITH_MINUTES = Pattern("[0-9]{3,4}", like=("[0-9]" * 3, "[0-9]" * 4))


def date_of(text: Expression, order: str) -> Expression:
    """Seconds since 1970, of a text in lower case. `order` is that of `Notation.date_order`."""
    head, has_clock = text.before(":"), text.contains(":")
    named = first(*(when(head.contains(name), month) for name, month in _NAMES.items()))
    one, rest = _next_figure(head.replace(dict.fromkeys([*_NAMES, *"-/.,t年月日"], " ")))
    two, after_two = _next_figure(rest)
    three, after_three = _next_figure(after_two)
    a, b, c = (figure.number() for figure in (one, two, three))
    is_named, is_year_first = named.is_present(), a > 31
    year = when(is_year_first, one, when(is_named, two, three))
    unnamed = _month(a, b, order, head)
    month = first(named, when(is_year_first, b, unnamed))
    day = when(is_year_first, when(is_named, b, c), when(is_named, a, a + b - unnamed))
    hours = when(is_named, after_two, after_three).trim(_FILLING)
    clock = when(has_clock, _time_of_day(hours, text.after(":")), when(hours.matches(_EMPTY), 0))
    return _days(when(year.matches(_YEAR), year.number()), month, day) * DAY + clock


def duration_of(text: Expression) -> Expression:
    """Seconds, of `1:30:00`, `9:30 pm` or `2 days 03:00:00`."""
    has_days = text.contains("day")
    days = when(has_days, text.before("d").trim(" ").number(), 0)
    clock = when(has_days, text.after("y").trim("s,+ ", ""), text)
    size = _clock(clock.before(":").trim("-", "").number(), clock.after(":"))
    seconds = when(clock.contains("-"), size * -1, size)
    return days * DAY + when(has_days & clock.matches(_EMPTY), 0, seconds)


def _next_figure(words: Expression) -> tuple[Expression, Expression]:
    """The first run of digits, less any ending as of 3rd, and what follows it."""
    rest = words.trim(_FILLING, "")
    return rest.before(" ").trim("", "sndrh"), rest.after(" ")


def _month(a: Expression, b: Expression, order: str, head: Expression) -> Expression:
    """Which of the first two figures it is, where the year comes last."""
    by_habit = {"day": b, "month": a}.get(order)
    if by_habit is None:  # nobody puts the month first with points
        by_habit = when(head.contains(".") | (abs(a - b) < 1), b)
    return when(a > 12, b, when(b > 12, a, by_habit))


def _days(written: Expression, month: Expression, day: Expression) -> Expression:
    """Since 1970, or absent if there is no such day. Two digits mean 1950 to 2049."""
    year = written + when(written < 50, 2000, when(written < 100, 1900, 0))
    earlier = _leap_years(year - 1)
    leap_day = _leap_years(year) - earlier
    length = month.on(_DAYS_IN) + when(abs(month - 2) < 1, leap_day, 0)
    in_year = month.on(_DAYS_BEFORE) + when(month > 2, leap_day, 0) + day - 1
    days = (year - 1) * 365 + earlier + in_year - DAYS_BEFORE_1970
    return when((day > 0) & (day < length + 1), days)


def _leap_years(year: Expression) -> Expression:
    return (year / 4).floor() - (year / 100).floor() + (year / 400).floor()


def _time_of_day(hours: Expression, rest: Expression) -> Expression:
    """In UTC. `rest` follows the first colon, and may end in a zone such as Z or +05:30."""
    unsigned = rest.replace({"-": "+", "utc": "", "gmt": "", "z": ""})
    local, zone = unsigned.before("+"), unsigned.after("+").replace({":": ""})
    offset = when(zone.matches(_WITH_MINUTES), zone.number(), zone.number() * 100)
    ahead = offset * MINUTE - (offset / 100).floor() * (100 * MINUTE - HOUR)
    ahead = when(unsigned.contains("+"), when(rest.contains("-"), ahead * -1, ahead), 0)
    seconds = _clock(hours.number(), local)
    return when((seconds < DAY) & (local.before(":").trim(" apm").number() < 60), seconds - ahead)


def _clock(hours: Expression, rest: Expression) -> Expression:
    """Seconds. `rest` has the minutes, any seconds, and any am or pm."""
    figures = rest.trim("", " apm")
    seconds = when(figures.contains(":"), figures.after(":").number(), 0)
    of_twelve = when(abs(hours - 12) < 1, 0, hours)
    hours = when(rest.contains("pm"), of_twelve + 12, when(rest.contains("am"), of_twelve, hours))
    return hours * HOUR + figures.before(":").number() * MINUTE + seconds
