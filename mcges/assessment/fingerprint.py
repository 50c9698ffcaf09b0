"""Recognising the training rows, from a few numbers that no row can be rebuilt from.

The whole table is known by a short checksum. A part of it is known by a count sketch (Charikar,
Chen and Farach-Colton 2002): each distinct row adds 1 or -1 to one of a few sums, and the product
of two tables' sums estimates the rows that they share. The sums ignore the class, and hold under
half a bit for each row.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

ROWS_PER_SUM, MOST_SUMS = 10, 4096
CHECKSUMS = 2**20  # so few that the checksum cannot be solved for the classes
STANDARD_ERRORS = 3.1  # chance passes so many once in a thousand tables
LEAST_OVERLAP = 0.05
_ODD, _HALF, _DROPPED = np.uint64(0x9E3779B97F4A7C15), np.uint64(32), np.uint64(24)


def row_hashes(
    columns: Iterable[np.ndarray], truth: np.ndarray, counts: np.ndarray | None = None
) -> np.ndarray:
    """For each row: a 40-bit hash of its features, one of those and its class, and its count.

    `columns` hold numbers or int32 states. Numbers count to single precision, as readers of CSV
    differ in the last digit of a double.
    """
    hashes = np.ones(len(truth), np.uint64)
    for cells in columns:
        _mix(hashes, cells)
    labelled = hashes.copy()
    _mix(labelled, truth.astype(np.int32))
    times = np.ones_like(hashes) if counts is None else counts.astype(np.uint64)
    return np.array([hashes * _ODD >> _DROPPED, labelled * _ODD >> _DROPPED, times])


def _mix(hashes: np.ndarray, cells: np.ndarray) -> None:
    if cells.dtype.kind == "f":
        with np.errstate(over="ignore"):
            cells = cells.astype(np.float32)
        cells += 0  # -0.0 becomes 0.0
        np.fmin(cells, np.inf, out=cells)  # every kind of NaN becomes one value
    hashes += cells.view(np.uint32)
    hashes *= _ODD
    hashes ^= hashes >> _HALF


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """`sums` is empty for a tiny table, and for a model stored before there were any."""

    checksum: int
    sums: np.ndarray
    repeated: float
    """The chance that a new row equals some training row (Good and Turing's estimate)."""

    @classmethod
    def of(cls, hashes: np.ndarray) -> "Fingerprint":
        """From what `row_hashes` gives."""
        distinct, counts = np.unique(hashes[0], return_counts=True)
        alone = np.count_nonzero(counts == 1) - np.count_nonzero(hashes[2] > 1)
        repeated = 1 - max(int(alone), 0) / (int(hashes[2].sum()) + 1)
        sums = _sketch(distinct, min(len(distinct) // ROWS_PER_SUM, MOST_SUMS))
        return cls(_checksum(hashes), sums, float(repeated))

    def overlap(self, hashes: np.ndarray) -> float:
        """The share of these rows that were trained on, or 0 if chance explains the matches."""
        if _checksum(hashes) == self.checksum:
            return 1.0
        if not len(self.sums) or self.repeated == 1:
            return 0.0
        distinct = np.unique(hashes[0], return_counts=True)[0]  # with counts it sorts, and is quick
        sums, n = _sketch(distinct, len(self.sums)), len(distinct)
        beyond_chance = sums @ self.sums - n * self.repeated
        # The sketch's noise, and that of chance matches, whose rate is itself an estimate.
        of_chance = self.repeated * (1 - self.repeated) * (1 + 2 * n / ROWS_PER_SUM / len(sums))
        variance = n * (np.mean(self.sums**2.0) + of_chance)
        share = beyond_chance / (n * (1 - self.repeated))
        is_clear = beyond_chance > STANDARD_ERRORS * math.sqrt(variance) and share >= LEAST_OVERLAP
        return min(float(share), 1.0) if is_clear else 0.0

    def to_record(self) -> dict[str, Any]:
        """As the model file holds it."""
        return {"checksum": self.checksum, "sums": self.sums.tolist(), "repeated": self.repeated}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Fingerprint":
        """The inverse of `to_record`."""
        sums, repeated = np.array(record["sums"], np.int64), float(record["repeated"])
        if sums.ndim != 1 or not 0 < repeated <= 1:
            raise ValueError("the fingerprint of the training rows is not valid")
        return cls(int(record["checksum"]), sums, repeated)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A user's own estimator pickles its model as it stands, perhaps with hashes of rows."""
        vars(self).update(vars(self.from_record(without_rows(state))))


def without_rows(record: dict[str, Any]) -> dict[str, Any]:
    """Version 2 of the model file kept hashes of whole rows, from which they could be rebuilt."""
    if "lowest" not in record:
        return record
    return {"checksum": record["total"] % CHECKSUMS, "sums": [], "repeated": record["repeated"]}


def _checksum(hashes: np.ndarray) -> int:
    return int(hashes[1] @ hashes[2]) % CHECKSUMS


def _sketch(distinct: np.ndarray, n_sums: int) -> np.ndarray:
    if not n_sums:
        return np.zeros(0, np.int64)
    rest, is_odd = np.divmod(distinct.astype(np.int64), 2)
    return np.bincount(rest % n_sums, 2 * is_odd - 1, n_sums).astype(np.int64)
