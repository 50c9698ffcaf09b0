"""Whether probabilities can be believed: what was stated, against what came true."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from mcges.assessment.predictions import Predictions

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Calibration:
    """For each bin with rows: the mean probability stated, the share that came true, the rows."""

    bins: list[tuple[float, float, int]]

    @property
    def error(self) -> float:
        gaps = [abs(stated - observed) for stated, observed, _ in self.bins]
        return fmean(gaps, [rows for *_, rows in self.bins])


def calibration(given: Predictions) -> Calibration | None:
    """Of the second of two classes' probability; with more, of the likeliest class's."""
    probabilities, truth = given.probabilities, given.truth
    if probabilities is None:
        return None
    if probabilities.shape[1] == 2:
        stated, came_true = probabilities[:, 1], truth == 1
    else:
        stated, came_true = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], stated)
    totals = zip(*(np.bincount(bins, w).tolist() for w in (stated, came_true, None)), strict=True)
    return Calibration([(said / rows, hits / rows, rows) for said, hits, rows in totals if rows])
