"""Keeping the outcomes of a few people out of what is shared: files, scorecards and pages."""

from bisect import bisect_left

import numpy as np

FEWEST_ROWS = 5  # whose outcomes may be told together
FEWEST_OF_A_CLASS = 3  # with fewer, the class's effects would spell out its rows
DECIMALS = 12


def far_enough_apart(cuts: np.ndarray, total: float, least: float = FEWEST_ROWS) -> np.ndarray:
    """Which cuts through ordered rows may be shown, so that no piece holds under `least` rows.

    Each cut is the number of rows before it. Of two that are too close, the one listed first stays.
    """
    shown, kept = [0.0, float(total)], np.zeros(len(cuts), bool)
    for at, cut in enumerate(cuts.tolist()):
        place = min(bisect_left(shown, cut), len(shown) - 1)
        if shown[place] == cut:
            kept[at] = True
        elif min(cut - shown[place - 1], shown[place] - cut) >= least:
            kept[at] = True
            shown.insert(place, cut)
    return kept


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
