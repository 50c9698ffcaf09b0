"""A verdict on each claim of a config."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcges.experiment.claims.accuracy_checks import (
    check_better,
    check_no_advantage,
    check_no_difference,
)
from mcges.experiment.claims.evidence import Evidence, Verdict
from mcges.experiment.claims.measure_checks import check_ratio, check_typical
from mcges.experiment.config.claims import Claim
from mcges.experiment.results.comparisons import Reference
from mcges.experiment.results.run_results import RunResults

CHECKS: dict[str, Callable[[Any, RunResults], list[Evidence]]] = {
    "better": check_better,
    "no_difference": check_no_difference,
    "no_advantage": check_no_advantage,
    "typical": check_typical,
    "ratio": check_ratio,
}
_WORST_FIRST = [Verdict.FAILS, Verdict.UNCLEAR, Verdict.HOLDS]


@dataclass(frozen=True)
class Judgement:
    """`evidence` starts with the comparisons that decide the verdict."""

    says: str
    verdict: Verdict
    evidence: list[Evidence]
    where: str = ""

    @property
    def n_holding(self) -> int:
        return sum(part.verdict is Verdict.HOLDS for part in self.evidence)


def judge_claims(results: RunResults) -> list[Judgement]:
    judgements = []
    for claim in results.record.claims:
        evidence = [part for check in claim.checks for part in CHECKS[check.test](check, results)]
        evidence.sort(key=lambda part: (_WORST_FIRST.index(part.verdict), part.strength))
        verdict = Verdict.of_all(part.verdict for part in evidence)
        judgements.append(Judgement(claim.says, verdict, evidence, claim.where))
    return judgements


def borrow_verdicts(claims: list[Claim], run: Reference) -> list[Judgement] | None:
    """Those of an earlier run, with its figures, if it has judged all of these claims."""
    if any(claim.says not in run.evidence for claim in claims):
        return None
    return [
        Judgement(
            claim.says,
            Verdict(run.verdicts[claim.says]),
            [
                Evidence(p.comparison, p.figures, Verdict(p.comparison_verdict), dataset=p.dataset)
                for p in run.evidence[claim.says]
            ],
            claim.where,
        )
        for claim in claims
    ]
