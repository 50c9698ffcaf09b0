"""The checks that a claim can ask for: of methods' predictions, or of a measure of each fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from statistics import fmean

import numpy as np

from mcges.assessment.measures import MEASURES
from mcges.assessment.significance import (
    ALPHA,
    Estimate,
    holm,
    is_significant,
    signed_rank_p,
    too_few_datasets,
    wins_ties_losses,
)
from mcges.experiment.claims.evidence import (
    Evidence,
    NoEvidence,
    Verdict,
    folds_of,
    measured,
    sample_of,
)
from mcges.experiment.config.claims import Better, NoAdvantage, NoDifference, Ratio, Typical
from mcges.experiment.results.run_results import RunResults
from mcges.wording import counted, fixed, p_clause, short, signed

NOUNS = {
    "accuracy": "Accuracy",
    "arcs": "Arcs between features",
    "all_arcs": "Arcs",
    "features_used": "Features used",
    "states": "States visited",
}


@dataclass(frozen=True)
class _Gap:
    """A method's lead over a rival. `rounding` is the slack in a quoted figure."""

    subject: str
    means: str
    estimate: Estimate
    rounding: float
    rows: float
    dataset: str

    def evidence(self, verdict: Verdict, strength: float, test: str) -> Evidence:
        interval, mean = self.estimate.interval or (), self.estimate.mean
        digits = 3 + any(0 < abs(figure) < 0.0005 for figure in (mean, *interval))
        span = " to ".join(signed(limit, digits) for limit in interval)
        details = "; ".join(filter(None, [span, self.estimate.why_untested, test]))
        figures = f"{self.means}, a lead of {signed(mean, digits)} ({details})"
        return Evidence(self.subject, figures, verdict, strength, self.dataset)


def check_better(check: Better, results: RunResults) -> list[Evidence]:
    """Every win must be significant, so wins need no correction. A single refutation would do."""
    gaps, missing = _gaps(check, results)
    p_short = holm([gap.estimate.p_value(check.margin - gap.rounding) for gap in gaps])
    evidence = []
    for gap, p_below in zip(gaps, p_short, strict=True):
        mean, error, rounding = gap.estimate.mean, gap.estimate.error, gap.rounding
        p = gap.estimate.p_value(rounding)
        wins = mean > rounding and is_significant(p)
        # Without a variance, the rule of three bounds the share of rows that could yet differ.
        is_sure = (
            is_significant(p_below) if error else mean + rounding + 3 / gap.rows < check.margin
        )
        verdict = Verdict.of(wins, is_sure and mean + rounding < check.margin)
        test = p_clause(p) if p is not None and not rounding else ""
        if verdict is Verdict.FAILS:
            test = f"a lead of {check.margin:g} is ruled out"
            test += "" if p_below is None else f", Holm's {p_clause(p_below)}"
        evidence.append(gap.evidence(verdict, mean, test))
    return evidence + missing


def check_no_difference(check: NoDifference, results: RunResults) -> list[Evidence]:
    """Failing to find a gap proves nothing, so its whole interval must lie inside the margin."""
    gaps, missing = _gaps(check, results)
    evidence = []
    for gap, p in zip(gaps, holm([gap.estimate.p_value() for gap in gaps]), strict=True):
        size = abs(gap.estimate.mean)
        is_level = results.widest_gap(gap.dataset, gap.estimate) < check.margin
        verdict = Verdict.of(is_level, is_significant(p) and size > check.margin)
        test = "" if p is None else f"Holm's {p_clause(p)}"
        evidence.append(gap.evidence(verdict, -size, test))
    return evidence + missing


def check_no_advantage(check: NoAdvantage, results: RunResults) -> list[Evidence]:
    """One comparison for each rival, across all the data sets."""
    return [_advantage_over(rival, check, results) for rival in check.against]


def _advantage_over(rival: str, check: NoAdvantage, results: RunResults) -> Evidence:
    """Failing to find a gain proves nothing, so one as large as the margin must be ruled out."""
    measure = check.measure or "accuracy"
    sets = counted(len(check.datasets), "data set")
    subject = f"{' or '.join(check.method)} against {rival} on {sets}"
    try:
        ours, theirs = (
            np.array([sample_of(results, d, names, measure).values.mean() for d in check.datasets])
            for names in (check.method, [rival])
        )
    except NoEvidence as lack:
        return lack.evidence(subject)
    gaps = MEASURES[measure].sign * (ours - theirs)
    wins, ties, losses = wins_ties_losses(gaps)
    record = f"a mean lead of {signed(gaps.mean())}, {wins} won, {ties} tied and {losses} lost"
    if too_few_datasets(len(gaps)):
        figures = f"{record} (Wilcoxon's test needs at least six data sets)"
        return Evidence(subject, figures, Verdict.UNCLEAR, -gaps.mean())
    p_below = signed_rank_p(gaps - check.margin, "less") or 1.0
    p_above = signed_rank_p(gaps, "greater") or 1.0
    figures = (
        f"{record} (one-sided {p_clause(p_above)} for a gain, {p_clause(p_below)} for less than "
        f"{check.margin:g})"
    )
    verdict = Verdict.of(p_below < ALPHA / 2, p_above < ALPHA / 2)
    return Evidence(subject, figures, verdict, -gaps.mean())


def _gaps(check: Better | NoDifference, results: RunResults) -> tuple[list[_Gap], list[Evidence]]:
    gaps, missing = [], []
    for dataset, rival in product(check.datasets, check.against):
        try:
            gaps.append(_gap(results, dataset, check.method, rival, check.measure or "accuracy"))
        except NoEvidence as lack:
            subject = f"{' or '.join(check.method)} against {rival} on {dataset}"
            missing.append(lack.evidence(subject))
    return gaps, missing


def _gap(results: RunResults, dataset: str, methods: list[str], rival: str, measure: str) -> _Gap:
    one, other = (sample_of(results, dataset, names, measure) for names in (methods, [rival]))
    means = [fixed(s.values.mean()) + (" as quoted" if s.rounding else "") for s in (one, other)]
    is_accuracy = measure == "accuracy"
    return _Gap(
        f"{one.name} against {rival} on {dataset}",
        ("" if is_accuracy else f"{MEASURES[measure].title} ") + " against ".join(means),
        results.estimate(dataset, MEASURES[measure].sign * (one.values - other.values)),
        one.rounding + other.rounding,
        results.rows_tested(dataset) if is_accuracy else math.inf,
        dataset,
    )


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
