"""Findings that a good score can hide: failed fits, warnings, and a winner of little use."""

import numpy as np

from mcges.assessment.measures import MEASURES, NEED_PROBABILITIES
from mcges.assessment.significance import ALPHA
from mcges.experiment.results.run_results import Doubt
from mcges.formats import amount, fixed, share
from mcges.report.kit.findings import Finding, Point, quoted
from mcges.report.run.analysis import Analysis
from mcges.wording import counted, listed

MOST_POINTS = 8


def failures(analysis: Analysis) -> Finding | None:
    """The fits that raised an error."""
    results = analysis.results
    if not results.failures:
        return None
    total = len(results.failures) + len(results.finished)
    cells = dict.fromkeys(f"{fault.method} on {fault.dataset}" for fault in results.failures)
    return Finding(
        "failures",
        f"{len(results.failures):,} of {total:,} fits failed.",
        f"There are no figures for {listed(list(cells), 4)}, as a mean over the folds that "
        "happened to work would mislead.",
        alert=True,
    )


def doubts(analysis: Analysis) -> Finding | None:
    """What was warned of. A benchmark, or a long list, leaves the words to their own section."""
    if not (found := analysis.results.doubts):
        return None
    headline = f"The run gave {counted(len(found), 'warning')}."
    if analysis.is_benchmark or len(found) > MOST_POINTS:
        subjects = dict.fromkeys(doubt.method or doubt.dataset or "the config" for doubt in found)
        detail = f"The report lists what was said of {listed(subjects, MOST_POINTS)}."
        return Finding("warnings", headline, detail, alert=True)
    points = tuple(Point("", describe_doubt(analysis, doubt)) for doubt in found)
    return Finding("warnings", headline, alert=True, points=points)


def describe_doubt(analysis: Analysis, doubt: Doubt) -> str:
    """The warning, after where it arose."""
    if doubt.method:
        folds = counted(len(analysis.results.record.splits(doubt.dataset)), "fold")
        return f"{doubt.method} on {doubt.dataset}, in {doubt.folds} of {folds}: {doubt.text}"
    is_plain = len(analysis.results.datasets) == 1 or doubt.text.startswith(f"In {doubt.dataset},")
    return doubt.text if is_plain or not doubt.dataset else f"{doubt.dataset}: {doubt.text}"


def weak_winners(analysis: Analysis) -> Finding | None:
    """Where even the best method does not beat the trivial model, or finds none of some class."""
    told = {
        dataset: sentences
        for dataset, best in analysis.bests.items()
        if (sentences := _against_trivial(analysis, dataset, best) + _lost(analysis, dataset, best))
    }
    if not told:
        return None
    trivial = "The trivial model knows only how common each class is."
    note = [trivial] * any("trivial" in text for sentences in told.values() for text in sentences)
    if len(analysis.results.datasets) == 1:
        ((first, *rest),) = told.values()
        return Finding("datasets", first, " ".join(rest + note), alert=True)
    headline = f"On {listed(told, 4)}, even the best method falls short."
    return Finding("datasets", headline, "".join(note), True, _points(analysis, told))


def _against_trivial(analysis: Analysis, dataset: str, best: str) -> list[str]:
    """The best of several was picked by these folds, so each method gets a share of the chance."""
    measure = analysis.results.measure
    if measure not in ("auc", "cost") and _weighs_classes(analysis, best):
        measure = "balanced_accuracy"
    lead = analysis.lead_over_trivial(dataset, best, measure)
    one_sided = (lead.p_value() or 0.0) / 2
    if lead.mean > 0 and one_sided < ALPHA / len(analysis.summary[dataset]):
        return []
    figures = f"Its {_beside_trivial(analysis, dataset, best, measure)}"
    if lead.mean <= 0:
        return [f"{best} is no better than the trivial model.", f"{figures}."]
    return [
        f"{best} is not shown to be better than the trivial model.",
        f"{figures}, and there are too few rows or folds to tell that lead from chance.",
    ]


def _lost(analysis: Analysis, dataset: str, best: str) -> list[str]:
    """What its decisions fail to do, which a measure of the probabilities does not show."""
    classes = analysis.results.record.datasets[dataset].classes
    if len(classes) > 2 and not analysis.speaks_of_classes(dataset):
        return []
    counts = analysis.confusion(dataset, best)
    unfound = np.flatnonzero((counts.sum(axis=1) > 0) & (counts.diagonal() == 0))
    never = [quoted(classes[c]) for c in unfound if not counts[:, c].any()]
    wrongly = [quoted(classes[c]) for c in unfound if counts[:, c].any()]
    sentences = [f"{best} never predicts {listed(never, 4, ' or ')}."] * bool(never)
    sentences += [f"{best} finds none of the {listed(wrongly, 4, ' or ')} rows."] * bool(wrongly)
    return sentences + _idle_decisions(analysis, dataset, best)


