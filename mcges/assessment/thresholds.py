"""One class against the rest, at every threshold on its probability."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mcges.assessment.disclosure import far_enough_apart
from mcges.assessment.predictions import Predictions

CURVE_POINTS = 200
ROUND_THRESHOLDS = np.arange(1, 20) / 20
TAIL_SHARES = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7])


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """Each distinct score, highest first, with the weight of the rows that score at least that."""

    thresholds: np.ndarray
    found: np.ndarray
    """Of the class: the true positives."""
    false_alarms: np.ndarray
    rows: np.ndarray
    """The number of those rows, whatever their weights."""
    squares: tuple[np.ndarray, np.ndarray] | None = None
    """For survey weights: the `steps` of their squares, on which the variances depend."""

    @classmethod
    def of(
        cls,
        is_positive: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray | None = None,
        are_counts: bool = False,
    ) -> "ThresholdCurve":
        """`scores` are probabilities."""
        if weights is None:
            scores, is_positive = _descending(scores, is_positive)
        else:
            order = np.argsort(scores)[::-1]
            scores, is_positive, weights = scores[order], is_positive[order], weights[order]
        ends = np.append(np.flatnonzero(scores[1:] != scores[:-1]), len(scores) - 1)
        sides = [s if weights is None else weights * s for s in (is_positive, ~is_positive)]
        found, false_alarms = (np.cumsum(side)[ends].astype(float) for side in sides)
        if weights is None or are_counts:
            return cls(scores[ends], found, false_alarms, found + false_alarms)
        hits, misses = (np.add.reduceat(side**2, np.append(0, ends[:-1] + 1)) for side in sides)
        return cls(scores[ends], found, false_alarms, ends + 1.0, (hits, misses))

    @property
    def positives(self) -> float:
        """The weight of all the rows of the class."""
        return float(self.found[-1])

    @property
    def negatives(self) -> float:
        """The weight of all the other rows."""
        return float(self.false_alarms[-1])

    @cached_property
    def alarms(self) -> np.ndarray:
        """The weight of the rows that each threshold flags."""
        return self.found + self.false_alarms

    @cached_property
    def steps(self) -> tuple[np.ndarray, np.ndarray]:
        """The weight of the positive rows at each score, and of the negative ones."""
        return np.diff(self.found, prepend=0), np.diff(self.false_alarms, prepend=0)

    @cached_property
    def auc(self) -> float:
        """The chance that a positive row outscores a negative one. A tie counts half."""
        positives, negatives = self.steps
        return float(negatives @ (self.found - positives / 2) / (self.positives * self.negatives))

    def placements(self) -> tuple[np.ndarray, np.ndarray]:
        """At each score, the share of the negative rows below it, and of the positive above."""
        positives, negatives = self.steps
        beats = 1 - (self.false_alarms - negatives / 2) / self.negatives
        return beats, (self.found - positives / 2) / self.positives

    def auc_spreads(self) -> tuple[float, float]:
        """The variances of DeLong's (1988) placements, of a positive row and of a negative one."""
        positives, negatives = self.steps
        beats, beaten = (shares - self.auc for shares in self.placements())
        return positives @ beats**2 / self.positives, negatives @ beaten**2 / self.negatives

    @property
    def average_precision(self) -> float:
        """The mean precision at the thresholds where a positive row is found."""
        return float(self.steps[0] @ (self.found / self.alarms) / self.positives)

    @property
    def widest_gap(self) -> int:
        """Where the two classes' scores differ most: the place of Kolmogorov and Smirnov's KS."""
        return int(
            np.abs(self.found / self.positives - self.false_alarms / self.negatives).argmax()
        )

    def curves(self) -> pd.DataFrame:
        """Points of the ROC, precision-recall and gains curves, evenly spread along both axes.

        They lie several rows apart, as a step of one row would show that row's outcome.
        """
        steps = np.linspace(0, 1, CURVE_POINTS // 2 + 1)
        along = [np.searchsorted(run, steps * run[-1]) for run in (self.found, self.false_alarms)]
        at = np.unique(np.append(along, len(self.found) - 1))
        at = np.arange(len(self.found)) if len(self.found) <= CURVE_POINTS else at
        at = at[far_enough_apart(self.rows[at], self.rows[-1])]
        return pd.DataFrame(
            {
                "threshold": self.thresholds[at],
                "share_flagged": self.alarms[at] / self.alarms[-1],
                "recall": self.found[at] / self.positives,
                "precision": self.found[at] / self.alarms[at],
                "false_alarm_rate": self.false_alarms[at] / self.negatives,
            }
        )

    def round_thresholds(self) -> np.ndarray:
        """Every 0.05, and finer ones at either end where the scores crowd, as with a rare class."""
        shares = np.append(TAIL_SHARES, 1 - TAIL_SHARES)
        scores = self.thresholds[np.searchsorted(self.alarms, shares * self.alarms[-1])]
        low = [float(f"{p:.1g}") for p in scores[: len(TAIL_SHARES)] if 1e-6 < p < 0.05]
        high = [1 - float(f"{1 - p:.1g}") for p in scores[len(TAIL_SHARES) :] if 0.95 < p < 0.9999]
        return np.unique(np.round([*low, *ROUND_THRESHOLDS, *high], 9))

    def fit_to_show(self, thresholds: np.ndarray) -> np.ndarray:
        """Those whose counts, set side by side, tell on no few rows. The first listed are kept."""
        flagged = np.append(0, self.rows)[self._scores_reaching(thresholds)]
        return np.sort(thresholds[far_enough_apart(flagged, self.rows[-1])])

    def _scores_reaching(self, thresholds: np.ndarray) -> np.ndarray:
        return len(self.thresholds) - np.searchsorted(self.thresholds[::-1], thresholds)

    def table(self, thresholds: np.ndarray, costs: np.ndarray) -> pd.DataFrame:
        """The outcome of flagging each row whose score is at least the threshold.

        `costs` is [is positive, is flagged].
        """
        n_above = self._scores_reaching(thresholds)
        found = np.where(n_above, self.found[n_above - 1], 0)
        false_alarms = np.where(n_above, self.false_alarms[n_above - 1], 0)
        missed, cleared = self.positives - found, self.negatives - false_alarms
        with np.errstate(invalid="ignore"):
            return pd.DataFrame(
                {
                    "threshold": thresholds,
                    "true_positives": found,
                    "false_positives": false_alarms,
                    "false_negatives": missed,
                    "true_negatives": cleared,
                    "share_flagged": (found + false_alarms) / self.alarms[-1],
                    "recall": found / self.positives,
                    "precision": found / (found + false_alarms),
                    "cost": costs.ravel()
                    @ [cleared, false_alarms, missed, found]
                    / self.alarms[-1],
                }
            )


def costs_by_threshold(given: Predictions, positive: int, thresholds: np.ndarray) -> np.ndarray:
    """The cost per row of predicting as `predict` does at each of the ascending thresholds.

    A row that is not flagged gets the likeliest of the other classes.
    """
    assert given.probabilities is not None
    assert given.costs is not None
    others = given.probabilities.copy()
    others[:, positive] = -1
    if_passed = given.costs[given.truth, others.argmax(axis=1)]
    extra = given.costs[given.truth, positive] - if_passed
    weights = np.ones(len(extra)) if given.weights is None else given.weights
    reached = np.searchsorted(thresholds, given.probabilities[:, positive], side="right")
    by_last_reached = np.bincount(reached, extra * weights, len(thresholds) + 1)[1:]
    return given.mean(if_passed) + by_last_reached[::-1].cumsum()[::-1] / weights.sum()


def _descending(scores: np.ndarray, flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both in order of falling score, at a fifth of the cost of `argsort`.

    Floats that are not negative sort as their bits do, and leave one bit free for the flag.
    """
    packed = np.maximum(scores, 0, dtype=np.float64).view(np.uint64) << np.uint64(1) | flags
    packed.sort()
    packed = packed[::-1]
    return (packed >> np.uint64(1)).view(np.float64), (packed & np.uint64(1)).astype(bool)
