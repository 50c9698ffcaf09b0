"""New rows against a model's training rows: what has shifted, and what was never seen."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mcges.assessment.drift import LARGE_SHIFT, CategoryCounter, Drift, NumberCounter, drifts_of
from mcges.assessment.intervals import Verdict
from mcges.assessment.spread import Spread, rows_among
from mcges.model.base import Model
from mcges.model.bins import interval_labels
from mcges.model.profiling import as_read, score_of
from mcges.model.training import TrainingSummary
from mcges.tables.encoding.column import MISSING_NAME, UNSEEN, Column, absent_from, plain

UNSEEN_NAME = "(not seen in training)"
SCORE_NAME = "(score)"
OTHER_VALUES = "(other values)"
MOST_UNSEEN_VALUES = 1_000  # of one feature, in a table


@dataclass(frozen=True, eq=False)
class Movement:
    """Only the unseen values are known of a model that has no training summary."""

    COLUMNS: ClassVar = {
        "drift": ["feature", "psi", "verdict", "unseen", "out_of_range"],
        "drift_bins": ["feature", "bin", "training_share", "share"],
        "unseen": ["feature", "value", "rows"],
    }

    unseen: dict[str, list[tuple[str, int]]]
    """For each feature that has any: such values with their rows, the commonest first."""
    rows: int
    rows_with_unseen: int
    features: list[Drift]
    score: Drift | None = None
    absent: tuple[str, ...] = ()
    """The unused features that the rows lack, which are not among `features`."""

    @property
    def drifts(self) -> list[Drift]:
        """The score's, and then each feature's."""
        return [] if self.score is None else [self.score, *self.features]

    def features_with(self, verdict: Verdict) -> list[Drift]:
        """The highest index first."""
        chosen = (drift for drift in self.features if drift.verdict == verdict)
        return sorted(chosen, key=lambda drift: -drift.shift.psi)

    def worst_features(self, usual: int) -> list[Drift]:
        """So many, or more if more have moved."""
        ordered = [drift for verdict in Verdict for drift in self.features_with(verdict)]
        return ordered[: max(usual, len(self.features_with(Verdict.FAULT)))]

    def lines(self, table: str) -> list[tuple[Any, ...]]:
        """The rows of one of the tables in `COLUMNS`."""
        if table == "unseen":
            return [
                (n, *v) for n, values in self.unseen.items() for v in values[:MOST_UNSEEN_VALUES]
            ]
        if table == "drift":
            unseen = {n: sum(rows for _, rows in values) for n, values in self.unseen.items()}
            return [
                (d.name, d.shift.psi, drift_word(d), unseen.get(d.name, 0), d.outside)
                for d in self.drifts
            ]
        return [
            (s.name, *shares)
            for s in (drift.shift for drift in self.drifts)
            for shares in zip(
                s.bins, s.before / s.before.sum(), s.after / max(s.after.sum(), 1), strict=True
            )
            if any(shares[1:])
        ]


def drift_word(drift: Drift) -> str:
    """The verdict, for a table."""
    if drift.verdict == Verdict.FAULT:
        return "large shift" if drift.shift.psi >= LARGE_SHIFT else "some shift"
    return "stable" if drift.verdict == Verdict.SOUND else drift.verdict.value


class MovementCounter:
    """Takes rows a batch at a time, and needs no labels.

    The score is the probability of the `positive` class, or else of the likeliest.
    """

    def __init__(self, model: Model, positive: int | None) -> None:
        self._columns, self._positive, training = model.columns, positive, model.training
        self._unseen: dict[str, Counter[str]] = defaultdict(Counter)
        self._rows = self._rows_with_unseen = 0
        self._absent: frozenset[str] = frozenset()
        self._counters: list[NumberCounter | CategoryCounter] = []
        if training is not None:
            scores = training.scores[-1 if positive is None else positive]
            self._counters = [_counter(c, at, training) for at, c in enumerate(self._columns)]
            self._counters.append(NumberCounter(SCORE_NAME, _bins(scores), scores, has_range=False))

    def add(
        self,
        frame: pd.DataFrame,
        numbers: dict[int, np.ndarray],
        codes: np.ndarray,
        probabilities: np.ndarray,
        counts: np.ndarray | None = None,
    ) -> None:
        """`numbers` are `numbers_of` the frame. `counts` say how many rows a line stands for."""
        self._rows += len(frame) if counts is None else int(counts.sum())
        self._absent = absent_from(frame)
        self._note_unseen(frame, codes, counts)
        if not self._counters:
            return
        for at, (column, states) in enumerate(zip(self._columns, codes, strict=True)):
            if column.name in self._absent:
                continue
            cells = as_read(column, numbers[at], states) if column.is_numeric else states
            # Training did not count the missing cells of such a column's states either.
            has_gaps = column.sums_out_missing and not column.is_numeric
            kept = ~_expected_gaps(column, frame.iloc[:, at]) if has_gaps else slice(None)
            self._counters[at].add(cells[kept], None if counts is None else counts[kept])
        self._counters[-1].add(score_of(probabilities, self._positive), counts)

    def absorb(self, other: Self) -> None:
        """Add the rows of another counter of the same model."""
        self._absent |= other._absent
        self._rows += other._rows
        self._rows_with_unseen += other._rows_with_unseen
        for name, values in other._unseen.items():
            self._unseen[name].update(values)
        pairs: Any = zip(self._counters, other._counters, strict=True)
        for own, theirs in pairs:
            own.absorb(theirs)

    def forget_rare_values(self, most: int) -> None:
        """Count a feature's unseen values together, but for the commonest so many."""
        for name, values in self._unseen.items():
            if len(values) > most + 1:
                total, _ = values.total(), values.pop(OTHER_VALUES, 0)
                self._unseen[name] = kept = Counter(dict(values.most_common(most)))
                kept[OTHER_VALUES] = total - kept.total()

    def result(self, among: int = 1) -> Movement:
        """Of the rows so far, which are one `among` so many sets that are tested."""
        unseen = {name: values.most_common() for name, values in self._unseen.items()}
        for values in unseen.values():
            values.sort(key=lambda value: value[0] == OTHER_VALUES)
        absent = {at: c.name for at, c in enumerate(self._columns) if c.name in self._absent}
        drifts = drifts_of([c for at, c in enumerate(self._counters) if at not in absent], among)
        score = drifts.pop() if drifts else None
        return Movement(
            unseen, self._rows, self._rows_with_unseen, drifts, score, (*absent.values(),)
        )

    def _note_unseen(
        self, frame: pd.DataFrame, codes: np.ndarray, counts: np.ndarray | None
    ) -> None:
        is_given = [column.name not in self._absent for column in self._columns]
        features = np.flatnonzero((codes.min(axis=1) == UNSEEN) & is_given)
        is_unseen = codes[features] == UNSEEN
        for at, rows in zip(features, is_unseen, strict=True):
            rows &= ~_expected_gaps(self._columns[at], frame.iloc[:, at])
        features, is_unseen = features[is_unseen.any(axis=1)], is_unseen[is_unseen.any(axis=1)]
        self._rows_with_unseen += rows_among(is_unseen.any(axis=0), counts)
        for at, rows in zip(features, is_unseen, strict=True):
            values = self._unseen[self._columns[at].name]
            found, distinct = pd.factorize(frame.iloc[:, at][rows], use_na_sentinel=False)
            totals = np.bincount(found, None if counts is None else counts[rows])
            for value, count in zip(distinct, totals, strict=True):
                values[MISSING_NAME if pd.isna(value) else str(plain(value))] += int(count)


def _expected_gaps(column: Column, cells: pd.Series) -> np.ndarray:
    """The missing cells of a column that was learned from available cases. They are nothing new."""
    return cells.isna().to_numpy() if column.sums_out_missing else np.zeros(len(cells), bool)


def _counter(column: Column, at: int, training: TrainingSummary) -> NumberCounter | CategoryCounter:
    if spread := training.spreads.get(at):
        return NumberCounter(column.name, _bins(spread, column), spread)
    return CategoryCounter(column.name, [*column.state_names, UNSEEN_NAME], training.rows_in(at))


def _bins(spread: Spread, column: Column | None = None) -> list[str]:
    """New rows may lie below the training range, so the first bin is named as an open one."""
    intervals = interval_labels(spread.cuts, column, replace(spread, low=-np.inf))
    return [*intervals, *(str(plain(code)) for code in spread.special), MISSING_NAME]
