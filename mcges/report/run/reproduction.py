"""Findings against published figures, claims and an earlier run."""

from collections import Counter
from statistics import fmean

from mcges.experiment.claims.evidence import Verdict
from mcges.experiment.results.comparisons import Published
from mcges.formats import fixed, signed
from mcges.report.kit.findings import Finding, Point
from mcges.report.run.analysis import Analysis
from mcges.report.run.published import CLOSE, Column
from mcges.wording import counted, listed


def published(analysis: Analysis) -> Finding | None:
    """Whether the published table reproduces. Only a run of all of it gets a verdict."""
    figures, columns = analysis.results.record.published, analysis.columns
    if figures is None or not columns:
        return None
    groups = {v: [column for column in columns if column.long_run.verdict is v] for v in Verdict}
    title, (part, unit) = analysis.compared_measure.title, _part_run(figures, columns)
    sentences = [f"{_placed(g, v)}: {_distance(g, title)}" for v, g in groups.items() if g]
    if unit == "row":  # no column is whole, so no method is judged either
        sentences = [f"In that part, {_distance(columns, title)}"]
    if part:
        headline = f"This run has {part}, and so gives no verdict on the table."
        return Finding("published", headline, " ".join(sentences))
    close, far = len(groups[Verdict.HOLDS]), len(groups[Verdict.FAILS])
    headline = (
        f"{_verdict_on_table(close, far, len(columns))}: {close} of "
        f"{counted(len(columns), 'method')} {'is' if close == 1 else 'are'} shown to be within "
        f"{CLOSE} of {figures.source}, on average."
    )
    return Finding("published", headline, " ".join(sentences))


def _verdict_on_table(close: int, far: int, total: int) -> str:
    if close == total:
        return "The published table reproduces"
    if far:
        return f"The published table {'reproduces in part' if close else 'does not reproduce'}"
    return "There are too few repeats to tell if the published table reproduces"


def _part_run(figures: Published, columns: list[Column]) -> tuple[str, str]:
    """How much of the published table the run has, and in what unit. Empty if it has all."""
    theirs = {(d, m) for d, row in figures.figures.items() for m in row if m not in figures.quoted}
    ours = {(cell.dataset, cell.method) for column in columns for cell in column.cells}
    counts = {
        "row": (len({d for d, _ in ours}), len({d for d, _ in theirs}) + figures.other_rows),
        "method": (len(columns), len({m for _, m in theirs})),
        "cell": (len(ours), len(theirs)),
    }
    for unit, (run, whole) in counts.items():
        if run < whole:
            return f"{run} of the published table's {counted(whole, unit)}", unit
    return "", ""


def _placed(columns: list[Column], verdict: Verdict) -> str:
    names, are = listed(column.method for column in columns), "are" if len(columns) > 1 else "is"
    return {
        Verdict.HOLDS: f"{names} {are} within {CLOSE}",
        Verdict.FAILS: f"{names} {are} farther off",
        Verdict.UNCLEAR: f"{names} cannot be placed on either side of {CLOSE}",
    }[verdict]


def _distance(columns: list[Column], title: str) -> str:
    """The figure that the verdicts used, and how many of this run's cells chance explains."""
    runs, cells = [c.long_run for c in columns], [cell for c in columns for cell in c.cells]
    distance = fmean([run.distance for run in runs], [len(c.cells) for c in columns])
    repeats = max(run.repeats for run in runs)
    judged = [cell.beyond_noise for cell in cells if cell.beyond_noise is not None]
    within = f"{judged.count(False)} of {counted(len(judged), 'cell')}"
    noise = f", with {within} within the noise between seeds" * bool(judged)
    over = f" over {repeats} repeats" * (repeats > 1)
    return f"{title} differs by {fixed(distance)} per cell{over}{noise}."


def claims(analysis: Analysis) -> Finding | None:
    """How many claims hold, and which are refuted."""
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
        Verdict.RUN_IN_PART: ("{} was run only in part", "{} were run only in part"),
        Verdict.NOT_RUN: ("{} was not run", "{} were not run"),
    }
    return listed(
        words[counts[v] > 1].format(counts[v]) for v, words in wordings.items() if counts[v]
    )


def contrast(analysis: Analysis) -> Finding | None:
    """This run against an earlier one."""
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
        f"{change if round(mean, 3) else 'within 0.001 of that'} in the run “{reference.name}”.",
        f"{why}By data set: {listed(gaps, 8)}.",
    )
