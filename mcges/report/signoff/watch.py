"""Counting new rows by period, in memory that does not grow with their number."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.assessment.predictions import Predictions
from mcges.assessment.quality import Quality
from mcges.model.base import GraphModel, Model
from mcges.model.profiling import numbers_of, score_of
from mcges.report.signoff.movement import Movement, MovementCounter
from mcges.tables.encoding.column import UNSEEN, encode
from mcges.tables.periods import Periods

MOST_UNSEEN_VALUES = 200  # of one feature in one period
MOST_PROBABILITIES = 1_000_000  # of labelled rows; beyond that, a random part of them is kept
PARTS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Period:
    """What was seen of one period's rows."""

    name: str
    movement: Movement
    mean_score: float
    mean_parts: np.ndarray
    """[feature, class], or zeros for a model that has no parts."""
    labelled: int
    quality: Quality | None
    """None if so few rows have labels that it would tell their outcomes."""


@dataclass(eq=False)
class _Totals:
    movement: MovementCounter
    parts: np.ndarray
    score: float = 0.0
    labelled: int = 0

    def absorb(self, other: _Totals) -> None:
        self.movement.absorb(other.movement)
        self.parts += other.parts
        self.score += other.score
        self.labelled += other.labelled


class _LabelledRows:
    """All of them or, once they are too many, a random `share`."""

    def __init__(self) -> None:
        self.share, self._random = 1.0, np.random.default_rng(0)
        self._parts: list[tuple[np.ndarray, np.ndarray, Predictions]] = []

    def add(self, moments: np.ndarray, given: Predictions) -> None:
        self._parts.append(self._drawn(self._random.random(len(moments)), moments, given))
        while sum(len(lots) for lots, *_ in self._parts) * len(given.class_weights) > (
            MOST_PROBABILITIES
        ):
            self.share /= 2
            self._parts = [self._drawn(*self._joined())]

    def by_period(self, periods: Periods) -> dict[int, Predictions]:
        if not self._parts:
            return {}
        _, moments, given = self._joined()
        return {start: given.of_rows(rows) for start, rows in _rows_by(periods.starts(moments))}

    def _joined(self) -> tuple[np.ndarray, np.ndarray, Predictions]:
        lots, moments, given = zip(*self._parts, strict=True)
        return np.concatenate(lots), np.concatenate(moments), Predictions.pooled(given)

    def _drawn(
        self, lots: np.ndarray, moments: np.ndarray, given: Predictions
    ) -> tuple[np.ndarray, np.ndarray, Predictions]:
        rows = np.flatnonzero(lots < self.share)
        return lots[rows], moments[rows], given.of_rows(rows)


class Watch:
    """Takes rows a batch at a time. The score is as for `MovementCounter`."""

    def __init__(self, model: Model, positive: int | None, periods: Periods) -> None:
        self.model, self.positive, self.periods = model, positive, periods
        self._totals: dict[int, _Totals] = {}
        self._labelled = _LabelledRows()

    @property
    def share_measured(self) -> float:
        """Of the labelled rows."""
        return self._labelled.share

    def add(self, frame: pd.DataFrame, moments: np.ndarray, truth: np.ndarray) -> None:
        """`moments` are from `periods`, and `truth` is `UNSEEN` where a row has no label."""
        self._regroup()
        step = max(PARTS_AT_ONCE // (len(self.model.columns) * len(self.model.classes)), 1)
        for start in range(0, len(frame), step):
            rows = slice(start, start + step)
            self._add(frame.iloc[rows], moments[rows], truth[rows])

    def result(self) -> list[Period]:
        """The periods in order. They share one chance of a false alarm, however many they are."""
        labelled, found = self._labelled.by_period(self.periods), []
        for start, name in self.periods.named(list(self._totals)).items():
            totals, given = self._totals[start], labelled.get(start)
            moved = totals.movement.result(among=len(self._totals))
            means = totals.score / moved.rows, totals.parts / moved.rows
            quality = Quality(given, self.positive) if given and given.rows >= FEWEST_ROWS else None
            found.append(Period(name, moved, *means, totals.labelled, quality))
        return found

    def _add(self, frame: pd.DataFrame, moments: np.ndarray, truth: np.ndarray) -> None:
        model = self.model
        codes, numbers = encode(model.columns, frame), numbers_of(model.columns, frame)
        log_posterior = model.log_posterior(frame, codes)
        chances, has_label = np.exp(log_posterior), truth != UNSEEN
        parts = model.parts(codes).transpose(1, 0, 2) if isinstance(model, GraphModel) else None
        scores = score_of(chances, self.positive)
        for start, rows in _rows_by(self.periods.starts(moments)):
            totals = self._totals.get(start) or self._totals.setdefault(start, self._no_rows())
            own = {at: values[rows] for at, values in numbers.items()}
            totals.movement.add(frame.take(rows), own, codes.take(rows, 1), chances[rows])
            totals.movement.forget_rare_values(MOST_UNSEEN_VALUES)
            totals.score += float(scores[rows].sum())
            totals.labelled += int(has_label[rows].sum())
            if parts is not None:
                totals.parts += np.ones(len(rows)) @ parts.take(rows, 1)
        if len(rows := np.flatnonzero(has_label)):
            given = Predictions(truth, model.decide(log_posterior), chances).of_rows(rows)
            self._labelled.add(moments[rows], replace(given, costs=model.costs))

    def _no_rows(self) -> _Totals:
        shape = len(self.model.columns), len(self.model.classes)
        return _Totals(MovementCounter(self.model, self.positive), np.zeros(shape))

    def _regroup(self) -> None:
        """Later dates may have made the periods longer."""
        earlier, self._totals = self._totals, {}
        starts = self.periods.starts(np.array(list(earlier), np.int64))
        for start, totals in zip(starts.tolist(), earlier.values(), strict=True):
            if self._totals.setdefault(start, totals) is not totals:
                self._totals[start].absorb(totals)


def _rows_by(keys: np.ndarray) -> list[tuple[int, np.ndarray]]:
    places, distinct = pd.factorize(keys)
    order = np.argsort(places.astype(np.int16), kind="stable")
    groups = np.split(order, np.bincount(places).cumsum()[:-1])
    return list(zip(distinct.tolist(), groups, strict=False))
