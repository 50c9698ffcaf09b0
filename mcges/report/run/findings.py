"""A run's findings in order: which method is best, and what reproduces."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from mcges.assessment.measures import MEASURES, NEED_PROBABILITIES
from mcges.assessment.significance import TIE_DIGITS, is_significant, too_few_datasets
from mcges.experiment.claims.evidence import Verdict
from mcges.experiment.config.methods import describe_method
from mcges.experiment.results.record import Published, RunRecord
from mcges.report.kit.findings import Finding, Point, as_markdown, as_text, escape_markdown, quoted
from mcges.report.run import cautions
from mcges.report.run.analysis import Analysis
from mcges.report.run.published import CLOSE, Column
from mcges.report.run.ranking import complete_part, n_tested
from mcges.wording import counted, duration, fixed, listed, p_clause, signed

FEWEST_TIMED_FITS = 3  # a median of fewer would count a library's start-up
CLEARLY_SLOWER = 1.25


def findings_of(analysis: Analysis) -> list[Finding]:
    """What should stop a reader comes first. On a benchmark, warnings on single sets can wait."""
    alerts = [cautions.failures, cautions.weak_winners]
    main = [published, claims, contrast, winner]
    main.insert(len(main) if analysis.is_benchmark else 0, cautions.doubts)
    tellers = [*alerts, *main, cautions.missed_rows, cautions.breakdowns, time]
    return [finding for tell in tellers if (finding := tell(analysis))]


def title_of(record: RunRecord) -> str:
    """The config's title, or else its name."""
    return str(record.config.get("title") or record.name)


def methods_in_words(record: RunRecord) -> dict[str, str]:
    """A line for each column of the tables, those that are only quoted included."""
    lines = {
        entry["name"]: entry.get("description") or describe_method(entry["name"], entry)
        for entry in record.config["methods"]
    }
    if published := record.published:
        for name in published.quoted:
            quoted = f"Not run here: its figures are quoted from {published.source}."
            lines[name] = f"{published.descriptions.get(name, '')} {quoted}".strip()
    return lines


def findings_text(analysis: Analysis) -> str:
    """The run's findings as paragraphs for a terminal."""
    return as_text(findings_of(analysis))


def findings_markdown(analysis: Analysis) -> str:
    """The findings as Markdown, without the times, so that it is the same on every machine."""
    record, plain = analysis.results.record, escape_markdown
    timeless = (finding for finding in findings_of(analysis) if finding.section != "time")
    parts = [f"# {plain(title_of(record))}", as_markdown(timeless)]
    methods = methods_in_words(record).items()
    parts += ["## Methods", "\n".join(f"- **{plain(m)}**: {plain(line)}" for m, line in methods)]
    if doubts := analysis.results.doubts:
        lines = (f"- {plain(cautions.describe_doubt(analysis, doubt))}" for doubt in doubts)
        parts += ["## Warnings", "\n".join(lines)]
    return "\n\n".join(filter(None, [*parts, *_claims_in_markdown(analysis)])) + "\n"


def _claims_in_markdown(analysis: Analysis) -> list[str]:
    if not (claims := analysis.judgements):
        return []
    plain, parts = escape_markdown, []
    for number, claim in enumerate(claims, start=1):
        where, weakest = f" ({claim.where})" if claim.where else "", claim.evidence[0]
        verdict = f"{number}. **{claim.verdict.capitalize()}.** {plain(claim.says + where)}"
        parts.append(f"{verdict}\n    - {plain(weakest.subject)}: {plain(weakest.figures)}.")
    rules = "\n".join(dict.fromkeys(f"- {rule}" for claim in claims for rule in claim.rules))
    ending = ["The verdicts follow these rules:", rules] * bool(rules)
    return ["## Claims", "Under each is the comparison that speaks least for it.", *parts, *ending]


