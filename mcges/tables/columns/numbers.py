"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, (12), 12% or $12."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcges.errors import InputError, McgesWarning, Option
from mcges.tables.files.sheet import AMBIGUOUS, Cells, matches

NO_NUMBER = r"na|n/a|#n/a|n\.a\.|[+-]?nan|null|none|<na>|\\N"  # missing, in a column of numbers

_SIMPLE = r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?"
_INFINITE = r"[+-]?(inf|infinity|∞)"
_DRESSED = r"[\p{Nd}\p{Zs}\p{Sc}.,'%()+\-\x{2019}\x{2212}\x{2013}\x{ff05}-\x{ff0e}]{1,40}"
_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")
_OTHER_MARK = {".": ",", ",": "."}
_GROUPED = {
    ".": re.compile(r"(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}|[1-9]\d{0,2}([ ']\d{3})+)(\.\d+)?"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?"),
}


@dataclass
class Numbers:
    """A column's distinct texts as numbers. Arrays run parallel to `cells.texts`."""

    cells: Cells
    values: np.ndarray  # NaN for no number; 1,234 and 1.234 both stand as 1.234 until settled
    is_word: np.ndarray  # neither a number nor a spelling of "missing"
    doubtful: np.ndarray  # the mark of an ambiguous number, else ""
    marks: set[str] = field(default_factory=set)  # decimal marks that other numbers prove

    @property
    def has_fractions(self) -> bool:
        return bool((self.values[np.isfinite(self.values)] % 1).any())


def parse_numbers(cells: Cells) -> Numbers:
    texts = cells.texts
    size = len(texts)
    numbers = Numbers(cells, np.full(size, np.nan), np.zeros(size, bool), np.full(size, ""))
    pointed = pc.replace_substring(texts, ",", ".")
    try:
        numbers.values[:] = pointed.cast(pa.float64()).to_numpy()
        simple = np.ones(size, bool)
    except pa.ArrowInvalid:
        simple = matches(texts, _SIMPLE)
        numbers.values[simple] = pointed.filter(simple).cast(pa.float64()).to_numpy()
        numbers.values[matches(texts, _INFINITE)] = np.inf
        _parse_dressed(numbers, np.flatnonzero(~simple & matches(texts, _DRESSED)))
        numbers.is_word = np.isnan(numbers.values) & ~matches(texts, NO_NUMBER)
    _note_marks(numbers, simple)
    return numbers


def _note_marks(numbers: Numbers, simple: np.ndarray) -> None:
    texts = numbers.cells.texts
    lengths = pc.binary_length(texts).to_numpy()
    for mark in _OTHER_MARK:
        at = pc.find_substring(texts, mark).to_numpy()
        marked = simple & (at >= 0)
        suspects = np.flatnonzero(marked & (lengths - at == 4))
        doubtful = suspects[matches(texts.take(suspects), AMBIGUOUS)]
        numbers.doubtful[doubtful] = mark
        if marked.sum() > len(doubtful):
            numbers.marks.add(mark)


def _parse_dressed(numbers: Numbers, indices: np.ndarray) -> None:
    """Numbers with grouped digits, an accountant's sign, a percent sign or one currency."""
    currency = ""
    for index, text in zip(indices, numbers.cells.texts.take(indices).to_pylist(), strict=True):
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
        symbol = "".join(sign for sign in text if unicodedata.category(sign) == "Sc")
        digits, sign, exponent = _undress(text.replace(symbol, "").strip())
        readings = {
            mark: float(re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + exponent)
            for mark, pattern in _GROUPED.items()
            if pattern.fullmatch(digits)
        }
        if not readings or (symbol and symbol != (currency := currency or symbol)):
            continue
        numbers.values[index] = sign * min(readings.values())
        if len(readings) == 1:
            numbers.marks.update(readings)
        elif re.fullmatch(AMBIGUOUS, digits) and not exponent:
            numbers.doubtful[index] = digits[-4]


def _undress(text: str) -> tuple[str, int, str]:
    """A number's digits, its sign and its exponent."""
    negative = re.fullmatch(r"\((.*)\)|-(.*)|(.*)-", text)
    digits = "".join(negative.groups("")) if negative else text.removeprefix("+")
    return digits.removesuffix("%").strip(), -1 if negative else 1, "e-2" * digits.endswith("%")


def check_numbers(numbers: Numbers, *remedy: object) -> None:
    """Refuse a word or an infinity."""
    for faulty, fault in ((numbers.is_word, "a number"), (np.isinf(numbers.values), "finite")):
        if faulty.any():
            place, text = numbers.cells.first(faulty)
            raise InputError(
                f"{place}: {text!r} is not {fault}, and the column is numeric. "
                "Correct the cell or, if it means missing, blank it or use ",
                Option("na", [text]),
                ".",
                *remedy,
            )


class DecimalMark:
    """Settles ambiguous numbers: by the user's word, else their column, else their file."""

    def __init__(self, stated: str | None) -> None:
        self._stated = stated
        self._proven: dict[str, set[str]] = {}

    def learn(self, columns: Iterable[Numbers]) -> None:
        for numbers in columns:
            self._proven.setdefault(numbers.cells.name, set()).update(numbers.marks)

    def values(self, numbers: Numbers) -> np.ndarray:
        """The number in each row, NaN where it is missing."""
        values = numbers.values
        is_stored_as_number = numbers.cells.sheet.declared.get(numbers.cells.name) == "numeric"
        if (numbers.doubtful != "").any() and not is_stored_as_number:
            thousands = numbers.doubtful == _OTHER_MARK[self._stated or self._mark(numbers)]
            values = np.where(thousands, np.round(values * 1000), values)
        return numbers.cells.per_row(values, np.nan)

    def _mark(self, numbers: Numbers) -> str:
        separator = numbers.cells.sheet.separator
        only_points = not (numbers.doubtful == ",").any()
        marks = self._proven[numbers.cells.name] or set().union(*self._proven.values())
        if len(marks) == 1:
            return next(iter(marks))
        place, text = numbers.cells.first(numbers.doubtful != "")
        doubt = f"{place}: {text!r} could mean {text.replace(',', '.')} or "
        doubt += re.sub("[.,]", "", text)
        point, comma = Option("decimal", "."), Option("decimal", ",")
        if marks or not only_points or separator == ";":
            raise InputError(f"{doubt}. Name the decimal mark: ", point, " or ", comma)
        if separator != ",":
            message = f"{doubt}. The point is taken as the decimal mark; if not, use "
            warnings.warn(McgesWarning(message, comma), stacklevel=2)
        return "."
