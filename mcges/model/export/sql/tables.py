"""A table of scores as nested CASE expressions on the columns' own values."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mcges.model.export.sql.dialects import case, number, one_of
from mcges.model.export.sql.numbers import NumberReading
from mcges.model.export.sql.values import ValueReading
from mcges.model.lookup import Lookup

DECIMALS = 12  # of a score, so that a sum of a thousand is still right to nine
MOST_LISTED = 3  # a longer list of values that share a score becomes the ELSE

Reading = NumberReading | ValueReading
Branches = list[tuple[str, str]]


class TableWriter:
    """`readings` are by feature. Counts the numbers that it writes, and stops past a limit."""

    def __init__(self, readings: Mapping[int, Reading], limit: int, refusal: Exception) -> None:
        self._readings, self._left, self._refusal = readings, limit, refusal

    def write(
        self, table: Lookup, scores: np.ndarray, first: Sequence[tuple[str, str]] = ()
    ) -> str:
        """`scores` has an axis for each of the table's features. `first` are branches to try."""
        axes = list(zip(table.features, table.groups or (), strict=True))
        return self._nested(axes, scores.round(DECIMALS) + 0.0, list(first))

    def _nested(
        self, axes: list[tuple[int, np.ndarray]], scores: np.ndarray, first: Branches
    ) -> str:
        if not axes:
            self._left -= 1
            if self._left < 0:
                raise self._refusal
            return case(first, score(float(scores)))
        groups, reading = axes[0][1], self._readings[axes[0][0]]
        alike: dict[bytes, int] = {}  # positions whose scores are all the same share a branch
        places = np.array([alike.setdefault(row.tobytes(), at) for at, row in enumerate(scores)])
        if len(alike) == 1:
            return self._nested(axes[1:], scores[0], first)
        tests = (
            _intervals(reading, places[groups])
            if isinstance(reading, NumberReading)
            else _values(reading, places[groups])
        )
        *others, (last, result) = ((t, self._nested(axes[1:], scores[at], [])) for t, at in tests)
        if last:
            return case([*first, *others, (last, result)])
        return case([*first, *others], result)


def score(value: float) -> str:
    return f"{value:z.{DECIMALS}f}".rstrip("0").removesuffix(".")


def _intervals(reading: NumberReading, places: np.ndarray) -> Iterator[tuple[str, int]]:
    """Missing cells and special codes first, as they stand outside the order."""
    column, cell, cuts = reading.column, reading.cell, reading.column.cuts or ()
    if column.has_missing:
        yield f"{cell} IS NULL", places[-1]
    for state, code in enumerate(column.special, len(cuts) + 1):
        yield f"{cell} = {number(code)}", places[state]
    ends = [state for state in range(len(cuts)) if places[state] != places[state + 1]]
    for state in ends:
        yield f"{cell} <= {number(cuts[state])}", places[state]
    yield f"{cell} > {number(cuts[ends[-1]])}" if ends else "", places[len(cuts)]


def _values(reading: ValueReading, places: np.ndarray) -> Iterator[tuple[str, int]]:
    labels = defaultdict(list)
    for label, place in zip(reading.labels, places.tolist(), strict=True):
        labels[place].append(label)
    commonest = max(labels, key=lambda place: len(labels[place]))
    is_else = len(labels[commonest]) > MOST_LISTED
    for place, listed in labels.items():
        if not (is_else and place == commonest):
            yield one_of(reading.cell, listed), place
    if is_else:
        yield "", commonest
