"""One method's measures on one data set, from its out-of-fold predictions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from mcges.assessment.measures import MEASURES, balanced_accuracy, recalls
from mcges.assessment.predictions import Predictions
from mcges.experiment.results.outcome import FoldResult
from mcges.experiment.results.run_results import RunResults
from mcges.formats import as_typed


@dataclass(frozen=True)
class Summary:
    """A figure is None where it cannot be computed. docs/reference/report.md defines each."""

    means: dict[str, float | None]
    """Of each measure, by its name."""
    score: float | None
    """The mean of the run's measure, which `interval` is about."""
    interval: tuple[float, float] | None
    sensitivity: float | None
    specificity: float | None
    arcs: float | None
    features_used: float | None
    fit_seconds: float
    """The median, which a slow first fit does not move."""


def summarise(results: RunResults, dataset: str, method: str) -> Summary:
    folds, facts = results.cell(dataset, method) or [], results.record.datasets[dataset]
    pooled = Predictions.pooled(results.predictions(dataset, method))
    means = {name: _mean(results.by_fold(dataset, method, name)) for name in MEASURES}
    if results.measure != "balanced_accuracy":  # a small fold lacks the rare classes
        means["balanced_accuracy"] = balanced_accuracy(pooled)
    sensitivity = specificity = None
    if (at := facts.positive_class) is not None:
        is_positive, is_flagged = (
            (side == at).astype(int) for side in (pooled.truth, pooled.predicted)
        )
        rates = recalls(Predictions(is_positive, is_flagged, weights=pooled.weights))
        sensitivity, specificity = rates.get(1), rates.get(0)
    return Summary(
        means=means,
        score=means[results.measure],
        interval=interval_of(results, dataset, method, results.measure),
        sensitivity=sensitivity,
        specificity=specificity,
        arcs=_mean_arcs(folds),
        features_used=_mean(len(f.features_used) for f in folds if f.features_used is not None),
        fit_seconds=median(fold.fit_seconds for fold in folds),
    )


def interval_of(
    results: RunResults, dataset: str, method: str, measure: str
) -> tuple[float, float] | None:
    """At 95%, and within the values that the measure can have."""
    sample = results.sample(dataset, method, measure)
    if not (len(sample) and (interval := results.estimate(dataset, sample).interval)):
        return None
    low, high = interval
    if measure == "cost":
        return low, high
    return max(low, 0.0), min(high, 1.0) if MEASURES[measure].higher_is_better else high


def choices_of(folds: Sequence[FoldResult]) -> dict[str, list[tuple[str, int]]]:
    """For each tuned parameter, the values chosen and in how many folds, the commonest first."""
    chosen = [fold.chosen for fold in folds if fold.chosen]
    names = chosen[0] if chosen else ()
    return {name: Counter(as_typed(c[name]) for c in chosen).most_common() for name in names}


def _mean_arcs(folds: Sequence[FoldResult]) -> float | None:
    """A model that uses features without a single arc, as trees do, is no network."""
    if any(f.graph and f.features_used and not f.graph.class_arcs + f.graph.arcs for f in folds):
        return None
    return _mean(len(fold.graph.arcs) for fold in folds if fold.graph)


def _mean(values: Iterable[float]) -> float | None:
    known = list(values)
    return fmean(known) if known else None
