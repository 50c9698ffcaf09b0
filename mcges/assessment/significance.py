"""The tests that SciPy lacks, and SciPy's own made safe for ties."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special, stats

from mcges.assessment.predictions import Predictions

ALPHA = 0.05
EXACT_PAIRS = 500
JACKKNIFE_PARTS = 20
TIE_DIGITS = 12  # means of the same figures in another order differ past this digit


@dataclass(frozen=True)
class Estimate:
    """A mean over folds. Where they all agree the error is 0, and there is no interval or test."""

    mean: float
    error: float
    degrees_of_freedom: int

    @classmethod
    def corrected(cls, values: Sequence[float] | np.ndarray, folds: float) -> Self:
        """Nadeau and Bengio's (2003) estimate from the folds of one or more repeats.

        Training sets overlap, so the variance of the mean has a term n_test / n_train, which is
        1 / (folds - 1), that no number of repeats shrinks.
        """
        values = np.round(values, TIE_DIGITS)
        variance = values.var(ddof=1) if np.ptp(values) else 0.0
        error = math.sqrt(variance * (1 / len(values) + 1 / (folds - 1)))
        return cls(round(float(values.mean()), TIE_DIGITS), error, len(values) - 1)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval, if the spread is known."""
        reach = self.error * float(special.stdtrit(self.degrees_of_freedom, 1 - ALPHA / 2))
        return (self.mean - reach, self.mean + reach) if self.error else None

    @property
    def why_untested(self) -> str:
        """For a gap between two methods. Empty if there is a test."""
        if self.error:
            return ""
        return "the same gap on every fold" if self.mean else "equal on every fold"

    def p_value(self, null: float = 0.0) -> float | None:
        """Two-sided."""
        if not self.error:
            return None
        t = abs(self.mean - null) / self.error
        return 2 * float(special.stdtr(self.degrees_of_freedom, -t))


def jackknife(given: Predictions, measure: Callable[[Predictions], float | None]) -> np.ndarray:
    """Pseudo-values for one test set: their mean is its measure, and their spread its error.

    Each comes of leaving out one part of the rows. The parts depend on the number of rows alone,
    so two methods' values pair up.
    """
    count = min(JACKKNIFE_PARTS, len(given.truth))
    part_of = np.random.RandomState(0).permutation(len(given.truth)) % count
    weights = np.ones(len(given.truth)) if given.weights is None else given.weights
    others = (weights * (part_of != part) for part in range(count))
    whole = measure(given) or 0.0
    without = (measure(replace(given, weights=rest)) for rest in others if rest.any())
    known = np.array([value for value in without if value is not None] or [whole])
    return whole + (count - 1) * (known.mean() - known)


def is_significant(p: float | None) -> bool:
    """Whether a test was made, and its p-value is under `ALPHA`."""
    return p is not None and p < ALPHA


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjustment. A test that could not be made is not one of the family."""
    made = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, at) in enumerate(made):
        largest = max(largest, (len(made) - rank) * p)
        adjusted[at] = min(largest, 1.0)
    return adjusted


def signed_rank_p(differences: np.ndarray, alternative: str = "two-sided") -> float | None:
    """Wilcoxon's test on the differences that are not zero, or None if there are none."""
    differences = np.round(differences, TIE_DIGITS)
    differences = differences[differences != 0]
    if len(differences) == 0:
        return None
    if len(differences) > EXACT_PAIRS:
        return float(stats.wilcoxon(differences, alternative=alternative).pvalue)
    # SciPy approximates where ranks tie, and not in the same way from version to version.
    ranks = (2 * stats.rankdata(abs(differences))).astype(int)  # doubled, as ties make halves
    chances = np.ones(1)  # of each sum of the positive ranks, if each sign is a coin's toss
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    observed = ranks[differences > 0].sum()
    tails = {"less": chances[: observed + 1].sum(), "greater": chances[observed:].sum()}
    return float(tails.get(alternative, min(1, 2 * min(tails.values()))))


def too_few_datasets(n_datasets: int, n_pairs: int = 1) -> bool:
    """Whether even a win on every set would fail Wilcoxon's test, after Holm's correction."""
    return 2.0 ** (1 - n_datasets) * n_pairs >= ALPHA


def wins_ties_losses(gaps: np.ndarray) -> tuple[int, int, int]:
    """How many gaps are above zero, at it, and below it."""
    signs = np.sign(gaps.round(TIE_DIGITS)).tolist()
    return signs.count(1), signs.count(0), signs.count(-1)


def critical_difference(n_methods: int, n_datasets: int) -> float:
    """The least gap between mean ranks that Nemenyi's test accepts (Demšar 2006, section 3.2.2)."""
    q = stats.studentized_range.ppf(1 - ALPHA, n_methods, np.inf) / math.sqrt(2)
    return float(q) * math.sqrt(n_methods * (n_methods + 1) / (6 * n_datasets))
