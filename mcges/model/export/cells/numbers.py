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
TOO_LARGE = 1.5 * HUGE  # and so this one is unreadable
LARGE = 100  # a column with a cut this high is likelier to hold 1234 than 1.234

_LOOK_ALIKES = {"\u2212": "-", "\u2013": "-", "\u2019": " ", "'": " ", **WIDE_SPACES}
_MULTIPLES = {"bn": "e9", "b": "e9", "m": "e6", "k": "e3"}
_NEGATIVE = Pattern("[(].*[)]|-.*|.*[^.,-]-", like=("(*)", "-*", "*[^.,-]-"))
_TWO_MARKS = Pattern(".*[., ].*[.,].*", like=("*[., ]*[.,]*",))


def number_state(column: Column, source: Source) -> Expression:
    """As `NumberReader` finds it, but from the column's record alone."""
    line = _finite(column.number_line)
    if source.stores_numbers:
        return first(STORED_NUMBER.on(line), column.missing_state)
    marks = _thousands_marks(column)
    # Each way of reading is spared the cells that an earlier one has read.
    cell = when(~STORED_NUMBER.is_present(), CELL) if source.has_types else CELL
    plain = _plain_number(cell, column.notation, source, marks)
    text = when(~plain.is_present(), tidied(cell).lower())
    word = text.lookup(_words(column, source))
    if source.has_nulls:
        word = when(cell.is_present(), word, column.missing_state)
    written = when(~word.is_present(), _written_number(text, column.notation, marks))
    return first(first(plain, written).on(line), word, UNREADABLE)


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
