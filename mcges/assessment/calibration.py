"""Whether probabilities can be believed: what was stated, against what came true.

Each class is taken against the rest, and checked three ways (Van Calster and others 2016):

- its *level*, the rows observed over those expected;
- its *slope*, by which the stated log-odds would have to be multiplied;
- its *shape*, the typical factor between stated and observed odds along the range of scores.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chndtr, chndtrinc, expit, logit, ndtri

from mcges.assessment.disclosure import far_enough_apart
from mcges.assessment.intervals import (
    FALSE_ALARMS,
    LEVEL,
    Check,
    Interval,
    Margin,
    Verdict,
    Z,
    exact,
    normal_reach,
    wilson,
    worst_of,
)
from mcges.assessment.predictions import Predictions
from mcges.assessment.thresholds import ThresholdCurve

MARGINS = {"level": Margin(0.9, 1.1), "slope": Margin(0.8, 1.25), "shape": Margin(1, 1.25)}
LOCAL_FACTOR = 1.5  # of the odds: a gap in one stretch of scores that is a fault by itself...
LOCAL_FLOOR = 0.1  # ...unless it is under this part of the rarer outcome's rate
BINS = 10
ROWS_PER_BIN = 20
TAIL = 0.02  # of the rows, at each end, where a bin would dilute a gap
FEWEST_EVENTS = 10  # for a slope, or in a band of the shape, if the normal curve is to hold
SUREST = 1e-12  # no probability counts as nearer than this to 0 or 1
GRID = 0.01  # in log-odds: scores so close share a cell, which makes the slope quick to fit
NEWTON_STEPS = 50


class Sums(NamedTuple):
    """Sums over the rows of each cell, or of each run of cells."""

    weight: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    information: np.ndarray
    """Of w p (1 - p): how fast `expected` grows with the log-odds."""
    stated_variance: np.ndarray
    """The variance of `observed` if the probabilities are true."""
    seen_variance: np.ndarray
    """The same, judged by the squared errors."""
    squares: np.ndarray
    """Of the squared weights."""

    @classmethod
    def of(cls, curve: ThresholdCurve) -> "Sums":
        """With a cell for each distinct score, the highest first."""
        p, (hits, misses) = curve.thresholds.clip(SUREST, 1 - SUREST), curve.steps
        hit_squares, miss_squares = curve.squares or curve.steps
        weight, squares, spread = hits + misses, hit_squares + miss_squares, p * (1 - p)
        errors = hit_squares * (1 - p) ** 2 + miss_squares * p**2
        return cls(weight, hits, weight * p, weight * spread, squares * spread, errors, squares)

    def joined(self, starts: np.ndarray | list[int]) -> "Sums":
        """Over the runs of cells that begin at `starts`."""
        return Sums(*(np.add.reduceat(each, starts) for each in self))

    @property
    def stated(self) -> np.ndarray:
        """The mean probability in each cell."""
        return (self.expected / self.weight).clip(SUREST, 1 - SUREST)

    @property
    def came_true(self) -> np.ndarray:
        """The share of each cell's rows that had the outcome."""
        return (self.observed / self.weight).clip(0, 1)

    @property
    def rows(self) -> np.ndarray:
        """How many tosses of one coin would pin `came_true` down as well as these rows do.

        A model that is too sure understates its own variance, so the larger of the two counts.
        """
        stated, seen = self.stated * (1 - self.stated), self.came_true * (1 - self.came_true)
        by_errors = np.where(seen > 0, seen / np.maximum(self.seen_variance, 1e-300), np.inf)
        by_errors = np.maximum(by_errors, 1 / self.squares)
        return self.weight**2 * np.minimum(stated / self.stated_variance, by_errors)


class Slope(NamedTuple):
    """NaN where the rows do not give one."""

    value: float = math.nan
    error: float = math.nan


class Gap(NamedTuple):
    """A stretch of scores, with the mean probability stated in it and the share that came true."""

    lowest: float
    highest: float
    stated: float
    observed: float


