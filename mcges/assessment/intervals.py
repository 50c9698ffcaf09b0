"""Confidence intervals in closed form, and the verdicts that they allow.

Each row is one observation. Unequal weights widen an interval, by Kish's effective number of rows.
"""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from mcges.assessment.predictions import Predictions

LEVEL = 0.95
Z = NormalDist().inv_cdf((1 + LEVEL) / 2)


FALSE_ALARMS = 0.04
"""The chance of reporting a fault that is absent. All the tests behind one verdict share it."""


class Interval(NamedTuple):
    """NaN stands for what cannot be computed."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def effective_rows(weights: np.ndarray) -> float:
    """Kish's number: so many rows of equal weight would tell as much."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def wilson(share: Any, rows: Any) -> tuple[Any, Any]:
    """Wilson's limits for a share, or for an array of them."""
    centre = (share * rows + Z**2 / 2) / (rows + Z**2)
    reach = Z * np.sqrt(np.maximum(share * (1 - share), 0) * rows + Z**2 / 4) / (rows + Z**2)
    return np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)


def exact(share: Any, rows: Any, chance: float = 1 - LEVEL) -> tuple[Any, Any]:
    """Limits that miss a share with this `chance`, which may be tiny, even if it has few events.

    They lie midway between Jeffreys's, which are a little narrow, and Clopper and Pearson's,
    which are wide. Wilson's fail far out in the tails, where many tests at once must look.
    """
    events = np.clip(share, 0, 1) * rows
    others = rows - events
    low = betaincinv(events + 0.25, others + 0.75, chance / 2)
    high = betaincinv(events + 0.75, others + 0.25, 1 - chance / 2)
    return np.minimum(low, share), np.maximum(high, share)


def normal_reach(chance: float) -> float:
    """How many standard errors either way a normal figure passes with this `chance`."""
    return NormalDist().inv_cdf(1 - chance / 2)


def of_share(part: float, whole: float, rows: float) -> Interval:
    """Wilson's interval for `part / whole`, as seen in so many `rows`."""
    if whole <= 0:
        return Interval()
    share = float(min(part / whole, 1))
    return Interval(share, *map(float, wilson(share, rows)))


def of_mean(by_row: np.ndarray, given: Predictions, least: float = 0.0) -> Interval:
    """The normal interval of a mean that cannot fall below `least`."""
    mean, weights, rows = given.mean(by_row), given.weights, given.rows
    if rows < 2:
        return Interval(mean)
    squares = (by_row - mean) ** 2
    if weights is None or given.are_counts:
        variance = given.mean(squares) / rows
    else:
        variance = float(squares @ (weights / weights.sum()) ** 2)
    reach = Z * math.sqrt(variance * rows / (rows - 1))
    return Interval(mean, max(mean - reach, least), mean + reach)


def of_sum(parts: Sequence[Interval], scale: float = 1.0, shift: float = 0.0) -> Interval:
    """`scale * sum + shift` of independent figures (Zou and Donner 2008)."""
    values, lows, highs = np.transpose(parts)
    total = scale * values.sum() + shift
    below, above = np.linalg.norm(values - lows), np.linalg.norm(highs - values)
    return Interval(float(total), float(total - scale * below), float(total + scale * above))


def averaged(parts: Sequence[Interval]) -> Interval:
    """The mean of figures that may rise and fall together, which errs on the wide side."""
    known = [part for part in parts if not math.isnan(part.value)]
    return Interval(*np.mean(known, axis=0).tolist()) if known else Interval()


class Verdict(StrEnum):
    """Not finding a fault is no proof that there is none, so `SOUND` needs evidence of its own."""

    FAULT = "fault"
    """Chance does not explain it, and the figure lies beyond the margin."""
    UNDECIDED = "too few rows"
    SOUND = "within margin"
    """The whole 95% interval lies inside the margin."""


class Margin(NamedTuple):
    """The figures that are close enough to the ideal."""

    low: float
    high: float

    def holds(self, *figures: float) -> bool:
        """Whether they all lie inside. NaN does not."""
        return all(self.low <= figure <= self.high for figure in figures)


class Check(NamedTuple):
    """A figure with its 95% interval, and what follows from it."""

    figure: Interval
    verdict: Verdict

    @classmethod
    def of(cls, figure: Interval, margin: Margin, is_beyond_chance: bool) -> "Check":
        """Judge a figure, given whether a test has told it from the ideal."""
        if is_beyond_chance and not margin.holds(figure.value):
            return cls(figure, Verdict.FAULT)
        is_inside = margin.holds(figure.low, figure.high)
        return cls(figure, Verdict.SOUND if is_inside else Verdict.UNDECIDED)


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    """One fault is a fault, and the whole is sound only if every part is."""
    found = set(verdicts)
    return next((verdict for verdict in Verdict if verdict in found), Verdict.UNDECIDED)
