"""The questions that a tree may ask of a row, and those that a table offers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcges.tables.encoding.column import Column, Value, as_numbers


@dataclass(frozen=True, eq=False)
class Split:
    """Is a numeric feature at most `threshold`, or does a nominal one have the state `state`?

    `missing` answers for a missing number. It is None where training saw none, and such a row goes
    down both branches. A threshold of infinity asks only whether the number is present.
    """

    column: Column
    position: int  # of the column in the table
    threshold: float | None = None
    state: int | None = None
    missing: bool | None = None

    @property
    def feature(self) -> str:
        """The name of the column that the question is about."""
        return self.column.name

    @property
    def value(self) -> Value | None:
        """The value that a nominal split asks for; None if it asks for a missing cell."""
        values = self.column.values or ()
        return values[self.state] if self.state is not None and self.state < len(values) else None

    def answers(self, cells: np.ndarray) -> np.ndarray:
        """True where the answer is yes, for one feature's cells as `cells_of` gives them."""
        if self.threshold is None:
            return cells == self.state
        return ~(cells > self.threshold) if self.missing else cells <= self.threshold

    def condition(self, answer: bool = True) -> str:
        """What an answer says of the feature, without its name."""
        if self.threshold == math.inf or (self.threshold is None and self.value is None):
            return "is missing" if answer == (self.threshold is None) else "is not missing"
        if self.threshold is None:
            if not answer and self.column.n_states == 2 and not self.column.has_missing:
                return f"= {self.column.state_names[self.state == 0]}"
            return f"{'=' if answer else '!='} {self.value}"
        number = repr(self.threshold).removesuffix(".0")
        return f"{'<=' if answer else '>'} {number}" + " or missing" * (self.missing == answer)

    def __repr__(self) -> str:
        return f"{self.feature} {self.condition()}"


def cells_of(columns: Sequence[Column], frame: pd.DataFrame) -> np.ndarray:
    """[feature, row]: a number or a state. NaN is a missing number or an unseen value."""
    cells = np.empty((len(columns), len(frame)))
    for row, column, (_, series) in zip(cells, columns, frame.items(), strict=True):
        if column.is_numeric:
            row[:] = as_numbers(series)
        else:
            states = column.encode(series)
            row[:] = np.where(states < 0, np.nan, states)
    return cells


def split_runs(
    column: Column, position: int, cells: np.ndarray, weights: np.ndarray, limit: int
) -> Iterator[list[Split]]:
    """A feature's splits, in runs within which each says yes to all that the one before does."""
    present = ~np.isnan(cells)
    distinct, positions = np.unique(cells[present], return_inverse=True)
    totals = np.bincount(positions, weights[present])
    if not column.is_numeric:
        commonest = np.sort(np.argsort(-totals, kind="stable")[:limit])
        for state in distinct[commonest[:1] if len(distinct) == 2 else commonest]:
            yield [Split(column, position, state=int(state))]
        return
    thresholds = _thresholds(distinct, totals, limit)
    if present.all():
        yield [Split(column, position, threshold) for threshold in thresholds]
    else:
        yield [Split(column, position, at, missing=False) for at in (*thresholds, math.inf)]
        yield [Split(column, position, at, missing=True) for at in thresholds]


def _thresholds(distinct: np.ndarray, totals: np.ndarray, limit: int) -> list[float]:
    """One in each gap between values or, past the limit, in the gaps at evenly spaced quantiles."""
    gaps = np.arange(len(distinct) - 1)
    if len(gaps) > limit:
        quantiles = np.linspace(0, totals.sum(), limit + 2)[1:-1]
        gaps = np.unique(np.searchsorted(totals.cumsum(), quantiles).clip(max=gaps[-1]))
    return list(map(_between, distinct[gaps].tolist(), distinct[gaps + 1].tolist()))


def _between(low: float, high: float) -> float:
    """The midpoint, rounded as far as it stays central, so that a tree prints as it acts."""
    middle, slack = low / 2 + high / 2, high / 20 - low / 20
    for digits in range(1, 17):
        rounded = float(f"{middle:.{digits}g}")
        if abs(rounded - middle) <= slack and low <= rounded < high:
            return rounded
    return low
