"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, (12), 12%, US$12 or $1.2M.

The column's own numbers speak first, then the user, then the model. Other columns come last, and
they settle it only where something else bears them out. Otherwise the user is asked.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcges.errors import InputError, Option
from mcges.tables.columns.notation import PERCENT, PLAIN, Notation
from mcges.tables.files.sheet import AMBIGUOUS, NO_NUMBER, Cells, matches

OTHER_MARK = {".": ",", ",": "."}

_SIMPLE = r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?"
_INFINITE = r"[+-]?(inf|infinity|∞)"
_FIGURES = r"[\p{Nd}\p{Zs}\p{Sc}.,'%()+\-\x{2019}\x{2212}\x{2013}\x{2014}\x{ff05}-\x{ff0e}]"
_POWERS = {"%": "e-2", "k": "e3", "m": "e6", "b": "e9", "bn": "e9"}
_SIGNS = str.maketrans("\u2212\u2013\u2014\u2019", "---'")
_GROUPED = {
    ".": re.compile(r"(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}|[1-9]\d{0,2}([ ']\d{3})+)(\.\d+)?|\.\d+"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?"),
}

# Codes that are also words, such as ALL, TOP and CUP, are left out.
_CODES = (
    "AED|ARS|AUD|BDT|BGN|BHD|BRL|BYN|CAD|CHF|CLP|CNY|COP|CRC|CZK|DKK|DOP|DZD|EGP|ETB|EUR|GBP|GHS|"
    "GTQ|HKD|HRK|HUF|IDR|ILS|INR|IQD|IRR|ISK|JOD|JPY|KES|KRW|KWD|KZT|LKR|MXN|MYR|NGN|NOK|NPR|NZD|"
    "OMR|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TND|TRY|TWD|TZS|UAH|UGX|USD|UYU|VND|"
    "XAF|XOF|ZAR"
)
_SIGN = "[$\xa2-\xa5\u058f\u09f3\u0e3f\u17db\u20a0-\u20c0]"
_CYRILLIC = "\u0440\u0443\u0431|\u0433\u0440\u043d|\u043b\u0432"  # roubles, hryvnias, leva
_LOCAL = f"(?:[kK]r|S?Fr|Rs|Rp|K[sS]h|S/|{_CYRILLIC})\\.?|zł|Kč|Ft|lei|TL|円|元|원"
_WORDS = "usd|gbp|chf|[eE]ur(?:os?)?"
CURRENCY = f"{_CODES}|\\$(?:US|CA|AU)\\b|(?:[A-Z]{{1,3}} ?|Mex)?{_SIGN}|{_LOCAL}|{_WORDS}"

# Any other unit or currency is read only on request: 12.5 kg, MWK 1,200, R 12,50, RM12.50.
_NUMBER = r"[+-]?\d[\d.,]*( \d{3}[\d.,]*)*"
WITH_UNIT = (
    rf"{_NUMBER} ?[\pL°‰][\pL°/²³.]{{0,9}}|(?-i:[A-Z]{{3}}) {_NUMBER}"
    rf"|\pL(\pL{{0,2}}\.? |\pL\.?){_NUMBER}[.,]\d\d"
)
UNIT = re.compile(r"^[^\W\d]+\.?|[^\d\s.,+-].*$(?<!\d)")

_SPELLINGS = {"€": "EUR", "£": "GBP", "₹": "INR", "R$": "BRL", "zł": "PLN", "Kč": "CZK"}
_DOLLARS = ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN")

_USUAL_BESIDE = {",": ".", ";": ","}  # the decimal mark that goes with a separator
DOUBTS_PER_PROOF = 10  # with more, the odd number out may be a slip of the finger
_DRESSED = rf"({_FIGURES}|(?-i:{CURRENCY})){{1,40}}|-?(?-i:{CURRENCY}) ?[\d.,]+ ?(k|m|bn?)"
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
        """Whether some finite value is not a whole number."""
        return bool((self.values[np.isfinite(self.values)] % 1).any())


def parse_numbers(cells: Cells) -> Numbers:
    """Read each distinct text as a number where it is one, and note which marks are in doubt."""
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


_SPELLINGS |= {"US$": "USD", "$US": "USD", "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD"}


_SPELLINGS |= {"NZ$": "NZD", "S$": "SGD", "HK$": "HKD", "MX$": "MXN", "₺": "TRY", "TL": "TRY"}


def currency_named(parts: list[str]) -> str:
    """One name for `US$`, `US $`, `USD` and the two parts of `$12 USD`."""
    name = max(parts, key=len, default="").replace(" ", "").removesuffix(".")
    code = name[:3].upper()
    return code if code in _CODES.split("|") else _SPELLINGS.get(name, name)


def is_currency(unit: str) -> bool:
    """Whether the whole text is a currency's sign or code, such as $ or USD."""
    return bool(re.fullmatch(CURRENCY, unit))


def may_be_same(unit: str, other: str) -> bool:
    """Whether two units differ only in letter case, or are $ and some named dollar."""
    return unit.casefold() == other.casefold() or any({unit, other} == {"$", d} for d in _DOLLARS)


class DecimalMarks:
    """The marks of one table's columns. `fitted` has a model's notations, for new rows."""

    def __init__(self, stated: str | None, fitted: Mapping[str, Notation]) -> None:
        self._stated, self._fitted = stated, fitted
        self._proofs: dict[str, Counter[str]] = defaultdict(Counter)
        self._in_file: set[str] = set()
        self._changed: set[str] = set()  # marks in columns that had the other mark at fit

    def learn(self, columns: Iterable[Numbers]) -> None:
        """Gather what these columns prove about the decimal mark, for `of` to draw on."""
        for numbers in columns:
            name = numbers.cells.name
            self._proofs[name].update(numbers.proofs)
            self._in_file.update(numbers.proofs)
            if name in self._fitted:
                self._changed |= set(numbers.proofs) - {self._fitted[name].decimal or "."}

    def of(self, numbers: Numbers) -> str:
        """The column's decimal mark, or "" if nothing shows or needs it."""
        proofs = self._proofs[numbers.cells.name]
        own = next(iter(proofs)) if len(proofs) == 1 else ""
        written = {mark for mark in OTHER_MARK if (numbers.doubtful == mark).any()}
        if not written:
            return own or self._stated or ""
        usual = _USUAL_BESIDE.get(numbers.cells.sheet.separator or "")
        n_doubtful = (numbers.doubtful != "").sum()
        if own and (
            written == {own} or own == usual or DOUBTS_PER_PROOF * proofs[own] >= n_doubtful
        ):
            if self._stated in (None, own) or proofs[own] >= n_doubtful:
                return own
            problem = " The column has both decimal marks. Write all its numbers with one."
            raise InputError(_doubt(numbers), problem)
        if self._stated:
            return self._stated
        if proofs or len(written) > 1:
            raise _question(numbers)
        return self._from_outside(numbers, written.pop(), usual)

    def _from_outside(self, numbers: Numbers, written: str, usual: str | None) -> str:
        mark = self._as_at_fit(numbers, written, usual) or self._as_in_file(numbers, written, usual)
        if not mark:
            raise _question(numbers)
        return mark

    def _as_at_fit(self, numbers: Numbers, written: str, usual: str | None) -> str:
        """The mark that the column had in training, unless this file suggests another."""
        fitted = self._fitted.get(numbers.cells.name, PLAIN)
        is_typed = not numbers.cells.sheet.is_file  # and so has no separator to go by
        is_alike = written == fitted.decimal or (fitted.decimal and (is_typed or usual != written))
        if written == fitted.thousands or (is_alike and not self._changed):
            if OTHER_MARK[fitted.decimal] in self._changed:
                raise _question(numbers)
            return fitted.decimal
        return ""

    def _as_in_file(self, numbers: Numbers, written: str, usual: str | None) -> str:
        """The mark that the other columns or the separator bear out, or ""."""
        unit = numbers.units[(numbers.doubtful != "").argmax()]
        if unit == PERCENT:  # few columns lie above 1,000%
            return written
        fitted = self._fitted.get(numbers.cells.name, PLAIN)
        others = self._changed or set(fitted.decimal) or self._in_file
        is_money, has_hundreds = is_currency(unit), _has_hundreds(numbers)
        if written == "." and (usual == "." or others == {"."} or not (usual or others)):
            # If every number has the mark, the other reading would only change their scale.
            is_borne_out = usual == "." or not _has_whole(numbers)
            return "." * (
                others == {"."} or (is_borne_out and not (others or is_money or has_hundreds))
            )
        if not others and is_money and usual != written:  # few prices have three decimals
            return OTHER_MARK[written] * has_hundreds
        if len(others) != 1:
            return ""
        (mark,) = others
        if mark == written:
            return mark * (usual != ".")
        # A whole number beside them, such as 7, would be 7.000 if these were fractions.
        return mark * (usual == "." or _has_whole(numbers))


def _has_whole(numbers: Numbers) -> bool:
    return bool(((numbers.values > 0) & (numbers.doubtful == "")).any())


def _has_hundreds(numbers: Numbers) -> bool:
    """Whether a number such as 950 stands beside 1.200, and so suggests that it is 1200."""
    sizes, in_doubt = np.abs(numbers.values), numbers.doubtful != ""
    return bool((sizes[~in_doubt] >= max(100, 10 * sizes[in_doubt].min())).any())


def _doubt(numbers: Numbers) -> str:
    place, text = numbers.cells.first(numbers.doubtful != "")
    digits = next(iter(re.findall(r"\d+[.,]\d{3}", text)), text)
    return (
        f"{place}: {text!r} could mean {digits.replace(',', '.')} or {re.sub('[.,]', '', digits)}."
    )


def _question(numbers: Numbers) -> InputError:
    point, comma = Option("decimal", "."), Option("decimal", ",")
    remedy = numbers.cells.sheet.offer(" Name the decimal mark: ", point, " or ", comma)
    return InputError(_doubt(numbers), *remedy or [" Convert the column to numbers."])
