"""The steps of a query that add up each class's score."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from mcges.exports.additive import (
    MarginalTable,
    SummingOut,
    additive_models,
    intercept_of,
    too_large,
)
from mcges.exports.cells.expression import UNREADABLE
from mcges.exports.sql.dialects import Dialect
from mcges.exports.sql.reading import Reading, readings_of
from mcges.exports.sql.syntax import NEW_LINE, case, indented, joined, one_of, remark
from mcges.model.base import Model
from mcges.model.score_table import ScoreTable, features_of
from mcges.tables.encoding.column import UNSEEN
from mcges.wording import listed, shown

MOST_SCORES = 200_000
MOST_SUMMING_OUT = 20_000  # of those scores
_PLUS, _OR = f"{NEW_LINE}+ ", f"{NEW_LINE}  OR "

DECIMALS = 12  # of a score, so that a sum of a thousand is still right to nine
LONGEST_LIST = 10_000  # a larger table tends to repeat itself, which CASE need not spell out

Axes = list[tuple[int, np.ndarray]]
Branches = list[tuple[str, str]]


class Scores:
    """Expressions on the states that `readings` give. `at` counts the model's networks.

    `stand_ins` are further features to read, each with the scored ones for which it may answer.
    """

    def __init__(
        self, model: Model, dialect: Dialect, table: str, stand_ins: Mapping[int, Sequence[int]]
    ) -> None:
        self.sums, self._dialect = additive_models(model, "SQL"), dialect
        terms = [term for each in self.sums for term in each.terms]
        if max(len(term.features) for term in terms) > dialect.most_nesting:
            raise too_large("SQL", "features in one table", dialect.most_nesting)
        self.summing_out = SummingOut.of(self.sums, model.schema, MOST_SUMMING_OUT)
        self._scored = features_of(terms)
        self._stand_ins = {x: some for x, some in stand_ins.items() if x not in self._scored}
        needed = self.summing_out.needed([*self._scored, *stand_ins])
        self.readings = readings_of(model.columns, needed, dialect, table)
        refusal = too_large("SQL", "scores", MOST_SCORES)
        self.writer = TableWriter(self.readings, dialect, MOST_SCORES, refusal)

    def seen(self, at: int, c: int, against: int | None) -> str:
        """The score of class `c`, less that of `against`, from the terms that are wholly seen."""
        terms = self.sums[at].terms
        parts = [score(float(_contrast(intercept_of(terms), c, against)))]
        for term in terms:
            if term.features and (scores := _contrast(term.values, c, against)).any():
                gaps = [
                    self._is_unseen(x) for x in term.features if x in self.summing_out.marginals
                ]
                parts.append(
                    self.writer.write(term, scores, [(" OR ".join(gaps), "0")][: len(gaps)])
                )
        return self._total(parts)

    def unseen(self, at: int, c: int, against: int | None) -> str:
        """What the marginal tables add to `seen`, or "" if there are none."""
        parts = []
        for feature, by_network in self.summing_out.marginals.items():
            if not (marginal := by_network[at]).is_nothing:
                value = self._marginal(marginal, c, against)
                parts.append(case([(self._is_unseen(feature), value)], "0"))
        return joined(parts, _PLUS)

    def answered(self) -> str:
        """1, or NULL for a row that the query cannot answer as mcges would."""
        tests = list(self._unanswerable())
        return case([(joined(tests, _OR), "NULL")], "1") if tests else "1"

    def _unanswerable(self) -> Iterator[str]:
        summing_out = self.summing_out
        for feature in self._scored:
            state = self.readings[feature].state
            yield f"{state} < 0" if feature in summing_out.lost else f"{state} = {UNREADABLE}"
        for feature in summing_out.marginals:
            if gaps := [f"{self.readings[x].state} < 0" for x in summing_out.neighbours(feature)]:
                yield f"({self._is_unseen(feature)} AND ({joined(gaps, ' OR ')}))"
        for feature, others in self._stand_ins.items():
            yield f"({self.any_unseen([feature])} AND ({self.any_unseen(others)}))"

    def any_unseen(self, features: Sequence[int]) -> str:
        """The condition that one of these features has no state."""
        return joined([f"{self.readings[x].state} < 0" for x in features], " OR ")

    def _is_unseen(self, feature: int) -> str:
        return f"{self.readings[feature].state} = {UNSEEN}"

    def _marginal(self, marginal: MarginalTable, c: int, against: int | None) -> str:
        if len(marginal.own) == 1:
            return self._band(marginal, 0, c, against)
        if against is not None:
            return " - ".join(self._marginal(marginal, each, None) for each in (c, against))
        bands = [f"EXP({self._band(marginal, band, c, None)})" for band in range(len(marginal.own))]
        return f"LN({NEW_LINE}{indented(joined(bands, _PLUS))}{NEW_LINE})"

    def _band(self, marginal: MarginalTable, band: int, c: int, against: int | None) -> str:
        parts = [score(float(_contrast(marginal.own[band], c, against)))]
        for link in marginal.links:
            parts.append(self.writer.write(link, _contrast(link.values[..., band, :], c, against)))
        return self._total(parts)

    def _total(self, parts: Sequence[str]) -> str:
        """The scores are exact decimals up to here."""
        if len(parts) == 1:
            return self._dialect.as_double(parts[0])
        lines = NEW_LINE + indented(joined(parts, _PLUS)) + NEW_LINE
        return f"CAST({lines}AS {self._dialect.double})"


def _contrast(values: np.ndarray, c: int, against: int | None) -> np.ndarray:
    return values[..., c] - (0 if against is None else values[..., against])


class TableWriter:
    """`readings` are by feature. Counts the numbers that it writes, and stops past a limit."""

    def __init__(
        self, readings: Mapping[int, Reading], dialect: Dialect, limit: int, refusal: Exception
    ) -> None:
        self._readings, self._dialect, self._left, self._refusal = readings, dialect, limit, refusal

    def write(
        self, table: ScoreTable, scores: np.ndarray, first: Sequence[tuple[str, str]] = ()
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
    """A score as an SQL decimal of at most `DECIMALS` places, which databases add exactly."""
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
