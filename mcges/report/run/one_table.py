"""Cross-validated results on a single table, as `mcges fit` and `mcges compare` print them."""

from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np

from mcges.assessment.measures import MEASURES, precisions, recalls, trivial
from mcges.assessment.predictions import Predictions
from mcges.experiment.results.run_results import RunResults
from mcges.model.training import Validation
from mcges.presets import spelled_out
from mcges.report.run.ranking import best_first
from mcges.report.run.tables import FAILED
from mcges.tables.encoding.classes import known_positive
from mcges.wording import shown, text_table

HEADERS = {
    "accuracy": "accuracy",
    "sd": "sd",
    "balanced_accuracy": "balanced",
    "log_loss": "log loss",
    "brier": "Brier",
    "cost": "cost per row",
    "auc": "AUC",
    "recall": "recall",
    "precision": "precision",
}
# The rest are taken over all the folds' rows together, unless one is the run's measure.
BY_FOLD = ("accuracy", "log_loss", "brier", "auc")

Figures = dict[str, float | None]


def describe_results(results: RunResults) -> str:
    """Each method's measures, above those of always giving the same answer."""
    ((dataset, facts),) = results.record.datasets.items()
    positive, classes, measure = facts.positive_class, facts.classes, results.measure
    absent = {
        "recall": positive is None,
        "precision": positive is None,
        "brier": measure != "brier",
    }
    absent |= {"cost": results.record.costs(dataset) is None, "sd": facts.split == "test"}
    names = [name for name in HEADERS if not absent.get(name)]
    rows, folds = [], {method: results.predictions(dataset, method) for method in results.methods}
    for method, parts in folds.items():
        figures = _figures(parts, positive, measure) if parts else None
        cells = _cells(figures, names) if figures else [FAILED, *[""] * len(names[1:])]
        rows.append([spelled_out(method), *cells])
    spread = "sd: of accuracy over folds. " * ("sd" in names)
    notes = [f"{spread}balanced: the mean of the classes' own accuracies."]
    if len(folds) > 1 and (ranked := best_first(results, dataset)):
        order = ", ".join(map(shown, ranked))
        notes.insert(0, f"By {MEASURES[measure].title}, from best to worst: {order}.")
    if finished := next(filter(None, folds.values()), None):
        blind = trivial(Predictions.pooled(finished))
        answer = blind.predicted[0]
        name = "majority" if answer == blind.class_weights.argmax() else "baseline"
        rows.append(
            [
                f"{name} ({shown(classes[answer])})",
                *_cells(_figures([blind], positive, measure), names),
            ]
        )
        notes += ["baseline: always the least costly class, and not the majority."] * (
            name != "majority"
        )
    if positive is not None:
        label = shown(classes[positive])
        is_named = known_positive(facts.positive, np.array(classes, object)) is not None
        notes.append(
            f"The positive class is {label}{'' if is_named else ', as none was named'}. "
            "recall: the share of its rows that are found.\n"
            "precision: the share of the rows predicted as it that are."
        )
    headers = ["method", *(HEADERS[name] for name in names)]
    return "\n\n".join(
        [f"{_protocol(results)}:", text_table(headers, rows, "lr"), "\n".join(notes)]
    )


def validation_of(results: RunResults) -> Validation:
    """The one method's results, for its model to keep."""
    ((dataset, facts),), (method,) = results.record.datasets.items(), results.methods
    folds, positive = results.predictions(dataset, method), facts.positive_class
    blind = _figures([trivial(Predictions.pooled(folds))], positive, results.measure)
    measures = {
        name: [value, _sd(folds, name), blind[name]]
        for name, value in _figures(folds, positive, results.measure).items()
        if name != "sd" and (value is not None or name == "precision")
    }
    label = None if positive is None else facts.classes[positive]
    return Validation(_protocol(results), label, measures)


def _protocol(results: RunResults) -> str:
    words = results.record.protocol(results.datasets[0])
    return words[0].upper() + words[1:]


def _figures(folds: Sequence[Predictions], positive: int | None, chosen: str) -> Figures:
    pooled, figures = Predictions.pooled(folds), {"sd": _sd(folds, "accuracy")}
    for name, measure in MEASURES.items():
        by_fold = _by_fold(folds, name) if name in (*BY_FOLD, chosen) else []
        figures[name] = fmean(by_fold) if by_fold else measure.of(pooled)
    if positive is not None:
        figures["recall"] = recalls(pooled).get(positive)
        figures["precision"] = precisions(pooled).get(positive)
    return figures


def _by_fold(folds: Sequence[Predictions], name: str) -> list[float]:
    return [value for value in map(MEASURES[name].of, folds) if value is not None]


def _sd(folds: Sequence[Predictions], name: str) -> float | None:
    values = _by_fold(folds, name) if name in MEASURES else []
    return stdev(values) if len(values) > 1 else None


def _cells(figures: Figures, names: Sequence[str]) -> list[str]:
    return ["" if figures.get(name) is None else f"{figures[name]:.3f}" for name in names]
