"""Cross-validated results on a single table, as `mcges fit` and `mcges compare` print them."""

from collections.abc import Iterator, Sequence
from statistics import fmean, stdev

import numpy as np

from mcges.assessment.measures import MEASURES, precisions, recalls
from mcges.assessment.predictions import Predictions
from mcges.experiment.results.run_results import RunResults
from mcges.model.training import Validation
from mcges.presets import spelled_out
from mcges.report.kit.findings import Finding, as_text
from mcges.report.run.analysis import Analysis
from mcges.report.run.cautions import breakdowns, missed_rows, weak_winners
from mcges.report.run.findings import standing
from mcges.report.run.tables import FAILED
from mcges.tables.encoding.classes import known_positive
from mcges.wording import shown, text_table

HEADERS = {
    "accuracy": "accuracy",
    "sd": "sd",
    "balanced_accuracy": "balanced",
    "log_loss": "log loss",
    "brier": "Brier",
    "rmse": "RMSE",
    "error": "error",
    "cost": "cost per row",
    "auc": "AUC",
    "recall": "recall",
    "precision": "precision",
}
# The rest are taken over all the folds' rows together, unless one is the run's measure.
BY_FOLD = ("accuracy", "log_loss", "brier", "auc")

Figures = dict[str, float | None]


def describe_results(results: RunResults) -> str:
    """Each method's measures, above those of always giving the same answer.

    If even the best is of little use, that is said first.
    """
    analysis, (dataset,) = Analysis(results), results.datasets
    alerts = [alert for tell in (weak_winners, breakdowns) if (alert := tell(analysis))]
    parts = [
        as_text(alert._replace(headline=f"Warning: {alert.headline}") for alert in alerts),
        f"{_protocol(results)}:",
        _table(analysis, dataset),
        "\n".join(_notes(analysis, dataset)),
    ]
    return "\n\n".join(filter(None, parts))


def describe_winner(results: RunResults) -> str:
    """The order of the methods, how sure that is, and what the best one misses."""
    analysis, (dataset,) = Analysis(results), results.datasets
    return as_text(filter(None, [_order(analysis, dataset), missed_rows(analysis)]))


def _order(analysis: Analysis, dataset: str) -> Finding | None:
    if len(finished := analysis.summary[dataset]) < 2:
        return None
    order = ", ".join(map(shown, finished))
    headline = f"By {analysis.measure.title}, from best to worst: {order}."
    return Finding("datasets", headline, " ".join(standing(analysis, dataset)))


def _table(analysis: Analysis, dataset: str) -> str:
    results, facts = analysis.results, analysis.results.record.datasets[dataset]
    absent = dict.fromkeys(("recall", "precision"), facts.positive_class is None) | {
        **{name: results.measure != name for name in ("brier", "rmse", "error")},
        "cost": results.record.costs(dataset) is None,
        "sd": results.record.has_one_split(dataset),
    }
    names = [name for name in HEADERS if not absent.get(name)]
    folds = {spelled_out(m): results.predictions(dataset, m) for m in results.methods}
    folds |= (baselines := _baselines(analysis, dataset))
    failed, rows = [FAILED, *[""] * len(names[1:])], []
    for name, parts in folds.items():
        figures = parts and _figures(parts, facts.positive_class, results.measure)
        if figures and name in baselines:
            figures["sd"] = None
        rows.append([name, *(_cells(figures, names) if figures else failed)])
    return text_table(["method", *(HEADERS[name] for name in names)], rows, "lr")


def _baselines(analysis: Analysis, dataset: str) -> dict[str, list[Predictions]]:
    """Always the commonest class and, if that is another, always the least costly."""
    if dataset not in analysis.bests:
        return {}
    classes, named = analysis.results.record.datasets[dataset].classes, {}
    for name, measure in (("baseline", "cost"), ("majority", "accuracy")):
        folds = analysis.trivial_folds(dataset, measure)
        answer = folds[0].predicted[0]
        named[answer] = f"{name} ({shown(classes[answer])})", folds
    return dict(reversed(named.values()))


def _notes(analysis: Analysis, dataset: str) -> Iterator[str]:
    facts = analysis.results.record.datasets[dataset]
    spread = "sd: of accuracy over folds. " * (not analysis.results.record.has_one_split(dataset))
    yield f"{spread}balanced: the mean of the classes' own accuracies."
    if len(_baselines(analysis, dataset)) > 1:
        yield "baseline: always the least costly class, and not the majority."
    if facts.is_weighted:
        yield "Every figure counts the rows by their weights."
    if facts.positive_class is not None:
        is_named = known_positive(facts.positive, np.array(facts.classes, object)) is not None
        label = shown(facts.classes[facts.positive_class]) + ", as none was named" * (not is_named)
        yield f"The positive class is {label}. recall: the share of its rows that are found."
        yield "precision: the share of the rows predicted as it that are."


def validation_of(results: RunResults) -> Validation:
    """The one method's results, for its model to keep."""
    ((dataset, facts),), (method,) = results.record.datasets.items(), results.methods
    folds, positive = results.predictions(dataset, method), facts.positive_class
    cheapest, commonest = (
        Analysis(results).trivial_folds(dataset, by) for by in ("cost", "accuracy")
    )
    blind = _figures(cheapest, positive, results.measure)
    blind["accuracy"] = _figures(commonest, positive, results.measure)["accuracy"]
    measures = {
        name: [value, _sd(folds, name), blind[name]]
        for name, value in _figures(folds, positive, results.measure).items()
        if name not in ("sd", "rmse", "error") and (value is not None or name == "precision")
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
