"""A monitoring in plain words."""

from collections import Counter
from collections.abc import Iterator

from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.assessment.intervals import Interval, Verdict
from mcges.report.kit.findings import Finding, quoted
from mcges.report.signoff.drift_findings import MARGINS_IN_WORDS, drift_findings
from mcges.report.signoff.monitored import Monitored
from mcges.report.signoff.movement import SCORE_NAME
from mcges.report.signoff.watch import Period
from mcges.wording import counted, fixed, known, listed, odds, percent, shown, signed

MOST_NAMED = 4
LEAST_MOVE = 0.005  # in log-odds: less would be printed as 0.00
USELESS_AUC, AUC_FALL = 0.55, 0.1  # the fall is from the AUC held out at fit
LEVEL_FACTOR = 1.25  # of observed over expected, either way
VERDICTS = {Verdict.FAULT: "drift", Verdict.UNDECIDED: "too few rows", Verdict.SOUND: "stable"}
MEASURES = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "observed_over_expected": "observed over expected",
}


def scope_of(found: Monitored) -> str:
    """How many rows and periods there are, and what the score is."""
    rows = counted(sum(period.movement.rows for period in found.watched), "row")
    if found.time:
        rows += f" in {counted(len(found.watched), found.unit or 'period')} of {shown(found.time)}"
    about = "the likeliest class" if found.positive is None else quoted(found.positive)
    source = f"{shown(found.source, 80)}: " if found.source else ""
    return f"{source}{rows}. The score is the probability of {about}."


def findings_of(found: Monitored) -> list[Finding]:
    """Bad performance comes first. Then drift: of all the periods, and of the one in focus."""
    period = found.in_focus
    details = [*drift_findings(found.model, period.movement), *_moves(found)]
    if not found.time:
        return [*_failing(found), *details, *_measures(found)]
    details = [f._replace(headline=f"{shown(period.name)}: {f.headline}") for f in details]
    drift = [_overview(found), *details, *_unseen_elsewhere(found)]
    return [*_failing(found), *drift, *_measures(found)]


def _failing(found: Monitored) -> Iterator[Finding]:
    """Rows can be just like the training rows while their outcomes are not."""
    failing = [(period, faults) for period in found.watched if (faults := _faults(found, period))]
    if not failing:
        return
    period, faults = failing[-1]
    where, detail = "on these rows", " ".join(faults)
    if found.time:
        where = f"in {listed((shown(each.name) for each, _ in failing), MOST_NAMED)}"
        detail = f"{shown(period.name)}: " * (len(failing) > 1) + detail
    detail += " Check that the labels mean what they did at fit"
    detail += ", and that those known so far are a fair sample" * (
        period.labelled < period.movement.rows
    )
    detail += ". If so, fit it again, or recalibrate it if it still ranks well."
    yield Finding("measures", f"The model performs badly {where}.", detail, True)


def _faults(found: Monitored, period: Period) -> list[str]:
    """A sentence for each measure whose whole interval is beyond its margin."""
    figures, faults = found.measures_of(period), []
    validation = found.model.training.validation if found.model.training else None
    at_fit = validation.measures.get("auc", [None])[0] if validation else None
    if auc := figures.get("auc"):
        if auc.high < USELESS_AUC:
            how = "worse" if auc.high < 0.5 else "hardly better"
            faults.append(f"It ranks the rows {how} than chance: AUC is {_ranged(auc)}.")
        elif at_fit is not None and auc.high < at_fit - AUC_FALL:
            faults.append(f"AUC has fallen from {fixed(at_fit)} at fit to {_ranged(auc)}.")
    level = figures.get("observed_over_expected")
    if level and (level.low > LEVEL_FACTOR or level.high < 1 / LEVEL_FACTOR):
        faults.append(
            f"Its probabilities of {quoted(found.positive)} are too "
            f"{'low' if level.value > 1 else 'high'}: observed over expected is {_ranged(level)}."
        )
    return faults


def _ranged(figure: Interval) -> str:
    limits = f" ({fixed(figure.low)} to {fixed(figure.high)})" * known(figure.low)
    return fixed(figure.value) + limits


def _overview(found: Monitored) -> Finding:
    of_all = f"of {counted(len(found.watched), 'period')}"
    if drifted := found.drifted:
        times = Counter(
            "the score" if drift.name == SCORE_NAME else shown(drift.name)
            for period in drifted
            for drift in period.movement.drifts
            if drift.verdict == Verdict.FAULT
        )
        names = listed((f"{n} in {counted(k, 'period')}" for n, k in times.most_common()), 6)
        when = listed((shown(period.name) for period in drifted), MOST_NAMED)
        headline = f"The rows have drifted in {len(drifted):,} {of_all}: {when}."
        return Finding("periods", headline, f"What has shifted: {names}.", True)
    if open_ := sum(found.verdict_of(period) != Verdict.SOUND for period in found.watched):
        return Finding(
            "periods",
            f"No period has clearly drifted, but {open_:,} {of_all} cannot be called stable.",
            "There are too few rows, there or in training, to rule it out.",
        )
    detail = f"In each, the score and every feature surely have {MARGINS_IN_WORDS}."
    return Finding("periods", "Every period resembles the training rows.", detail)


def _moves(found: Monitored) -> Iterator[Finding]:
    """A description, and no verdict: in a few rows, any of it may be luck."""
    if found.baseline is None:
        return
    label, moves = found.moves(found.in_focus)
    total = sum(moves.values())
    named = [f"{shown(n)} ({signed(m, 2)})" for n, m in moves.items() if abs(m) >= LEAST_MOVE]
    detail = f"The largest parts of that: {listed(named[:MOST_NAMED])}." if named else ""
    if found.verdict_of(found.in_focus) != Verdict.FAULT:
        detail += " As nothing has clearly shifted, this may be chance."
    headline = (
        f"The mean log-odds of {quoted(label)} are {signed(total, 2)} from training "
        f"(odds {odds(total)})."
    )
    yield Finding("moves", headline, detail.strip())


def _unseen_elsewhere(found: Monitored) -> Iterator[Finding]:
    others = [period.movement for period in found.watched if period is not found.in_focus]
    if rows := sum(moved.rows_with_unseen for moved in others):
        names = listed(dict.fromkeys(shown(name) for m in others for name in m.unseen), MOST_NAMED)
        headline = f"In other periods, a value not seen in training is in {counted(rows, 'row')}."
        yield Finding("drift", headline, f"They are in {names}.")


def _measures(found: Monitored) -> Iterator[Finding]:
    if not (labelled := sum(period.labelled for period in found.watched)):
        return
    rows = sum(period.movement.rows for period in found.watched)
    headline = f"Labels are known for {counted(labelled, 'row')} ({percent(labelled / rows)})."
    measured = [period for period in found.watched if period.quality]
    if not measured:
        yield Finding("measures", headline, f"Too few rows: a measure needs {FEWEST_ROWS}.")
        return
    figures = found.measures_of(measured[-1])
    texts = [
        f"{words} is {_ranged(f)}"
        for name, words in MEASURES.items()
        if (f := figures.get(name)) and known(f.value)
    ]
    where = (
        f"In {shown(measured[-1].name)}, the last period measured," if found.time else "On them,"
    )
    detail = f"{where} {listed(texts)}."
    if labelled < rows:
        detail += " Rows whose labels come early may be unlike the rest."
    if found.share_measured < 1:
        detail += f" The measures are of a random {percent(found.share_measured)} of them."
    yield Finding("measures", headline, detail)
