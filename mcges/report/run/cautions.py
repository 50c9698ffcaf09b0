"""Findings that a good score can hide: failed fits, missed rows, and methods that broke down."""

from statistics import fmean, median

import numpy as np

from mcges.assessment.measures import accuracy, log_loss
from mcges.formats import fixed, share
from mcges.report.kit.findings import Finding, Point
from mcges.report.run.analysis import Analysis
from mcges.wording import listed

MANY_MISSED = 0.3
SETS_SHOWN = 8


def failures(analysis: Analysis) -> Finding | None:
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


def missed_rows(analysis: Analysis) -> Finding | None:
    """How each data set's best method does on the positive class."""
    datasets = analysis.results.record.datasets
    bests = {name: next(iter(row)) for name, row in analysis.summary.items() if row}
    told = {name: describe_errors(analysis, name, best) for name, best in bests.items()}
    if len(datasets) == 1:
        sentences = next(iter(told.values()), [])
        return Finding("datasets", sentences[0], " ".join(sentences[1:])) if sentences else None
    points = []
    for number, (name, facts) in enumerate(datasets.items(), start=1):
        if name in bests and facts.positive_class is not None:
            best = analysis.summary[name][bests[name]]
            least = min(best.sensitivity or 0, best.specificity or 0)
            if facts.positive or 1 - least > MANY_MISSED:
                points.append(Point(f"set-{number}", f"On {name}, {' '.join(told[name])}"))
    if not points:
        return None
    more = f"The first {SETS_SHOWN} of {len(points)} data sets:" * (len(points) > SETS_SHOWN)
    return Finding(
        "datasets", "What the best method misses.", more, points=tuple(points[:SETS_SHOWN])
    )


def describe_errors(analysis: Analysis, dataset: str, method: str) -> list[str]:
    """Sentences on the positive class, and on the class that is missed most, if that is another."""
    facts, counts = analysis.results.record.datasets[dataset], analysis.confusion(dataset, method)
    rows, right, positive = counts.sum(axis=1), counts.diagonal(), facts.positive_class
    missed = {int(at): 1 - right[at] / rows[at] for at in np.flatnonzero(rows)}
    worst = max(missed, key=lambda at: (missed[at], rows[at]))
    lead = positive if facts.positive and positive in missed else worst
    count = "" if facts.is_weighted else f"{rows[lead]:,.0f} "
    sentences = [
        f"{method} misses {share(missed[lead])} of the {count}“{facts.classes[lead]}” rows."
    ]
    if positive in missed:
        label, flagged = f"“{facts.classes[positive]}”", counts[:, positive].sum()
        why = "" if facts.positive else ", as none was chosen"
        if lead == positive:
            sentences.append(f"That is the positive class{why}.")
        else:
            sentences.append(f"The positive class is {label}{why}.")
            sentences.append(f"{method} finds {share(1 - missed[positive])} of those rows.")
        if flagged:
            precision = share(right[positive] / flagged)
            sentences.append(f"When it says {label}, it is right {precision} of the time.")
    elif len(missed) > 2:
        sentences.append("It does no worse on any other class.")
    return sentences if missed[worst] or positive is not None else []


def breakdowns(analysis: Analysis) -> Finding | None:
    cells = [
        (f"{method} on {dataset}", symptom, f"set-{number}")
        for number, (dataset, row) in enumerate(analysis.summary.items(), start=1)
        for method in row
        if (symptom := breakdown(analysis, dataset, method))
    ]
    if not cells:
        return None
    return Finding(
        cells[0][2],
        f"{listed([cell for cell, *_ in cells], 3)} broke down.",
        "Such a figure flatters the other methods. Check the settings before you quote it.",
        points=tuple(
            Point(anchor, f"{cell}: {symptom}.") for cell, symptom, anchor in cells[:SETS_SHOWN]
        ),
        alert=True,
    )


def breakdown(analysis: Analysis, dataset: str, method: str) -> str:
    """The signs that a method did not merely do worse than the others, but failed to fit."""
    results, row = analysis.results, analysis.summary[dataset]
    by_fold = {name: results.by_fold(dataset, name, "accuracy") for name in row}
    own, others = by_fold.pop(method), list(by_fold.values())
    behind = max(map(fmean, others), default=0) - fmean(own)
    if behind < 0.05 or results.record.costs(dataset) is not None:  # costs give up accuracy
        return ""
    blind, signs = analysis.trivial(dataset), []
    test_rows = len(analysis.pooled(dataset, method).truth) / len(own)
    by_chance = (fmean(own) * (1 - fmean(own)) / test_rows) ** 0.5
    if np.std(own) > 3 * max(by_chance, median(float(np.std(each)) for each in others)):
        signs.append(
            f"its accuracy swings from {fixed(min(own))} to {fixed(max(own))} between folds"
        )
    if behind > 0.1 and fmean(own) < accuracy(blind) + 0.005:
        signs.append("it is no more accurate than always giving the commonest class")
    loss, blind_loss = row[method].means["log_loss"] or 0, log_loss(blind) or np.inf
    if loss > 3 * blind_loss and (signs or behind > 0.15):
        signs.append(
            f"its log loss is {fixed(loss, 2)}, where ignoring the features gives "
            f"{fixed(blind_loss, 2)}"
        )
    return listed(signs, last=", and ")
