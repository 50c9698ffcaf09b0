"""An evaluation in plain words."""

from collections.abc import Iterator

import numpy as np

from mcges.assessment.intervals import Interval
from mcges.assessment.quality import Quality
from mcges.report.kit.findings import Finding, quoted
from mcges.report.signoff.calibration_findings import calibration_finding
from mcges.report.signoff.card_findings import cost_text, doubts_finding
from mcges.report.signoff.challenge import challenge_findings
from mcges.report.signoff.drift_findings import drift_findings
from mcges.report.signoff.examination import Examination
from mcges.report.signoff.group_findings import group_findings
from mcges.wording import amount, counted, fixed, listed, percent

ALL_TRAINED_ON = 0.95  # the estimate of the overlap is too rough to tell this from all
_DOING = {
    "cost": "cost {} per row",
    "accuracy": "are right for {} of the rows",
    "balanced_accuracy": "find {} of a class on average",
}


def findings_of(found: Examination) -> list[Finding]:
    """What would make the model useless, or the figures worthless, comes first."""
    decisions = _classes(found) if found.positive is None else _alarms(found)
    drift = drift_findings(found.model, found.movement)
    return [
        *_never_predicted(found),
        *_decisions_against_trivial(found),
        *_probabilities_against_trivial(found),
        *doubts_finding(found.model),
        *_cautions(found),
        *decisions,
        *_cost(found),
        _ranking(found),
        *challenge_findings(found.challenge),
        calibration_finding(found),
        *group_findings(found),
        *(finding for finding in drift if finding.alert or found.overlap < ALL_TRAINED_ON),
    ]


def overlap_message(share: float) -> str:
    """That this share of the rows were trained on."""
    if share == 1:
        return "The model was trained on these rows."
    if share >= ALL_TRAINED_ON:
        return "The model was trained on these rows, or on nearly all of them."
    return f"About {percent(share)} of these rows are among those that the model was trained on."


def scope_of(found: Examination) -> str:
    """How many rows were judged, and which class the figures are of."""
    overall = found.overall
    rows = counted(overall.rows, "weighted row" if overall.is_weighted else "row")
    if overall.positive is None:
        return f"{rows} in {len(overall.classes):,} classes. No class is the positive one."
    positives = overall.class_rows[overall.positive]
    if found.card.positive_is_assumed:
        return (
            f"{rows}, {positives:,} of them {quoted(found.positive)}. No positive class was named."
        )
    return f"{rows}, {positives:,} of them in the positive class, {quoted(found.positive)}."


def cheaper_threshold(found: Examination) -> Finding | None:
    """The best line of the table is partly luck, so it is named only if it is clearly better."""
    cost, best = found.overall.measures.get("cost"), found.best_threshold
    if cost is None or best is None or not best["cost"] < cost.low:
        return None
    return Finding(
        "thresholds",
        f"A threshold of {best['threshold']:.6g} would cost {cost_text(best['cost'])} per row.",
        f"It would find {percent(best['recall'])} of the {quoted(found.positive)} rows, "
        f"and flag {percent(best['share_flagged'])} of all rows.",
        True,
    )


def _label(found: Examination, c: int | np.integer) -> str:
    return quoted(found.model.schema.labels[c])


def _expect(figure: Interval) -> str:
    low, high = percent(figure.low), percent(figure.high)
    return f"Over many more such rows, expect {'the same' if low == high else f'{low} to {high}'}."


def _never_predicted(found: Examination) -> Iterator[Finding]:
    overall = found.overall
    if not (never := overall.never_predicted):
        return
    names = listed((_label(found, c) for c in never), 6, " or ")
    detail = f"So it misses all {counted(int(overall.class_rows[never].sum()), 'such row')}."
    if len(given := np.flatnonzero(overall.confusion.any(axis=0))) == 1:
        detail += f" It calls every row {_label(found, given[0])}."
    if overall.positive in never:
        highest = percent(overall.probabilities[:, overall.positive].max())
        detail += f" The highest probability that it gives {quoted(found.positive)} is {highest}."
    yield Finding("decisions", f"It never predicts {names} for these rows.", detail, True)


def _decisions_against_trivial(found: Examination) -> Iterator[Finding]:
    """By cost, if there are costs. A model that was tilted to a class gives up accuracy for it."""
    overall, trivial = found.overall, found.trivial_of(found.overall)
    is_tilted = found.threshold is not None or found.model.class_weights is not None
    name = "cost" if "cost" in trivial else "balanced_accuracy" if is_tilted else "accuracy"
    own, blind = overall.measures[name], trivial[name]
    if name == "balanced_accuracy":
        blind = 1 / np.count_nonzero(overall.class_rows)
        gain = Interval(*(limit - blind for limit in own))
    else:
        gain = overall.gain_over_trivial(name, found.trivial_shares)
    if gain.low > 0:
        return
    own_text, blind_text = map(cost_text if name == "cost" else percent, (own.value, blind))
    detail = f"They {_DOING[name].format(own_text)}, against {blind_text}."
    answer = _label(found, found.trivial_answer(name))
    headline = f"Its decisions are {_how_much_better(gain)} than always answering {answer}."
    yield Finding("measures", headline, detail, True)


