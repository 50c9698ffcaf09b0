"""Everything that can be said of one set of predictions, each figure with its interval."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mcges.assessment import intervals, measures
from mcges.assessment.calibration import QuantileCalibration
from mcges.assessment.intervals import Interval
from mcges.assessment.predictions import Predictions
from mcges.assessment.spread import rows_among
from mcges.assessment.thresholds import Sweep

FEW_ROWS = 100
FEW_OF_A_CLASS = 10
RANKING = ("auc", "average_precision", "ks")


@dataclass(frozen=True, eq=False)
class Quality:
    """Without a `positive` class, a figure that needs one is the mean over the classes."""

    given: Predictions
    positive: int | None

    @property
    def rows(self) -> int:
        return self.given.rows

    @property
    def probabilities(self) -> np.ndarray:
        assert self.given.probabilities is not None
        return self.given.probabilities

    @cached_property
    def class_rows(self) -> np.ndarray:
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
        return self.rows < FEW_ROWS or self.scarcer_side < FEW_OF_A_CLASS

    @cached_property
    def confusion(self) -> np.ndarray:
        return self.given.confusion(len(self.class_rows))

    @cached_property
    def measures(self) -> dict[str, Interval]:
        given, classes = self.given, list(self.by_class.values())
        recalls = [self._recall(c) for c in np.flatnonzero(self.class_rows).tolist()]
        found = {
            "accuracy": intervals.of_share(self.confusion.trace(), self.confusion.sum(), self._all),
            "balanced_accuracy": intervals.of_sum(recalls, 1 / len(recalls)),
            "log_loss": intervals.of_mean(measures.log_losses(given), given),
            "brier": intervals.of_mean(measures.squared_errors(given), given),
            **{name: intervals.averaged([c[name] for c in classes]) for name in classes[0]},
        }
        if given.costs is not None:
            costs = given.costs[given.truth, given.predicted]
            found["cost"] = intervals.of_mean(costs, given, least=given.costs.min())
        return found

    @cached_property
    def by_class(self) -> dict[int, dict[str, Interval]]:
        """The positive class against the rest, or else each class that has rows."""
        return {
            c: {**self._ranking(c), "recall": self._recall(c), "precision": self._precision(c)}
            for c in self.classes
        }

    @property
    def classes(self) -> list[int]:
        return (
            np.flatnonzero(self.class_rows).tolist() if self.positive is None else [self.positive]
        )

    def trivial(self, shares: np.ndarray) -> dict[str, float]:
        """The measures of a model that knows only the classes' `shares`."""
        blind = measures.trivial(self.given, shares)
        found = Quality(blind, self.positive).measures
        return {name: interval.value for name, interval in found.items()}

    def sweep(self, c: int) -> Sweep:
        return self._positive_sweep if c == self.positive else self._sweep(c)

    def curves(self, c: int) -> pd.DataFrame | None:
        """None where the rows lack the class, or hold no other."""
        return self._curves.get(c) if self.by_class else None

    @cached_property
    def calibration(self) -> QuantileCalibration:
        """Of the positive class's probability, or else of the likeliest class's."""
        if self.positive is not None:
            return QuantileCalibration.of(self._positive_sweep, self._all)
        likeliest = self.probabilities.argmax(axis=1)
        stated = self.probabilities.max(axis=1)
        sweep = Sweep.of(likeliest == self.given.truth, stated, self.given.weights)
        return QuantileCalibration.of(sweep, self._all)

    def subgroup(self, rows: np.ndarray) -> "Quality":
        return replace(self, given=self.given.of_rows(rows))

    @cached_property
    def _curves(self) -> dict[int, pd.DataFrame]:
        """Filled by `_ranking`, so that only the positive class's sweep stays in memory."""
        return {}

    @cached_property
    def _positive_sweep(self) -> Sweep:
        assert self.positive is not None
        return self._sweep(self.positive)

    def _sweep(self, c: int) -> Sweep:
        return Sweep.of(self.given.truth == c, self.probabilities[:, c], self.given.weights)

    @cached_property
    def _all(self) -> float:
        return self._worth(np.ones(len(self.given.truth), bool))

    def _worth(self, chosen: np.ndarray) -> float:
        """The effective number of the rows chosen."""
        given = self.given
        if given.weights is None or given.are_counts:
            return float(rows_among(chosen, given.counts))
        return intervals.effective_rows(given.weights[chosen])

    def _recall(self, c: int) -> Interval:
        rows = self._worth(self.given.truth == c)
        return intervals.of_share(self.confusion[c, c], self.confusion[c].sum(), rows)

    def _precision(self, c: int) -> Interval:
        rows = self._worth(self.given.predicted == c)
        return intervals.of_share(self.confusion[c, c], self.confusion[:, c].sum(), rows)

    def _ranking(self, c: int) -> dict[str, Interval]:
        if not 0 < self.class_rows[c] < self.rows:
            return dict.fromkeys(RANKING, Interval())
        sweep, is_positive = self.sweep(c), self.given.truth == c
        self._curves[c] = sweep.curves()
        sizes = self._worth(is_positive), self._worth(~is_positive)
        return {
            "auc": _auc(sweep, *sizes),
            # Boyd, Eng and Page (2013) treat the area as a share of the positive rows.
            "average_precision": intervals.of_share(sweep.average_precision, 1, sizes[0]),
            "ks": _ks(sweep, *sizes),
        }


def _auc(sweep: Sweep, positives: float, negatives: float) -> Interval:
    """Wilson's interval for as many rows as give DeLong's variance, so that it stays in 0 to 1."""
    of_positive, of_negative = sweep.auc_spreads()
    variance = of_positive / max(positives - 1, 1) + of_negative / max(negatives - 1, 1)
    fewest = min(positives, negatives)
    is_known = variance > 1e-20 and fewest > 1
    rows = sweep.auc * (1 - sweep.auc) / variance if is_known else fewest
    return intervals.of_share(sweep.auc, 1, rows)


def _ks(sweep: Sweep, positives: float, negatives: float) -> Interval:
    """The gap between two shares, at the threshold where it is widest."""
    at = sweep.widest_gap
    found, cleared = sweep.found[at], sweep.negatives - sweep.false_alarms[at]
    shares = [
        intervals.of_share(found, sweep.positives, positives),
        intervals.of_share(cleared, sweep.negatives, negatives),
    ]
    gap = intervals.of_sum(shares, shift=-1)
    low, high = sorted(math.copysign(1, gap.value) * limit for limit in gap[1:])
    return Interval(abs(gap.value), max(low, 0.0), high)
