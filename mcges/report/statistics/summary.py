"""One method's measures on one data set, from its out-of-fold predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from mcges.assessment import measures
from mcges.assessment.predictions import Predictions
from mcges.assessment.significance import Estimate
from mcges.experiment.results.outcome import FoldResult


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


def measure(folds: Sequence[FoldResult], n_classes: int, folds_per_repeat: int) -> Measures:
    accuracy = Estimate.corrected([fold.accuracy for fold in folds], folds_per_repeat)
    interval = accuracy.interval
    given = [fold.predictions for fold in folds]
    recalls = list(measures.recalls(Predictions.pooled(given)).values())
    specificity, sensitivity = recalls if n_classes == len(recalls) == 2 else (None, None)
    return Measures(
        accuracy=fmean(fold.accuracy for fold in folds),
        accuracy_low=interval and max(interval[0], 0.0),
        accuracy_high=interval and min(interval[1], 1.0),
        balanced_accuracy=fmean(recalls),
        log_loss=_mean(fold.log_loss for fold in folds),
        brier=_mean(map(measures.brier, given)),
        auc=_mean(map(measures.auc, given)),
        sensitivity=sensitivity,
        specificity=specificity,
        arcs=_mean_arcs(folds),
        features_used=_mean(len(f.features_used) for f in folds if f.features_used is not None),
        fit_seconds=fmean(fold.fit_seconds for fold in folds),
    )


def _mean_arcs(folds: Sequence[FoldResult]) -> float | None:
    """A model that uses features without a single arc, as trees do, is no network."""
    if any(f.graph and f.features_used and not f.graph.class_arcs + f.graph.arcs for f in folds):
        return None
    return _mean(len(fold.graph.arcs) for fold in folds if fold.graph)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
