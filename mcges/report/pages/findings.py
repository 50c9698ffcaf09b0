"""What a run shows, in a few plain sentences."""

import textwrap
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from mcges.assessment.significance import TIE_DIGITS, is_significant, too_few_datasets
from mcges.experiment.claims.evidence import Verdict
from mcges.formats import duration, fixed, p_clause, signed
from mcges.report.statistics.analysis import Analysis
from mcges.report.statistics.published import Column
from mcges.report.statistics.ranking import complete_part, n_tested
from mcges.wording import counted, listed, printable

CLOSE = 0.02


@dataclass(frozen=True)
class Finding:
    """`section` is the id of the part of the page that has the figures."""

    headline: str
    detail: str
    section: str
    points: tuple[str, ...] = ()


def findings_of(analysis: Analysis) -> list[Finding]:
    tellers = (_failures, _published, _claims, _contrast, _winner, _time)
    return [finding for tell in tellers if (finding := tell(analysis))]


def findings_text(analysis: Analysis) -> str:
    paragraphs, wrap = [], textwrap.TextWrapper(100, break_on_hyphens=False).fill
    for finding in findings_of(analysis):
        lines = [f"{finding.headline} {finding.detail}", *(f"- {p}" for p in finding.points)]
        paragraphs.append("\n".join(wrap(printable(line)) for line in lines))
    return "\n\n".join(paragraphs)


def _failures(analysis: Analysis) -> Finding | None:
    results = analysis.results
    if not results.failures:
        return None
    total = len(results.failures) + len(results.finished)
    cells = dict.fromkeys(f"{fault.method} on {fault.dataset}" for fault in results.failures)
    return Finding(
        f"{len(results.failures):,} of {total:,} fits failed.",
        f"There are no figures for {listed(list(cells), 4)}, as a mean over the folds that "
        "happened to work would mislead.",
        "failures",
    )


def _published(analysis: Analysis) -> Finding | None:
    published, columns = analysis.results.record.published, analysis.columns
    if published is None or not columns:
        return None
    close = [column for column in columns if column.distance <= CLOSE]
    far = [column for column in columns if column.distance > CLOSE]
    verb = "is" if len(close) == 1 else "are"
    return Finding(
        f"{len(close)} of {counted(len(columns), 'method')} {verb} within {CLOSE} of "
        f"{published.source}, on average.",
        " ".join(_agreement(group) for group in (close, far) if group),
        "published",
    )


def _agreement(columns: list[Column]) -> str:
    cells = [cell for column in columns for cell in column.cells]
    together = Column("", cells)
    noise = ""
    if together.within_noise is not None:
        known = counted(together.with_spread, "cell")
        noise = f", with {together.within_noise} of {known} within the noise between seeds"
    return (
        f"For {listed([column.method for column in columns])} the mean distance is "
        f"{fixed(together.distance)}{noise}."
    )


def _claims(analysis: Analysis) -> Finding | None:
    if not (judgements := analysis.judgements):
        return None
    verdicts = {claim.says: claim.verdict for claim in judgements}
    tally = _tally([claim.verdict for claim in judgements])
    detail, there, longer = "", "", analysis.longer_run
    if longer and all(says in longer.verdicts for says in verdicts):
        verdicts, there = {says: Verdict(longer.verdicts[says]) for says in verdicts}, " there"
        repeats = longer.evaluation.repeats
        detail = f"In a stored run with {repeats} repeats, {_tally(list(verdicts.values()))}. "
    refuted = tuple(says for says, verdict in verdicts.items() if verdict is Verdict.FAILS)
    if refuted:
        detail += f"Refuted{there}:"
    headline = f"Of {counted(len(judgements), 'claim')}, {tally}."
    return Finding(headline, detail.strip(), "claims", refuted)


def _tally(verdicts: list[Verdict]) -> str:
    counts = Counter(verdicts)
    wordings = {
        Verdict.HOLDS: ("holds", "hold"),
        Verdict.FAILS: ("does not hold", "do not hold"),
        Verdict.UNCLEAR: ("cannot be decided", "cannot be decided"),
    }
    return listed(
        [f"{counts[v]} {verb[counts[v] > 1]}" for v, verb in wordings.items() if counts[v]]
    )


def _contrast(analysis: Analysis) -> Finding | None:
    reference, contrasts = analysis.results.record.reference, analysis.contrasts
    if reference is None or not contrasts:
        return None
    ordered = sorted(contrasts, key=lambda contrast: -abs(contrast.difference))
    gaps = [f"{contrast.dataset} {signed(contrast.difference)}" for contrast in ordered]
    mean = fmean(contrast.difference for contrast in contrasts)
    ours, theirs = analysis.results.record.evaluation.discretize, reference.evaluation.discretize
    cuts = {"upfront": "on all rows", "per_fold": "inside each training fold"}
    why = f"Cuts are fitted {cuts[ours]} here, and {cuts[theirs]} there. " * (ours != theirs)
    change = f"{fixed(abs(mean))} {'higher' if mean > 0 else 'lower'} than"
    return Finding(
        f"On average, accuracy is {change if round(mean, 3) else 'the same as'} in the run "
        f"“{reference.name}”.",
        f"{why}By data set: {listed(gaps, 8)}.",
        "reference",
    )


