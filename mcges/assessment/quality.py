"""Everything that can be said of one set of predictions, each figure with its interval."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcges.assessment import intervals, measures
from mcges.assessment.calibration import Calibration, Calibrations
from mcges.assessment.intervals import Interval
from mcges.assessment.predictions import Predictions
from mcges.assessment.spread import rows_among
from mcges.assessment.thresholds import ThresholdCurve

FEW_ROWS = 100
FEW_OF_A_CLASS = 10
RANKING = ("auc", "average_precision", "ks")


class Evidence(NamedTuple):
    """A share that is as sure as one of so many `rows`. Groups are pooled by its `weight`."""

    share: float = math.nan
    rows: float = math.nan
    weight: float = math.nan


@dataclass(frozen=True, eq=False)
class Quality:
    """Without a `positive` class, a figure that needs one is the mean over the classes."""

    given: Predictions
    positive: int | None

    @property
    def rows(self) -> int:
        """How many rows were predicted, with repeats counted."""
        return self.given.rows

    @property
    def is_weighted(self) -> bool:
        """Whether the rows have weights that are no counts."""
        return self.given.weights is not None and not self.given.are_counts

    @property
    def probabilities(self) -> np.ndarray:
        """[row, class]."""
        assert self.given.probabilities is not None
        return self.given.probabilities

    @cached_property
    def class_rows(self) -> np.ndarray:
        """The rows of each true class, whatever their weights."""
        given = self.given
        return np.bincount(given.truth, given.counts, self.probabilities.shape[1]).astype(np.int64)

    @property
    def scarcer_side(self) -> int:
        """The rows of the positive class, or of the rest if they are fewer; else all the rows."""
        if self.positive is None:
            return self.rows
        return int(min(self.class_rows[self.positive], self.rows - self.class_rows[self.positive]))

    @property
    def is_small(self) -> bool:
        """Unequal weights leave fewer rows in effect."""
        return self._all < FEW_ROWS or self.scarcer_side < FEW_OF_A_CLASS

    @cached_property
    def confusion(self) -> np.ndarray:
        """The weight of the rows by [true class, predicted class]."""
        return self.given.confusion(len(self.class_rows))

    @cached_property
    def measures(self) -> dict[str, Interval]:
        """Each measure by name, with its interval."""
        given, classes = self.given, list(self.by_class.values())
        recalls = [self._share("recall", c) for c in np.flatnonzero(self.class_rows).tolist()]
        found = {
            "accuracy": intervals.of_share(self.confusion.trace(), self.confusion.sum(), self._all),
            "balanced_accuracy": intervals.of_sum(recalls, 1 / len(recalls)),
            "log_loss": intervals.of_mean(measures.log_losses(given), given),
            "brier": intervals.of_mean(measures.squared_errors(given), given),
            **{name: intervals.averaged([c[name] for c in classes]) for name in classes[0]},
        }
        if self.positive is None:  # a class that is never predicted must not raise the mean
            shares = [c["precision"] for c in classes]
            zeroed = [Interval(0, 0, 0) if math.isnan(each.value) else each for each in shares]
            found["precision"] = intervals.averaged(zeroed)
        if given.costs is not None:
            costs = given.costs[given.truth, given.predicted]
            found["cost"] = intervals.of_mean(costs, given, least=given.costs.min())
        return found

    @cached_property
    def by_class(self) -> dict[int, dict[str, Interval]]:
        """The positive class against the rest, or else each class that has rows."""
        return {
            c: self._ranking(c) | {name: self._share(name, c) for name in ("recall", "precision")}
            for c in self.classes
        }

    @property
    def classes(self) -> list[int]:
        """The positive class or, without one, each class that has rows."""
        return (
            np.flatnonzero(self.class_rows).tolist() if self.positive is None else [self.positive]
        )

    @property
    def rarest_class(self) -> int:
        """Of `classes`."""
        return min(self.classes, key=self.class_rows.__getitem__)

    def trivial(self, shares: np.ndarray) -> dict[str, float]:
        """The measures of a model that knows only the classes' `shares`.

        It gives the commonest class, but its cost is that of the least costly one.
        """
        blind = measures.trivial(replace(self.given, costs=None), shares)
        found = {name: each.value for name, each in Quality(blind, self.positive).measures.items()}
        cost = measures.cost(measures.trivial(self.given, shares))
        return found if cost is None else found | {"cost": cost}

    def threshold_curve(self, c: int) -> ThresholdCurve:
        """This class against the rest."""
        return self._positive_threshold_curve if c == self.positive else self._threshold_curve(c)

    def curves(self, c: int) -> pd.DataFrame | None:
        """None where the rows lack the class, or hold no other."""
        return self._curves.get(c) if self.by_class else None

    @cached_property
    def calibrations(self) -> Calibrations:
        """Of each class's probability."""
        return Calibrations(self.given)

    @cached_property
    def calibration(self) -> Calibration:
        """Of the positive class's probability, or else of the likeliest class's."""
        return self.calibrations.of_class(self.positive)

    def evidence(self, measure: str, c: int) -> Evidence:
        """The AUC, recall or precision of a class, in the form that lets groups be compared."""
        if measure == "auc":
            return self._auc_evidence.get(c, Evidence()) if self.by_class else Evidence()
        side, by_class = (
            (self.given.truth, self.confusion[c])
            if measure == "recall"
            else (self.given.predicted, self.confusion[:, c])
        )
        if not (weight := float(by_class.sum())):
            return Evidence()
        return Evidence(float(by_class[c]) / weight, self.worth(side == c), weight)

    @property
    def never_predicted(self) -> list[int]:
        """The classes that have rows, and that no row was taken for."""
        return np.flatnonzero((self.class_rows > 0) & ~self.confusion.any(axis=0)).tolist()

    def gain_over_trivial(self, measure: str, shares: np.ndarray) -> Interval:
        """By how much the accuracy, cost or log loss beats the trivial model's, row by row."""
        given = self.given
        if measure == "log_loss":
            blind = -np.log(np.maximum(shares, measures.SMALLEST_PROBABILITY))[given.truth]
            return intervals.of_mean(blind - measures.log_losses(given), given, -math.inf)
        costs = 1 - np.eye(len(shares)) if measure == "accuracy" else given.costs
        assert costs is not None
        saved = costs[given.truth, (shares @ costs).argmin()] - costs[given.truth, given.predicted]
        return intervals.of_mean(saved, given, -math.inf)

    def unweighted_classes(self, class_weights: np.ndarray) -> "Quality":
        """With the probabilities that the model would give if its classes were not weighted."""
        chances = self.probabilities / class_weights
        chances /= chances.sum(axis=1, keepdims=True)
        return replace(self, given=replace(self.given, probabilities=chances))

    def subgroup(self, rows: np.ndarray) -> "Quality":
        """The same for the rows at these positions."""
        return replace(self, given=self.given.of_rows(rows))

    @cached_property
    def _curves(self) -> dict[int, pd.DataFrame]:
        """Filled by `_ranking`, so that only the positive class's curve stays in memory."""
        return {}

    @cached_property
    def _auc_evidence(self) -> dict[int, Evidence]:
        """Filled by `_ranking` too."""
        return {}

    @cached_property
    def _positive_threshold_curve(self) -> ThresholdCurve:
        assert self.positive is not None
        return self._threshold_curve(self.positive)

    def _threshold_curve(self, c: int) -> ThresholdCurve:
        given = self.given
        return ThresholdCurve.of(
            given.truth == c, self.probabilities[:, c], given.weights, given.are_counts
        )

    @cached_property
    def _all(self) -> float:
        return self.worth(np.ones(len(self.given.truth), bool))

    def worth(self, chosen: np.ndarray) -> float:
        """The effective number of the rows chosen."""
        given = self.given
        if given.weights is None or given.are_counts:
            return float(rows_among(chosen, given.counts))
        return intervals.effective_rows(given.weights[chosen])

    def _share(self, measure: str, c: int) -> Interval:
        share, rows, _ = self.evidence(measure, c)
        return Interval() if math.isnan(share) else intervals.of_share(share, 1, rows)

    def _ranking(self, c: int) -> dict[str, Interval]:
        if not 0 < self.class_rows[c] < self.rows:
            return dict.fromkeys(RANKING, Interval())
        curve, is_positive = self.threshold_curve(c), self.given.truth == c
        self._curves[c] = curve.curves()
        sizes = self.worth(is_positive), self.worth(~is_positive)
        rows = _auc_rows(curve, *sizes)
        self._auc_evidence[c] = Evidence(curve.auc, rows, sizes[0] * sizes[1] / sum(sizes))
        return {
            "auc": intervals.of_share(curve.auc, 1, rows),
            # Boyd, Eng and Page (2013) treat the area as a share of the positive rows.
            "average_precision": intervals.of_share(curve.average_precision, 1, sizes[0]),
            "ks": _ks(curve, *sizes),
        }


