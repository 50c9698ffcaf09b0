"""Methods that did not merely do worse than the others, but failed to fit.

The signs are in the accuracy of the likeliest class, which costs do not sway.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import betainc

from mcges.assessment.measures import accuracy, balanced_accuracy
from mcges.assessment.predictions import Predictions
from mcges.assessment.significance import ALPHA
from mcges.formats import fixed
from mcges.report.kit.findings import Finding, Point
from mcges.report.run.analysis import MARGIN, Analysis
from mcges.report.run.cautions import MOST_POINTS
from mcges.wording import counted, listed

FAR_BEHIND = 0.1  # in accuracy
LITTLE_LEFT = 0.3  # of a gain over the trivial model
NEXT_TO_NOTHING = 0.1  # of the best method's gain


@dataclass(frozen=True, eq=False)
class _Folds:
    """One method's folds on one data set, each deciding for its likeliest class."""

    parts: list[Predictions]

    @cached_property
    def accuracies(self) -> np.ndarray:
        return np.array([accuracy(part) for part in self.parts])

    @cached_property
    def rows(self) -> np.ndarray:
        return np.array([_effective_rows(part) for part in self.parts])

    @cached_property
    def gain_by_class(self) -> float:
        """Balanced accuracy, less that of any single answer."""
        pooled = Predictions.pooled(self.parts)
        return balanced_accuracy(pooled) - 1 / np.count_nonzero(pooled.class_weights)


def breakdowns(analysis: Analysis) -> Finding | None:
    """The methods that `symptoms` finds, on any data set."""
    cells = [
        (f"{method} on {dataset}", symptom, analysis.anchor(dataset))
        for dataset in analysis.summary
        for method, symptom in symptoms(analysis, dataset).items()
    ]
    if not cells:
        return None
    points = (Point(anchor, f"{cell}: {symptom}.") for cell, symptom, anchor in cells[:MOST_POINTS])
    return Finding(
        cells[0][2],
        f"{listed([cell for cell, *_ in cells], 3)} broke down.",
        "Such a figure flatters the other methods. The settings may be at fault, or the method "
        "may not suit the data.",
        alert=True,
        points=tuple(points),
    )


def symptoms(analysis: Analysis, dataset: str) -> dict[str, str]:
    """For each method that broke down on this data set, how that shows."""
    results, methods = analysis.results, analysis.summary[dataset]
    if len(methods) < 2:
        return {}
    folds = {m: _Folds(list(map(_by_likeliest, results.predictions(dataset, m)))) for m in methods}
    commonest = analysis.trivial(dataset, "accuracy").predicted[0]
    parts = next(iter(folds.values())).parts
    trivial = np.array([part.mean(part.truth == commonest) for part in parts])
    chance = ALPHA / sum(map(len, analysis.summary.values())) / 2  # for each method and sign
    found, repeats = {}, results.record.evaluation.repeats
    for method, own in folds.items():
        others = [other for other in folds.values() if other is not own]
        nothing = _learnt_nothing(own, others, trivial, chance, repeats)
        found[method] = _collapse(own, others, trivial, chance) or nothing
    return {method: symptom for method, symptom in found.items() if symptom}


def _collapse(own: _Folds, others: list[_Folds], trivial: np.ndarray, chance: float) -> str:
    """Some folds lose most of what its better ones gain, though most other methods do not."""
    gains = own.accuracies - trivial
    usual = np.quantile(gains, 0.75, method="higher")
    rivals = np.median([other.accuracies for other in others], axis=0)
    expected = np.minimum(trivial + usual, rivals)
    is_down = (gains < LITTLE_LEFT * usual) & (own.accuracies < expected - FAR_BEHIND)
    # The better folds are partly lucky ones, so the test lowers them by a standard error.
    by_luck = 0.5 / np.sqrt(own.rows)
    expected = np.minimum(trivial + usual - by_luck, rivals.mean())
    expected = expected.clip(0, 1 - 3 / max(own.rows.sum(), 6))  # nothing is certain
    is_down &= _chance_of_so_few(own.accuracies, own.rows, expected) < chance / len(gains)
    if (expected - own.accuracies) @ is_down / len(gains) < MARGIN:  # the mean is hardly moved
        return ""
    return (
        f"its accuracy falls as low as {fixed(own.accuracies[is_down].min())} in "
        f"{is_down.sum()} of {counted(len(gains), 'fold')}, and reaches "
        f"{fixed(own.accuracies.max())} in another"
    )


def _learnt_nothing(
    own: _Folds, others: list[_Folds], trivial: np.ndarray, chance: float, repeats: int
) -> str:
    """It gains next to nothing on any class, where another method gains much."""
    best = max(others, key=lambda other: other.accuracies.mean())
    mean, blind, rows = own.accuracies.mean(), trivial.mean(), own.rows.sum() / repeats
    on_offer = best.accuracies.mean() - blind
    if (
        on_offer > FAR_BEHIND
        and mean - blind < NEXT_TO_NOTHING * on_offer
        and own.gain_by_class < LITTLE_LEFT * best.gain_by_class
        and _chance_of_so_few(mean, rows, blind + LITTLE_LEFT * on_offer) < chance
    ):
        return "it gains next to nothing over always giving the commonest class"
    return ""


def _chance_of_so_few(
    observed: np.ndarray | float, rows: np.ndarray | float, expected: np.ndarray | float
) -> np.ndarray:
    """The binomial tail of a share this low, for a number of rows that need not be whole."""
    return betainc(np.maximum(rows * (1 - observed), 1e-9), rows * observed + 1, 1 - expected)


def _by_likeliest(given: Predictions) -> Predictions:
    if given.probabilities is None:
        return given
    return replace(given, predicted=given.probabilities.argmax(axis=1))


def _effective_rows(given: Predictions) -> float:
    if given.weights is None or given.are_counts:
        return given.rows
    return float(given.weights.sum() ** 2 / (given.weights**2).sum())
