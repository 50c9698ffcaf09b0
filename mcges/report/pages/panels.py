"""What the page shows of one data set: each method's errors, calibration and arcs."""

from dataclasses import dataclass

import numpy as np

from mcges.assessment.calibration import Calibration, calibration
from mcges.assessment.predictions import Predictions
from mcges.experiment.results.outcome import FoldResult
from mcges.report.figures.network import Picture, commonest, picture_of
from mcges.report.statistics.analysis import Analysis
from mcges.report.statistics.arcs import Link, between_features, is_pooled

MOST_CLASSES_IN_MATRIX = 30
COMMONEST_ERRORS = 15
# These keep the time and the page's size in step with the number of data sets alone.
PICTURES_PER_RUN = 4
PANELS_PER_RUN = 400


@dataclass(frozen=True, eq=False)
class Panel:
    """One method. Too many classes for a `matrix` leave only the commonest `errors`."""

    method: str
    matrix: np.ndarray | None
    errors: list[tuple[str, str, float]]
    calibration: Calibration | None
    links: list[Link]


def panels_of(analysis: Analysis, dataset: str) -> list[Panel]:
    results = analysis.results
    methods = list(analysis.summary[dataset])[: max(1, PANELS_PER_RUN // len(results.datasets))]
    return [_panel(analysis, dataset, name, results.cell(dataset, name) or []) for name in methods]


def pictures_of(analysis: Analysis, dataset: str) -> list[Picture]:
    """By accuracy, but single networks before ensembles, and first those with arcs to show."""
    links, record = analysis.links[dataset], analysis.results.record
    target = record.datasets[dataset].target
    methods = sorted(links, key=lambda m: (is_pooled(links[m]), not commonest(links[m], target)))
    chosen = methods[: max(1, PICTURES_PER_RUN // len(record.datasets))]
    return [picture_of(method, links[method], target) for method in chosen]


def _panel(analysis: Analysis, dataset: str, method: str, folds: list[FoldResult]) -> Panel:
    record = analysis.results.record
    facts = record.datasets[dataset]
    classes = facts.classes
    pooled = Predictions.pooled([fold.predictions for fold in folds])
    counts = pooled.confusion(len(classes)) / record.evaluation.repeats
    links = between_features(analysis.links[dataset].get(method, []), facts.target)
    if len(classes) <= MOST_CLASSES_IN_MATRIX:
        return Panel(method, counts, [], calibration(pooled), links)
    np.fill_diagonal(counts, 0)
    errors = [(classes[t], classes[p], counts.item(t, p)) for t, p in np.argwhere(counts).tolist()]
    errors.sort(key=lambda error: -error[2])
    return Panel(method, None, errors[:COMMONEST_ERRORS], calibration(pooled), links)
