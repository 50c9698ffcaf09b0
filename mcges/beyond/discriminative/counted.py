"""A feature's effect as naive Bayes would count it, which `blending.py` adds a share of."""

import numpy as np

from mcges.beyond.discriminative.binning import Feature
from mcges.beyond.discriminative.rows import Rows
from mcges.beyond.discriminative.terms import COMMON, ordered_counts

PSEUDO_ROWS = 1.0  # of each class
BANDWIDTH = 0.25  # in ranks, times the rows of a class to the power of -1/5


def counted_effect(
    feature: Feature, codes: np.ndarray, rows: Rows
) -> tuple[np.ndarray, np.ndarray]:
    """The scores of each state, and those of each row when it is not counted."""
    counts, by_class = _smoothed_counts(feature, codes, rows), rows.class_counts
    is_level = np.arange(len(counts)) >= feature.n_ordered
    totals = np.where(is_level & feature.is_rare, 0, counts.sum(axis=1))[:, None]
    pseudo_share = PSEUDO_ROWS * rows.n_classes / by_class.sum()

    def scores(counts: np.ndarray, by_class: np.ndarray, totals: np.ndarray) -> np.ndarray:
        logs = np.log(counts / by_class + pseudo_share) * (totals >= COMMON)
        return np.diff(logs) if rows.n_classes == 2 else logs - logs.mean(axis=1, keepdims=True)

    own = np.minimum(rows.weights, 1)[:, None] * np.eye(rows.n_classes)[rows.y]
    others = np.maximum(counts[codes] - own, 0), np.maximum(by_class - own, 0.5)
    return scores(counts, by_class, totals), scores(*others, totals[codes])


def _smoothed_counts(feature: Feature, codes: np.ndarray, rows: Rows) -> np.ndarray:
    """[state, class]. An ordered state also counts its neighbours, by a Gaussian kernel."""
    shape = len(feature.counts), rows.n_classes
    cells = np.ravel_multi_index((codes, rows.y), shape)
    counts = np.bincount(cells, rows.weights, shape[0] * shape[1]).reshape(shape)
    if (n_ordered := feature.n_ordered) > 2:
        sizes = ordered_counts(feature)
        ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        distances = (ranks[:, None] - ranks) / BANDWIDTH * (sizes.sum() / rows.n_classes) ** 0.2
        counts[:n_ordered] = np.exp(-(distances**2) / 2) @ counts[:n_ordered]
    return counts
