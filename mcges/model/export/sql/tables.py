"""A table of scores, as CASE expressions on the columns' states or as a list to choose from."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from mcges.model.export.sql.dialects import Dialect
from mcges.model.export.sql.reading import Reading
from mcges.model.export.sql.syntax import case, one_of, remark
from mcges.model.lookup import Lookup
from mcges.wording import listed, shown

DECIMALS = 12  # of a score, so that a sum of a thousand is still right to nine
LONGEST_LIST = 10_000  # a larger table tends to repeat itself, which CASE need not spell out

Axes = list[tuple[int, np.ndarray]]
Branches = list[tuple[str, str]]


class TableWriter:
    """`readings` are by feature. Counts the numbers that it writes, and stops past a limit."""

    def __init__(
        self, readings: Mapping[int, Reading], dialect: Dialect, limit: int, refusal: Exception
    ) -> None:
        self._readings, self._dialect, self._left, self._refusal = readings, dialect, limit, refusal

    def write(
        self, table: Lookup, scores: np.ndarray, first: Sequence[tuple[str, str]] = ()
    ) -> str:
        """`scores` has an axis for each of the table's features. `first` are branches to try."""
        axes = list(zip(table.features, table.groups or (), strict=True))
        scores = scores.round(DECIMALS) + 0.0
        if self._dialect.has_lists and len(axes) > 1 and scores.size <= LONGEST_LIST:
            return case(first, self._listed(axes, scores))
        # The longest axis goes last, where a list can serve it.
        order = np.argsort(
            [n if n > self._dialect.most_branches else 0 for n in scores.shape], stable=True
        )
        scores = scores.transpose(order)
        return self._nested([axes[at] for at in order], scores, list(first), len(axes) == 1)

    def _listed(self, axes: Axes, scores: np.ndarray) -> str:
        """Far quicker to plan than a CASE for each cell, and for PostgreSQL to compile."""
        moves = ["1"]
        for axis, (feature, groups) in enumerate(axes):
            offsets = groups.astype(np.int64) * math.prod(scores.shape[axis + 1 :])
            state = self._readings[feature].state
            moves.append(self._dialect.chosen(f"{state} + 1", list(map(str, offsets.tolist()))))
        return self._dialect.chosen(" + ".join(moves), self._spelled(scores.ravel().tolist()))

    def _nested(self, axes: Axes, scores: np.ndarray, first: Branches, is_named: bool) -> str:
        if not axes:
            return case(first, self._spelled([float(scores)])[0])
        groups, reading = axes[0][1], self._readings[axes[0][0]]
        alike: dict[bytes, int] = {}  # positions whose scores are all the same share a branch
        places = np.array([alike.setdefault(row.tobytes(), at) for at, row in enumerate(scores)])
        if len(alike) == 1:
            return self._nested(axes[1:], scores[0], first, False)
        if len(alike) > self._dialect.most_branches and len(axes) == 1:
            numbers = self._spelled(scores[groups].tolist())
            return case(first, self._dialect.chosen(f"{reading.state} + 1", numbers))
        branches = []
        for test, states in _tests(reading, places[groups].tolist()):
            result = self._nested(axes[1:], scores[groups[states[0]]], [], False)
            branches.append((test, f"{result} {_named(reading, states)}" if is_named else result))
        *others, (_, last) = branches
        return case([*first, *others], last)

    def _spelled(self, scores: list[float]) -> list[str]:
        self._left -= len(scores)
        if self._left < 0:
            raise self._refusal
        return list(map(score, scores))


def score(value: float) -> str:
    """As an exact decimal."""
    return f"{value:z.{DECIMALS}f}".rstrip("0").removesuffix(".")


def _tests(reading: Reading, places: list[int]) -> Iterator[tuple[str, list[int]]]:
    """For each branch, its condition and the states that take it. The last is the ELSE."""
    if reading.column.is_numeric:
        for _, run in groupby(range(len(places)), places.__getitem__):
            states = list(run)
            yield f"{reading.state} <= {states[-1]}", states
        return
    by_place = defaultdict(list)
    for state, place in enumerate(places):
        by_place[place].append(state)
    for states in sorted(by_place.values(), key=len):
        yield one_of(reading.state, states), states


def _named(reading: Reading, states: list[int]) -> str:
    """For a reader of the query."""
    return remark(listed((shown(reading.column.state_names[state]) for state in states), 3))
