"""Narrow bins that ignore the class, for learners that smooth or merge neighbouring ones."""

from dataclasses import replace

import numpy as np

from mcges.tables.encoding.column import as_numbers
from mcges.tables.encoding.training import TrainingData


def with_fine_bins(data: TrainingData, n_bins: int) -> TrainingData:
    """The same rows, with each numeric column cut afresh into at most `n_bins` bins."""
    columns, node_codes = list(data.columns), data.node_codes.copy()
    for node, (_, cells) in enumerate(data.frame.items()):
        if columns[node].is_numeric:
            cuts = fine_cuts(as_numbers(cells), data.weights, n_bins)
            columns[node] = replace(columns[node], cuts=tuple(cuts.tolist()))
            node_codes[node] = columns[node].encode(cells)
    return replace(data, columns=tuple(columns), node_codes=node_codes)


def fine_cuts(values: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """Half-way between equal frequency, which blurs the tails, and equal width."""
    present = ~np.isnan(values)
    distinct, rank = np.unique(values[present], return_inverse=True)
    above = np.arange(1, len(distinct))
    if len(distinct) > n_bins:
        places = mid_ranks(np.bincount(rank, weights[present])) + _unit_scale(distinct / 2)
        above = np.unique(np.searchsorted(places / 2, np.arange(1, n_bins) / n_bins))
    low, high = distinct[above - 1], distinct[above]
    midpoints = low / 2 + high / 2
    return np.where(midpoints < high, midpoints, low)  # adjacent floats have no midpoint


def mid_ranks(counts: np.ndarray) -> np.ndarray:
    """Where each of several ordered values lies among the rows, from 0 to 1."""
    return _unit_scale(np.cumsum(counts) - counts / 2)


def _unit_scale(ascending: np.ndarray) -> np.ndarray:
    return (ascending - ascending[0]) / (ascending[-1] - ascending[0] or 1)
