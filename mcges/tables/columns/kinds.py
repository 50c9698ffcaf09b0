"""Deciding what a column is: numbers, categories, or nothing that a model should learn from."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow.compute as pc

from mcges.errors import InputError, Option
from mcges.tables import limits
from mcges.tables.columns.numbers import WITH_UNIT, Numbers
from mcges.tables.columns.times import DATES, DURATIONS, TIMES
from mcges.tables.files.sheet import NO_NUMBER, Cells, matches

FEW = 10  # so few different values may well be categories
MANY = 50

_ID_WORDS = r"id|uuid|guid|key|index|row|no\.?|nr\.?|#|number|num|ref|identifier|serial"
ID_NAME = re.compile(
    rf"(?i:(.*[\W_])?({_ID_WORDS})|id[\W_].*|unnamed: \d+|row[\W_]?(names?|id|num(ber)?))"
    r"|.*[a-z](I[dD]|No|Nr|Number|Key)"
)
_CODE = r"0\d+|\d{16,}"  # a float would lose the leading zeros, or the last digits
_MASKED = r"\d+x{2,}|\d{3,}x"  # a postcode without its last digits
_BAND = r"([<>≤≥]|under|over|less|more|up to).*\d.*|.*\d ?(\+|(-|to) ?\d).*|.* or (more|less|over)"


@dataclass(frozen=True)
class Verdict:
    """How a column is to be read, with the reason in `note` if it needs one."""

    kind: Literal["numeric", "nominal", "left out"]
    note: str = ""


class LeftOut(NamedTuple):
    """A column of a table in memory that a model does not use, and why."""

    position: int
    name: str
    reason: str


def kind_of(numbers: Numbers) -> Verdict:
    """Numeric or nominal. A numeric column may still hold a stray word, to be reported."""
    cells = numbers.cells
    if not _is_mostly_numbers(numbers):
        spans = len(cells.texts) > FEW or matches(cells.texts, ".*:.*").any()  # not `30 days` alone
        spans = spans and matches(cells.texts, DURATIONS).any()  # 1:30 alone may be a time of day
        is_duration = spans and _share(cells, f"{DURATIONS}|{TIMES}") > 0.9
        return Verdict("numeric" if is_duration else "nominal")
    codes = matches(numbers.cells.texts, _CODE)
    if not codes.any() or numbers.has_fractions:
        return Verdict("numeric")
    if _is_padded(numbers):
        return Verdict("numeric", "padded with zeros")
    return Verdict("nominal", "codes")


def _is_padded(numbers: Numbers) -> bool:
    """Tells amounts and counts from codes, which fill one width: 00202, or 0, 01, 02 ... 67."""
    values = numbers.values[~np.isnan(numbers.values)]
    texts = numbers.cells.texts.filter(~np.isnan(numbers.values))
    if len(np.unique(values)) < len(values) or values.max() >= 1e15:
        return False
    if len(values) > MANY and matches(texts, r"0\d*").all():
        return True
    has_bare_zero = matches(texts, "0").any() and matches(texts, r"0|\d\d+").all()
    return len(values) > FEW and bool(has_bare_zero)


def _is_mostly_numbers(numbers: Numbers) -> bool:
    """True for measurements with a slip among them, false for values like 2, 3, 4 and `more`."""
    counts = numbers.cells.counts
    is_number = ~np.isnan(numbers.values)
    number_cells, word_cells = counts[is_number].sum(), counts[numbers.is_word].sum()
    if number_cells <= word_cells:  # as where most rows say "unknown"
        return is_number.sum() > 2 * FEW and numbers.is_word.sum() <= 2
    if word_cells <= 1 or 20 * word_cells < number_cells:
        return True
    is_measured = is_number.sum() > FEW or numbers.has_fractions
    return is_measured and numbers.is_word.sum() <= FEW


def reason_to_leave_out(numbers: Numbers, verdict: Verdict) -> str | None:
    """Why the column is no feature, such as "an identifier" or "dates". None if it is one."""
    cells = numbers.cells
    n_values, n_cells = len(cells.texts), int(cells.counts.sum())
    is_named_id = bool(ID_NAME.fullmatch(cells.name))
    if verdict.kind == "numeric":
        is_unique = n_values >= 0.9 * n_cells and n_values > 2 and not numbers.has_fractions
        is_id = is_named_id or verdict.note or _counts_rows(numbers)
        return "an identifier" if is_unique and is_id else None
    if cells.declared == "date" or _share(cells, DATES) > 0.9:
        return "dates"
    if n_values > limits.MAX_VALUES or (2 * n_values > n_cells and n_values > 2 * FEW):
        if _share(cells, TIMES) > 0.9:
            return "times"
        if pc.mean(pc.count_substring(cells.texts, " ")).as_py() >= 2:
            return "free text"
        return "an identifier" if n_values >= 0.9 * n_cells else "too many different values"
    return "an identifier" if is_named_id and n_values == n_cells > 2 else None


def _counts_rows(numbers: Numbers) -> bool:
    """Whether the column numbers the rows: whole, different in each, and with no gaps."""
    values = numbers.values
    is_distinct = len(values) == len(numbers.cells.codes) > 2 * FEW
    return is_distinct and np.isfinite(values).all() and np.ptp(values) == len(values) - 1


def _share(cells: Cells, pattern: str) -> float:
    counts = cells.counts * ~matches(cells.texts, NO_NUMBER)
    return counts[matches(cells.texts, pattern)].sum() / max(counts.sum(), 1)


def refuse_units(cells: Cells) -> None:
    """`12.5 kg` would otherwise turn a measurement into as many categories as it has values."""
    if len(cells.texts) <= FEW or _share(cells, WITH_UNIT) <= 0.5:
        return
    with_unit = matches(cells.texts, WITH_UNIT) & ~matches(cells.texts, _MASKED)
    units = pc.utf8_trim(cells.texts.filter(with_unit), "+-0123456789., ")
    are_bands = len(cells.texts) <= MANY and matches(cells.texts, _BAND).any()
    if 1 <= len(pc.unique(units)) <= 2 and not are_bands:
        place, text = cells.first(with_unit)
        numeric = cells.sheet.offer("Read the numbers with ", Option("numeric", [cells.name]))
        raise InputError(
            f"{place}: {text!r} is a number with a unit. ",
            *numeric or ["Convert the column to numbers"],
            ", or read it as categories with ",
            Option("nominal", [cells.name]),
            ".",
        )
