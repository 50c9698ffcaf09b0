"""Whether a model's probabilities can be believed, in plain words."""

from mcges.assessment.calibration import MARGINS, Calibration
from mcges.assessment.intervals import Interval, Verdict
from mcges.assessment.quality import Quality
from mcges.report.kit.findings import Finding, Point, quoted
from mcges.report.signoff.examination import Examination
from mcges.wording import amount, fixed, known, listed, percent

MOST_POINTS = 5
TIMES = "\N{MULTIPLICATION SIGN}"
MARGINS_IN_WORDS = (
    f"observed over expected within {MARGINS['level'].low:g} to {MARGINS['level'].high:g}, a "
    f"slope within {MARGINS['slope'].low:g} to {MARGINS['slope'].high:g}, and odds typically off "
    f"by under {TIMES}{MARGINS['shape'].high:g}"
)


def calibration_finding(found: Examination) -> Finding:
    """The verdict on all the rows, with the figures of the class that decides it."""
    overall, labels = found.overall, found.model.schema.labels
    verdict, (c, *others) = overall.calibrations.verdict, _deciding(overall)
    headline, detail = calibration_verdict(found, overall), _figures(overall, c, labels[c])
    if verdict == Verdict.SOUND and found.overlap:
        headline = "Its probabilities cannot be judged on rows that it was trained on."
    elif verdict == Verdict.SOUND:
        detail += f" Every class surely has {MARGINS_IN_WORDS}."
    elif verdict == Verdict.UNDECIDED:
        detail += f" To be believed, every class must surely have {MARGINS_IN_WORDS}."
    if found.model.class_weights is not None:
        plain = calibration_verdict(found, found.without_class_weights(overall))
        detail += " Its classes were weighted, which tilts the probabilities on purpose. With the"
        detail += f" weights taken out, {plain[0].lower()}{plain[1:]}"
    is_fault = verdict == Verdict.FAULT
    points = _other_faults(found, others) if is_fault and len(labels) > 2 else ()
    return Finding("calibration", headline, detail, is_fault, points)


def calibration_verdict(found: Examination, quality: Quality) -> str:
    """One sentence, on all the rows or on a group of them."""
    verdict = quality.calibrations.verdict
    if verdict == Verdict.SOUND:
        return "Its probabilities can be believed."
    if verdict == Verdict.UNDECIDED:
        return "There are too few rows to tell whether its probabilities are right."
    c = _deciding(quality)[0]
    label, faults = quoted(found.model.schema.labels[c]), _faults(quality.calibrations.classes[c])
    return f"Its probabilities of {label} cannot be taken at face value: they are {faults}."


def _deciding(quality: Quality) -> list[int]:
    """The classes whose verdict is that of the whole: the positive one, and then the rarest."""
    calibrations = quality.calibrations
    alike = [c for c, own in enumerate(calibrations.classes) if own.verdict == calibrations.verdict]
    return sorted(alike, key=lambda c: (c != quality.positive, quality.class_rows[c]))


def _faults(calibration: Calibration) -> str:
    faults = {
        n: c.figure.value for n, c in calibration.checks.items() if c.verdict == Verdict.FAULT
    }
    words = []
    if (slope := faults.get("slope")) is not None:
        words.append("too timid" if slope > 1 else "too extreme")
    if "level" in faults:
        words.append("too low" if faults["level"] > 1 else "too high")
    return listed(words) or "off in places"


def _other_faults(found: Examination, classes: list[int]) -> tuple[Point, ...]:
    labels, overall = found.model.schema.labels, found.overall
    texts = [
        f"Those of {quoted(labels[c])} are {_faults(overall.calibrations.classes[c])}. "
        + _figures(overall, c, labels[c])
        for c in classes[:MOST_POINTS]
    ]
    if rest := [quoted(labels[c]) for c in classes[MOST_POINTS:]]:
        texts.append(f"Those of {listed(rest)} are off too.")
    return tuple(Point("calibration", text) for text in texts)


def _figures(quality: Quality, c: int, label: str) -> str:
    own = quality.calibrations.classes[c]
    stated, observed = percent(own.stated), percent(own.observed)
    if quality.is_weighted:
        text = f"It expects {stated} of the weight to be {quoted(label)}, and {observed} is"
    else:
        text = (
            f"It expects {amount(own.total.expected[0])} of the rows ({stated}) to be "
            f"{quoted(label)}, and there are {quality.class_rows[c]:,} ({observed})"
        )
    text += f": observed over expected is {_ranged(own.checks['level'].figure)}."
    if known(own.slope.value):
        text += f" The slope is {_ranged(own.checks['slope'].figure)}. Ideally, both are 1."
    shape = own.checks.get("shape")
    if shape and shape.verdict == own.verdict == Verdict.UNDECIDED and known(shape.figure.high):
        text += f" Its odds may typically be off by up to {TIMES}{fixed(shape.figure.high, 2)}."
    if shape and own.verdict == Verdict.FAULT and percent(own.gap.stated) != percent(own.stated):
        text += f" The clearest gap is where it states {percent(own.gap.stated)} on average, and"
        text += f" {percent(own.gap.observed)} come true."
    return text


def _ranged(figure: Interval) -> str:
    value, low, high = (fixed(each, 2) for each in figure)
    return f"{value} ({low} to {high})"
