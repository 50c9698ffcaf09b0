"""The 0-1 loss divided into bias and variance, from several predictions of each row.

A row has one label, so noise cannot be told from bias, and counts as bias.
"""

from dataclasses import dataclass

import numpy as np

from mcges.assessment.predictions import Predictions


@dataclass(frozen=True)
class Decomposition:
    """Means over the `rows` that were predicted at least twice. Each pair adds up to `error`."""

    rows: int
    error: float
    bias: float
    """Kohavi and Wolpert's (1996) squared bias, and their variance."""
    variance: float
    webb_bias: float
    """Webb's (2000): the errors that are a row's commonest prediction, and then the others."""
    webb_variance: float


def decompose(rows: np.ndarray, given: Predictions, n_classes: int) -> Decomposition | None:
    """`rows` says which row each prediction is of. None if no row has two."""
    _, first, row_of = np.unique(rows, return_index=True, return_inverse=True)
    cells = row_of * n_classes + given.predicted
    votes = np.bincount(cells, minlength=len(first) * n_classes).reshape(-1, n_classes)
    if not (is_repeated := votes.sum(axis=1) > 1).any():
        return None
    votes, each = votes[is_repeated], given.of_rows(first[is_repeated])
    times = votes.sum(axis=1)
    shares, is_wrong = votes / times[:, None], np.arange(n_classes) != each.truth[:, None]
    error = each.mean((shares * is_wrong).sum(axis=1))
    # Without n / (n - 1), few repeats would pass some of the variance off as bias.
    variance = each.mean((1 - (shares**2).sum(axis=1)) / 2 * times / (times - 1))
    is_commonest = votes == votes.max(axis=1, keepdims=True)  # those that tie count equally
    central = each.mean((shares * is_wrong * is_commonest).sum(axis=1) / is_commonest.sum(axis=1))
    return Decomposition(len(votes), error, error - variance, variance, central, error - central)
