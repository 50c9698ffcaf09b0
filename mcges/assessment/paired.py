"""Two models on the same rows: by how much each measure differs, with a paired interval."""

import math

import numpy as np

from mcges.assessment import intervals, measures
from mcges.assessment.intervals import Interval, Z
from mcges.assessment.predictions import Predictions
from mcges.assessment.quality import Quality


def differences(own: Quality, other: Quality) -> dict[str, Interval]:
    """Each measure of `own` less that of `other`. They share their rows, weights and costs."""
    a, b = own.given, other.given
    gains = (a.predicted == a.truth).astype(int) - (b.predicted == b.truth)
    present = np.flatnonzero(own.class_rows).tolist()
    recalls = {c: _of_shares(gains, own, a.truth == c) for c in present}
    found = {
        "accuracy": _of_shares(gains, own, np.ones(len(gains), bool)),
        "balanced_accuracy": intervals.of_sum(list(recalls.values()), 1 / len(recalls)),
        "log_loss": _of_means(measures.log_losses(a) - measures.log_losses(b), a),
        "brier": _of_means(measures.squared_errors(a) - measures.squared_errors(b), a),
        "auc": intervals.averaged([_of_aucs(own, other, c) for c in own.classes]),
        "recall": intervals.averaged([recalls[c] for c in own.classes]),
    }
    if a.costs is not None:
        found["cost"] = _of_means(a.costs[a.truth, a.predicted] - a.costs[a.truth, b.predicted], a)
    return found


def _of_means(gaps: np.ndarray, given: Predictions) -> Interval:
    return intervals.of_mean(gaps, given, -math.inf)


def _of_shares(gains: np.ndarray, quality: Quality, chosen: np.ndarray) -> Interval:
    """Bonett and Price (2012) add a row that only each model gets right, for when few differ."""
    weights, rows = quality.given.weights, quality.worth(chosen)
    weights = None if weights is None else weights[chosen]
    won, lost = (float(np.average(gains[chosen] == sign, weights=weights)) for sign in (1, -1))
    up, down = ((share * rows + 1) / (rows + 2) for share in (won, lost))
    reach = Z * math.sqrt((up + down - (up - down) ** 2) / (rows + 2))
    return Interval(won - lost, max(up - down - reach, -1), min(up - down + reach, 1))


def _of_aucs(own: Quality, other: Quality, c: int) -> Interval:
    """DeLong, DeLong and Clarke-Pearson (1988): each side's placements add their variance."""
    gaps, is_positive = _placements(own, c) - _placements(other, c), own.given.truth == c
    sides = [np.flatnonzero(is_positive), np.flatnonzero(~is_positive)]
    # The mean over either side is the difference itself.
    means = [_of_means(gaps[rows], own.given.of_rows(rows)) for rows in sides]
    gap, reach = means[0].value, math.hypot(*(mean.high - mean.value for mean in means))
    return Interval(gap, gap - reach, gap + reach)


def _placements(quality: Quality, c: int) -> np.ndarray:
    """For each row, the share of the other side that it is rightly ranked against."""
    curve = quality.threshold_curve(c)
    at = (
        len(curve.thresholds) - 1 - curve.thresholds[::-1].searchsorted(quality.probabilities[:, c])
    )
    beats, beaten = curve.placements()
    return np.where(quality.given.truth == c, beats[at], beaten[at])