@dataclass(frozen=True, eq=False)
class Calibration:
    """One outcome's probabilities. It keeps only sums, and so is small."""

    total: Sums
    by_bin: Sums
    """In bins of about equal weight. Equal scores share a bin."""
    slope: Slope
    checks: dict[str, Check]
    """By their names in `MARGINS`. A model that gives every row one score has only a level."""
    gap: Gap
    """The stretch that is most surely off."""

    @classmethod
    def of(cls, curve: ThresholdCurve, chance: float = FALSE_ALARMS) -> "Calibration":
        """`chance` is that of finding a fault in probabilities that are true."""
        cells, each = Sums.of(curve), chance / len(MARGINS)
        total, slope = cells.joined([0]), _slope(cells, curve.thresholds)
        bins, bands = _bin_starts(curve, total), _band_starts(cells)
        stretches = [bins, bands, _starts_at(curve, np.array([TAIL, 1 - TAIL]))]
        gap, is_local_fault = _surest_gap(curve, cells, stretches, each / 2)
        checks = {"level": _level_check(total, each)}
        if curve.thresholds[0] - curve.thresholds[-1] > SUREST:
            shape = _shape_check(cells.joined(bands), each / 2)
            checks["slope"] = _slope_check(slope, each)
            checks["shape"] = shape._replace(verdict=Verdict.FAULT) if is_local_fault else shape
        return cls(total, cells.joined(bins), slope, checks, gap)

    @property
    def stated(self) -> float:
        """The mean probability."""
        return float(self.total.stated[0])

    @property
    def observed(self) -> float:
        """The share that came true."""
        return float(self.total.came_true[0])

    @property
    def error(self) -> float:
        """The mean gap between the bins' stated and observed shares."""
        gaps = np.abs(self.by_bin.stated - self.by_bin.came_true)
        return float(np.average(gaps, weights=self.by_bin.weight))

    @property
    def bins(self) -> list[tuple[float, float, float]]:
        """Lowest first: each one's mean probability, the share that came true, and its weight."""
        columns = self.by_bin.stated, self.by_bin.came_true, self.by_bin.weight
        return list(zip(*(column[::-1].tolist() for column in columns), strict=True))

    def table(self) -> pd.DataFrame:
        """The bins, lowest first, with the limits of the share that came true."""
        each = Sums(*(sums[::-1] for sums in self.by_bin))
        low, high = wilson(each.came_true, each.weight**2 / each.squares)
        columns = {"rows": each.weight, "stated": each.stated, "observed": each.came_true}
        return pd.DataFrame({**columns, "low": low, "high": high})

    @property
    def verdict(self) -> Verdict:
        """The worst of its checks' verdicts."""
        return worst_of(check.verdict for check in self.checks.values())


@dataclass(frozen=True, eq=False)
class Calibrations:
    """Of every class, with the rows weighted. The classes share one chance of a false alarm."""

    given: Predictions
    chance: float = FALSE_ALARMS

    @cached_property
    def classes(self) -> list[Calibration]:
        """In the order of the columns of probabilities."""
        assert self.given.probabilities is not None
        n_classes = self.given.probabilities.shape[1]
        chance = self.chance / (n_classes if n_classes > 2 else 1)  # two mirror each other
        return [
            Calibration.of(self._threshold_curve(self.given.truth == c, stated), chance)
            for c, stated in enumerate(self.given.probabilities.T)
        ]

    @cached_property
    def likeliest(self) -> Calibration:
        """Of whichever class each row is likeliest to have: one picture for many classes."""
        assert self.given.probabilities is not None
        is_right = self.given.probabilities.argmax(axis=1) == self.given.truth
        return Calibration.of(self._threshold_curve(is_right, self.given.probabilities.max(axis=1)))

    def of_class(self, c: int | None) -> Calibration:
        """That of the class at this position, or else of the likeliest."""
        return self.likeliest if c is None else self.classes[c]

    @property
    def verdict(self) -> Verdict:
        """The worst of the classes' verdicts."""
        return worst_of(each.verdict for each in self.classes)

    def _threshold_curve(self, came_true: np.ndarray, stated: np.ndarray) -> ThresholdCurve:
        return ThresholdCurve.of(came_true, stated, self.given.weights, self.given.are_counts)


