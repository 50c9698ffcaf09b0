"""Columns that would make a result look better than it is."""

import math

import numpy as np
import pandas as pd

from mcges.errors import Option
from mcges.tables.columns.doubts import Doubts
from mcges.tables.columns.kinds import FEW

ROWS_JUDGED = 20_000
ERRORS_LEFT = 0.05  # of those made by always answering with the commonest class


def warn_of_leaks(source: str, features: pd.DataFrame, labels: pd.Series, doubts: Doubts) -> None:
    """Name each feature that alone all but decides the class. Only the user knows if it may."""
    rows = np.random.default_rng(0).permutation(len(labels))[:ROWS_JUDGED]
    y = labels.array.codes[rows].astype(np.int64)
    baseline = int(len(y) - np.bincount(y).max())
    if baseline < FEW and math.comb(len(y), baseline) < 10**6:  # a column could do it by chance
        return
    for name, cells in features.items():
        is_numeric = cells.dtype.kind == "f"
        values = cells.to_numpy()[rows] if is_numeric else cells.array.codes[rows]
        by_value, by_range = _errors(values, y, baseline / len(y))
        if (min(by_value, by_range) if is_numeric else by_value) <= ERRORS_LEFT * baseline:
            doubts.tell(
                "leak",
                name,
                f"{source}: the column {name!r} alone all but decides {labels.name!r}. If it is "
                "known only once the class is, it is a leak, and the accuracy will not hold: use ",
                Option("drop", [name]),
                ". If it is known beforehand, say so with ",
                Option("keep", [name]),
                ".",
            )


def _errors(values: np.ndarray, y: np.ndarray, error_rate: float) -> tuple[float, float]:
    """The errors of a rule that answers by value, and of one that answers by ranges of values.

    Neither may just learn the rows by heart: a value seen once counts as a guess, and a range
    beyond one for each class as half an error.
    """
    distinct, rank = np.unique(values, return_inverse=True)  # NaN is one value, the last
    n_classes = y.max() + 1
    pairs, counts = np.unique(rank * n_classes + y, return_counts=True)
    order = np.lexsort((counts, pairs // n_classes))
    commonest = order[np.diff(pairs[order] // n_classes, append=len(distinct)) > 0]
    errors = len(y) - counts[commonest].sum()
    n_ranges = 1 + np.count_nonzero(np.diff(pairs[commonest] % n_classes))
    n_once = np.count_nonzero(np.bincount(rank) == 1)
    return errors + error_rate * n_once, errors + max(n_ranges - n_classes, 0) / 2
