"""SQL that reads a numeric column: stored numbers, or text written as it was in training."""

from collections.abc import Iterator

from mcges.model.export.spellings import NO_NUMBERS
from mcges.model.export.sql.dialects import Dialect, case, name, number, one_of, string
from mcges.model.export.units import signs_of
from mcges.tables.columns.notation import DATE, DURATION, PERCENT
from mcges.tables.columns.numbers import OTHER_MARK
from mcges.tables.encoding.column import Column
from mcges.tables.files.sheet import MISSING, tidy

UNREADABLE = 1e308  # stands for such a cell


class NumberReading:
    """Gives NULL for a missing cell."""

    def __init__(self, column: Column, dialect: Dialect) -> None:
        self.column, self.dialect, self.cell = column, dialect, name(column.name)
        self.is_unseen = "" if column.has_missing else f"{self.cell} IS NULL"
        self.is_unreadable = f"ABS({self.cell}) >= {UNREADABLE:g}"
        marks = (*MISSING, *NO_NUMBERS, *column.notation.na)
        self._blanks = dict.fromkeys(tidy(mark).lower() for mark in marks)

    def steps(self, raw: str) -> list[str]:
        """Expressions, each of which reads the one before under the column's name."""
        dialect, cell, notation = self.dialect, self.cell, self.column.notation
        if not dialect.is_text:
            seconds = f"EXTRACT(EPOCH FROM {raw})" if notation.unit == DATE else raw
            return [seconds, self._as_double(cell)]
        text = f"LOWER(TRIM(CAST({raw} AS TEXT)))"
        if dialect.keeps_numbers:
            text = self._if_text(raw, f"LOWER(TRIM({raw}))", raw)
        elif notation.decimal == ",":  # a stored number has a point, however texts are written
            text = self._if_text(raw, text, _replaced(text, ".", ","))
        tidying = [*(self._year_first() if notation.unit == DATE else self._undressed())]
        if dialect.keeps_numbers:
            tidying = [self._if_text(cell, step, cell) for step in tidying]
        is_filled = one_of(f"{cell} NOT", self._blanks)
        branches = [(dialect.is_number.format(x=cell), self._as_double(cell))]
        if notation.unit == DATE:
            seconds = dialect.as_double(dialect.seconds.format(x=cell))
            branches.append((dialect.is_date.format(x=cell), seconds))
        if tidying or notation.unit == DATE:  # either could make a number of a missing mark
            tidying, is_filled = [case([(is_filled, cell)]), *tidying], f"{cell} IS NOT NULL"
        return [text, *tidying, case([*branches, (is_filled, f"{UNREADABLE:g}")])]

    def _undressed(self) -> Iterator[str]:
        cell, unit, point = self.cell, self.column.notation.unit, self.column.notation.decimal
        if unit == DURATION or not (unit or point):
            return
        text = _replaced(cell, "\xa0", " ")
        for sign in signs_of(unit) if unit not in ("", PERCENT) else ():
            text = _replaced(text, sign.lower(), "")
        yield f"TRIM({_replaced(text, ' %', '%') if unit == PERCENT else text})"
        point = point or "."
        yield case(
            (
                (
                    self.dialect.is_grouped.format(x=cell, mark=m, point=point),
                    _replaced(cell, m, ""),
                )
                for m in (OTHER_MARK[point], " ")
            ),
            cell,
        )
        text = _replaced(cell, ",", ".") if point == "," else cell
        yield _replaced(text, "%", "e-2") if unit == PERCENT else text

    def _year_first(self) -> Iterator[str]:
        if order := self.column.notation.date_order:
            first, second, year = (f"SUBSTR({self.cell}, {at})" for at in ("1, 2", "4, 2", "7, 4"))
            parts = (year, second, first) if order == "day" else (year, first, second)
            iso = " || '-' || ".join(parts) + f" || SUBSTR({self.cell}, 11)"
            shapes = " OR ".join(f"{self.cell} LIKE '__{mark}__{mark}____%'" for mark in "/-.")
            yield case([(shapes, iso)], self.cell)

    def _as_double(self, cell: str) -> str:
        value = self.dialect.as_double(cell)
        for mark in dict.fromkeys(self.column.notation.missing_numbers):
            value = f"NULLIF({value}, {number(mark)})" if abs(mark) < UNREADABLE else value
        return value

    def _if_text(self, cell: str, text: str, otherwise: str) -> str:
        return case([(self.dialect.is_text.format(x=cell), text)], otherwise)


def _replaced(text: str, old: str, new: str) -> str:
    return f"REPLACE({text}, {string(old)}, {string(new)})"
