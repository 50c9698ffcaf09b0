"""Giving each column of a table to learn from its type and its values."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mcges.progress import Progress
from mcges.tables.columns.choices import Roles, verdict_of
from mcges.tables.columns.doubts import Doubts
from mcges.tables.columns.leaks import warn_of_repeated_identifier
from mcges.tables.columns.nominal import to_categorical
from mcges.tables.columns.notation import ColumnReading, Notation
from mcges.tables.columns.numbers import Numbers, parse_numbers
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.files.sheet import Batch, Cells, Sheet

_NO_IDENTIFIERS = {"target", "keep", "drop", "weights"}


def typed_columns(
    sheet: Sheet,
    rows: Batch,
    roles: Sequence[Roles],
    decimal: str | None,
    doubts: Doubts,
    progress: Progress,
) -> tuple[pd.DataFrame, tuple[ColumnReading, ...]]:
    """The columns that are kept, and how each column was read."""
    columns: dict[str, Any] = {}
    readings = []
    may_need_groups = any("target" in given for given in roles) and not any(
        given & {"groups", "time"} for given in roles
    )
    for position, given in enumerate(roles):
        progress("Typing columns", position, len(roles))
        cells = Cells.of(sheet, rows, position)
        if not cells.name:
            if len(cells.texts):
                readings.append(ColumnReading(f"column {position + 1}", "left out", "no name"))
            continue
        numbers = parse_numbers(cells)
        verdict = verdict_of(numbers, given, decimal)
        readings.append(
            ColumnReading(cells.name, verdict.kind, verdict.note, Notation(tuple(sheet.na)))
        )
        if verdict.kind != "left out":
            columns[cells.name] = (
                numbers if verdict.kind == "numeric" else to_categorical(cells, "merge" in given)
            )
        if may_need_groups and not (given & _NO_IDENTIFIERS or numbers.has_fractions):
            warn_of_repeated_identifier(cells, doubts)
    numeric = [column for column in columns.values() if isinstance(column, Numbers)]
    asked = {name for name, given in zip(sheet.names, roles, strict=True) if "numeric" in given}
    notations = {}
    for numbers, notation in zip(
        numeric, NumberReader(decimal, {}, doubts).read(numeric, asked), strict=True
    ):
        columns[numbers.cells.name] = numbers.cells.per_row(numbers.values, float("nan"))
        notations[numbers.cells.name] = notation
    noted = (replace(r, notation=notations.get(r.name, r.notation)) for r in readings)
    return pd.DataFrame(columns, copy=False), tuple(noted)
