"""Whether 1.234 is a little over one, or over a thousand.

The column's own numbers speak first, then the user, then the model. Other columns come last, and
they settle it only where something else bears them out. Otherwise the user is asked.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from mcges.errors import InputError, Option
from mcges.tables.columns.notation import PERCENT, PLAIN, Notation
from mcges.tables.columns.numbers import OTHER_MARK, Numbers
from mcges.tables.columns.units import is_currency

_USUAL_BESIDE = {",": ".", ";": ","}  # the decimal mark that goes with a separator
DOUBTS_PER_PROOF = 10  # with more, the odd number out may be a slip of the finger


class DecimalMarks:
    """The marks of one table's columns. `fitted` has a model's notations, for new rows."""

    def __init__(self, stated: str | None, fitted: Mapping[str, Notation]) -> None:
        self._stated, self._fitted = stated, fitted
        self._proofs: dict[str, Counter[str]] = defaultdict(Counter)
        self._in_file: set[str] = set()
        self._changed: set[str] = set()  # marks in columns that had the other mark at fit

    def learn(self, columns: Iterable[Numbers]) -> None:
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
