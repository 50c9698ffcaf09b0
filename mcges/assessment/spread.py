"""The distribution of a number, small enough to keep in a model file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcges.assessment.disclosure import FEWEST_ROWS

BINS = 10
FEWEST_BINS = 5  # for the rows beside a spike, however small a part they are
SPIKE = 0.15  # of the rows: a value so common would swallow a decile
OUTER_SPIKE, OUTER_VALUES = 0.03, 3  # less will do at either end, where codes such as -9 lie


@dataclass(frozen=True, eq=False)
class Spread:
    """A number's range, and its rows in about ten bins. A very common value has one to itself.

    It has bins of its own, as a model may cut a number coarsely, or not at all.
    """

    low: float
    high: float
    cuts: np.ndarray
    rows: np.ndarray
    """In each interval, then with each of the `special` codes, and last the missing ones."""
    special: tuple[float, ...] = ()
    """Numbers that measure nothing. They lie in no interval, and do not widen the range."""
    is_whole: bool = False
    """Whether it is known to have had no fractions."""

    @classmethod
    def of(
        cls,
        numbers: np.ndarray,
        sample: slice | np.ndarray = slice(None),
        counts: np.ndarray | None = None,
        special: Sequence[float] = (),
    ) -> Spread:
        """The cuts come from `numbers[sample]`, and all else from every number.

        `counts` say how many rows each number stands for.
        """
        measured = _without(special, numbers)
        low, high = np.nan_to_num([np.fmin.reduce(measured), np.fmax.reduce(measured)]).tolist()
        cuts = _cuts(measured[sample], None if counts is None else counts[sample], high)
        rows, is_whole = (
            _rows_in(cuts, special, numbers, counts),
            not (np.floor(measured) < measured).any(),
        )
        return cls(low, high, cuts, rows, tuple(special), is_whole)

    def count(self, numbers: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        """The `rows` of other numbers, in these bins."""
        return _rows_in(self.cuts, self.special, numbers, counts)

    def is_outside(self, numbers: np.ndarray, widths: float = 0.0) -> np.ndarray:
        """Which numbers lie beyond the range, by more than so many times its width."""
        measured, slack = _without(self.special, numbers), widths * (self.high - self.low)
        return (measured < self.low - slack) | (measured > self.high + slack)

    def to_record(self) -> dict[str, Any]:
        """What the model file holds."""
        bins = {"cuts": self.cuts.tolist(), "rows": self.rows.tolist(), "special": [*self.special]}
        return {"low": self.low, "high": self.high, **bins, "is_whole": self.is_whole}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Spread:
        """Raises ValueError for a damaged record."""
        cuts, rows = np.array(record["cuts"], float), np.array(record["rows"], np.int64)
        special = tuple(map(float, record.get("special", ())))
        has_shape = rows.shape == (len(cuts) + len(special) + 2,)
        if not has_shape or rows.min() < 0 or not (np.diff(cuts) > 0).all():
            raise ValueError("a distribution in the training summary is not valid")
        ends = float(record["low"]), float(record["high"])
        return cls(*ends, cuts, rows, special, bool(record.get("is_whole")))


def _without(special: Sequence[float], numbers: np.ndarray) -> np.ndarray:
    return np.where(np.isin(numbers, special), np.nan, numbers) if special else numbers


def _cuts(numbers: np.ndarray, counts: np.ndarray | None, high: float) -> np.ndarray:
    """On both sides of each spike, and at quantiles of the other rows."""
    is_known = ~np.isnan(numbers)
    values, places = np.unique(numbers[is_known], return_inverse=True)
    if not len(below := values[values < high]):
        return below
    rows = np.bincount(places, None if counts is None else counts[is_known])
    spikes = _spikes(rows)
    others = np.where(np.isin(np.arange(len(rows)), spikes), 0, rows).cumsum()
    n_bins = max(round(BINS * others[-1] / rows.sum()), FEWEST_BINS) if others[-1] else 1
    ranks = (np.arange(1, n_bins) / n_bins * (others[-1] - 1)).astype(int)
    at = np.concatenate([np.searchsorted(others, ranks, "right"), spikes, spikes[spikes > 0] - 1])
    # A cut at the largest value parts nothing, so it moves down to the next.
    return np.unique(np.minimum(values[at], below[-1]))


def _spikes(rows: np.ndarray) -> np.ndarray:
    least = np.full(len(rows), SPIKE)
    least[:OUTER_VALUES] = least[-OUTER_VALUES:] = OUTER_SPIKE
    return np.flatnonzero((rows >= least * rows.sum()) & (rows >= FEWEST_ROWS))


def _rows_in(
    cuts: np.ndarray, special: Sequence[float], numbers: np.ndarray, counts: np.ndarray | None
) -> np.ndarray:
    """With so few cuts, a comparison with each is several times quicker than a search."""
    measured = np.ascontiguousarray(_without(special, numbers))
    at_most = [rows_among(measured <= cut, counts) for cut in (*cuts, np.inf)]
    known = [*np.diff([0, *at_most]), *(rows_among(numbers == code, counts) for code in special)]
    return np.array([*known, (len(numbers) if counts is None else int(counts.sum())) - sum(known)])


def rows_among(chosen: np.ndarray, counts: np.ndarray | None) -> int:
    """How many rows the chosen lines stand for."""
    return int(np.count_nonzero(chosen) if counts is None else counts @ chosen)
