"""How often a group is flagged, and wronged, beside a reference group."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.assessment.intervals import Interval, of_share, of_sum
from mcges.assessment.quality import Quality
from mcges.assessment.spread import rows_among

RATIO = "selection_ratio"


class Disparity(NamedTuple):
    """`figure` is the group's `rate` over the reference's, for `RATIO`, and else less it."""

    measure: str
    rate: float
    reference_rate: float
    figure: Interval


def disparities(group: Quality, reference: Quality) -> Iterator[Disparity]:
    """Without a positive class, there is only the gap in the share of wrong decisions."""
    theirs = _rates(reference)
    for measure, own in _rates(group).items():
        compare = _ratio if measure == RATIO else _gap
        yield Disparity(measure, own.value, theirs[measure].value, compare(own, theirs[measure]))


def _rates(quality: Quality) -> dict[str, Interval]:
    given, c = quality.given, quality.positive
    every = np.ones(len(given.truth), bool)
    errors = {"error_gap": _rate(quality, given.predicted != given.truth, every)}
    if c is None:
        return errors
    is_flagged, is_positive = given.predicted == c, given.truth == c
    return {
        RATIO: _rate(quality, is_flagged, every),
        "false_positive_gap": _rate(quality, is_flagged, ~is_positive),
        "false_negative_gap": _rate(quality, ~is_flagged, is_positive),
    } | errors


def _rate(quality: Quality, events: np.ndarray, among: np.ndarray) -> Interval:
    given = quality.given
    if rows_among(among, given.counts) < FEWEST_ROWS:
        return Interval()
    weights = None if given.weights is None else given.weights[among]
    return of_share(float(np.average(events[among], weights=weights)), 1, quality.worth(among))


def _gap(own: Interval, other: Interval) -> Interval:
    """Newcombe's (1998) interval, from Wilson's for each rate."""
    return of_sum([own, Interval(-other.value, -other.high, -other.low)])


def _ratio(own: Interval, other: Interval) -> Interval:
    """The ratios r at which `_gap` would just allow own - r * other = 0 (Donner and Zou 2012)."""
    if not other.value > 0 or math.isnan(own.value):
        return Interval()
    both = own.value * other.value
    a_low, a_high = (end * (2 * own.value - end) for end in own[1:])
    b_low, b_high = (end * (2 * other.value - end) for end in other[1:])
    low = a_low / (both + math.sqrt(max(both**2 - a_low * b_high, 0))) if own.value else 0.0
    high = (both + math.sqrt(max(both**2 - a_high * b_low, 0))) / b_low
    return Interval(own.value / other.value, low, high)
