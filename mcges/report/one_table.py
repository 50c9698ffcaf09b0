"""Cross-validated results on a single table, as `mcges fit` and `mcges compare` print them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import Any

from mcges.assessment.measures import MEASURES, precisions, recalls, trivial
from mcges.assessment.predictions import Predictions
from mcges.experiment.results.run_results import RunResults
from mcges.model.costs import as_cost_matrix
from mcges.model.training import Validation
from mcges.report.tables.layouts import FAILED
from mcges.tables.labelled import LabelledTable
from mcges.wording import shown, text_table

HEADERS = {
    "accuracy": "accuracy",
    "sd": "sd",
    "balanced_accuracy": "balanced",
    "log_loss": "log loss",
    "cost": "cost per row",
    "auc": "AUC",
    "recall": "recall",
    "precision": "precision",
}
BY_FOLD = ("accuracy", "log_loss", "brier", "auc")  # the rest are taken over all folds' rows

Figures = dict[str, float | None]


def describe_results(
    results: RunResults, table: LabelledTable, costs: Mapping[str, Any] | None = None
) -> str:
    """Each method's measures, above those of always giving the same answer."""
    positive, classes = _positive(table), table.labels.cat.categories
    absent = {"cost": costs is None, "recall": positive is None, "precision": positive is None}
    names = [name for name in HEADERS if not absent.get(name)]
    rows, folds = [], {method: _folds(results, method, table, costs) for method in results.methods}
    for method, parts in folds.items():
        figures = _figures(parts, positive) | {"sd": _sd(parts, "accuracy")} if parts else None
        rows.append(
            [method, *(_cells(figures, names) if figures else [FAILED, *[""] * len(names[1:])])]
        )
    notes = ["sd: of accuracy over folds. balanced: the mean of the classes' own accuracies."]
    if finished := next(filter(None, folds.values()), None):
        blind = trivial(Predictions.pooled(finished))
        answer = blind.predicted[0]
        name = "majority" if answer == blind.class_weights.argmax() else "baseline"
        rows.append(
            [f"{name} ({shown(classes[answer])})", *_cells(_figures([blind], positive), names)]
        )
        notes += ["baseline: always the least costly class, and not the majority."] * (
            name != "majority"
        )
    if positive is not None:
        notes.append(
            f"The positive class is {shown(classes[positive])}. recall: the share of its rows "
            "that are found.\nprecision: the share of the rows predicted as it that are."
        )
    headers = ["method", *(HEADERS[name] for name in names)]
    return "\n\n".join(
        [f"{_protocol(results)}:", text_table(headers, rows, "lr"), "\n".join(notes)]
    )


def validation_of(
    results: RunResults, table: LabelledTable, costs: Mapping[str, Any] | None = None
) -> Validation:
    """The one method's results, for its model to keep."""
    (method,) = results.methods
    folds, positive = _folds(results, method, table, costs), _positive(table)
    blind = _figures([trivial(Predictions.pooled(folds))], positive)
    measures = {
        name: [value, _sd(folds, name), blind[name]]
        for name, value in _figures(folds, positive).items()
        if value is not None or name == "precision"
    }
    label = None if positive is None else str(table.labels.cat.categories[positive])
    return Validation(_protocol(results), label, measures)


def _protocol(results: RunResults) -> str:
    evaluation = results.record.evaluation
    repeats = f", repeated {evaluation.repeats} times" if evaluation.repeats > 1 else ""
    return f"{evaluation.folds}-fold cross-validation{repeats} (seed {evaluation.seed})"


def _positive(table: LabelledTable) -> int | None:
    classes = list(table.labels.cat.categories)
    if table.positive is not None:
        return classes.index(table.positive)
    return 1 if len(classes) == 2 else None


def _folds(
    results: RunResults, method: str, table: LabelledTable, costs: Mapping[str, Any] | None
) -> list[Predictions]:
    """None at all if the method failed on any."""
    (dataset,) = results.datasets
    matrix = as_cost_matrix(costs, table.labels.cat.categories.to_numpy())
    return [replace(fold.predictions, costs=matrix) for fold in results.cell(dataset, method) or ()]


def _figures(folds: Sequence[Predictions], positive: int | None) -> Figures:
    pooled, figures = Predictions.pooled(folds), Figures()
    for name, measure in MEASURES.items():
        by_fold = _by_fold(folds, name) if name in BY_FOLD else []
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
