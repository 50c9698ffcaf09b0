"""Fayyad and Irani's (1993) discretisation by minimum description length."""

import math

import numpy as np

# Entropies this close are equal, and the lower cut wins: rounding must not choose.
ENTROPY_TOLERANCE = 1e-12


def mdl_cuts(values: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The ascending cut points of one column. `y` holds class codes; NaN values are left out."""
    present = ~np.isnan(values)
    distinct, rank = np.unique(values[present], return_inverse=True)
    if len(distinct) < 2:
        return np.empty(0)
    n_classes = int(y.max()) + 1
    counts = np.bincount(
        rank * n_classes + y[present],
        weights=None if weights is None else weights[present],
        minlength=len(distinct) * n_classes,
    ).reshape(-1, n_classes)
    starts = _run_starts(counts)
    above = starts[_accepted_splits(np.add.reduceat(counts, starts))]
    low, high = distinct[above - 1], distinct[above]
    midpoints = low / 2 + high / 2
    return np.where(midpoints < high, midpoints, low)  # adjacent floats have no midpoint


def _run_starts(counts: np.ndarray) -> np.ndarray:
    """Values of one class alone form a run, and the best cut is never inside one (Theorem 1)."""
    only_class = np.where((counts > 0).sum(axis=1) == 1, counts.argmax(axis=1), -1)
    continues = (only_class[1:] == only_class[:-1]) & (only_class[1:] >= 0)
    return np.flatnonzero(np.concatenate([[True], ~continues]))


def _accepted_splits(counts: np.ndarray) -> list[int]:
    splits, pending = [], [(0, len(counts))]
    while pending:
        start, stop = pending.pop()
        if stop - start > 1 and (n_left := _best_split(counts[start:stop])):
            splits.append(start + n_left)
            pending += [(start, start + n_left), (start + n_left, stop)]
    return sorted(splits)


def _best_split(counts: np.ndarray) -> int:
    """How many runs lie left of the best cut, or 0 where it does not pay for its description."""
    left = np.cumsum(counts[:-1], axis=0)
    right = np.cumsum(counts[:0:-1], axis=0)[::-1]
    whole = counts.sum(axis=0)
    n = whole.sum()
    if n <= 1:
        return 0
    entropy_after = (_total_bits(left) + _total_bits(right)) / n
    best = int(np.argmax(entropy_after <= entropy_after.min() + ENTROPY_TOLERANCE))
    gain = _total_bits(whole) / n - entropy_after[best]
    delta = (
        math.log2(3 ** int(np.count_nonzero(whole)) - 2)
        - _classes_times_entropy(whole)
        + _classes_times_entropy(left[best])
        + _classes_times_entropy(right[best])
    )
    pays = gain > ENTROPY_TOLERANCE and gain > (math.log2(n - 1) + delta) / n
    return best + 1 if pays else 0


def _total_bits(counts: np.ndarray) -> np.ndarray:
    from scipy.special import xlogy  # slow to import, and predicting has no need of it

    n = counts.sum(axis=-1)
    return (xlogy(n, n) - xlogy(counts, counts).sum(axis=-1)) / math.log(2)


def _classes_times_entropy(counts: np.ndarray) -> float:
    return float(np.count_nonzero(counts) * _total_bits(counts) / counts.sum())
