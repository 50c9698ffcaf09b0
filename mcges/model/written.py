"""Dates, durations and percentages as a table writes them, with all the digits that a cut needs."""

import math

import numpy as np

from mcges.tables.columns.notation import DATE, DURATION, PERCENT
from mcges.tables.encoding.column import Column, interval_names, plain

SECONDS_IN = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


def written(number: float, column: Column) -> str:
    """One of the column's numbers, which are held as seconds and as fractions."""
    unit = column.notation.unit
    if unit == DATE:
        return date_text(number)
    if unit == PERCENT:
        return f"{100 * number:z.12g}%"
    return _duration(number) if unit == DURATION else str(plain(number))


def written_states(column: Column) -> tuple[str, ...]:
    """`Column.state_names`, with the cuts and codes `written`, if that keeps them apart."""
    cuts, names = column.cuts, column.state_names
    if cuts is None or column.notation.unit not in (DATE, DURATION, PERCENT):
        return names
    if len(set(texts := [written(cut, column) for cut in cuts])) < len(cuts):
        return names
    own = [*interval_names(cuts, texts), *(written(code, column) for code in column.special)]
    return (*own, *names[len(own) :])


def date_text(seconds: float) -> str:
    """In ISO 8601, to the second. Midnight has no time of day."""
    return str(np.datetime64(math.floor(seconds), "s")).removesuffix("T00:00:00")


def _duration(seconds: float) -> str:
    """In the largest unit that needs at most two decimals."""
    fitting = (n for n, s in SECONDS_IN.items() if abs(seconds) >= s and not 100 * seconds % s)
    name = next(fitting, "seconds")
    count = seconds / SECONDS_IN[name]
    return f"{count:z.12g} {name.removesuffix('s') if count == 1 else name}"
