"""Giving each column of a table to learn from its type and its values."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mcges.errors import Questions
from mcges.progress import Progress
from mcges.tables.columns.choices import Roles, verdict_of
from mcges.tables.columns.doubts import Doubts
from mcges.tables.columns.nominal import to_categorical
from mcges.tables.columns.notation import ColumnReading, Notation
from mcges.tables.columns.numbers import Numbers, parse_numbers
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.files.sheet import Batch, Cells, Sheet


def typed_columns(
    sheet: Sheet,
    rows: Batch,
    roles: Sequence[Roles],
    decimal: str | None,
    doubts: Doubts,
    progress: Progress,
) -> tuple[pd.DataFrame, tuple[ColumnReading, ...]]:
    """The columns that are kept, and how each column was read. One error lists all that ask."""
    columns: dict[str, Any] = {}
    readings, questions = [], Questions()
    for position, given in enumerate(roles):
        progress("Typing columns", position, len(roles))
        cells = Cells.of(sheet, rows, position)
        if not cells.name:
            if len(cells.texts):
                readings.append(ColumnReading(f"column {position + 1}", "left out", "no name"))
            continue
        if not given and _is_note(cells, position):
            readings.append(ColumnReading(cells.name, "left out", "a note beside the table"))
            continue
        with questions.noted():
            verdict = verdict_of(numbers := parse_numbers(cells), given, decimal)
            notation = Notation(tuple(sheet.na))
            readings.append(ColumnReading(cells.name, verdict.kind, verdict.note, notation))
            if verdict.kind != "left out":
                is_numeric = verdict.kind == "numeric"
                columns[cells.name] = numbers if is_numeric else to_categorical(cells, given)
    numeric = [column for column in columns.values() if isinstance(column, Numbers)]
    asked = {name for name, given in zip(sheet.names, roles, strict=True) if "numeric" in given}
    with questions.noted():
        written = NumberReader(decimal, {}, doubts).read(numeric, asked)
    questions.ask()
    notations = {numbers.cells.name: each for numbers, each in zip(numeric, written, strict=True)}
    columns |= {each.cells.name: each.cells.per_row(each.values, float("nan")) for each in numeric}
    noted = (replace(r, notation=notations.get(r.name, r.notation)) for r in readings)
    return pd.DataFrame(columns, copy=False), tuple(noted)


def _is_note(cells: Cells, position: int) -> bool:
    """A few cells, to the right of a gap in the header."""
    before = "".join("x" if name else " " for name in cells.sheet.names[:position])
    return " " in before.lstrip() and 10 * int(cells.counts.sum()) < len(cells.codes)
