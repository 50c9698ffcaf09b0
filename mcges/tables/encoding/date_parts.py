"""Features that are worked out from a date. They follow all the columns that a table supplies."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mcges.tables.columns.notation import DATE
from mcges.tables.encoding.calendar import FARTHEST, KINDS, DatePart
from mcges.tables.encoding.column import ABSENT, Column, as_numbers


def supplied(columns: Sequence[Column]) -> list[Column]:
    """The columns that a user's table must have."""
    return [column for column in columns if column.part is None]


def source_nodes(columns: Sequence[Column]) -> list[int]:
    """For each column, the one whose cells it is read from: itself, or its date."""
    nodes = {column.name: node for node, column in enumerate(columns)}
    return [nodes[c.part.source] if c.part else node for node, c in enumerate(columns)]


def parts_of(columns: Sequence[Column], dates: Container[str], frame: pd.DataFrame) -> list[Column]:
    """A new column for each part of these `dates` that varies in the frame.

    Each has a missing state. So a first blank date leaves one feature to sum out, which an export
    can do exactly, and not several that are linked.
    """
    taken, parts = {column.name for column in columns}, []
    for column, (_, cells) in zip(columns, frame.items(), strict=True):
        if column.is_numeric and column.notation.unit == DATE and column.name in dates:
            for part in (DatePart(kind, column.name) for kind in KINDS):
                if part.name not in taken and part_cells(part, cells).nunique() > 1:
                    parts.append(Column(part.name, part.values, has_missing=True, part=part))
    return parts


def part_cells(part: DatePart, dates: pd.Series) -> pd.Series:
    """An ordered categorical, which is missing where the date is."""
    positions = part.position(as_numbers(dates).clip(-FARTHEST, FARTHEST), np.floor)
    codes = np.nan_to_num(positions, nan=-1).astype(np.int8)
    return pd.Series(pd.Categorical.from_codes(codes, part.values, ordered=True), dates.index)


def with_date_parts(frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """A frame of all the `columns`, from one of those `supplied`, whose cells have been read."""
    if not columns or columns[-1].part is None:
        return frame
    frame = frame.copy(deep=False)
    for column, source in zip(columns, source_nodes(columns), strict=True):
        if column.part:
            cells = part_cells(column.part, frame.iloc[:, source])
            frame.insert(frame.shape[1], column.name, cells.array)
    return frame


def mark_absent(frame: pd.DataFrame, columns: Sequence[Column], names: Container[str]) -> None:
    """Note that these supplied columns, and any parts of them, were not observed."""
    if absent := [c.name for c in columns if (c.part.source if c.part else c.name) in names]:
        frame.attrs[ABSENT] = absent


def renamed(columns: Sequence[Column], names: Sequence[str]) -> list[Column]:
    """With these names for the supplied columns, which the parts of a date then follow."""
    new = dict(zip((column.name for column in supplied(columns)), names, strict=True))
    parts = (c.part and replace(c.part, source=new[c.part.source]) for c in columns)
    return [
        replace(column, name=part.name if part else new[column.name], part=part)
        for column, part in zip(columns, parts, strict=True)
    ]