def _probabilities_against_trivial(found: Examination) -> Iterator[Finding]:
    plain = found.without_class_weights(found.overall)
    if (gain := plain.gain_over_trivial("log_loss", found.trivial_shares)).low > 0:
        return
    blind = found.trivial_of(found.overall)["log_loss"]
    proviso = "" if plain is found.overall else ", with the classes' weights taken out,"
    yield Finding(
        "measures",
        f"Its probabilities are {_how_much_better(gain)} than giving every row the same ones.",
        f"Its log loss{proviso} is {fixed(blind - gain.value)}, and the trivial model's is "
        f"{fixed(blind)}. Lower is better.",
        True,
    )


def _how_much_better(gain: Interval) -> str:
    return "not clearly better" if gain.value > 1e-12 else "no better"


def _cautions(found: Examination) -> Iterator[Finding]:
    if found.overlap:
        detail = "The figures here flatter it, as only rows that it has not seen can test it."
        yield Finding("drift", overlap_message(found.overlap), detail, True)
    if found.overall.is_small:
        detail = "Read the intervals, and not the figures alone."
        yield Finding("measures", "There are too few rows for firm conclusions.", detail, True)


def _alarms(found: Examination) -> Iterator[Finding]:
    overall, label, c = found.overall, quoted(found.positive), found.overall.classes[0]
    recall, precision = overall.measures["recall"], overall.measures["precision"]
    hits, cases, alarms = overall.confusion[c, c], overall.confusion[c], overall.confusion[:, c]
    yield Finding(
        "thresholds",
        f"It finds {percent(recall.value)} of the {label} rows.",
        f"{_part(overall, hits, cases.sum())}. {_expect(recall)}{_rule(found)}",
    )
    if alarms.any():
        yield Finding(
            "thresholds",
            f"{percent(precision.value)} of its alarms are right.",
            f"{_part(overall, hits, alarms.sum())} that it calls {label}. "
            f"{_expect(precision)} Guessing would give "
            f"{percent(cases.sum() / overall.confusion.sum())}.",
        )


def _part(quality: Quality, part: float, whole: float) -> str:
    start = "By weight, that is" if quality.is_weighted else "That is"
    return f"{start} {amount(part)} of {amount(whole)}"


def _rule(found: Examination) -> str:
    if (threshold := found.threshold_in_use) is None:
        return ""
    start = "from" if found.is_line_in_use(threshold) else "above"
    return f" It predicts {quoted(found.positive)} {start} a probability of {threshold:.6g}."


def _classes(found: Examination) -> Iterator[Finding]:
    overall = found.overall
    accuracy, trivial = overall.measures["accuracy"], found.trivial_of(overall)["accuracy"]
    yield Finding(
        "measures",
        f"It predicts {percent(accuracy.value)} of the rows rightly.",
        f"{_expect(accuracy)} Always answering "
        f"{_label(found, found.trivial_answer('accuracy'))} gets {percent(trivial)}.",
    )
    recalls = {c: measures["recall"].value for c, measures in overall.by_class.items()}
    worst, best = min(recalls, key=recalls.__getitem__), max(recalls, key=recalls.__getitem__)
    if recalls[worst] < 1:
        errors = np.where(np.arange(len(overall.confusion)) == worst, 0, overall.confusion[worst])
        yield Finding(
            "decisions",
            f"It is weakest on {_label(found, worst)}, and finds {percent(recalls[worst])} "
            "of those rows.",
            f"Its commonest mistake is to take them for {_label(found, errors.argmax())}. At best "
            f"it finds {percent(recalls[best])} of a class.",
        )


def _cost(found: Examination) -> Iterator[Finding]:
    if not (cost := found.overall.measures.get("cost")):
        return
    if found.overall.gain_over_trivial("cost", found.trivial_shares).low > 0:  # else it came first
        yield Finding(
            "measures",
            f"Its decisions cost {cost_text(cost.value)} per row.",
            f"Always answering {_label(found, found.trivial_answer('cost'))} costs "
            f"{cost_text(found.trivial_of(found.overall)['cost'])}.",
        )
    if cheaper := cheaper_threshold(found):
        yield cheaper


def _ranking(found: Examination) -> Finding:
    auc = found.overall.measures["auc"]
    row = (
        "On average, a class's row"
        if found.positive is None
        else f"A row of {quoted(found.positive)}"
    )
    detail = (
        f"{row} outscores a row of another class {percent(auc.value)} of the time (AUC), "
        "where guessing gives 50%."
    )
    if auc.low > 0.5:
        return Finding("curves", "It ranks rows better than chance.", detail)
    if auc.high < 0.5:
        return Finding("curves", "It ranks rows worse than chance.", detail, True)
    return Finding("curves", "It is not shown to rank rows better than chance.", detail, True)
