"""Pairs of methods within one data set, compared on the folds that they share."""

from dataclasses import dataclass
from itertools import combinations

from mcges.assessment.measures import MEASURES
from mcges.assessment.significance import TIE_DIGITS, holm
from mcges.experiment.results.run_results import RunResults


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
        tests.append(PairedTest(dataset, method, against, *figures, gap.why_untested))
    return tests