def _weighs_classes(analysis: Analysis, method: str) -> bool:
    """If so, it gives up accuracy and true probabilities on purpose."""
    record = analysis.results.record
    entry = record.config["methods"][record.methods.index(method)]
    return bool(entry.get("params", {}).get("class_weight"))


def _idle_decisions(analysis: Analysis, dataset: str, best: str) -> list[str]:
    if analysis.results.measure not in NEED_PROBABILITIES or _weighs_classes(analysis, best):
        return []
    measure = "accuracy" if analysis.results.record.costs(dataset) is None else "cost"
    if analysis.lead_over_trivial(dataset, best, measure).mean > 0:
        return []
    return [
        f"The decisions of {best} are no better than the trivial model's.",
        f"Its {_beside_trivial(analysis, dataset, best, measure)}.",
    ]


def _beside_trivial(analysis: Analysis, dataset: str, method: str, measure: str) -> str:
    own = float(analysis.results.sample(dataset, method, measure).mean())
    lead = MEASURES[measure].sign * analysis.lead_over_trivial(dataset, method, measure).mean
    return f"{MEASURES[measure].title} is {fixed(own)} against {fixed(own - lead)}"


def missed_rows(analysis: Analysis) -> Finding | None:
    """How each data set's best method does on the classes that matter."""
    told = {
        dataset: sentences
        for dataset, best in analysis.bests.items()
        if (sentences := describe_errors(analysis, dataset, best))
    }
    if not told:
        return None
    if len(analysis.results.datasets) == 1:
        ((first, *rest),) = told.values()
        return Finding("datasets", first, " ".join(rest))
    more = f"The first {MOST_POINTS} of {len(told)} data sets:" * (len(told) > MOST_POINTS)
    return Finding("datasets", "What the best method misses.", more, points=_points(analysis, told))


def describe_errors(analysis: Analysis, dataset: str, method: str) -> list[str]:
    """Sentences on the classes that matter. Each is about one class, and names it."""
    if not analysis.speaks_of_classes(dataset):
        return []
    facts, counts = analysis.results.record.datasets[dataset], analysis.confusion(dataset, method)
    rows, right, sentences = counts.sum(axis=1), counts.diagonal(), []
    for c, reason in _classes_that_matter(analysis, dataset, counts).items():
        label, flagged = quoted(facts.classes[c]), counts[:, c].sum()
        size = f"{amount(rows[c])} {label} rows"
        size = f"{label} rows, by weight" if facts.is_weighted else size
        sentences.append(f"{method} misses {share(1 - right[c] / rows[c])} of the {size}.")
        if flagged:
            precision = share(right[c] / flagged)
            sentences.append(f"When it says {label}, it is right {precision} of the time.")
        sentences.append(f"{label} is {reason}.")
    return sentences


def _classes_that_matter(analysis: Analysis, dataset: str, counts: np.ndarray) -> dict[int, str]:
    """Each with the reason why, the most important first."""
    facts, rows = analysis.results.record.datasets[dataset], counts.sum(axis=1)
    missed = {int(c): 1 - counts[c, c] / rows[c] for c in np.flatnonzero(rows)}
    worst = max(missed, key=lambda c: (missed[c], rows[c]))
    dearest = _dearest(analysis.results.record.costs(dataset))
    reasons = [(dearest, "the dearest class to miss")]
    if facts.positive is not None:
        reasons.append((facts.positive_class, "the positive class"))
    elif dearest is None:
        reasons.append((facts.positive_class, "taken as the positive class, as none was named"))
    ordered: dict[int, str] = {}
    for c, reason in reasons:
        if c is not None and c in missed:
            ordered.setdefault(c, reason)
    if missed[worst] > max((missed[c] for c in ordered), default=0):
        most = {worst: "the class that it misses most"}
        is_guessed = facts.positive is None and dearest is None
        return most | ordered if is_guessed else ordered | most
    return ordered


def _dearest(costs: np.ndarray | None) -> int | None:
    """The class whose rows can cost most to get wrong, if one does."""
    if costs is None:
        return None
    worst = costs.max(axis=1) - costs.diagonal()
    return int(worst.argmax()) if np.count_nonzero(worst == worst.max()) == 1 else None


def _points(analysis: Analysis, told: dict[str, list[str]]) -> tuple[Point, ...]:
    points = [Point(analysis.anchor(name), f"{name}: {' '.join(s)}") for name, s in told.items()]
    return tuple(points[:MOST_POINTS])