def winner(analysis: Analysis) -> Finding | None:
    """The best method, and which others it is shown to beat."""
    if analysis.ranking.mean_ranks:
        return _winner_across(analysis)
    datasets = [dataset for dataset, row in analysis.summary.items() if row]
    if len(datasets) == 1:
        return _winner_within(analysis, datasets[0])
    if not datasets:
        return None
    bests = {dataset: next(iter(analysis.summary[dataset].items())) for dataset in datasets}
    scores = [f"{name} {fixed(best.score)} on {set_}" for set_, (name, best) in bests.items()]
    return Finding(
        "scores",
        "There are too few methods with results to rank.",
        f"The best by {analysis.measure.title} are {listed(scores, 6)}.",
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
    pairwise_tests = [paired for paired in ranking.pairwise_tests if paired.method == best]
    beaten = [d.against for d in pairwise_tests if is_significant(d.p_holm) and d.wins > d.losses]
    lead = _lead(best, beaten, [paired.against for paired in pairwise_tests])
    sentences.append(f"Pair by pair, {lead}")
    if too_few_datasets(ranking.n_datasets, n_tested(ranking.pairwise_tests)):
        sentences.append(f"No pair could differ significantly on only {sets}.")
    return Finding(
        "ranks",
        f"{listed(leaders, 4)} {verb} the best mean rank by {analysis.measure.title} on {sets}, "
        f"{fixed(top, 1)} of {len(ranking.mean_ranks)}.",
        " ".join(sentences),
    )


def _lead(best: str, beaten: list[str], rivals: list[str]) -> str:
    level = [name for name in rivals if name not in beaten]
    if not beaten:
        others = "any other method" if len(level) > 3 else listed(level, last=" or ")
        return f"{best} is not shown to be better than {others}." if level else ""
    rest = f", but is not shown to be better than {listed(level, last=' or ')}" * bool(level)
    return f"{best} is significantly better than {listed(beaten)}{rest}."


def _winner_within(analysis: Analysis, dataset: str) -> Finding:
    row, tests, measure = (
        analysis.summary[dataset],
        analysis.best_against(dataset),
        analysis.measure,
    )
    best, measures = next(iter(row.items()))
    leaders = [best, *(name for name, test in tests.items() if not test.difference)]
    verb = "has" if len(leaders) == 1 else "share"
    which = f"the {'highest' if measure.higher_is_better else 'lowest'} {measure.title},"
    if len(row) == 1:
        which = f"{measure.with_article} of"
    sentences = [_trivial_score(analysis, dataset), *standing(analysis, dataset)]
    if measures.interval:
        sentences.insert(0, "The 95% interval is {} to {}.".format(*map(fixed, measures.interval)))
    return Finding(
        "datasets",
        f"On {dataset}, {listed(leaders, 4)} {verb} {which} {fixed(measures.score)}.",
        " ".join([*sentences, *_other_winners(analysis, dataset)]),
    )


def _trivial_score(analysis: Analysis, dataset: str) -> str:
    name = analysis.results.measure
    blind = analysis.trivial(dataset, name)
    label = quoted(analysis.results.record.datasets[dataset].classes[blind.predicted[0]])
    baseline = (
        "Ignoring the features" if name in NEED_PROBABILITIES else f"Always answering {label}"
    )
    return f"{baseline} would score {fixed(analysis.measure.of(blind))}."


def standing(analysis: Analysis, dataset: str) -> list[str]:
    """Sentences that sort the other methods: beaten by the best, as good as it, or undecided."""
    best, tests = analysis.bests[dataset], analysis.best_against(dataset)
    margin = analysis.margin(dataset)
    beaten = [name for name, test in tests.items() if is_significant(test.p_holm)]
    rest = {name: test for name, test in tests.items() if name not in beaten}
    level = [name for name, test in rest.items() if test.widest_gap < margin]
    untested = [n for n, test in rest.items() if n not in level and test.note and test.difference]
    undecided = [name for name in rest if name not in level + untested]
    verb, either = "is" if len(level) == 1 else "are", listed(undecided, last=" or ")
    sentences = [
        (beaten, f"{best} is significantly better than {listed(beaten)}."),
        (level, f"By the 95% interval, {listed(level)} {verb} within {margin:g} of {best}."),
        (undecided, f"There are too few rows or folds to tell {best} from {either}."),
        (untested, f"There is no test against {listed(untested)}, as the gap never varies."),
    ]
    return [sentence for methods, sentence in sentences if methods]


def _other_winners(analysis: Analysis, dataset: str) -> Iterator[str]:
    for other in ("cost", "log_loss"):
        means = {name: summary.means[other] for name, summary in analysis.summary[dataset].items()}
        losses = {name: loss for name, loss in means.items() if loss is not None}
        if len(losses) > 1 and other != analysis.results.measure:
            least = min(losses, key=losses.__getitem__)
            yield f"{least} has the lowest {MEASURES[other].title}, {fixed(losses[least])}."


def time(analysis: Analysis) -> Finding | None:
    """What the best score costs in time. No method is called the quickest by a hair."""
    points, record = analysis.time_and_score, analysis.results.record
    if len(points) < 2 or min(map(len, map(record.splits, record.datasets))) < FEWEST_TIMED_FITS:
        return None
    sign, title = analysis.measure.sign, analysis.measure.title
    best = max(points, key=lambda m: (round(sign * points[m][1], TIE_DIGITS), -points[m][0]))
    least = min(seconds for seconds, _ in points.values())
    quick = sorted(name for name in points if points[name][0] < CLEARLY_SLOWER * least)
    seconds, score = points[best]
    if quick == [best]:
        headline = f"{best} is the quickest to fit, and none has a better {title}."
        return Finding("time", headline, f"It takes {duration(seconds)} a fold.")
    if best in quick:
        headline = f"{listed(quick, 4)} are too close in time to call one the quickest."
        return Finding("time", headline, f"{best} takes {duration(seconds)} a fold.")
    rival = max(quick, key=lambda name: sign * points[name][1])
    several = len(complete_part(analysis.results.scores)) > 1
    return Finding(
        "time",
        f"{best} leads {rival}, {'one of ' * (len(quick) > 1)}the quickest to fit, by "
        f"{fixed(abs(score - points[rival][1]))} in {'mean ' * several}{title}.",
        f"It takes {duration(seconds)} a fold, against {duration(points[rival][0])}.",
    )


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
    sentences = [figures.note.strip()] * bool(figures.note.strip()) + sentences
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