def _winner(analysis: Analysis) -> Finding | None:
    if analysis.ranking.mean_ranks:
        return _winner_across(analysis)
    datasets = [dataset for dataset, row in analysis.summary.items() if row]
    if len(datasets) == 1:
        return _winner_within(analysis, datasets[0])
    if not datasets:
        return None
    bests = {dataset: next(iter(analysis.summary[dataset].items())) for dataset in datasets}
    scores = [f"{name} {fixed(best.accuracy)} on {set_}" for set_, (name, best) in bests.items()]
    return Finding(
        "There are too few methods with results to rank.",
        f"The best accuracies are {listed(scores, 6)}.",
        "accuracy",
    )


def _winner_across(analysis: Analysis) -> Finding:
    ranking = analysis.ranking
    best, top = next(iter(ranking.mean_ranks.items()))
    leaders = [method for method, rank in ranking.mean_ranks.items() if rank == top]
    sets = counted(ranking.n_datasets, "data set")
    verb = "has" if len(leaders) == 1 else "share"
    sentences = []
    if friedman := ranking.friedman:
        verdict = (
            "The methods differ" if is_significant(friedman.p) else "The ranks could be chance"
        )
        sentences.append(f"{verdict} (Friedman test, {p_clause(friedman.p)}).")
    duels = [duel for duel in ranking.duels if duel.method == best]
    beaten = [d.against for d in duels if is_significant(d.p_holm) and d.wins > d.losses]
    lead = _lead(best, beaten, [duel.against for duel in duels])
    sentences.append(f"Pair by pair, {lead}")
    if too_few_datasets(ranking.n_datasets, n_tested(ranking.duels)):
        sentences.append(f"No pair could differ significantly on only {sets}.")
    return Finding(
        f"{listed(leaders, 4)} {verb} the best mean rank on {sets}, {fixed(top, 1)} of "
        f"{len(ranking.mean_ranks)}.",
        " ".join(sentences),
        "ranks",
    )


def _winner_within(analysis: Analysis, dataset: str) -> Finding:
    row, tests = analysis.summary[dataset], analysis.best_against(dataset)
    best, measures = next(iter(row.items()))
    leaders = [best, *(name for name, test in tests.items() if not test.difference)]
    verb = "has" if len(leaders) == 1 else "share"
    which = "an accuracy of" if len(row) == 1 else "the highest accuracy,"
    sentences = []
    if measures.accuracy_low is not None:
        low, high = fixed(measures.accuracy_low), fixed(measures.accuracy_high)
        sentences.append(f"The 95% interval is {low} to {high}.")
    label, part = analysis.majority(dataset)
    sentences.append(f"Always answering “{label}” would score {fixed(part)}.")
    beaten = [name for name, test in tests.items() if is_significant(test.p_holm)]
    sentences.append(_lead(best, beaten, list(tests)))
    if fixed_gaps := [name for name, test in tests.items() if test.note and test.difference]:
        sentences.append(
            f"There is no test against {listed(fixed_gaps)}, as the gap is the same on every fold."
        )
    losses = {name: m.log_loss for name, m in row.items() if m.log_loss is not None}
    if len(losses) > 1:
        surest = min(losses, key=losses.__getitem__)
        sentences.append(f"{surest} has the lowest log loss, {fixed(losses[surest])}.")
    return Finding(
        f"On {dataset}, {listed(leaders, 4)} {verb} {which} {fixed(measures.accuracy)}.",
        " ".join(filter(None, sentences)),
        "datasets",
    )


def _lead(best: str, beaten: list[str], rivals: list[str]) -> str:
    level = [name for name in rivals if name not in beaten]
    if not beaten:
        others = "any other method" if len(level) > 3 else listed(level, last=" or ")
        return f"{best} is not shown to be better than {others}." if level else ""
    rest = f", but is not shown to be better than {listed(level, last=' or ')}" * bool(level)
    return f"{best} is significantly better than {listed(beaten)}{rest}."


def _time(analysis: Analysis) -> Finding | None:
    points = analysis.time_and_accuracy
    if len(points) < 2:
        return None
    best = max(points, key=lambda name: (round(points[name][1], TIE_DIGITS), -points[name][0]))
    quickest = min(points, key=lambda name: points[name][0])
    (seconds, accuracy), (least, its_accuracy) = points[best], points[quickest]
    if best == quickest:
        detail = f"It takes {duration(seconds)} a fold."
        return Finding(f"{best} is the quickest to fit, and none is more accurate.", detail, "time")
    several = len(complete_part(analysis.results.accuracy)) > 1
    return Finding(
        f"{best} scores {fixed(accuracy - its_accuracy)} more{' on average' * several} than "
        f"{quickest}, the quickest to fit.",
        f"A fold takes {duration(seconds)} against {duration(least)}.",
        "time",
    )
