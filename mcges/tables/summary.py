"""Telling the user how a table was read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd
from tabulate import tabulate

from mcges.tables.labelled import ColumnReading, LabelledTable

LISTED = 6
COLUMNS_SHOWN = 60


def describe_table(table: LabelledTable) -> str:
    """The table's size, how each column was read, and the class counts."""
    rows, features = table.features.shape
    size = f"{shown(table.name)}: {counted(rows, 'row')}, {counted(features, 'feature')}"
    counts = table.labels.value_counts(sort=False)
    classes = [(shown(label), f"{n:,}", f"{n / rows:.1%}") for label, n in counts.items()]
    headers = [shown(table.labels.name), "rows", "share"]
    parts = [size, describe_columns(table.features, table.readings), lay_out(classes, headers, 1)]
    return "\n\n".join(parts)


def describe_columns(frame: pd.DataFrame, readings: Sequence[ColumnReading]) -> str:
    """A line for each column. Past `COLUMNS_SHOWN`, those read alike share a line."""
    rows = [_row(reading, frame) for reading in readings[:COLUMNS_SHOWN]]
    text = lay_out(rows, ["column", "read as", "missing", "values"], left=4)
    others = defaultdict(list)
    for reading in readings[COLUMNS_SHOWN:]:
        others[_kind(reading)].append(reading.name)
    for kind, names in others.items():
        most = len(names) if kind.startswith("left out") else LISTED
        text += f"\n{len(names):,} more, {kind}: {listed(names, most)}"
    return text


def _row(reading: ColumnReading, frame: pd.DataFrame) -> tuple[str, ...]:
    if reading.kind == "left out":
        return shown(reading.name), reading.kind, "", reading.note
    cells = frame[reading.name]
    if reading.kind == "numeric":
        values = f"{cells.min():.10g} to {cells.max():.10g}"
    else:
        values = listed(cells.cat.categories)
    missing = cells.isna().sum()
    return shown(reading.name), _kind(reading), f"{missing:,}" if missing else "", values


def _kind(reading: ColumnReading) -> str:
    return f"{reading.kind} ({reading.note})" if reading.note else reading.kind


def lay_out(rows: Iterable[Sequence[str]], headers: Sequence[str], left: int) -> str:
    """A plain table whose first `left` columns are text, and the others figures."""
    alignment = ["left"] * left + ["right"] * (len(headers) - left)
    return tabulate(rows, headers, colalign=alignment, disable_numparse=True)


def listed(names: Sequence[object], most: int = LISTED) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(shown(name) for name in names[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def shown(text: object, most: int = 40) -> str:
    """A user's text on one short line, with nothing in it that a terminal would obey."""
    safe = "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in str(text))
    return safe if len(safe) <= most else f"{safe[: most - 3]}..."
