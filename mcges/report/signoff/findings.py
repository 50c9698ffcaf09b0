"""An evaluation in plain words, and as the summary that `mcges evaluate` prints."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from mcges.assessment.calibration import QuantileCalibration
from mcges.assessment.intervals import Interval
from mcges.assessment.measures import MEASURES
from mcges.assessment.quality import FEW_ROWS, Quality
from mcges.formats import amount, percent, short
from mcges.report.kit.findings import Finding, as_text, quoted
from mcges.wording import counted, listed, shown, text_table

if TYPE_CHECKING:
    from mcges.report.signoff.evaluation import ModelEvaluation

ENOUGH_TO_TELL = 30  # rows of the rarer outcome
CLEARLY_COMMONER = 1.25
GROUPS_PRINTED = 20
TERMS = {name: (measure.title, measure.meaning) for name, measure in MEASURES.items()} | {
    "average_precision": (
        "average precision",
        "the share of alarms that are right, over all recalls",
    ),
    "ks": ("KS", "the widest gap between the shares flagged of the class and of the rest"),
    "recall": ("recall", "the share of the class's rows that are found"),
    "precision": ("precision", "the share of its alarms that are right"),
}


def findings_of(found: "ModelEvaluation") -> list[Finding]:
    decisions = _classes(found) if found.positive is None else _alarms(found)
    rest = [_ranking(found), _belief(found), *_subgroups(found), *_drift(found), *_unseen(found)]
    return [*_cautions(found), *decisions, *_cost(found), *rest]


def overlap_message(share: float) -> str:
    if share >= 0.95:
        return "The model was trained on these rows."
    return f"About {percent(share)} of these rows are among those that the model was trained on."


def summary_of(found: "ModelEvaluation") -> str:
    trivial = found.trivial_of(found.overall)
    rows = [
        [TERMS[name][0], _figure(figure.value), _limits(figure), _figure(trivial[name])]
        for name, figure in found.overall.measures.items()
    ]
    measures = text_table(["measure", "value", "95% interval", "trivial model"], rows, "lr")
    source = f"{shown(found.source, 80)}: " if found.source else ""
    parts = [f"{source}{scope_of(found)}", as_text(findings_of(found), bullets=True), measures]
    return "\n\n".join([*parts, *([_group_table(found)] if found.subgroups else [])])


def scope_of(found: "ModelEvaluation") -> str:
    overall = found.overall
    is_weighted = overall.given.weights is not None and not overall.given.are_counts
    rows = counted(overall.rows, "weighted row" if is_weighted else "row")
    if overall.positive is None:
        return f"{rows} in {len(overall.classes):,} classes. No class is the positive one."
    positives = overall.class_rows[overall.positive]
    if found.card.positive_is_assumed:
        return (
            f"{rows}, {positives:,} of them {quoted(found.positive)}. No positive class was named."
        )
    return f"{rows}, {positives:,} of them in the positive class, {quoted(found.positive)}."


def _group_table(found: "ModelEvaluation") -> str:
    names = ["accuracy", "log_loss", "auc", "recall", "precision"]
    groups = found.largest_subgroups(GROUPS_PRINTED)
    rows = [
        [
            shown(name) + " *" * q.is_small,
            f"{q.rows:,}",
            *(_figure(q.measures[n].value) for n in names),
        ]
        for name, q in groups.items()
    ]
    lines = [text_table([shown(found.by), "rows", *(TERMS[n][0] for n in names)], rows, "lr")]
    if any(quality.is_small for quality in groups.values()):
        lines.append("* A small group, or one with few rows of a class. Its figures are uncertain.")
    if left := len(found.subgroups) - len(groups):
        lines.append(
            f"Not shown: {counted(left, 'smaller group')}. The report's measures.csv has all."
        )
    return "\n".join(lines)


def _figure(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}"


def _limits(figure: Interval) -> str:
    return "" if math.isnan(figure.low) else f"{figure.low:.3f} to {figure.high:.3f}"


def _range(figure: Interval) -> str:
    low, high = percent(figure.low), percent(figure.high)
    return "the same" if low == high else f"{low} to {high}"


def _cautions(found: "ModelEvaluation") -> Iterator[Finding]:
    if share := found.movement.overlap:
        detail = "Every figure here flatters it. Evaluate it on rows that it has not seen."
        yield Finding("drift", overlap_message(share), detail, True)
    if found.overall.is_small:
        detail = "Read the intervals, and not the figures alone."
        yield Finding("measures", "There are too few rows for firm conclusions.", detail, True)


def _alarms(found: "ModelEvaluation") -> Iterator[Finding]:
    overall, label, c = found.overall, quoted(found.positive), found.overall.classes[0]
    recall, precision = overall.measures["recall"], overall.measures["precision"]
    hits, cases, alarms = (
        overall.confusion[c, c],
        overall.confusion[c].sum(),
        overall.confusion[:, c].sum(),
    )
    rule = found.threshold_in_use
    rule_text = "" if rule is None else f" It raises an alarm from a probability of {rule:.3g}."
    yield Finding(
        "thresholds",
        f"It finds {percent(recall.value)} of the {label} rows.",
        f"That is {amount(hits)} of {amount(cases)}. On other such rows, expect "
        f"{_range(recall)}.{rule_text}",
    )
    if not alarms:
        detail = "A lower threshold would raise some alarms."
        yield Finding("thresholds", f"It never predicts {label}.", detail, True)
        return
    yield Finding(
        "thresholds",
        f"{percent(precision.value)} of its alarms are right.",
        f"Of the {amount(alarms)} rows that it calls {label}, {amount(hits)} are; expect "
        f"{_range(precision)}. Guessing would give {percent(cases / overall.confusion.sum())}.",
    )


def _classes(found: "ModelEvaluation") -> Iterator[Finding]:
    overall, labels = found.overall, found.model.schema.labels
    accuracy, trivial = overall.measures["accuracy"], found.trivial_of(overall)["accuracy"]
    yield Finding(
        "measures",
        f"It predicts {percent(accuracy.value)} of the rows rightly.",
        f"On other such rows, expect {_range(accuracy)}. Always giving the same answer gets "
        f"{percent(trivial)}.",
    )
    recalls = {c: measures["recall"].value for c, measures in overall.by_class.items()}
    worst, best = min(recalls, key=recalls.__getitem__), max(recalls, key=recalls.__getitem__)
    if recalls[worst] < 1:
        errors = np.where(np.arange(len(labels)) == worst, 0, overall.confusion[worst])
        yield Finding(
            "decisions",
            f"It is weakest on {quoted(labels[worst])}, and finds {percent(recalls[worst])} "
            "of those rows.",
            f"It most often takes them for {quoted(labels[errors.argmax()])}. At best it finds "
            f"{percent(recalls[best])} of a class.",
        )


def _cost(found: "ModelEvaluation") -> Iterator[Finding]:
    if cost := found.overall.measures.get("cost"):
        trivial = found.trivial_of(found.overall)["cost"]
        detail = f"Always giving the same answer costs {short(trivial)}."
        headline = f"Its decisions cost {short(cost.value)} per row."
        yield Finding("measures", headline, detail, cost.value >= trivial)
        yield from _cheaper_threshold(found, cost)


def _cheaper_threshold(found: "ModelEvaluation", cost: Interval) -> Iterator[Finding]:
    """The best line of the table is partly luck, so it is named only if it is clearly better."""
    if found.alarm_costs is not None and (table := found.thresholds_of(found.overall)) is not None:
        best = table.loc[table["cost"].idxmin()]
        if best["cost"] < cost.low:
            yield Finding(
                "thresholds",
                f"A threshold of {best['threshold']:.4g} would cost {short(best['cost'])} per row.",
                f"It would find {percent(best['recall'])} of the {quoted(found.positive)} rows, "
                f"and flag {percent(best['share_flagged'])} of all rows.",
                True,
            )


def _ranking(found: "ModelEvaluation") -> Finding:
    auc = found.overall.measures["auc"]
    row = "A row of a class" if found.positive is None else f"A row of {quoted(found.positive)}"
    detail = (
        f"{row} outscores a row of another class {percent(auc.value)} of the time (AUC), "
        "where guessing gives 50%."
    )
    if auc.low <= 0.5:
        return Finding("curves", "It is not shown to rank rows better than chance.", detail, True)
    return Finding("curves", "It ranks rows better than chance.", detail)


def belief_in(calibration: QuantileCalibration) -> tuple[str, bool]:
    """A verdict on the probabilities, and whether it is a fault."""
    stated, observed = calibration.mean(calibration.stated), calibration.mean(calibration.observed)
    if calibration.differs and calibration.is_close:
        return "Its probabilities are close enough to be believed.", False
    if not calibration.differs:
        if min(observed, 1 - observed) * calibration.rows.sum() < ENOUGH_TO_TELL:
            return "There are too few rows to tell if its probabilities can be believed.", False
        return "Its probabilities can be believed.", False
    gaps = calibration.stated - calibration.observed
    if abs(stated - observed) > 0.7 * calibration.error:
        fault = "too high" if stated > observed else "too low"
    else:
        fault = (
            "too extreme"
            if calibration.mean(gaps * (calibration.stated - stated)) > 0
            else "too timid"
        )
    return f"Its probabilities cannot be taken at face value: they are {fault}.", True


def _belief(found: "ModelEvaluation") -> Finding:
    bins = found.overall.calibration
    headline, is_fault = belief_in(bins)
    subject = "its likeliest class" if found.positive is None else quoted(found.positive)
    stated, observed = (percent(bins.mean(by_bin)) for by_bin in (bins.stated, bins.observed))
    detail = (
        f"On average it gives {subject} {stated}, and that comes true in {observed} of the rows."
    )
    if bins.differs:
        at = np.abs(bins.stated - bins.observed).argmax()
        stated, observed = percent(bins.stated[at]), percent(bins.observed[at])
        detail += f" The widest gap is where it states {stated}, and {observed} come true."
    else:
        detail += " From low scores to high, the gaps are within chance."
    return Finding("calibration", headline, detail, is_fault)


def _subgroups(found: "ModelEvaluation") -> Iterator[Finding]:
    for by, groups in found.divisions.items():
        yield from _division(found, shown(by), groups)


def _division(
    found: "ModelEvaluation", by: str, subgroups: Mapping[str, Quality]
) -> Iterator[Finding]:
    judged = {name: quality for name, quality in subgroups.items() if not quality.is_small}
    n_small, groups = len(subgroups) - len(judged), counted(len(subgroups), "group")
    small = f"Too small to judge: {n_small:,} of {groups}." if n_small else ""
    if len(judged) < 2:
        yield Finding("groups", f"The groups of {by} cannot be compared.", small)
        return
    measure = "accuracy" if found.positive is None else "recall"
    gaps = [_gap(judged, name) for name in (measure, "auc")]
    differs = any(is_clear for _, is_clear in gaps)
    headline = (
        f"It works unevenly across {by}." if differs else f"No group of {by} clearly fares worse."
    )
    rates = _base_rates(found, judged) if gaps[0][1] else ""
    sentences = [gaps[0][0], rates, gaps[1][0], small]
    yield Finding("groups", headline, " ".join(filter(None, sentences)), differs)


def _base_rates(found: "ModelEvaluation", groups: dict[str, Quality]) -> str:
    """At one threshold, even a true model finds more of a class where it is commoner."""
    if (c := found.overall.positive) is None:
        return ""
    ordered = sorted(groups.values(), key=lambda q: q.measures["recall"].value)
    low, high = (q.confusion[c].sum() / q.confusion.sum() for q in (ordered[0], ordered[-1]))
    if high < CLEARLY_COMMONER * low:
        return ""
    return (
        f"Some gap is to be expected, as {quoted(found.positive)} is {percent(low)} of the one "
        f"group and {percent(high)} of the other."
    )


def _gap(groups: dict[str, Quality], measure: str) -> tuple[str, bool]:
    """The worst group against the best, and whether their intervals lie apart."""
    figures = [(q.measures[measure], name) for name, q in groups.items()]
    known = [(figure, name) for figure, name in figures if not math.isnan(figure.value)]
    if len(known) < 2:
        return "", False
    (low, worst), (high, best) = min(known), max(known)
    return (
        f"Its {TERMS[measure][0]} runs from {percent(low.value)} for {quoted(worst)} to "
        f"{percent(high.value)} for {quoted(best)}."
    ), low.high < high.low


def _drift(found: "ModelEvaluation") -> Iterator[Finding]:
    movement, used = found.movement, set(found.model.features_used)
    if movement.score is None:
        detail = "The model has no summary of its training rows. Fit it again to get one."
        yield Finding("drift", "Drift from the training rows is unknown.", detail)
        return
    moved = sorted(
        (s for s in movement.features if s.has_moved and s.name in used), key=lambda s: -s.psi
    )
    score = f"The score has {'' if movement.score.has_moved else 'not '}shifted."
    if moved:
        names = listed((shown(shift.name) for shift in moved), 4)
        part, before, after = moved[0].largest_change()
        yield Finding(
            "drift",
            f"These rows differ from the training rows in {names}.",
            f"In {shown(moved[0].name)}, {quoted(part)} went from {percent(before)} of the rows "
            f"to {percent(after)}. {score}",
            True,
        )
    elif movement.score.has_moved:
        detail = (
            "No feature that the model uses has. A flexible model is surer of its training rows "
            "than of new ones, which can be the whole cause."
        )
        yield Finding("drift", score, detail, not found.model.holds_training_rows)
    elif movement.overlap < 0.95:
        detail = "Neither the score nor any feature that the model uses has clearly shifted."
        headline = "These rows resemble the training rows."
        if found.overall.rows < FEW_ROWS:
            headline = "No drift is evident, but so few rows could show only a large one."
        yield Finding("drift", headline, detail)


def _unseen(found: "ModelEvaluation") -> Iterator[Finding]:
    if rows := found.movement.rows_with_unseen:
        values = [
            f"{quoted(v[0][0])} in {shown(name)}" for name, v in found.movement.unseen.items()
        ]
        yield Finding(
            "drift",
            f"A value not seen in training turns up in {counted(rows, 'row')}.",
            f"The model treats {listed(values, 3)} as unknown.",
            rows > 0.05 * found.overall.rows,
        )
