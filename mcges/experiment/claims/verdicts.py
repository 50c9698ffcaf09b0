"""A verdict on each claim of a config."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from mcges.experiment.claims.checks import (
    check_better,
    check_no_advantage,
    check_no_difference,
    check_ratio,
    check_typical,
)
from mcges.experiment.claims.evidence import Evidence, Verdict
from mcges.experiment.config.claims import Check, Claim
from mcges.experiment.results.record import Comparison, Reference
from mcges.experiment.results.run_results import RunResults

CHECKS: dict[str, Callable[[Any, RunResults], list[Evidence]]] = {
    "better": check_better,
    "no_difference": check_no_difference,
    "no_advantage": check_no_advantage,
    "typical": check_typical,
    "ratio": check_ratio,
}
RULES = {
    "better": "A win holds if the lead is significantly above 0. Otherwise it is refuted if a lead "
    "of {margin} or more is ruled out, after Holm's correction.",
    "no_difference": "No difference holds if the 95% interval lies within {margin} of 0. It is "
    "refuted by a larger gap that is significant after Holm's correction.",
    "no_advantage": "No advantage holds if Wilcoxon's test rules out a gain of {margin} across the "
    "data sets. Otherwise it is refuted if that test finds a gain. Both are one-sided, at 2.5%.",
    "typical": "A single fit's figure holds if it lies among the middle 95% of our folds. It is "
    "refuted if it lies outside both that and their 95% prediction interval.",
    "ratio": "A ratio holds if its 95% interval lies between the bounds, and is refuted if it lies "
    "wholly outside them.",
}
_WORST_FIRST = [Verdict.FAILS, Verdict.UNCLEAR, Verdict.NOT_RUN, Verdict.HOLDS]


@dataclass(frozen=True)
class Judgement:
    """`evidence` starts with the comparisons that decide the verdict."""

    says: str
    verdict: Verdict
    evidence: list[Evidence]
    where: str = ""

    @property
    def n_holding(self) -> int:
        """How many of the claim's comparisons hold."""
        return sum(part.verdict is Verdict.HOLDS for part in self.evidence)

    @property
    def rules(self) -> list[str]:
        """The rules by which the claim's comparisons were judged."""
        judged = (part for part in self.evidence if part.verdict is not Verdict.NOT_RUN)
        return list(dict.fromkeys(part.rule for part in judged))


def judge_claims(results: RunResults) -> list[Judgement]:
    """A judgement of each of the run's claims, in the config's order."""
    judgements = []
    for claim in results.record.claims:
        evidence = [part for check in claim.checks for part in _evidence(check, results)]
        evidence.sort(key=lambda part: (_WORST_FIRST.index(part.verdict), part.strength))
        verdict = Verdict.of_all(part.verdict for part in evidence)
        judgements.append(Judgement(claim.says, verdict, evidence, claim.where))
    return judgements


def _evidence(check: Check, results: RunResults) -> list[Evidence]:
    rule = RULES[check.test].format(margin=f"{getattr(check, 'margin', 0):g}")
    return [replace(part, rule=rule) for part in CHECKS[check.test](check, results)]


def borrow_verdicts(claims: list[Claim], run: Reference) -> list[Judgement] | None:
    """An earlier run's verdicts and figures, or None unless it judged all of these claims."""
    stored = [run.evidence.get(claim.says) for claim in claims]
    if not all(rows and all(_can_be_lent(row) for row in rows) for rows in stored):
        return None
    return [
        Judgement(
            claim.says,
            Verdict(run.verdicts[claim.says]),
            list(map(_as_evidence, run.evidence[claim.says])),
            claim.where,
        )
        for claim in claims
    ]


def _can_be_lent(row: Comparison) -> bool:
    """One without a rule is of an earlier release, whose rules were laxer."""
    return bool(row.rule) and row.comparison_verdict != Verdict.NOT_RUN


def _as_evidence(row: Comparison) -> Evidence:
    verdict = Verdict(row.comparison_verdict)
    return Evidence(row.comparison, row.figures, verdict, dataset=row.dataset, rule=row.rule)
