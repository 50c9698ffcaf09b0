"""Keeping the outcomes of a few people out of what is shared: files, scorecards and pages."""

import numpy as np

FEWEST_ROWS = 5  # whose outcomes may be told together
FEWEST_OF_A_CLASS = 3  # with fewer, the class's effects would spell out its rows
DECIMALS = 12


def withheld(rows: np.ndarray) -> np.ndarray:
    """Which groups' outcomes must not be told apart, given the rows in each.

    Those of too few rows, and then the next smallest, until the totals less all the other groups
    would not give a few rows' outcomes away either.
    """
    hidden = (rows > 0) & (rows < FEWEST_ROWS)
    others = np.flatnonzero(rows >= FEWEST_ROWS)
    if 0 < rows[hidden].sum() < FEWEST_ROWS and len(others):
        hidden[others[rows[others].argmin()]] = True
    return hidden


def pooled(counts: np.ndarray, rows: np.ndarray, class_rows: np.ndarray) -> np.ndarray:
    """Counts by [group, class], in which the `withheld` groups all have their common shares.

    So do the withheld classes, or the counts of a class of one would spell out its row.
    """
    return _pooled_rows(_pooled_rows(counts, rows).T, class_rows).T


def _pooled_rows(counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    hidden = withheld(rows)
    if not hidden.any():
        return counts
    counts, shares = counts.astype(float), counts[hidden].sum(axis=0) / counts[hidden].sum()
    counts[hidden] = np.outer(counts[hidden].sum(axis=1), shares).round(DECIMALS)
    return counts
