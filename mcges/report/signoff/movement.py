"""New rows against a model's training rows: what has shifted, and what was never seen."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcges.assessment.drift import Shift
from mcges.assessment.spread import Spread, rows_among
from mcges.model.base import Model
from mcges.model.training import hashes_of, numbers_of, score_of
from mcges.report.signoff.bins import interval_labels
from mcges.tables.encoding.column import MISSING_NAME, UNSEEN, Column, plain

UNSEEN_NAME = "(not seen in training)"


@dataclass(frozen=True, eq=False)
class Movement:
    """Only `unseen` is known of a model that has no training summary."""

    unseen: dict[str, list[tuple[str, int]]]
    """For each feature that has any: such values with their rows, the commonest first."""
    rows_with_unseen: int
    features: list[Shift]
    outside: dict[str, int]
    """The rows in which a number lies beyond its range in training."""
    score: Shift | None = None
    overlap: float = 0.0
    """The share of the rows that the model was trained on."""


class MovementCounter:
    """Takes the rows a batch at a time, so that a file need not fit in memory."""

    def __init__(self, model: Model) -> None:
        self._columns, self._training = model.columns, model.training
        self._rows: dict[int, np.ndarray] = {}
        self._unseen: dict[str, Counter[str]] = defaultdict(Counter)
        self._outside: Counter[str] = Counter()
        self._rows_with_unseen = 0
        self._hashes: list[np.ndarray] = []

    def add(
        self, frame: pd.DataFrame, codes: np.ndarray, truth: np.ndarray, counts: np.ndarray | None
    ) -> None:
        """`counts` say how many rows each line stands for."""
        self._note_unseen(frame, codes, counts)
        if self._training is None:
            return
        numbers = numbers_of(self._columns, frame)
        self._hashes.append(hashes_of(numbers, codes, truth, counts))
        for at, column in enumerate(self._columns):
            if spread := self._training.spreads.get(at):
                rows = spread.count(numbers[at], counts)
                self._outside[column.name] += rows_among(spread.is_outside(numbers[at]), counts)
            else:
                rows = np.roll(np.bincount(codes[at] + np.intp(1), counts, column.n_states + 1), -1)
            self._rows[at] = self._rows.get(at, 0) + rows

    def result(
        self, probabilities: np.ndarray, positive: int | None, counts: np.ndarray | None
    ) -> Movement:
        unseen = {name: values.most_common() for name, values in self._unseen.items()}
        if (training := self._training) is None:
            return Movement(unseen, self._rows_with_unseen, [], {})
        features = [
            _shift(column.name, training.spreads[at], self._rows[at], column)
            if column.is_numeric
            else Shift(
                column.name,
                [*column.state_names, UNSEEN_NAME],
                np.append(training.rows_in(at), 0),
                self._rows[at],
            )
            for at, column in enumerate(self._columns)
        ]
        scores = training.scores[-1 if positive is None else positive]
        return Movement(
            unseen,
            self._rows_with_unseen,
            features,
            dict(self._outside),
            _shift("(score)", scores, scores.count(score_of(probabilities, positive), counts)),
            training.fingerprint.overlap(np.hstack(self._hashes)),
        )

    def _note_unseen(
        self, frame: pd.DataFrame, codes: np.ndarray, counts: np.ndarray | None
    ) -> None:
        features = np.flatnonzero(codes.min(axis=1) == UNSEEN)
        is_unseen = codes[features] == UNSEEN
        self._rows_with_unseen += rows_among(is_unseen.any(axis=0), counts)
        for at, rows in zip(features, is_unseen, strict=True):
            values = self._unseen[self._columns[at].name]
            found, distinct = pd.factorize(frame.iloc[:, at][rows], use_na_sentinel=False)
            totals = np.bincount(found, None if counts is None else counts[rows])
            for value, count in zip(distinct, totals, strict=True):
                values[MISSING_NAME if pd.isna(value) else str(plain(value))] += int(count)


def _shift(name: str, spread: Spread, rows: np.ndarray, column: Column | None = None) -> Shift:
    return Shift(name, [*interval_labels(spread.cuts, column), MISSING_NAME], spread.rows, rows)
