"""The states of each feature: narrow intervals, which the priors then tie together."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import xlogy

from mcges.mgd.rows import HASH_MULTIPLIER
from mcges.tables.columns.notation import DATE, DURATION
from mcges.tables.encoding.column import Column, as_numbers
from mcges.tables.encoding.mdl import mdl_cuts

FEWEST_BINS, MOST_BINS, BINS_PER_ROOT = 48, 80, 1.3  # the last times the root of the rows
ROUNDING_ROOM = 0.45  # of the way to the next cut, by which a cut may move to a round number
LEAST_BIN = 5
SHARE_BY_RANK = 0.7  # of a cut's place; the rest goes by value, so that long tails get bins too
ROWS_FOR_THRESHOLDS = (500, 20_000)  # the fewest that can show one, and the most that are read
THRESHOLD_GAIN = 12.0  # in log-likelihood


@dataclass(frozen=True, eq=False)
class Feature:
    """What the learner knows of a column. Its ordered states come first, and then the others."""

    column: Column
    counts: np.ndarray
    """The rows in each state."""
    places: np.ndarray
    """The mean value in each ordered state."""
    is_point: np.ndarray
    """Whether each ordered state holds a single value."""
    fixed: bool = False
    """Whether its states must stay as they are."""
    is_rare: np.ndarray | bool = False
    """Whether each state has so few rows that an effect of its own would tell their outcome."""
    groups: np.ndarray | None = None
    """For each state of a category, the group whose effect it shares, if a limit asks for that."""

    @property
    def n_ordered(self) -> int:
        """How many of its states lie in an order."""
        return len(self.places)


def category_feature(
    column: Column, codes: np.ndarray, weights: np.ndarray, ordered: bool
) -> Feature:
    """A nominal column's feature, whose states are its values."""
    n_ordered = len(column.values or ()) if ordered else 0
    counts = np.bincount(codes, weights, column.n_states)
    return Feature(column, counts, np.arange(float(n_ordered)), np.ones(n_ordered, bool), True)


def number_feature(
    column: Column,
    cells: pd.Series,
    y: np.ndarray,
    weights: np.ndarray,
    *,
    cuts: tuple[float, ...] | None,
    least: float,
) -> tuple[Feature, np.ndarray]:
    """The feature and its codes. Without `cuts`, each interval gets at least `least` rows."""
    numbers = as_numbers(cells)
    ordinary = ~np.isnan(numbers) & ~np.isin(numbers, column.special)
    if not ordinary.all():
        numbers, y, weights_here = numbers[ordinary], y[ordinary], weights[ordinary]
    else:
        weights_here = weights
    distinct, counts = _tally(numbers, weights_here)
    fixed = cuts is not None
    if cuts is None:
        n_bins = int(np.clip(BINS_PER_ROOT * math.sqrt(counts.sum()), FEWEST_BINS, MOST_BINS))
        is_time = column.notation.unit in (DATE, DURATION)
        starts, round_cuts = _starts(
            distinct, counts, n_bins, _on_the_clock if is_time else _roundest
        )
        between = _time_between if is_time else _round_between
        if len(distinct) > n_bins:
            starts = np.union1d(starts, _thresholds(distinct, starts, numbers, y, weights_here))
        cuts = tuple(
            round_cuts.get(start, between(*distinct[start - 1 : start + 1].tolist()))
            for start in _spaced(starts, counts, least).tolist()
        )
    column = replace(column, cuts=cuts)
    codes = column.encode(cells)
    places, is_point = _places(distinct, counts, np.array(cuts))
    return Feature(
        column, np.bincount(codes, weights, column.n_states), places, is_point, fixed
    ), codes


