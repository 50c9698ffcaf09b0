"""The checks on a measure of each fit: its arcs, its features, the states that it visited."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from statistics import fmean

import numpy as np

from mcges.assessment.significance import ALPHA, Estimate, is_significant
from mcges.experiment.claims.evidence import (
    Evidence,
    NoEvidence,
    Verdict,
    folds_of,
    measured,
    sample_of,
)
from mcges.experiment.config.claims import Ratio, Typical
from mcges.experiment.results.run_results import RunResults
from mcges.formats import fixed, short

NOUNS = {
    "accuracy": "Accuracy",
    "arcs": "Arcs between features",
    "all_arcs": "Arcs",
    "features_used": "Features used",
    "states": "States visited",
}


def check_typical(check: Typical, results: RunResults) -> list[Evidence]:
    """Whether a figure from a single fit is one that the folds give too."""
    return [
        _or_lack(_subject(check, dataset), dataset, partial(_typical, check, results, dataset))
        for dataset in check.datasets
    ]


def check_ratio(check: Ratio, results: RunResults) -> list[Evidence]:
    """Whether the method's measure over each rival's lies between the bounds."""
    return [
        _or_lack(
            _subject(check, dataset, f" against {rival}"),
            dataset,
            partial(_ratio, check, results, dataset, rival),
        )
        for dataset, rival in product(check.datasets, check.against)
    ]


def _typical(check: Typical, results: RunResults, dataset: str) -> tuple[str, Verdict]:
    every_fold = _values(check, results, dataset, check.method)
    values = np.array([value for value in every_fold if value is not None])
    folds = _folds_used(len(values), len(every_fold))
    low = np.quantile(values, ALPHA / 2, method="lower")
    high = np.quantile(values, 1 - ALPHA / 2, method="higher")
    # A few folds have a narrow range, so refuting takes a prediction interval too.
    error = values.std(ddof=1) * math.sqrt(1 + 1 / len(values))
    p = Estimate(values.mean(), error, len(values) - 1).p_value(check.value)
    span = f"median {short(np.median(values))}, middle 95% {short(low)} to {short(high)}, in"
    if not np.ptp(values):
        span = f"{short(low)} in each of"
    figures = f"claimed {short(check.value)}; {span} {folds}"
    return figures, Verdict.of(low <= check.value <= high, p is None or is_significant(p))


def _ratio(check: Ratio, results: RunResults, dataset: str, rival: str) -> tuple[str, Verdict]:
    sides = [_values(check, results, dataset, names) for names in (check.method, [rival])]
    pairs = [(a, b) for a, b in zip(*sides, strict=True) if a is not None and b is not None]
    folds = _folds_used(len(pairs), len(sides[0]))
    if not all(b for _, b in pairs):
        raise NoEvidence(f"there is no ratio, as {rival} has 0 in some fold")
    ratio = results.estimate(dataset, np.array([a / b for a, b in pairs]))
    low, high = ratio.interval or (ratio.mean, ratio.mean)
    least, most = check.between
    means = " against ".join(
        short(float(f"{fmean(side):.4g}")) for side in zip(*pairs, strict=True)
    )
    figures = (
        f"{means} in {folds}, a ratio of {fixed(ratio.mean)} ({fixed(low)} to {fixed(high)}); "
        f"claimed {short(least)} to {short(most)}"
    )
    return figures, Verdict.of(least <= low and high <= most, high < least or low > most)


def _values(
    check: Typical | Ratio, results: RunResults, dataset: str, methods: list[str]
) -> list[float | None]:
    folds = folds_of(results, dataset, sample_of(results, dataset, methods, "accuracy").name)
    return measured(folds, check.measure, check.steps)


def _folds_used(used: int, total: int) -> str:
    if used < 2:
        if total == 1:
            raise NoEvidence("a fixed test file gives one fit only")
        raise NoEvidence(f"only {used} of the {total} folds took that many steps")
    return f"{total} folds" if used == total else f"the {used} of {total} folds that went so far"


def _subject(check: Typical | Ratio, dataset: str, rival: str = "") -> str:
    steps = f" in {check.steps} steps" if check.steps else ""
    return f"{NOUNS[check.measure]}{steps}, {' or '.join(check.method)}{rival} on {dataset}"


def _or_lack(subject: str, dataset: str, judge: Callable[[], tuple[str, Verdict]]) -> Evidence:
    try:
        return Evidence(subject, *judge(), dataset=dataset)
    except NoEvidence as lack:
        return lack.evidence(subject, dataset)