def calibration(given: Predictions, positive: int | None = None) -> Calibration | None:
    """Of the positive class, by default the second of two; or else of the likeliest class."""
    if given.probabilities is None:
        return None
    is_second = positive is None and given.probabilities.shape[1] == 2
    return Calibrations(given).of_class(1 if is_second else positive)


def _level_check(total: Sums, chance: float) -> Check:
    observed, stated, rows = total.came_true[0], total.stated[0], total.rows[0]
    ratio = Interval(*(float(share / stated) for share in (observed, *exact(observed, rows))))
    low, high = exact(observed, rows, chance)
    return Check.of(ratio, MARGINS["level"], not low <= stated <= high)


def _slope_check(slope: Slope, chance: float) -> Check:
    value, error = slope
    figure = Interval(value, value - Z * error, value + Z * error)
    return Check.of(figure, MARGINS["slope"], abs(value - 1) > normal_reach(chance) * error)


def _slope(cells: Sums, scores: np.ndarray) -> Slope:
    """From a logistic regression of the outcome on the stated log-odds, with a sandwich error."""
    places = np.floor(logit(scores.clip(SUREST, 1 - SUREST)) / GRID)
    grid = cells.joined(np.flatnonzero(np.diff(places, prepend=np.inf)))
    rate, rows = grid.observed.sum() / grid.weight.sum(), _kish(grid)
    if min(rate, 1 - rate) * rows < FEWEST_EVENTS - 1e-9 or not _outcomes_overlap(grid):
        return Slope()
    x = logit(grid.stated)
    design = np.c_[np.ones_like(x), x - np.average(x, weights=grid.weight)]
    fitted = _logistic_fit(design, grid)
    q, seen = expit(design @ fitted), grid.came_true
    influence = design @ np.linalg.pinv(design.T * (grid.weight * q * (1 - q)) @ design)[1]
    spreads = q * (1 - q), seen * (1 - q) ** 2 + (1 - seen) * q**2
    variance = max(grid.squares * spread @ influence**2 for spread in spreads)
    return Slope(float(fitted[1]), math.sqrt(variance))


def _outcomes_overlap(grid: Sums) -> bool:
    """If one threshold parts the outcomes, the likeliest slope is infinite."""
    hits, misses = np.flatnonzero(grid.came_true > 0), np.flatnonzero(grid.came_true < 1)
    return bool(hits[-1] > misses[0] and misses[-1] > hits[0])


def _logistic_fit(design: np.ndarray, grid: Sums) -> np.ndarray:
    """Newton's method from a flat line, with each step halved until it helps."""

    def loss(point: np.ndarray) -> float:
        return float(grid.weight @ np.logaddexp(0, design @ point) - grid.observed @ design @ point)

    point = np.array([logit(grid.observed.sum() / grid.weight.sum()), 0])
    for _ in range(NEWTON_STEPS):
        q, before = expit(design @ point), loss(point)
        curvature = design.T * (grid.weight * q * (1 - q)) @ design
        step = np.linalg.lstsq(curvature, (grid.observed - grid.weight * q) @ design)[0]
        while np.abs(step).max() > 1e-6 and loss(point + step) > before:
            step /= 2
        point = point + step
        if np.abs(step).max() <= 1e-6:
            break
    return point


