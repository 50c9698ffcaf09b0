"""Cross-validated results on a single table, as `mcges fit` and `mcges compare` print them."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

import numpy as np
import pandas as pd

from mcges.experiment.results.outcome import FoldResult
from mcges.experiment.results.run_results import RunResults
from mcges.model.costs import as_cost_matrix
from mcges.report.tables.layouts import FAILED
from mcges.wording import shown, text_table

HEADERS = ["method", "accuracy", "sd", "balanced", "log loss"]


def describe_results(
    results: RunResults, labels: pd.Series, costs: Mapping[str, Any] | None = None
) -> str:
    """Each method's measures, above those of always answering with the commonest class."""
    (dataset,) = results.datasets
    matrix = as_cost_matrix(costs, labels.cat.categories.to_numpy())
    rows = []
    for method in results.methods:
        folds = results.cell(dataset, method)
        rows.append([method, *(_measures(folds, matrix) if folds else [FAILED])])
    rows.append(_majority(labels, matrix))
    headers = HEADERS if matrix is None else [*HEADERS, "cost per row"]
    padded = [row + [""] * (len(headers) - len(row)) for row in rows]
    evaluation = results.record.evaluation
    repeats = f", repeated {evaluation.repeats} times" if evaluation.repeats > 1 else ""
    return (
        f"{evaluation.folds}-fold cross-validation{repeats} (seed {evaluation.seed}):\n\n"
        f"{text_table(headers, padded, 'lr')}\n\n"
        "sd: of accuracy over folds. balanced: the mean of the classes' own accuracies."
    )


def _measures(folds: Sequence[FoldResult], costs: np.ndarray | None) -> list[str]:
    accuracies = [fold.accuracy for fold in folds]
    truth = np.concatenate([fold.truth for fold in folds])
    predicted = np.concatenate([fold.predicted for fold in folds])
    balanced = pd.Series(truth == predicted).groupby(truth).mean().mean()
    log_loss = fmean(fold.log_loss or 0.0 for fold in folds)
    cost = [] if costs is None else [costs[truth, predicted].mean()]
    return _figures([fmean(accuracies), stdev(accuracies), balanced, log_loss, *cost])


def _majority(labels: pd.Series, costs: np.ndarray | None) -> list[str]:
    shares = labels.value_counts(sort=False, normalize=True).to_numpy()
    top = shares.argmax()
    cost = [] if costs is None else [shares @ costs[:, top]]
    accuracy, *others = _figures([shares[top], 1 / len(shares), -shares @ np.log(shares), *cost])
    return [f"majority ({shown(labels.cat.categories[top])})", accuracy, "", *others]


def _figures(values: Sequence[float]) -> list[str]:
    return [f"{value:.3f}" for value in values]
