"""Pairs of methods within one data set, compared on the folds that they share."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mcges.assessment.significance import Estimate, holm
from mcges.experiment.results.run_results import RunResults


@dataclass(frozen=True)
class PairedTest:
    """`method` is the more accurate of the two. `note` says why there is no test, if so."""

    dataset: str
    method: str
    against: str
    difference: float
    low: float | None
    high: float | None
    p: float | None
    p_holm: float | None
    note: str


def by_accuracy(results: RunResults, dataset: str) -> list[str]:
    """The methods that finished, the most accurate first, and ties in the config's order."""
    accuracy = results.accuracy.loc[dataset].dropna().round(12)
    return accuracy.sort_values(ascending=False, kind="stable").index.tolist()


def fold_accuracies(results: RunResults, dataset: str, method: str) -> np.ndarray:
    """Empty if any fold failed."""
    return np.array([fold.accuracy for fold in results.cell(dataset, method) or ()])


def paired_tests(results: RunResults, dataset: str) -> list[PairedTest]:
    """Holm's family is all pairs, so that a test stays valid for a method picked as the best."""
    scores = {m: fold_accuracies(results, dataset, m) for m in by_accuracy(results, dataset)}
    pairs, folds = list(combinations(scores, 2)), results.record.evaluation.folds
    gaps = [Estimate.corrected(scores[one] - scores[other], folds) for one, other in pairs]
    adjusted = holm([gap.p_value() for gap in gaps])
    tests = []
    for (method, against), gap, p_holm in zip(pairs, gaps, adjusted, strict=True):
        low, high = gap.interval or (None, None)
        figures = gap.mean, low, high, gap.p_value(), p_holm
        tests.append(PairedTest(dataset, method, against, *figures, gap.why_untested))
    return tests