def _shape_check(bands: Sums, chance: float) -> Check:
    """Pearson's statistic has a noncentral chi-squared law, whose excess is the squared gap in
    log-odds times the information. The limits are the gaps that make the statistic a rare one.
    """
    information = float((bands.information**2 / bands.stated_variance).sum())
    if information < FEWEST_EVENTS:
        return Check(Interval(), Verdict.UNDECIDED)
    statistic = float(((bands.observed - bands.expected) ** 2 / bands.stated_variance).sum())
    n_bands = len(bands.weight)
    excesses = [_excess(statistic, n_bands, p) for p in (0.5, (1 + LEVEL) / 2, (1 - LEVEL) / 2)]
    factors = [math.exp(min(math.sqrt(excess / information), 20)) for excess in excesses]
    return Check.of(Interval(*factors), MARGINS["shape"], chdtrc(n_bands, statistic) < chance)


def _excess(statistic: float, degrees: int, below: float) -> float:
    """The noncentrality under which chi-squared falls `below` the statistic so often."""
    if statistic > 1e4:  # where SciPy's search is slow, and the root is all but normal
        return (math.sqrt(statistic - degrees) - float(ndtri(below))) ** 2
    is_reached = chndtr(statistic, degrees, 0) > below
    return float(chndtrinc(statistic, degrees, below)) if is_reached else 0.0


def _surest_gap(
    curve: ThresholdCurve, cells: Sums, stretches: list[np.ndarray], chance: float
) -> tuple[Gap, bool]:
    """And whether it is a fault. Each of `stretches` divides the cells in its own way."""
    found = Sums(*map(np.concatenate, zip(*map(cells.joined, stretches), strict=True)))
    firsts = np.concatenate(stretches)
    lasts = np.concatenate([np.append(starts[1:], len(cells.weight)) - 1 for starts in stretches])
    stated, observed = found.stated, found.came_true
    low, high = exact(observed, found.rows, chance / len(firsts))
    gaps, rate = np.abs(observed - stated), curve.positives / curve.alarms[-1]
    sureness = gaps / np.maximum(
        np.where(stated < observed, observed - low, high - observed), 1e-300
    )
    is_large = np.abs(logit(observed) - logit(stated)) > math.log(LOCAL_FACTOR)
    is_fault = (sureness > 1) & is_large & (gaps > LOCAL_FLOOR * min(rate, 1 - rate))
    at = np.lexsort([sureness, is_fault])[-1]
    ends = curve.thresholds[[lasts[at], firsts[at]]].tolist()
    return Gap(ends[0], ends[1], float(stated[at]), float(observed[at])), bool(is_fault[at])


def _kish(sums: Sums) -> float:
    return float(sums.weight.sum() ** 2 / sums.squares.sum())


def _bin_starts(curve: ThresholdCurve, total: Sums) -> np.ndarray:
    n_bins = int(np.clip(_kish(total) // ROWS_PER_BIN, 2, BINS))
    return _starts_at(curve, np.arange(1, n_bins) / n_bins)


def _starts_at(curve: ThresholdCurve, shares: np.ndarray) -> np.ndarray:
    """The first cells after these shares of the weight. No run is of a few rows."""
    lasts = np.searchsorted(curve.alarms, shares * curve.alarms[-1] * (1 - 1e-12))
    return _after(lasts[far_enough_apart(curve.rows[lasts], curve.rows[-1])], len(curve.rows))


def _band_starts(cells: Sums) -> np.ndarray:
    """Bands of equal information. A rare class has most of its events in one of the bins."""
    scale = cells.information.sum() / cells.stated_variance.sum()
    running = np.cumsum(cells.information) * scale
    n_bands = int(np.clip(running[-1] // (2 * FEWEST_EVENTS), 1, BINS))
    lasts = np.searchsorted(running, np.arange(1, n_bands) / n_bands * running[-1])
    return _after(lasts[far_enough_apart(running[lasts], running[-1], FEWEST_EVENTS)], len(running))


def _after(lasts: np.ndarray, n_cells: int) -> np.ndarray:
    return np.unique(np.append(0, lasts[lasts < n_cells - 1] + 1))
