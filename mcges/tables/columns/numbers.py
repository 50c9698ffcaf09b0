"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, (12), 12%, US$12 or $1.2M."""

import math
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcges.tables.columns.notation import PERCENT
from mcges.tables.columns.units import CURRENCY, UNIT, WITH_UNIT, currency_named
from mcges.tables.files.sheet import AMBIGUOUS, NO_NUMBER, Cells, matches

OTHER_MARK = {".": ",", ",": "."}

_SIMPLE = r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?"
_INFINITE = r"[+-]?(inf|infinity|∞)"
_FIGURES = r"[\p{Nd}\p{Zs}\p{Sc}.,'%()+\-\x{2019}\x{2212}\x{2013}\x{2014}\x{ff05}-\x{ff0e}]"
_POWERS = {"%": "e-2", "k": "e3", "m": "e6", "b": "e9", "bn": "e9"}
_DRESSED = rf"({_FIGURES}|(?-i:{CURRENCY})){{1,40}}|-?(?-i:{CURRENCY}) ?[\d.,]+ ?(k|m|bn?)"
_SIGNS = str.maketrans("\u2212\u2013\u2014\u2019", "---'")
_GROUPED = {
    ".": re.compile(r"(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}|[1-9]\d{0,2}([ ']\d{3})+)(\.\d+)?|\.\d+"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?"),
}
_CURRENCY = re.compile(CURRENCY)


@dataclass
class Numbers:
    """A column's distinct texts as numbers. Arrays run parallel to `cells.texts`."""

    cells: Cells
    values: np.ndarray  # NaN for no number; 1,234 and 1.234 both stand as 1.234 until settled
    is_word: np.ndarray  # neither a number nor a spelling of "missing"
    doubtful: np.ndarray  # the mark of an ambiguous number, else ""
    units: np.ndarray  # what stands beside the number, else ""
    proofs: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """How many numbers prove each decimal mark. One such as 1,234.5 is proof enough: infinity."""

    @property
    def has_fractions(self) -> bool:
        return bool((self.values[np.isfinite(self.values)] % 1).any())


def parse_numbers(cells: Cells) -> Numbers:
    texts = cells.texts
    size = len(texts)
    blank = np.full(size, "")
    numbers = Numbers(
        cells, np.full(size, np.nan), np.zeros(size, bool), blank, blank.astype(object)
    )
    pointed = pc.replace_substring(texts, ",", ".")
    try:
        numbers.values[:] = pointed.cast(pa.float64()).to_numpy()
        simple = np.ones(size, bool)
    except pa.ArrowInvalid:
        simple = matches(texts, _SIMPLE)
        numbers.values[simple] = pointed.filter(simple).cast(pa.float64()).to_numpy()
        numbers.values[matches(texts, _INFINITE)] = np.inf
        numbers.is_word = np.isnan(numbers.values) & ~matches(texts, NO_NUMBER)
        for index, text in cells.among(numbers.is_word, _DRESSED):
            text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
            _parse_dressed(
                numbers, index, _CURRENCY.sub("", text), currency_named(_CURRENCY.findall(text))
            )
    _note_marks(numbers, simple)
    return numbers


def add_measures(numbers: Numbers) -> None:
    """Read `12.5 kg` too. Only on request, as `5more` and `3k` look the same."""
    for index, text in numbers.cells.among(numbers.is_word, WITH_UNIT):
        if unit := UNIT.search(text):
            _parse_dressed(numbers, index, text.replace(unit[0], ""), unit[0])


def _note_marks(numbers: Numbers, simple: np.ndarray) -> None:
    texts = numbers.cells.texts
    lengths = pc.binary_length(texts).to_numpy()
    for mark in OTHER_MARK:
        at = pc.find_substring(texts, mark).to_numpy()
        marked = simple & (at >= 0)
        suspects = np.flatnonzero(marked & (lengths - at == 4))
        doubtful = suspects[matches(texts.take(suspects), AMBIGUOUS)]
        numbers.doubtful[doubtful] = mark
        if proofs := marked.sum() - len(doubtful):
            numbers.proofs[mark] += proofs


def _parse_dressed(numbers: Numbers, index: int, text: str, unit: str) -> None:
    """A number with grouped digits, an accountant's sign or a percent sign, less its unit."""
    digits, sign, suffix = _undress("0" if unit and re.fullmatch(r"\s*-+\s*", text) else text)
    readings = {
        mark: float(re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + _POWERS.get(suffix, ""))
        for mark, pattern in _GROUPED.items()
        if pattern.fullmatch(digits)
    }
    if not readings:
        return
    numbers.values[index] = sign * min(readings.values())
    numbers.is_word[index] = False
    numbers.units[index] = PERCENT if suffix == "%" else unit
    if len(readings) == 1:
        (mark,) = readings
        numbers.proofs[mark] += math.inf if OTHER_MARK[mark] in digits else 1
    elif re.fullmatch(AMBIGUOUS, digits):
        numbers.doubtful[index] = digits[-4]


def _undress(text: str) -> tuple[str, int, str]:
    """A number's digits, its sign, and what scales it: one of `_POWERS`, or ""."""
    text = re.sub(r"(?<=\d)[.,]--?$", "", text.strip())  # 12,- is twelve and no cents
    suffix = "".join(re.findall(r"(?i)%|(?:k|m|bn?)$", text)[:1])
    text = text.replace(suffix, "", 1).strip()
    negative = re.fullmatch(r"\((.*)\)|-(.*)|(.*)-", text)
    digits = "".join(negative.groups("")) if negative else text.removeprefix("+")
    return digits.strip(), -1 if negative else 1, suffix.lower()
