"""Whether 1.234 is a little over one, or over a thousand.

The column's own numbers speak first, then the user, then the model. Other columns come last, and
they change a value by a factor of 1,000 silently only where something else bears them out.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from mcges.errors import InputError, Option
from mcges.tables.columns.doubts import Doubts
from mcges.tables.columns.notation import PERCENT, PLAIN, Notation
from mcges.tables.columns.numbers import OTHER_MARK, Numbers
from mcges.tables.columns.units import is_currency

_USUAL_BESIDE = {",": ".", ";": ","}  # the decimal mark that goes with a separator
DOUBTS_PER_PROOF = 10  # with more, the odd number out may be a slip of the finger


class DecimalMarks:
    """The marks of one table's columns. `fitted` has a model's notations, for new rows."""

    def __init__(self, stated: str | None, fitted: Mapping[str, Notation], doubts: Doubts) -> None:
        self._stated, self._fitted, self._doubts = stated, fitted, doubts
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
            if self._stated in (None, own):
                return own
            mark = own if proofs[own] >= n_doubtful else OTHER_MARK[own]
            return self._taken(numbers, mark, "The column has both decimal marks, and needs one.")
        if self._stated:
            return self._stated
        if proofs or len(written) > 1:
            raise _question(numbers)
        return self._from_outside(numbers, written.pop(), usual)

    def _from_outside(self, numbers: Numbers, written: str, usual: str | None) -> str:
        fitted = self._fitted.get(numbers.cells.name, PLAIN)
        if written == fitted.thousands or (written == fitted.decimal and not self._changed):
            is_contradicted = OTHER_MARK[fitted.decimal] in self._changed
            return self._taken(numbers, fitted.decimal) if is_contradicted else fitted.decimal
        unit = numbers.units[(numbers.doubtful != "").argmax()]
        if unit == PERCENT:  # few columns lie above 1,000%
            return written
        others = self._changed or set(fitted.decimal) or self._in_file
        is_money, has_hundreds = is_currency(unit), _has_hundreds(numbers)
        if written == "." and (usual == "." or others == {"."} or not (usual or others)):
            is_sure = others == {"."} or (usual == "." and not (others or is_money or has_hundreds))
            return "." if is_sure else self._taken(numbers, ".")
        if not others and is_money and usual != written:  # few prices have three decimals
            mark = OTHER_MARK[written]
            return mark if has_hundreds else self._taken(numbers, mark)
        if len(others) != 1:
            raise _question(numbers)
        (mark,) = others
        if mark == written:
            return mark if usual != "." else self._taken(numbers, mark)
        # A whole number beside them, such as 7, would be 7.000 if these were fractions.
        if usual == "." or ((numbers.values > 0) & (numbers.doubtful == "")).any():
            return mark
        if usual == written:
            raise _question(numbers)
        return self._taken(numbers, mark)

    def _taken(self, numbers: Numbers, mark: str, remedy: str = "") -> str:
        taken = f"The {'point' if mark == '.' else 'comma'} is taken as the decimal mark."
        other = numbers.cells.sheet.offer(
            " If it is not, use ", Option("decimal", OTHER_MARK[mark])
        )
        advice = (f" {remedy}",) if remedy else other
        self._doubts.tell("decimal mark", numbers.cells.name, f"{_doubt(numbers)} {taken}", *advice)
        return mark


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