def _auc_rows(curve: ThresholdCurve, positives: float, negatives: float) -> float:
    """As many rows as give a share DeLong's variance, so that the interval stays in 0 to 1.

    A handful of rows may agree by luck, so for few it is at least Newcombe's (2006) variance.
    """
    auc, (of_positive, of_negative) = curve.auc, curve.auc_spreads()
    variance = of_positive / max(positives - 1, 1) + of_negative / max(negatives - 1, 1)
    fewest = min(positives, negatives)
    if variance < 1e-20 or fewest <= 1:
        return fewest
    overlap = ((positives + negatives) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    most = positives * negatives / (1 + overlap) if fewest < FEW_ROWS else math.inf
    return min(auc * (1 - auc) / variance, most)


def _ks(curve: ThresholdCurve, positives: float, negatives: float) -> Interval:
    """The gap between two shares, at the threshold where it is widest."""
    at = curve.widest_gap
    found, cleared = curve.found[at], curve.negatives - curve.false_alarms[at]
    shares = [
        intervals.of_share(found, curve.positives, positives),
        intervals.of_share(cleared, curve.negatives, negatives),
    ]
    gap = intervals.of_sum(shares, shift=-1)
    low, high = sorted(math.copysign(1, gap.value) * limit for limit in gap[1:])
    return Interval(abs(gap.value), max(low, 0.0), high)
