"""The state of a cell in a numeric column: a stored number, or text written as in training."""

import math
from dataclasses import replace
from itertools import accumulate
from string import ascii_lowercase

from mcges.exports.cells.expression import (
    CELL,
    STORED_NUMBER,
    UNREADABLE,
    WIDE_SPACES,
    Expression,
    Pattern,
    Source,
    anywhere,
    first,
    tidied,
    when,
)
from mcges.exports.units import signs_of
from mcges.tables.columns.notation import DATE, DURATION, PERCENT, Notation
from mcges.tables.columns.numbers import OTHER_MARK, is_currency
from mcges.tables.encoding.calendar import FARTHEST
from mcges.tables.encoding.column import Column, NumberLine
from mcges.tables.encoding.new_rows import DAY
from mcges.tables.files.sheet import MISSING, tidy

NO_NUMBERS = ("na", "n/a", "#n/a", "n.a.", "nan", "+nan", "-nan", "null", "none", "<na>", "\\n")
HUGE = 1e308  # from here on, a number counts as infinite
TOO_LARGE = 1.5 * HUGE  # and so this one is unreadable
LARGE = 100  # a column with a cut this high is likelier to hold 1234 than 1.234

_LOOK_ALIKES = {"\u2212": "-", "\u2013": "-", "\u2019": " ", "'": " ", **WIDE_SPACES}
_MULTIPLES = {"bn": "e9", "b": "e9", "m": "e6", "k": "e3"}
_NEGATIVE = Pattern("[(].*[)]|-.*|.*[^.,-]-", like=("(*)", "-*", "*[^.,-]-"))
_TWO_MARKS = Pattern(".*[., ].*[.,].*", like=("*[., ]*[.,]*",))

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


def number_state(column: Column, source: Source, feature: Column | None = None) -> Expression:
    """An expression for a cell's state as `NumberReader` finds it, from the column's record.

    The state is that of `feature`: by default the column itself, or else a part of its dates.
    """
    feature = feature or column
    if source.stores_numbers:
        return first(_state(STORED_NUMBER, column, feature), feature.missing_state)
    marks = _thousands_marks(column)
    # Each way of reading is spared the cells that an earlier one has read.
    cell = when(~STORED_NUMBER.is_present(), CELL) if source.has_types else CELL
    plain = _plain_number(cell, column.notation, source, marks)
    text = when(~plain.is_present(), tidied(cell).lower())
    word = text.lookup(_words(column, source, feature.missing_state))
    if source.has_nulls:
        word = when(cell.is_present(), word, feature.missing_state)
    written = when(~word.is_present(), _written_number(text, column.notation, marks))
    return first(_state(first(plain, written), column, feature), word, UNREADABLE)


def _state(number: Expression, column: Column, feature: Column) -> Expression:
    if feature.part is None:
        return number.on(_finite(column.number_line))
    marks = filter(math.isfinite, column.notation.missing_numbers)
    codes = dict.fromkeys(marks, feature.missing_state)
    kind = number.on(NumberLine((-FARTHEST, FARTHEST), (UNREADABLE, 0, UNREADABLE), codes))
    n_values = len(feature.part.values)
    states = NumberLine(tuple(at - 0.5 for at in range(1, n_values)), tuple(range(n_values)), {})
    return when(abs(kind) < 1, feature.part.position(number, Expression.floor).on(states), kind)


def _finite(line: NumberLine) -> NumberLine:
    cuts = (min([-HUGE, *line.cuts]), *line.cuts, max([HUGE, *line.cuts]))
    return replace(line, cuts=cuts, states=(UNREADABLE, *line.states, UNREADABLE))


def _thousands_marks(column: Column) -> str:
    """Those that make 1.234 or 1,234 over a thousand. With none, the second is not read at all."""
    notation = column.notation.for_new_cells
    if notation.decimal:
        return OTHER_MARK[notation.decimal]
    if is_currency(notation.unit):  # few prices have three decimals
        return ".,"
    return "," * any(abs(cut) >= LARGE for cut in column.cuts or ())


