"""Bands: the few groups of a feature's states that its interactions and its children see."""

import numpy as np

from mcges.beyond.discriminative.binning import Feature
from mcges.beyond.discriminative.terms import (
    COMMON,
    Banding,
    broadest_first,
    even_steps,
    ordered_counts,
    principal_shapes,
    random_walk,
)

MOST_BANDS = 14
COMMON_VALUE = 0.1  # the share of the rows from which a single value is kept in a band of its own
DESCRIBING_BANDS, MOST_DESCRIBING_VALUES = 6, 40  # of a feature without interactions
RATE_CUT = 6.0  # the chi-square from which two neighbours' rates differ
LEAST_RATE_GAIN = 1e-5  # the same for each row, so that a large table keeps no trifling cut
NEARBY_ROWS = 15  # the standard deviation of the kernel that smooths a number's rates
TIE = 1e-9  # costs this near are equal, lest a processor's rounding choose between them


def banding(feature: Feature, steps: np.ndarray) -> Banding:
    """Runs of ordered states, then each common state outside the order, then all the rare."""
    n_ordered = feature.n_ordered if feature.n_ordered > 1 else 0
    bands = np.zeros(len(feature.counts), np.int32)
    bands[:n_ordered] = _ordered_bands(feature, steps, MOST_BANDS) if n_ordered else 0
    n_runs = int(bands.max()) + 1 if n_ordered else 0
    n_common = _band_the_rest(feature, bands, n_ordered, MOST_BANDS + 2)
    counts = np.bincount(bands, feature.counts)
    if n_ordered:
        shapes = _run_shapes(feature, steps, bands[:n_ordered], len(counts))
        apart = np.eye(len(counts))[:, n_runs : n_runs + n_common]
        apart[: n_runs + n_common] -= counts @ apart / counts.sum()
        shapes = np.hstack([shapes, apart])
    elif n_common > 1:
        shapes = principal_shapes(np.eye(n_common), counts[:n_common], len(counts))
    else:
        shapes = np.zeros((len(counts), 0))
    shapes[counts < COMMON] *= not n_ordered or n_runs > 2  # a rare side of a yes-or-no number
    variances = counts @ shapes**2 / counts.sum()
    order = broadest_first(variances)[: np.count_nonzero(variances > 1e-9)]
    return Banding(bands, shapes[:, order], variances[order])


def describing_bands(feature: Feature, counts: np.ndarray) -> np.ndarray:
    """For a feature without interactions. States whose classes differ in rate stay apart.

    `counts` are [state, class].
    """
    n_ordered = feature.n_ordered if feature.n_ordered > 1 else 0
    bands = np.zeros(len(counts), np.int32)
    if n_ordered:
        even = _ordered_bands(feature, even_steps(feature), DESCRIBING_BANDS)
        is_cut = (np.diff(even) > 0) | (np.diff(runs_of_like_rates(counts[:n_ordered])) > 0)
        bands[1:n_ordered] = is_cut.cumsum()
    _band_the_rest(feature, bands, n_ordered, MOST_DESCRIBING_VALUES)
    return bands


def smoothed_counts(counts: np.ndarray, n_ordered: int) -> np.ndarray:
    """[state, class], where an ordered state with few rows takes the rates of those around it."""
    ordered, smoothed = counts[:n_ordered], counts.astype(float)
    rows = ordered.sum(axis=1)
    ranks = rows.cumsum() - rows / 2
    nearby = np.exp(-(((ranks[:, None] - ranks) / NEARBY_ROWS) ** 2) / 2) @ ordered
    smoothed[:n_ordered] = nearby * (rows / np.maximum(nearby.sum(axis=1), TIE))[:, None]
    return smoothed


def _band_the_rest(feature: Feature, bands: np.ndarray, n_ordered: int, most: int) -> int:
    """Give each common state outside the order a band, and the rest one. Counts the former."""
    n_runs = int(bands.max()) + 1 if n_ordered else 0
    common = n_ordered + np.argsort(-feature.counts[n_ordered:], kind="stable")[:most]
    common = np.sort(common[np.where(feature.is_rare, 0, feature.counts)[common] >= COMMON])
    bands[n_ordered:] = n_runs + len(common)
    bands[common] = n_runs + np.arange(len(common))
    return len(common)


def runs_of_like_rates(counts: np.ndarray) -> np.ndarray:
    """The run of each ordered state, where neighbours join unless their rates clearly differ."""
    rows, shares = counts.sum(axis=1) + 1e-3, counts.sum(axis=0) / (counts.sum() or 1)
    # On this scale a sum of squares is about Pearson's statistic (Freeman and Tukey 1950).
    roots = 2 * np.sqrt((counts + shares) / (rows[:, None] + 1))
    walls = np.zeros(len(rows) - 1, bool)
    worth = max(RATE_CUT, LEAST_RATE_GAIN * rows.sum())
    return merged_runs(roots, rows, most=len(rows), worth=worth, walls=walls)


def merged_runs(
    values: np.ndarray, weights: np.ndarray, *, most: int, worth: float, walls: np.ndarray
) -> np.ndarray:
    """Ward's merging of neighbours, which gives the run of each row of `values`.

    It goes on while there are over `most` runs, or a merge adds under `worth` to the weighted sum
    of squares. The neighbours between which `walls` is true stay apart. A tie goes to the first.
    """
    values, weights = values.astype(float), weights.astype(float)
    blocked, starts = np.where(walls, np.inf, 0), np.arange(len(values))
    while len(starts) > 1:
        means, sizes = values[starts], weights[starts]
        gaps = ((means[1:] - means[:-1]) ** 2).sum(axis=1)
        costs = gaps * sizes[1:] * sizes[:-1] / (sizes[1:] + sizes[:-1]) + blocked[starts[1:] - 1]
        at = int(np.argmax(costs <= costs.min() * (1 + TIE)))
        if costs[at] == np.inf or (len(starts) <= most and costs[at] >= worth):
            break
        weights[starts[at]] = sizes[at] + sizes[at + 1]
        values[starts[at]] = sizes[at : at + 2] @ means[at : at + 2] / weights[starts[at]]
        starts = np.concatenate([starts[: at + 1], starts[at + 2 :]])
    return np.searchsorted(starts, np.arange(len(values)), "right") - 1


def around_common_values(feature: Feature) -> np.ndarray:
    """Whether each step between ordered states leads to or from a value that many rows hold."""
    counts = ordered_counts(feature)
    common = feature.is_point & (counts >= COMMON_VALUE * counts.sum())
    return common[1:] | common[:-1]


def _ordered_bands(feature: Feature, steps: np.ndarray, most: int) -> np.ndarray:
    places = np.concatenate([[0], np.cumsum(steps)])[:, None]
    walls = around_common_values(feature)
    return merged_runs(places, ordered_counts(feature), most=most, worth=0, walls=walls)


def _run_shapes(feature: Feature, steps: np.ndarray, runs: np.ndarray, n_bands: int) -> np.ndarray:
    """A random walk over the runs."""
    counts = ordered_counts(feature)
    sizes = np.bincount(runs, counts)
    places = np.bincount(runs, counts * np.concatenate([[0], np.cumsum(steps)])) / sizes
    return principal_shapes(random_walk(np.diff(places)), sizes, n_bands)
