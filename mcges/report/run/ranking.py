"""Methods compared: across data sets after Demšar (2006), and within one on the same folds."""

from dataclasses import dataclass
from itertools import combinations

import pandas as pd
from scipy import stats

from mcges.assessment.measures import MEASURES
from mcges.assessment.significance import (
    TIE_DIGITS,
    critical_difference,
    holm,
    signed_rank_p,
    too_few_datasets,
    wins_ties_losses,
)
from mcges.experiment.results.run_results import RunResults
from mcges.wording import counted, listed

FEW_DATASETS = 10


@dataclass(frozen=True)
class PairwiseTest:
    """`method` has the better mean rank, and leads by `mean_difference`. All ties leave no p."""

    method: str
    against: str
    wins: int
    ties: int
    losses: int
    mean_difference: float
    p: float | None
    p_holm: float | None


@dataclass(frozen=True)
class Friedman:
    """The result of Friedman's test of whether all the methods rank alike."""

    statistic: float
    p: float


@dataclass(frozen=True, eq=False)
class Ranking:
    """`notes` say what was left out or could not be computed. Rank 1 is the best."""

    n_datasets: int
    mean_ranks: dict[str, float]
    friedman: Friedman | None
    critical_difference: float | None
    pairwise_tests: list[PairwiseTest]
    notes: list[str]

    @property
    def groups(self) -> list[tuple[float, float]]:
        """The widest spans of mean ranks that lie within the critical difference."""
        ranks, reach = list(self.mean_ranks.values()), self.critical_difference or 0.0
        spans: list[tuple[float, float]] = []
        for at, start in enumerate(ranks):
            near = [rank for rank in ranks[at + 1 :] if rank - start < reach]
            if near and (not spans or near[-1] > spans[-1][1]):
                spans.append((start, near[-1]))
        return spans


def complete_part(merit: pd.DataFrame) -> pd.DataFrame:
    """The table without the data sets that have a failure, or the methods, if that keeps more."""
    table = merit.dropna(axis="columns", how="all").dropna(axis="index", how="all")
    parts = table.dropna(axis="index"), table.dropna(axis="columns")
    return max(parts, key=lambda part: (min(part.shape) > 1, part.size))


def mean_ranks(merit: pd.DataFrame) -> pd.Series:
    """Of a table without holes, the best method first. Those that tie share their ranks."""
    ranks = merit.round(TIE_DIGITS).rank(axis="columns", ascending=False)
    return ranks.mean().sort_values(kind="stable")


def rank_methods(merit: pd.DataFrame) -> Ranking:
    """More is better, so a measure of loss is given with a minus sign."""
    exact = complete_part(merit)
    table = exact.round(TIE_DIGITS)
    notes = _left_out(merit, table)
    n_datasets, n_methods = table.shape
    if n_datasets < 2 or n_methods < 2:
        notes.append(
            "Ranks, and tests across data sets, need at least two methods and two data sets. "
            f"This run leaves {counted(n_methods, 'method')} on {counted(n_datasets, 'data set')}."
        )
        return Ranking(n_datasets, {}, None, None, [], notes)
    ranks = mean_ranks(table)
    # Gaps between rounded figures can differ in their last digit, which would break their ties.
    friedman, pairwise_tests = _friedman(table, notes), _pairwise_tests(exact[ranks.index])
    if too_few_datasets(n_datasets, tested := n_tested(pairwise_tests)):
        notes.append(
            f"With {n_datasets} data sets and {counted(tested, 'pair')} of methods, even "
            "winning on every set is too little for the Wilcoxon test after Holm's correction."
        )
    gap = critical_difference(n_methods, n_datasets)
    return Ranking(n_datasets, ranks.to_dict(), friedman, gap, pairwise_tests, notes)


def n_tested(pairwise_tests: list[PairwiseTest]) -> int:
    """The size of Holm's family, which leaves out the pairs that tie on every set."""
    return sum(paired.p is not None for paired in pairwise_tests)


def _left_out(merit: pd.DataFrame, table: pd.DataFrame) -> list[str]:
    notes = []
    if methods := [name for name in merit.columns if name not in table.columns]:
        notes.append(f"Methods left out for lack of figures: {listed(methods)}.")
    if datasets := [name for name in merit.index if name not in table.index]:
        notes.append(f"Data sets left out for lack of figures: {listed(datasets)}.")
    return notes


def _friedman(table: pd.DataFrame, notes: list[str]) -> Friedman | None:
    if len(table.columns) < 3:
        notes.append("The Friedman test needs three methods. For two, read the Wilcoxon test.")
        return None
    if (table.nunique(axis="columns") == 1).all():
        notes.append("There is no Friedman test, as all methods tie on every data set.")
        return None
    if len(table) < FEW_DATASETS:
        notes.append(f"On fewer than {FEW_DATASETS} data sets the Friedman test's p is rough.")
    statistic, p = stats.friedmanchisquare(*table.to_numpy().T)
    return Friedman(float(statistic), float(p))


def _pairwise_tests(table: pd.DataFrame) -> list[PairwiseTest]:
    pairs = list(combinations(table.columns, 2))
    gaps = [table[one].to_numpy() - table[other].to_numpy() for one, other in pairs]
    p_values = [signed_rank_p(gap) for gap in gaps]
    return [
        PairwiseTest(method, against, *wins_ties_losses(gap), float(gap.mean()), p, p_holm)
        for (method, against), gap, p, p_holm in zip(
            pairs, gaps, p_values, holm(p_values), strict=True
        )
    ]


@dataclass(frozen=True)
class PairedTest:
    """`method` is the better of the two. `note` says why there is no test, if so."""

    dataset: str
    method: str
    against: str
    difference: float
    low: float | None
    high: float | None
    p: float | None
    p_holm: float | None
    note: str
    widest_gap: float
    """The largest gap, either way, that the folds leave open."""


def best_first(results: RunResults, dataset: str) -> list[str]:
    """The methods that finished, by the run's measure. Ties keep the config's order."""
    merit = (MEASURES[results.measure].sign * results.scores.loc[dataset]).round(TIE_DIGITS)
    ordered = merit.sort_values(ascending=False, kind="stable").index
    return [method for method in ordered if results.cell(dataset, method)]


def paired_tests(results: RunResults, dataset: str) -> list[PairedTest]:
    """Holm's family is all pairs, so that a test stays valid for a method picked as the best."""
    samples = {m: results.sample(dataset, m, results.measure) for m in best_first(results, dataset)}
    pairs = list(combinations([method for method in samples if len(samples[method])], 2))
    gaps = [results.estimate(dataset, samples[one] - samples[other]) for one, other in pairs]
    adjusted = holm([gap.p_value() for gap in gaps])
    tests = []
    for (method, against), gap, p_holm in zip(pairs, gaps, adjusted, strict=True):
        low, high = gap.interval or (None, None)
        figures = gap.mean, low, high, gap.p_value(), p_holm
        widest = results.widest_gap(dataset, gap)
        tests.append(PairedTest(dataset, method, against, *figures, gap.why_untested, widest))
    return tests