def _words(column: Column, source: Source, missing_state: int) -> dict[str, int]:
    """The state of each text that is not read as a number."""
    marks = (*MISSING, *NO_NUMBERS, *column.notation.na)
    words = {tidy(mark).lower(): missing_state for mark in marks}
    if is_currency(column.notation.unit):  # an accountant's zero
        forms = ("{}-", "{} -", "-{}", "- {}")
        zeros = (form.format(sign) for sign in signs_of(column.notation.unit) for form in forms)
        words = dict.fromkeys(zeros, column.number_line.state(0)) | words
    if source.has_types and not column.notation.unit:  # a Boolean, where training had 0 and 1
        words = {"false": column.number_line.state(0), "true": column.number_line.state(1)} | words
    return words


def _plain_number(cell: Expression, notation: Notation, source: Source, marks: str) -> Expression:
    """A stored number, or a text that needs no work. Most cells are one or the other."""
    number = when(~cell.matches(_grouped(".")), cell.number()) if "." in marks else cell.number()
    if not source.has_types:
        return number
    return first(_with_thousands(notation) if notation.loses_thousands else STORED_NUMBER, number)


def _with_thousands(notation: Notation) -> Expression:
    """The stored number, unless a loader has taken the column's 2.500 for two and a half.

    Training had only whole numbers, so a fraction shows that. A whole number beside it may have
    been 2 or 2.000, and is read only if the range of training tells which.
    """
    (low, high), size = notation.span, abs(STORED_NUMBER)
    has_fraction, is_small = size > size.floor(), size < low / 10
    is_in_doubt = (size > 0) & (size < 2 * max(-low, high) / 1000) & ~anywhere(size > 999.9995)
    is_misread = anywhere(has_fraction)
    in_thousands = (STORED_NUMBER * 1000 + 0.5).floor()
    mended = when(has_fraction | (is_small & is_misread), in_thousands, TOO_LARGE)
    return when(is_in_doubt & (is_small | is_misread), mended, STORED_NUMBER)


def _written_number(text: Expression, notation: Notation, marks: str) -> Expression:
    if notation.unit == DATE:
        return date_of(text, notation.date_order)
    if notation.unit == DURATION:
        return duration_of(text)
    signs = dict.fromkeys(signs_of(notation.unit), "")
    bare = text.replace(signs | _LOOK_ALIKES | {" %": "%"}).trim(" ")
    digits = bare.trim("(+ -", ") -")
    signed = when(bare.matches(_NEGATIVE), digits.prefixed("-"), digits)
    powers = {"%": "e-2"} if notation.unit in ("", PERCENT) else {}
    powers |= _MULTIPLES if is_currency(notation.unit) else {}
    return _ungrouped(signed, marks).replace({",": ".", **powers}).number()


def _ungrouped(text: Expression, marks: str) -> Expression:
    """Without what stands between thousands. A lone point or comma must be one of `marks`."""
    found, is_sure = text, text.matches(_TWO_MARKS)
    for mark in " .,":
        is_grouped, without = text.matches(_grouped(mark)), text.replace({mark: ""})
        if mark == "," and not marks:
            without = when(is_sure, without)
        elif mark not in f" {marks}":
            is_grouped &= is_sure
        found = when(is_grouped, without, found)
    return found


def _grouped(mark: str) -> Pattern:
    """Thousands, or India's lakhs, with any decimals and a sign such as % after them."""
    decimals, three = f"([{'.,'.replace(mark, '')}][0-9]*)?", "[0-9]" * 3
    wrong = ("0*", "-0*", "*e*", f"*{three}[0-9]*_*", f"*_{three}[0-9]*", "*[^0-9_-]*_*")
    short = ("*_?", "*_??", "*_?[^0-9]*")
    return Pattern(
        f"-?[1-9][0-9]{{0,2}}([{mark}][0-9]{{2,3}})*[{mark}][0-9]{{3}}{decimals}[%kmbn]*",
        like=(f"*[0-9]{mark}{three}*",),
        unlike=tuple(glob.replace("_", mark) for glob in (*wrong, *short)),
    )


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
