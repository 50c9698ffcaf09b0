"""The state of a cell in a numeric column: a stored number, or text written as in training."""

from dataclasses import replace

from mcges.model.export.cells.expression import (
    CELL,
    STORED_NUMBER,
    UNREADABLE,
    Expression,
    Pattern,
    anywhere,
    first,
    when,
)
from mcges.model.export.cells.source import Source
from mcges.model.export.cells.text import WIDE_SPACES, tidied
from mcges.model.export.cells.times import date_of, duration_of
from mcges.model.export.units import signs_of
from mcges.tables.columns.notation import DATE, DURATION, PERCENT, Notation
from mcges.tables.columns.numbers import OTHER_MARK
from mcges.tables.columns.units import is_currency
from mcges.tables.encoding.column import Column, NumberLine
from mcges.tables.files.sheet import MISSING, tidy

NO_NUMBERS = ("na", "n/a", "#n/a", "n.a.", "nan", "+nan", "-nan", "null", "none", "<na>", "\\n")
HUGE = 1e308  # from here on, a number counts as infinite
LARGE = 100  # a column with a cut this high is likelier to hold 1234 than 1.234

_LOOK_ALIKES = {"\u2212": "-", "\u2013": "-", "\u2019": " ", "'": " ", **WIDE_SPACES}
_MULTIPLES = {"bn": "e9", "b": "e9", "m": "e6", "k": "e3"}
_NEGATIVE = Pattern("[(].*[)]|-.*|.*[^.,-]-", like=("(*)", "-*", "*[^.,-]-"))
_TWO_MARKS = Pattern(".*[., ].*[.,].*", like=("*[., ]*[.,]*",))


def number_state(column: Column, source: Source, table_point: str) -> Expression:
    """`table_point` is the decimal mark of the model's other columns."""
    line = _finite(column.number_line)
    if source.stores_numbers:
        return first(STORED_NUMBER.on(line), column.missing_state)
    point = _decimal_mark(column, table_point)
    # Each way of reading is spared the cells that an earlier one has read.
    cell = when(~STORED_NUMBER.is_present(), CELL) if source.has_types else CELL
    plain = _plain_number(cell, column.notation, source, point)
    text = when(~plain.is_present(), tidied(cell).lower())
    word = text.lookup(_words(column, source))
    if source.has_nulls:
        word = when(cell.is_present(), word, column.missing_state)
    written = when(~word.is_present(), _written_number(text, column.notation, point))
    return first(first(plain, written).on(line), word, UNREADABLE)


def _finite(line: NumberLine) -> NumberLine:
    states = (UNREADABLE, *line.states, UNREADABLE)
    return replace(
        line, cuts=(min([-HUGE, *line.cuts]), *line.cuts, max([HUGE, *line.cuts])), states=states
    )


def _decimal_mark(column: Column, table_point: str) -> str:
    """Which of 1.234 and 1,234 is a little over one. "" is the first, with the second in doubt."""
    if column.notation.decimal:
        return column.notation.decimal
    is_large = any(abs(cut) >= LARGE for cut in column.cuts or ())
    return table_point if is_large or is_currency(column.notation.unit) else ""


def _words(column: Column, source: Source) -> dict[str, int]:
    """The state of each text that is not read as a number."""
    marks = (*MISSING, *NO_NUMBERS, *column.notation.na)
    words = {tidy(mark).lower(): column.missing_state for mark in marks}
    if is_currency(column.notation.unit):  # an accountant's zero
        forms = ("{}-", "{} -", "-{}", "- {}")
        zeros = (form.format(sign) for sign in signs_of(column.notation.unit) for form in forms)
        words = dict.fromkeys(zeros, column.number_line.state(0)) | words
    if source.has_types and not column.notation.unit:  # a Boolean, where training had 0 and 1
        words = {"false": column.number_line.state(0), "true": column.number_line.state(1)} | words
    return words


def _plain_number(cell: Expression, notation: Notation, source: Source, point: str) -> Expression:
    """A stored number, or a text that needs no work. Most cells are one or the other."""
    number = when(~cell.matches(_grouped(".")), cell.number()) if point == "," else cell.number()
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
    mended = when(
        has_fraction | (is_small & is_misread), (STORED_NUMBER * 1000 + 0.5).floor(), HUGE * 1.5
    )
    return when(is_in_doubt & (is_small | is_misread), mended, STORED_NUMBER)


def _written_number(text: Expression, notation: Notation, point: str) -> Expression:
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
    return _ungrouped(signed, point).replace({",": ".", **powers}).number()


def _ungrouped(text: Expression, point: str) -> Expression:
    """Without the marks between thousands. 1.234 has one only if the point is no decimal mark."""
    own, other = point or ".", OTHER_MARK[point or "."]
    is_sure, without_other = text.matches(_TWO_MARKS), text.replace({other: ""})
    found = when(text.matches(_grouped(" ")), text.replace({" ": ""}), text)
    found = when(is_sure & text.matches(_grouped(own)), text.replace({own: ""}), found)
    if not point:
        without_other = when(is_sure, without_other)
    return when(text.matches(_grouped(other)), without_other, found)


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
