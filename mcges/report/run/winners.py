"""Findings on which method is best, and at what price in time."""

from collections.abc import Iterator

from mcges.assessment.measures import MEASURES, NEED_PROBABILITIES
from mcges.assessment.significance import TIE_DIGITS, is_significant, too_few_datasets
from mcges.formats import duration, fixed, p_clause
from mcges.report.kit.findings import Finding, quoted
from mcges.report.run.analysis import Analysis
from mcges.report.run.ranking import complete_part, n_tested
from mcges.wording import counted, listed

FEWEST_TIMED_FITS = 3  # a median of fewer would count a library's start-up
CLEARLY_SLOWER = 1.25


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
    duels = [duel for duel in ranking.duels if duel.method == best]
    beaten = [d.against for d in duels if is_significant(d.p_holm) and d.wins > d.losses]
    lead = _lead(best, beaten, [duel.against for duel in duels])
    sentences.append(f"Pair by pair, {lead}")
    if too_few_datasets(ranking.n_datasets, n_tested(ranking.duels)):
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
