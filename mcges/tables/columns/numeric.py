"""The values of numeric columns, at fit and afterwards: one reader, so that the two agree."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option, Questions
from mcges.tables import limits
from mcges.tables.columns.notation import DATE, DURATION, PERCENT, PLAIN, Notation
from mcges.tables.columns.numbers import (
    OTHER_MARK,
    DecimalMarks,
    Numbers,
    add_measures,
    is_currency,
)
from mcges.tables.columns.times import DATES, add_times
from mcges.tables.columns.warnings import ColumnWarnings
from mcges.tables.files.sheet import matches

WORDS_OFFERED = 10


class NumberReader:
    """Reads one table, whole or a batch at a time. `fitted` has a model's notations, by column."""

    def __init__(
        self, decimal: str | None, fitted: Mapping[str, Notation], doubts: ColumnWarnings
    ) -> None:
        self._stated, self._fitted = decimal, fitted
        self._marks = DecimalMarks(decimal, fitted)

    def read(self, columns: Sequence[Numbers], asked: Collection[str] = ()) -> list[Notation]:
        """Settle each column's `values`, and give how it is written.

        A column that was `asked` to be numeric may have any unit beside its numbers.
        """
        questions, readable, notations = Questions(), [], []
        for numbers in columns:
            with questions.noted():
                readable.append((numbers, self._read_words(numbers, numbers.cells.name in asked)))
        self._marks.learn(numbers for numbers in columns if not numbers.cells.holds_numbers)
        for numbers, date_order in readable:
            with questions.noted():
                notations.append(self._notation(numbers, date_order))
        questions.ask()
        return notations

    def _notation(self, numbers: Numbers, date_order: str) -> Notation:
        marks = (*numbers.cells.sheet.na, *self._fitted.get(numbers.cells.name, PLAIN).na)
        notation = replace(self._settle(numbers), na=marks, date_order=date_order)
        is_mark = np.isin(numbers.values, notation.missing_numbers) & (numbers.units != PERCENT)
        numbers.values[is_mark] = np.nan  # also where it is written as $-999.00
        notation = replace(notation, unit=self._unit(numbers))
        may_slip = notation.unit == PERCENT or notation.decimal  # by a factor of 100 or 1,000
        has_span = may_slip and not np.isnan(numbers.values).all()
        return notation.spanning(numbers.values) if has_span else notation

    def _read_words(self, numbers: Numbers, is_asked: bool) -> str:
        """Read dates, durations and a known unit, and refuse what is then left."""
        fitted = self._fitted.get(numbers.cells.name, PLAIN)
        order = add_times(numbers, fitted.date_order) if numbers.is_word.any() else ""
        if (is_asked or fitted.unit) and numbers.is_word.any():
            add_measures(numbers)
        if numbers.is_word.any():
            has_dates = fitted.unit == DATE or matches(numbers.cells.texts, DATES).mean() > 0.5
            wanted = "a date such as 2024-01-31 17:30" if has_dates else "a number"
            raise self._refusal(numbers, numbers.is_word, wanted)
        if np.isinf(numbers.values).any():
            raise self._refusal(numbers, np.isinf(numbers.values), "finite")
        return order

    def _settle(self, numbers: Numbers) -> Notation:
        if numbers.cells.holds_numbers:
            return PLAIN
        mark = self._marks.of(numbers)
        thousands = numbers.doubtful == OTHER_MARK.get(mark, "none")
        numbers.values[thousands] = np.round(numbers.values[thousands] * 1000, 6)
        if thousands.any() or numbers.proofs.get(mark) == np.inf:
            return Notation(decimal=mark, thousands=OTHER_MARK[mark])
        is_bare = "." in numbers.proofs and (numbers.units == "").all()
        return PLAIN if mark == "." and is_bare and not self._stated else Notation(decimal=mark)

    def _unit(self, numbers: Numbers) -> str:
        """The column's one unit. Zero needs none, and nor does an amount beside other amounts."""
        if numbers.cells.declared == DURATION:
            return DURATION
        counted = ~np.isnan(numbers.values) & ((numbers.values != 0) | (numbers.units != ""))
        units = list(pd.unique(numbers.units[counted]))
        if len(units) > 1 and all(map(is_currency, filter(None, units))):
            units = list(filter(None, units))
        if len(units) < 2:
            return units[0] if units else ""
        (_, first), (place, text) = (
            numbers.cells.first(counted & (numbers.units == u)) for u in units[:2]
        )
        raise InputError(
            f"{place}: {text!r} is not written like {first!r} above it, so the two cannot be "
            "compared. Give all the column's numbers the same unit, currency or percent sign.",
            *self._as_categories(numbers),
        )

    def _refusal(self, numbers: Numbers, faulty: np.ndarray, fault: str) -> InputError:
        cells = numbers.cells
        place, text = cells.first(faulty)
        if not cells.sheet.is_file:
            row = cells.lines[cells.per_row(faulty, False).argmax()]
            return InputError(not_a_number(cells.name, row, text), *self._as_categories(numbers))
        problem = f"{place}: {text!r} is not {fault}, and the column is numeric."
        if faulty.sum() > WORDS_OFFERED:
            advice = f" Correct it, and the {faulty.sum() - 1:,} other values like it."
            return InputError(problem, advice, *self._as_categories(numbers))
        return InputError(
            problem,
            " If it means zero, write 0." if text in ("-", "\u2013", "\u2014") else "",
            " Correct the cell or, if it means missing, blank it or use ",
            Option("na", cells.texts.filter(faulty).to_pylist()),
            ".",
            *self._as_categories(numbers),
        )

    def _as_categories(self, numbers: Numbers) -> tuple[object, ...]:
        if self._fitted or len(numbers.cells.texts) > limits.MAX_VALUES:
            return ()
        return " If these are categories, use ", Option("nominal", [numbers.cells.name]), "."


def not_a_number(name: object, row: int, cell: object) -> InputError:
    """The error for a cell that is no number, in a numeric column of a table in memory."""
    return InputError(
        f"Column {name!r} is numeric, but the row at position {row} holds {cell!r}. "
        "Put a finite number there, or leave the cell missing."
    )
