"""One method's measures on one data set, from its out-of-fold predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.stats import rankdata

from mcges.experiment.results.outcome import FoldResult
from mcges.report.significance import Estimate

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Measures:
    """A field is None where it cannot be computed; docs/report.md defines each."""

    accuracy: float
    accuracy_low: float | None
    accuracy_high: float | None
    balanced_accuracy: float
    log_loss: float | None
    brier: float | None
    auc: float | None
    sensitivity: float | None
    specificity: float | None
    arcs: float | None
    features_used: float | None
    fit_seconds: float


@dataclass(frozen=True)
class Calibration:
    """For each bin with rows: the mean probability stated, the share that came true, the rows."""

    bins: list[tuple[float, float, int]]

    @property
    def error(self) -> float:
        gaps = [abs(stated - observed) for stated, observed, _ in self.bins]
        return fmean(gaps, [rows for *_, rows in self.bins])


def measure(folds: Sequence[FoldResult], n_classes: int, folds_per_repeat: int) -> Measures:
    accuracy = Estimate.corrected([fold.accuracy for fold in folds], folds_per_repeat)
    interval = accuracy.interval
    counts = confusion(folds, n_classes)
    present = counts.sum(axis=1) > 0
    recalls = (counts.diagonal()[present] / counts.sum(axis=1)[present]).tolist()
    specificity, sensitivity = recalls if n_classes == len(recalls) == 2 else (None, None)
    return Measures(
        accuracy=fmean(fold.accuracy for fold in folds),
        accuracy_low=interval and max(interval[0], 0.0),
        accuracy_high=interval and min(interval[1], 1.0),
        balanced_accuracy=fmean(recalls),
        log_loss=_mean(fold.log_loss for fold in folds),
        brier=_mean(map(_brier, folds)),
        auc=_mean(map(_auc, folds)),
        sensitivity=sensitivity,
        specificity=specificity,
        arcs=_mean_arcs(folds),
        features_used=_mean(len(f.features_used) for f in folds if f.features_used is not None),
        fit_seconds=fmean(fold.fit_seconds for fold in folds),
    )


def confusion(folds: Sequence[FoldResult], n_classes: int) -> np.ndarray:
    """Rows by true class and predicted class, summed over all folds."""
    pairs = np.concatenate([f.truth.astype(np.int64) * n_classes + f.predicted for f in folds])
    return np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, n_classes)


def calibration(folds: Sequence[FoldResult]) -> Calibration | None:
    """Of the second of two classes' probability; with more, of the likeliest class's."""
    given = [fold.probabilities for fold in folds if fold.probabilities is not None]
    if not given:
        return None
    probabilities, truth = np.concatenate(given), np.concatenate([fold.truth for fold in folds])
    if probabilities.shape[1] == 2:
        stated, came_true = probabilities[:, 1], truth == 1
    else:
        stated, came_true = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], stated)
    totals = zip(*(np.bincount(bins, w).tolist() for w in (stated, came_true, None)), strict=True)
    return Calibration([(said / rows, hits / rows, rows) for said, hits, rows in totals if rows])


def _mean_arcs(folds: Sequence[FoldResult]) -> float | None:
    """A model that uses features without a single arc, as trees do, is no network."""
    if any(f.graph and f.features_used and not f.graph.class_arcs + f.graph.arcs for f in folds):
        return None
    return _mean(len(fold.graph.arcs) for fold in folds if fold.graph)


def _brier(fold: FoldResult) -> float | None:
    """Halved for two classes, as in scikit-learn."""
    if fold.probabilities is None:
        return None
    errors = fold.probabilities.copy()
    errors[np.arange(len(errors)), fold.truth] -= 1
    return float(np.square(errors).sum(axis=1).mean()) / (2 if errors.shape[1] == 2 else 1)


def _auc(fold: FoldResult) -> float | None:
    """Each class in the fold against the rest, averaged.

    This is the rank-sum form, as `roc_auc_score` spends milliseconds checking each of thousands
    of folds, and refuses one that lacks a class.
    """
    classes, positives = np.unique(fold.truth, return_counts=True)
    if fold.probabilities is None or len(classes) < 2:
        return None
    if fold.probabilities.shape[1] == 2:
        classes, positives = classes[1:], positives[1:]
    ranks = rankdata(fold.probabilities[:, classes], axis=0)
    rank_sums = (ranks * (fold.truth[:, None] == classes)).sum(axis=0)
    pairs = positives * (len(fold.truth) - positives)
    return float(((rank_sums - positives * (positives + 1) / 2) / pairs).mean())


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
