"""How the rows differ from the training rows, in plain words."""

from collections.abc import Iterator

from mcges.assessment.drift import FEWEST_NOVEL, MOST_NOVEL, SOME_SHIFT, Drift, Shift
from mcges.assessment.intervals import Verdict
from mcges.model.base import Model
from mcges.model.bins import number_labels
from mcges.report.kit.findings import Finding, Point, quoted
from mcges.report.signoff.movement import Movement
from mcges.wording import counted, fixed, listed, percent, shown

MOST_NAMED = 8
MARGINS_IN_WORDS = (
    f"a stability index (PSI) under {SOME_SHIFT:g}, and under {MOST_NOVEL:.0%} of rows with a new "
    "value or one out of range"
)
_SCORE = {
    Verdict.FAULT: "The model's score has shifted too.",
    Verdict.UNDECIDED: "There are too few rows to tell whether the model's score has shifted.",
    Verdict.SOUND: f"The model's score is stable, with a PSI surely under {SOME_SHIFT:g}.",
}


def drift_findings(model: Model, movement: Movement) -> Iterator[Finding]:
    """What has moved, or else how sure it is that nothing has. It needs no labels."""
    oddities = [*_unseen(movement), *_far(model, movement)]
    if movement.score is None:
        detail = "The model has no summary of its training rows, which a new fit would have."
        yield Finding("drift", "Drift from the training rows is unknown.", detail)
    elif moved := movement.features_with(Verdict.FAULT):
        yield _moved(model, moved, movement.score)
    elif movement.score.verdict == Verdict.FAULT:
        detail = (
            f"{_change(movement.score.shift)} No feature has clearly shifted by itself. A model is "
            "surer of its training rows than of new ones, which can be the whole cause."
        )
        yield Finding("drift", "The score has shifted.", detail, model.holds != "rows")
    else:
        yield _unmoved(movement, bool(oddities))
    yield from oddities
    yield from absent_finding(movement)


def absent_finding(movement: Movement) -> Iterator[Finding]:
    """What could not be checked, as the rows lack features that the model does not use."""
    if absent := movement.absent:
        yield Finding(
            "drift",
            f"These rows lack {counted(len(absent), 'feature')} that the model does not use.",
            f"Drift is not checked in {listed(map(shown, absent), MOST_NAMED)}, and any training "
            "rows among these cannot be recognised.",
        )


def what_changed(model: Model, drift: Drift) -> str:
    """Each way in which a feature has clearly moved."""
    sentences = []
    if drift.has_shifted:
        sentences.append(_change(drift.shift))
    elif others := drift.shift_beside_spike:
        spike = quoted(drift.shift.bins[drift.shift.before.argmax()])
        sentences.append(f"Leaving aside {spike}, {_change(others)}")
    if drift.has_left_range:
        sentences.append(_out_of_range(model, drift))
    if drift.has_new_values:
        what = "a blank" if drift.spread else "a value"
        sentences.append(f"{counted(drift.unseen, 'row')} hold {what} that training never had.")
    return " ".join(sentences)


def _moved(model: Model, moved: list[Drift], score: Drift) -> Finding:
    used = set(model.features_used)
    moved = sorted(moved, key=lambda drift: drift.name not in used)
    names = listed((shown(drift.name) for drift in moved), MOST_NAMED)
    points = [
        f"{shown(d.name)}{'' if d.name in used else ' (not used)'}: {what_changed(model, d)}"
        for d in moved[: MOST_NAMED + 1 if len(moved) == MOST_NAMED + 1 else MOST_NAMED]
    ]
    return Finding(
        "drift",
        f"These rows differ from the training rows in {names}.",
        _SCORE[score.verdict],
        True,
        tuple(Point("drift", text) for text in points),
    )


def _unmoved(movement: Movement, has_oddities: bool) -> Finding:
    open_ = [drift for drift in movement.drifts if drift.verdict == Verdict.UNDECIDED]
    if not open_:
        headline = "These rows resemble the training rows."
        if has_oddities:
            headline = "Apart from a few values, these rows are like the training rows."
        detail = f"The score and every feature surely have {MARGINS_IN_WORDS}."
        return Finding("drift", headline, detail)
    open_.sort(key=lambda drift: -drift.shift.psi)
    names = listed(("the score" if d is movement.score else shown(d.name) for d in open_), 4)
    return Finding(
        "drift",
        "There are too few rows, here or in training, to rule out drift.",
        f"Nothing has clearly shifted, but {names} may have. To count as stable, each must surely "
        f"have {MARGINS_IN_WORDS}.",
    )


def _change(shift: Shift) -> str:
    part, before, after = shift.largest_change()
    return (
        f"{quoted(part)} went from {percent(before)} of the rows to {percent(after)} "
        f"(PSI {fixed(shift.psi)})."
    )


def _out_of_range(model: Model, drift: Drift) -> str:
    assert drift.spread is not None
    low, high = _numbers(model, drift, [drift.spread.low, drift.spread.high])
    text = f"{counted(drift.outside, 'row')} lie outside the training range of {low} to {high}"
    for value, rows in drift.far.most_common(1):
        if rows >= FEWEST_NOVEL:
            text += f", {rows:,} of them at {_numbers(model, drift, [value])[0]}"
    return f"{text}."


def _numbers(model: Model, drift: Drift, numbers: list[float]) -> list[str]:
    return number_labels(numbers, model.columns[model.schema.nodes[drift.name]])


def _far(model: Model, movement: Movement) -> Iterator[Finding]:
    """Too few to show drift, and worth a look all the same."""
    values = [
        f"{_numbers(model, drift, [max(drift.far, key=abs)])[0]} in {shown(drift.name)}"
        for drift in movement.features
        if drift.far and not drift.has_left_range
    ]
    if values:
        headline = f"A number lies far outside the training range: {listed(values, MOST_NAMED)}."
        yield Finding("drift", headline, "It may be a mistake, or a code.")


def _unseen(movement: Movement) -> Iterator[Finding]:
    if rows := movement.rows_with_unseen:
        values = [f"{quoted(v[0][0])} in {shown(name)}" for name, v in movement.unseen.items()]
        yield Finding(
            "drift",
            f"A value not seen in training turns up in {counted(rows, 'row')}.",
            f"The model treats such values as unknown: {listed(values, MOST_NAMED)}.",
            rows > MOST_NOVEL * movement.rows,
        )
