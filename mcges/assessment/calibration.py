"""Whether probabilities can be believed: what was stated, against what came true."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.special import chdtrc, rel_entr

from mcges.assessment.intervals import wilson
from mcges.assessment.predictions import Predictions
from mcges.assessment.thresholds import Sweep

CALIBRATION_BINS = 10
ROWS_PER_BIN = 20
CHANCE = 0.01
TOLERANCE = 0.1  # of the rarer outcome's rate: a mean gap below this changes few decisions


@dataclass(frozen=True)
class Calibration:
    """For each bin with rows: the mean probability stated, the share that came true, the rows."""

    bins: list[tuple[float, float, int]]

    @property
    def error(self) -> float:
        gaps = [abs(stated - observed) for stated, observed, _ in self.bins]
        return fmean(gaps, [rows for *_, rows in self.bins])


def calibration(given: Predictions, positive: int | None = None) -> Calibration | None:
    """Of the positive class, by default the second of two; or else of the likeliest class."""
    probabilities, truth = given.probabilities, given.truth
    if probabilities is None:
        return None
    if positive is not None or probabilities.shape[1] == 2:
        positive = 1 if positive is None else positive
        stated, came_true = probabilities[:, positive], truth == positive
    else:
        stated, came_true = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], stated)
    totals = zip(*(np.bincount(bins, w).tolist() for w in (stated, came_true, None)), strict=True)
    return Calibration([(said / rows, hits / rows, rows) for said, hits, rows in totals if rows])


@dataclass(frozen=True, eq=False)
class QuantileCalibration:
    """Bins of about equal weight, lowest score first. Equal scores share a bin."""

    weights: np.ndarray
    rows: np.ndarray
    """The effective number."""
    stated: np.ndarray
    observed: np.ndarray

    @classmethod
    def of(cls, sweep: Sweep, rows: float) -> "QuantileCalibration":
        n_bins, total = int(np.clip(rows // ROWS_PER_BIN, 2, CALIBRATION_BINS)), sweep.alarms[-1]
        limits = np.arange(1, n_bins) / n_bins * total * (1 - 1e-12)
        starts = np.unique(np.append(0, np.searchsorted(sweep.alarms, limits) + 1))
        starts, (hits, misses) = starts[starts < len(sweep.alarms)], sweep.steps
        weights, said, came_true = (
            np.add.reduceat(by_score, starts)[::-1]
            for by_score in (hits + misses, (hits + misses) * sweep.thresholds, hits)
        )
        return cls(weights, weights * rows / total, said / weights, came_true / weights)

    def mean(self, by_bin: np.ndarray) -> float:
        return float(np.average(by_bin, weights=self.weights))

    @property
    def error(self) -> float:
        return self.mean(np.abs(self.stated - self.observed))

    @property
    def differs(self) -> bool:
        """Whether the gaps are beyond chance, by a likelihood-ratio test over the bins."""
        stated = self.stated.clip(1e-12, 1 - 1e-12)
        by_row = rel_entr(self.observed, stated) + rel_entr(1 - self.observed, 1 - stated)
        return bool(chdtrc(len(stated), 2 * self.rows @ by_row) < CHANCE)

    @property
    def is_close(self) -> bool:
        rate = self.mean(self.observed)
        return self.error <= TOLERANCE * min(rate, 1 - rate)

    def table(self) -> pd.DataFrame:
        low, high = wilson(self.observed, self.rows)
        columns = {"rows": self.weights, "stated": self.stated, "observed": self.observed}
        return pd.DataFrame({**columns, "low": low, "high": high})
