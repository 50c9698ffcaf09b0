"""Findings against published figures, claims and an earlier run."""

from collections import Counter
from statistics import fmean

from mcges.experiment.claims.evidence import Verdict
from mcges.formats import fixed, signed
from mcges.report.kit.findings import Finding, Point
from mcges.report.run.analysis import Analysis
from mcges.report.run.published import Column
from mcges.wording import counted, listed

CLOSE = 0.02  # a method reproduces if its scores are this near the published ones, on average


def published(analysis: Analysis) -> Finding | None:
    figures, columns = analysis.results.record.published, analysis.columns
    if figures is None or not columns:
        return None
    close = [column for column in columns if column.distance <= CLOSE]
    far = [column for column in columns if column.distance > CLOSE]
    verdict = "does not reproduce" if not close else "reproduces in part" if far else "reproduces"
    title = analysis.compared_measure.title
    verb = "is" if len(close) == 1 else "are"
    return Finding(
        "published",
        f"The published table {verdict}: {len(close)} of {counted(len(columns), 'method')} {verb} "
        f"within {CLOSE} of {figures.source}, on average.",
        " ".join(_agreement(group, group is close, title) for group in (close, far) if group),
    )


def _agreement(columns: list[Column], is_close: bool, title: str) -> str:
    together = Column("", [cell for column in columns for cell in column.cells])
    verbs = ("reproduces", "reproduce") if is_close else ("does not", "do not")
    verb = verbs[len(columns) > 1] + ("" if is_close else " reproduce")
    noise = ""
    if together.within_noise is not None:
        known = counted(together.with_spread, "cell")
        noise = f", with {together.within_noise} of {known} within the noise between seeds"
    return (
        f"{listed([column.method for column in columns])} {verb}: {title} differs by "
        f"{fixed(together.distance)} per cell{noise}."
    )


def claims(analysis: Analysis) -> Finding | None:
    if not (judgements := analysis.judgements):
        return None
    refuted = tuple(
        Point(f"claim-{number}", claim.says)
        for number, claim in enumerate(judgements, start=1)
        if claim.verdict is Verdict.FAILS
    )
    sentences = ["These do not hold:"] if refuted else []
    if analysis.borrowed_verdicts and (longer := analysis.longer_run):
        sentences.insert(0, f"They are judged on {longer.evaluation.repeats} repeats of this run.")
    tally = _tally([claim.verdict for claim in judgements])
    headline = f"Of {counted(len(judgements), 'claim')}, {tally}."
    return Finding("claims", headline, " ".join(sentences), points=refuted)


def _tally(verdicts: list[Verdict]) -> str:
    counts = Counter(verdicts)
    wordings = {
        Verdict.HOLDS: ("{} holds", "{} hold"),
        Verdict.FAILS: ("{} does not hold", "{} do not hold"),
        Verdict.UNCLEAR: ("the data cannot tell for {}",) * 2,
    }
    return listed(
        words[counts[v] > 1].format(counts[v]) for v, words in wordings.items() if counts[v]
    )


def contrast(analysis: Analysis) -> Finding | None:
    reference, contrasts = analysis.results.record.reference, analysis.contrasts
    if reference is None or not contrasts:
        return None
    ordered = sorted(contrasts, key=lambda row: -abs(row.difference))
    gaps = [f"{row.dataset} {signed(row.difference)}" for row in ordered]
    mean = fmean(row.difference for row in contrasts)
    ours, theirs = analysis.results.record.evaluation.discretize, reference.evaluation.discretize
    cuts = {"upfront": "on all rows", "per_fold": "inside each training fold"}
    why = f"Cuts are fitted {cuts[ours]} here, and {cuts[theirs]} there. " * (ours != theirs)
    change = f"{fixed(abs(mean))} {'higher' if mean > 0 else 'lower'} than"
    return Finding(
        "reference",
        f"On average, {analysis.compared_measure.title} is "
        f"{change if round(mean, 3) else 'the same as'} in the run “{reference.name}”.",
        f"{why}By data set: {listed(gaps, 8)}.",
    )
