"""Recognising the training rows without keeping them: a few of their hashes stand for them all."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

KEPT = 256
CHANCE = 1e-3
LEAST_OVERLAP = 0.05
_ODD, _HALF, _DROPPED = np.uint64(0x9E3779B97F4A7C15), np.uint64(32), np.uint64(24)
_MODULUS = 2**52  # of the sum, which JSON then holds exactly


def row_hashes(columns: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """40 bits for each row, from columns of numbers or of int32 states.

    Numbers count to single precision, as readers of CSV differ in the last digit of a double.
    """
    hashes = np.ones(n_rows, np.uint64)
    for cells in columns:
        if cells.dtype.kind == "f":
            with np.errstate(over="ignore"):
                cells = cells.astype(np.float32)
            cells += 0  # -0.0 becomes 0.0
            np.fmin(cells, np.inf, out=cells)  # every kind of NaN becomes one value
        hashes += cells.view(np.uint32)
        hashes *= _ODD
        hashes ^= hashes >> _HALF
    return hashes * _ODD >> _DROPPED


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """The sum of all hashes, and the lowest distinct ones: a sample that any table shares."""

    total: int
    lowest: np.ndarray
    repeated: float
    """The chance that a new row equals some training row (Good and Turing's estimate)."""

    @classmethod
    def of(cls, hashes: np.ndarray) -> "Fingerprint":
        ordered = np.sort(hashes)
        starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        counts = np.diff(np.append(starts, len(ordered)))
        repeated = 1 - np.count_nonzero(counts == 1) / (len(ordered) + 1)
        return cls(_total(hashes), ordered[starts[:KEPT]], float(repeated))

    def is_of(self, hashes: np.ndarray) -> bool:
        """Whether these are the very rows, in any order."""
        return _total(hashes) == self.total

    def overlap(self, hashes: np.ndarray) -> float:
        """The share of these rows that were trained on, or 0 if chance explains the matches."""
        if self.is_of(hashes):
            return 1.0
        sampled = np.unique(
            hashes if len(self.lowest) < KEPT else hashes[hashes <= self.lowest[-1]]
        )
        matches = int(np.isin(sampled, self.lowest).sum())
        share = matches / max(len(sampled), 1)
        if share <= self.repeated or _chance_of(share, len(sampled), self.repeated) > CHANCE:
            return 0.0
        excess = (share - self.repeated) / (1 - self.repeated)
        return excess if excess >= LEAST_OVERLAP and matches > 2 else 0.0

    def to_record(self) -> dict[str, Any]:
        return {"total": self.total, "lowest": self.lowest.tolist(), "repeated": self.repeated}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Fingerprint":
        lowest, repeated = np.array(record["lowest"], np.uint64), float(record["repeated"])
        if lowest.ndim != 1 or not 0 < repeated <= 1:
            raise ValueError("the fingerprint of the training rows is not valid")
        return cls(int(record["total"]), lowest, repeated)


def _total(hashes: np.ndarray) -> int:
    return int(hashes.sum()) % _MODULUS


def _chance_of(share: float, trials: int, rate: float) -> float:
    """Chernoff's bound on the chance of so high a share."""
    outcomes = ((share, rate), (1 - share, 1 - rate))
    return math.exp(-trials * sum(seen * math.log(seen / due) for seen, due in outcomes if seen))