def _tally(numbers: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if (weights == 1).all():  # sorting the values alone is several times faster
        distinct, counts = np.unique(numbers, return_counts=True)
        return distinct, counts.astype(float)
    distinct, ranks = np.unique(numbers, return_inverse=True)
    return distinct, np.bincount(ranks, weights)


def _starts(
    distinct: np.ndarray, counts: np.ndarray, n_bins: int, rounded: Callable[[float, float], float]
) -> tuple[np.ndarray, dict[int, float]]:
    """The positions in `distinct` at which a new bin starts, and a round cut for most of them.

    A common value gets a bin of its own.
    """
    if len(distinct) <= n_bins:
        return np.arange(1, len(distinct)), {}
    per_bin = counts.sum() / n_bins
    capped = np.minimum(counts, per_bin)
    by_rank = (np.cumsum(capped) - capped / 2) / capped.sum()
    by_value = (distinct / 2 - distinct[0] / 2) / (distinct[-1] / 2 - distinct[0] / 2)
    place = SHARE_BY_RANK * by_rank + (1 - SHARE_BY_RANK) * by_value
    ends = (np.c_[1:n_bins] + np.array([-ROUNDING_ROOM, ROUNDING_ROOM])) / n_bins
    even = [rounded(*room) for room in (2 * np.interp(ends, place, distinct / 2)).tolist()]
    round_cuts = dict(zip(np.searchsorted(distinct, even, "right").tolist(), even, strict=True))
    common = np.flatnonzero(counts >= max(per_bin / 2, 10))
    if len(common):
        common = common[counts[common] >= 3 * np.median(counts)]
    starts = np.unique(np.concatenate([list(round_cuts), common, common + 1]))
    return starts[(starts > 0) & (starts < len(distinct))], round_cuts


def _roundest(low: float, high: float) -> float:
    """The number between these that takes the fewest digits. A last digit of 5 counts as half."""
    middle = low / 2 + high / 2
    if low <= 0 <= high or not 1e-300 < abs(middle) < 1e300:
        return 0.0 if low <= 0 <= high else middle
    first = -math.floor(math.log10(abs(middle)))
    for digits in range(first, first + 15):
        for cut in round(middle, digits), round(round(2 * middle, digits) / 2, digits + 1):
            if low <= cut <= high:
                return cut
    return middle


def _on_the_clock(low: float, high: float) -> float:
    """Of the seconds between these, a midnight if there is one, or else a whole hour or minute."""
    middle = low / 2 + high / 2
    units = (86_400, 3_600, 60, 1)
    cuts = (float(math.ceil(middle / unit - 0.5) * unit) for unit in units)  # a tie goes down
    return next((cut for cut in cuts if low <= cut <= high), middle)


def _time_between(low: float, high: float) -> float:
    """A cut that leaves `low` below it and `high` above."""
    return _on_the_clock(low, max(low, math.nextafter(high, low)))


def _thresholds(
    distinct: np.ndarray,
    starts: np.ndarray,
    numbers: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The Fayyad-Irani cuts at which the classes change sharply even inside one narrow bin."""
    fewest, most = ROWS_FOR_THRESHOLDS
    if weights.sum() < fewest:
        return starts[:0]
    # A sample of the values, and not of the rows, is the same in whatever order the rows come.
    share = most / len(y)
    some = (numbers.view(np.uint64) * HASH_MULTIPLIER >> np.uint64(40)) < share * 2**24
    edges = np.concatenate([[-np.inf], distinct[starts], [np.inf]])
    sharp = []
    for cut in mdl_cuts(numbers[some], y[some], weights[some]):
        at = np.searchsorted(edges, cut, "right")
        inside = np.flatnonzero((numbers >= edges[at - 1]) & (numbers < edges[at]))
        values, ranks = np.unique(numbers[inside], return_inverse=True)
        counts = np.zeros((len(values), y.max() + 1))
        np.add.at(counts, (ranks, y[inside]), weights[inside])
        below = counts.cumsum(axis=0)[:-1]
        sides = np.stack([below, np.maximum(counts.sum(axis=0) - below, 0)], axis=1)
        # The sample only shows the bin. All its rows show where in it the classes change.
        fits = (xlogy(sides, sides).sum(axis=2) - xlogy(sides.sum(2), sides.sum(2))).sum(axis=1)
        if len(fits) and dependence(sides[best := fits.round(6).argmax()]) > THRESHOLD_GAIN:
            sharp.append(values[best])
    return np.searchsorted(distinct, sharp, "right")


def dependence(counts: np.ndarray) -> float:
    """The log-likelihood that the two last axes gain by depending on each other, given the rest."""
    rows, columns = counts.sum(axis=-1), counts.sum(axis=-2)
    both, first, second, none = (
        xlogy(table, table).sum() for table in (counts, rows, columns, rows.sum(axis=-1))
    )
    return float(both - first - second + none)


def _spaced(starts: np.ndarray, counts: np.ndarray, least: float) -> np.ndarray:
    """Those of `starts` that leave every bin at least `least` rows."""
    below, total = np.cumsum(counts)[starts - 1], counts.sum()
    kept, last = [], 0.0
    for start, rows in zip(starts.tolist(), below.tolist(), strict=True):
        if min(rows - last, total - rows) >= least:
            kept.append(start)
            last = rows
    return np.array(kept, int)


def _round_between(low: float, high: float) -> float:
    """A cut near the midpoint that takes few digits to write."""
    middle, half_gap = low / 2 + high / 2, high / 2 - low / 2
    if not low < middle < high:  # adjacent floats
        return low
    digits = math.floor(-math.log10(half_gap))
    rounded = (round(middle, digits + more) for more in range(3))
    return next((cut for cut in rounded if abs(cut - middle) <= half_gap / 2), middle)


def _places(
    distinct: np.ndarray, counts: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each interval's mean on a scale of 0 to 1, and whether it holds a single value."""
    n_bins, bins = len(cuts) + 1, np.searchsorted(cuts, distinct)
    if not len(cuts) or not len(distinct):
        return np.arange(float(n_bins)), np.zeros(n_bins, bool)
    low, high = min(distinct[0], cuts[0]) / 2, max(distinct[-1], cuts[-1]) / 2
    scaled = (distinct / 2 - low) / (high - low or 1)
    rows = np.bincount(bins, counts, n_bins)
    held = np.flatnonzero(rows)  # declared cuts may leave an interval empty
    means = np.bincount(bins, counts * scaled, n_bins)[held] / rows[held]
    return np.interp(np.arange(n_bins), held, means), np.bincount(bins, minlength=n_bins) == 1
