"""Leave-one-out with no refitting: each row is taken out of the counts that score it."""

import numpy as np

from mcges.compiled import kernel
from mcges.counts.left_out import Rows, rows_of
from mcges.counts.smoothing import ABSENT_STATE_COUNT, SMALLEST_PSEUDO_COUNT, Smoothing
from mcges.tables.encoding.training import TrainingData


def counted_rows(data: TrainingData) -> Rows:
    """`rows_of`, with the weights on the scale at which the final tables count them."""
    rows = rows_of(data)
    if data.counts is None and (data.weights != 1).any():
        return rows._replace(weights=data.weights, own=data.weights)
    return rows


@kernel
def class_table(
    numbers: np.ndarray, n_numbers: int, y: np.ndarray, weights: np.ndarray, n_classes: int
) -> np.ndarray:
    """[number, class]: the weight of the rows."""
    counts = np.zeros((n_numbers, n_classes))
    for row in range(len(y)):
        counts[numbers[row], y[row]] += weights[row]
    return counts


def others_alike(rows: Rows, numbers: np.ndarray, n_numbers: int) -> np.ndarray:
    """[row, class]: the weight of the other rows that have this row's number."""
    counts = class_table(numbers, n_numbers, rows.y, rows.weights, rows.n_classes).take(numbers, 0)
    counts[np.arange(len(numbers)), rows.y] -= rows.own
    return counts


def own_marginal(rows: Rows, states: np.ndarray, n_states: int) -> np.ndarray:
    """For each row, `marginal_of` the other rows, at the row's own state."""
    counts = np.bincount(states, rows.weights, n_states)
    others = _or_absent(counts[states] - rows.own)
    rest = _or_absent(counts).sum() - counts[states]
    return np.maximum(others / (rest + others), SMALLEST_PSEUDO_COUNT)


def left_out_prior(rows: Rows, smoothing: Smoothing) -> np.ndarray:
    """[row, class]: log P(c) from the other rows, up to a constant for each row."""
    counts = others_alike(rows, np.zeros(len(rows.y), np.uint32), 1)
    if smoothing.towards != "marginal":
        return np.log(counts + smoothing.pseudo_count([rows.n_classes]))
    marginal = _or_absent(counts) / _or_absent(counts).sum(axis=1, keepdims=True)
    return np.log(counts + np.maximum(smoothing.alpha * marginal, SMALLEST_PSEUDO_COUNT))


def _or_absent(counts: np.ndarray) -> np.ndarray:
    return np.where(counts > 0, counts, ABSENT_STATE_COUNT)
