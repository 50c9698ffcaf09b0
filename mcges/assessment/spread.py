"""The distribution of a number, small enough to keep in a model file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True, eq=False)
class Spread:
    """A number's range, its deciles, and the rows between them, with the missing ones last.

    It has bins of its own, as a model may cut a number coarsely, or not at all.
    """

    low: float
    high: float
    cuts: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(
        cls,
        numbers: np.ndarray,
        sample: slice | np.ndarray = slice(None),
        counts: np.ndarray | None = None,
    ) -> "Spread":
        """The cuts come from `numbers[sample]`, and all else from every number.

        `counts` say how many rows each number stands for.
        """
        order = np.argsort(numbers[sample])
        order = order[: np.searchsorted(numbers[sample][order], np.nan)]
        known = deciles = numbers[sample][order]
        if len(known):
            ends = np.arange(len(known)) + 1 if counts is None else counts[sample][order].cumsum()
            deciles = known[np.searchsorted(ends, (DECILES * (ends[-1] - 1)).astype(int), "right")]
        low, high = np.nan_to_num([np.fmin.reduce(numbers), np.fmax.reduce(numbers)]).tolist()
        # A cut at the largest value parts nothing, so it moves down to the next.
        below = known[known < high][-1:]
        cuts = np.unique(np.minimum(deciles, below)) if len(below) else below
        return cls(low, high, cuts, _rows_between(cuts, numbers, counts))

    def count(self, numbers: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        """The `rows` of other numbers, in these bins."""
        return _rows_between(self.cuts, numbers, counts)

    def is_outside(self, numbers: np.ndarray) -> np.ndarray:
        return (numbers < self.low) | (numbers > self.high)

    def to_record(self) -> dict[str, Any]:
        cuts, rows = self.cuts.tolist(), self.rows.tolist()
        return {"low": self.low, "high": self.high, "cuts": cuts, "rows": rows}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Spread":
        cuts, rows = np.array(record["cuts"], float), np.array(record["rows"], np.int64)
        if rows.shape != (len(cuts) + 2,) or rows.min() < 0 or not (np.diff(cuts) > 0).all():
            raise ValueError("a distribution in the training summary is not valid")
        return cls(float(record["low"]), float(record["high"]), cuts, rows)


def _rows_between(cuts: np.ndarray, numbers: np.ndarray, counts: np.ndarray | None) -> np.ndarray:
    """With so few cuts, a comparison with each is several times quicker than a search."""
    numbers = np.ascontiguousarray(numbers)
    at_most = [rows_among(numbers <= cut, counts) for cut in (*cuts, np.inf)]
    return np.diff([0, *at_most, len(numbers) if counts is None else int(counts.sum())])


def rows_among(chosen: np.ndarray, counts: np.ndarray | None) -> int:
    """How many rows the chosen lines stand for."""
    return int(np.count_nonzero(chosen) if counts is None else counts @ chosen)
