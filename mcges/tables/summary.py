"""Telling the user how a table was read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from mcges.tables.columns.notation import DATE, DURATION, PERCENT, ColumnReading
from mcges.tables.labelled import LabelledTable
from mcges.wording import counted, listed, shown, text_table

LISTED = 6
COLUMNS_SHOWN = 60
VALUES_WIDTH = 52
_UNITS = {DATE: "dates, in seconds since 1970", DURATION: "in seconds", PERCENT: "100% is 1"}


def describe_table(table: LabelledTable) -> str:
    """The table's size, how each column was read, and the class counts."""
    test_rows = 0 if table.is_test is None else int(table.is_test.sum())
    table = table.without_test_rows()
    rows, features = table.n_rows, table.features.shape[1]
    size = f"{shown(table.name)}: {counted(rows, 'row')}, {counted(features, 'feature')}"
    size += f", and {counted(test_rows, 'row')} more to test on" if test_rows else ""
    if table.weights is not None and (weightless := int((table.weights == 0).sum())):
        size += (
            ""
            if table.are_counts
            else f". Left out for a weight of 0: {counted(weightless, 'row')}"
        )
    labels = table.labels.cat.categories
    counts = zip(
        labels, np.bincount(table.labels.cat.codes, table.counts, len(labels)), strict=True
    )
    classes = [(shown(label), f"{n:,.0f}", f"{n / rows:.1%}") for label, n in counts]
    headers = [shown(table.labels.name), "rows", "share"]
    parts = [
        size,
        describe_columns(table.features, table.readings),
        text_table(headers, classes, "lr"),
    ]
    return "\n\n".join(parts)


def describe_columns(frame: pd.DataFrame, readings: Sequence[ColumnReading]) -> str:
    """A line for each column. Past `COLUMNS_SHOWN`, those read alike share a line."""
    rows = [_row(reading, frame) for reading in readings[:COLUMNS_SHOWN]]
    text = text_table(["column", "read as", "missing", "values"], rows)
    others = defaultdict(list)
    for reading in readings[COLUMNS_SHOWN:]:
        others[_kind(reading)].append(reading.name)
    for kind, names in others.items():
        most = len(names) if kind.startswith("left out") else LISTED
        text += f"\n{len(names):,} more, {kind}: {_names(names, most)}"
    return text


def _row(reading: ColumnReading, frame: pd.DataFrame) -> tuple[str, ...]:
    if reading.kind == "left out":
        return shown(reading.name), reading.kind, "", reading.note
    cells = frame[reading.name]
    if reading.kind == "numeric":
        values = f"{cells.min():.10g} to {cells.max():.10g}"
    else:
        values = _fitting(cells.cat.categories)
    missing = cells.isna().sum()
    return shown(reading.name), _kind(reading), f"{missing:,}" if missing else "", values


def _kind(reading: ColumnReading) -> str:
    unit = reading.notation.unit
    note = _UNITS.get(unit, shown(unit)) or reading.note
    return f"{reading.kind} ({note})" if note else reading.kind


def _fitting(values: Sequence[object]) -> str:
    """Fewer long values than short ones, so that a line does not wrap."""
    texts = (_names(values, most) for most in range(LISTED, 0, -1))
    return next((text for text in texts if len(text) <= VALUES_WIDTH), _names(values, 1))


def _names(names: Iterable[object], most: int = LISTED) -> str:
    return listed(map(shown, names), most, last=", ")
