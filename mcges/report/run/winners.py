"""Findings on which method is best, and at what price in time."""

from mcges.assessment.measures import MEASURES, NEED_PROBABILITIES
from mcges.assessment.significance import TIE_DIGITS, is_significant, too_few_datasets
from mcges.formats import duration, fixed, p_clause
from mcges.report.kit.findings import Finding
from mcges.report.run.analysis import Analysis
from mcges.report.run.ranking import complete_part, n_tested
from mcges.wording import counted, listed


def winner(analysis: Analysis) -> Finding | None:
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


def _winner_within(analysis: Analysis, dataset: str) -> Finding:
    row, tests = analysis.summary[dataset], analysis.best_against(dataset)
    best, measures = next(iter(row.items()))
    leaders = [best, *(name for name, test in tests.items() if not test.difference)]
    verb = "has" if len(leaders) == 1 else "share"
    measure, blind = analysis.measure, analysis.trivial(dataset)
    which = f"the {'highest' if measure.higher_is_better else 'lowest'} {measure.title},"
    if len(row) == 1:
        which = f"{measure.with_article} of"
    sentences = []
    if measures.interval:
        sentences.append("The 95% interval is {} to {}.".format(*map(fixed, measures.interval)))
    label = analysis.results.record.datasets[dataset].classes[blind.predicted[0]]
    is_decision = analysis.results.measure not in NEED_PROBABILITIES
    baseline = f"Always answering “{label}”" if is_decision else "Ignoring the features"
    sentences.append(f"{baseline} would score {fixed(measure.of(blind))}.")
    beaten = [name for name, test in tests.items() if is_significant(test.p_holm)]
    sentences.append(_lead(best, beaten, list(tests)))
    if fixed_gaps := [name for name, test in tests.items() if test.note and test.difference]:
        sentences.append(
            f"There is no test against {listed(fixed_gaps)}, as the gap is the same on every fold."
        )
    for other in ("cost", "log_loss"):
        losses = {name: loss for name, m in row.items() if (loss := m.means[other]) is not None}
        if len(losses) > 1 and other != analysis.results.measure:
            least, title = min(losses, key=losses.__getitem__), MEASURES[other].title
            sentences.append(f"{least} has the lowest {title}, {fixed(losses[least])}.")
    return Finding(
        "datasets",
        f"On {dataset}, {listed(leaders, 4)} {verb} {which} {fixed(measures.score)}.",
        " ".join(filter(None, sentences)),
    )


def _lead(best: str, beaten: list[str], rivals: list[str]) -> str:
    level = [name for name in rivals if name not in beaten]
    if not beaten:
        others = "any other method" if len(level) > 3 else listed(level, last=" or ")
        return f"{best} is not shown to be better than {others}." if level else ""
    rest = f", but is not shown to be better than {listed(level, last=' or ')}" * bool(level)
    return f"{best} is significantly better than {listed(beaten)}{rest}."


def time(analysis: Analysis) -> Finding | None:
    points = analysis.time_and_score
    if len(points) < 2:
        return None
    sign, title = analysis.measure.sign, analysis.measure.title
    best = max(points, key=lambda m: (round(sign * points[m][1], TIE_DIGITS), -points[m][0]))
    quickest = min(points, key=lambda name: points[name][0])
    (seconds, score), (least, its_score) = points[best], points[quickest]
    if best == quickest:
        headline = f"{best} is the quickest to fit, and none has a better {title}."
        return Finding("time", headline, f"It takes {duration(seconds)} a fold.")
    several = len(complete_part(analysis.results.scores)) > 1
    return Finding(
        "time",
        f"{best} leads {quickest}, the quickest to fit, by {fixed(abs(score - its_score))} in "
        f"{'mean ' * several}{title}.",
        f"It takes {duration(seconds)} a fold, against {duration(least)}.",
    )
