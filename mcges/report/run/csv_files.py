"""A run's statistics as CSV. A figure that cannot be computed is an empty cell."""

from collections.abc import Iterator
from itertools import product, zip_longest
from typing import Any

import pandas as pd

from mcges.report.run.analysis import Analysis
from mcges.report.run.summary import interval_of
from mcges.tables.files.writing import csv_text

Rows = Iterator[dict[str, Any]]
_SUMMARY_MEASURES = ("accuracy", "balanced_accuracy", "log_loss", "brier", "auc", "cost")


def _summary(analysis: Analysis) -> Rows:
    results = analysis.results
    for dataset, row in analysis.summary.items():
        for method in filter(row.__contains__, analysis.results.methods):
            summary = row[method]
            entry: dict[str, Any] = {"dataset": dataset, "method": method}
            for name in _SUMMARY_MEASURES:
                entry[name] = summary.means[name]
                if name in ("accuracy", results.measure):
                    low, high = interval_of(results, dataset, method, name) or (None, None)
                    entry |= {f"{name}_low": low, f"{name}_high": high}
            others = ("sensitivity", "specificity", "arcs", "features_used", "fit_seconds")
            yield entry | {name: getattr(summary, name) for name in others}


def _tuning(analysis: Analysis) -> Rows:
    for (dataset, method), choices in analysis.choices.items():
        for parameter, counts in choices.items():
            place = {"dataset": dataset, "method": method, "parameter": parameter}
            yield from (place | {"value": value, "folds": folds} for value, folds in counts)


def _repeats(analysis: Analysis) -> Rows:
    results = analysis.results
    names = dict.fromkeys(["accuracy", results.record.evaluation.measure, results.measure])
    for dataset, method in product(results.datasets, results.methods):
        columns = [results.by_repeat(dataset, method, name) for name in names]
        for repeat, scores in enumerate(zip_longest(*columns)):
            place = {"dataset": dataset, "method": method, "repeat": repeat}
            yield place | dict(zip(names, scores, strict=True))


def _arcs(analysis: Analysis) -> Rows:
    for dataset, row in analysis.links.items():
        for method, links in row.items():
            yield from ({"dataset": dataset, "method": method, **vars(link)} for link in links)


def _ranks(analysis: Analysis) -> Rows:
    ranking = analysis.ranking
    for method, rank in ranking.mean_ranks.items():
        yield {
            "method": method,
            "mean_rank": rank,
            "datasets": ranking.n_datasets,
            "critical_difference": ranking.critical_difference,
            "friedman_statistic": ranking.friedman and ranking.friedman.statistic,
            "friedman_p": ranking.friedman and ranking.friedman.p,
        }


def _claims(analysis: Analysis) -> Rows:
    for number, judgement in enumerate(analysis.judgements, start=1):
        for part in judgement.evidence:
            yield {
                "number": number,
                "claim": judgement.says,
                "verdict": judgement.verdict.value,
                "comparison": part.subject,
                "comparison_verdict": part.verdict.value,
                "figures": part.figures,
                "dataset": part.dataset,
                "where": judgement.where,
                "rule": part.rule,
            }


ROWS_OF = {
    "summary.csv": _summary,
    "repeats.csv": _repeats,
    "tuning.csv": _tuning,
    "arcs.csv": _arcs,
    "paired_tests.csv": lambda a: (vars(test) for tests in a.paired.values() for test in tests),
    "ranks.csv": _ranks,
    "pairwise.csv": lambda a: map(vars, a.ranking.duels),
    "published.csv": lambda a: (vars(cell) for column in a.columns for cell in column.cells),
    "reference.csv": lambda a: map(vars, a.contrasts),
    "claims.csv": _claims,
}


def statistics_files(analysis: Analysis) -> dict[str, str]:
    """The text of each file that would have a row."""
    frames = {name: pd.DataFrame(list(rows(analysis))) for name, rows in ROWS_OF.items()}
    return {name: csv_text(frame) for name, frame in frames.items() if len(frame)}
