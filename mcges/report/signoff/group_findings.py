"""Whether a model serves every subgroup alike, in plain words."""

from collections.abc import Iterator, Mapping

from mcges.assessment.intervals import Verdict
from mcges.assessment.quality import Quality
from mcges.assessment.subgroups import MARGINS, Difference, Evenness
from mcges.report.kit.findings import Finding, Point, quoted
from mcges.report.signoff.examination import Examination
from mcges.wording import counted, fixed, listed, percent, shown

CLEARLY_COMMONER = 1.25
MOST_POINTS = 5
LEAST_SEVERITY = 0.02  # of a gap that would be sure: a smaller one is not worth a sentence
MARGINS_IN_WORDS = (
    f"{MARGINS['auc']:g} in AUC, {100 * MARGINS['recall']:g} points in recall and in precision, "
    f"{MARGINS['level']:.0%} in observed over expected, and {MARGINS['slope']:.0%} in slope"
)


def group_findings(found: Examination) -> Iterator[Finding]:
    """One for each column that the rows were divided by."""
    for by, evenness in found.evenness.items():
        yield _division(found, by, evenness)


def _division(found: Examination, by: str, evenness: Evenness) -> Finding:
    name, groups = shown(by), found.divisions[by]
    if (worst := evenness.worst) is None:
        detail = "It takes two groups, of at least five rows each."
        return Finding("groups", f"The groups of {name} cannot be compared.", detail)
    group, detail = quoted(worst.group), _difference(found, by, worst)
    if evenness.verdict == Verdict.FAULT:
        headline = f"It works unevenly across {name}, and worst for {group}."
        return Finding("groups", headline, detail, True, _other_faults(found, by))
    is_behind = bool(worst.severity > LEAST_SEVERITY)
    if evenness.verdict == Verdict.SOUND:
        nearest = f" The nearest to faring worse is {group}. {detail}" * is_behind
        detail = f"None can be behind the others by more than {MARGINS_IN_WORDS}.{nearest}"
        return Finding("groups", f"Every group of {name} fares about as well as the rest.", detail)
    n_open = list(evenness.verdicts().values()).count(Verdict.UNDECIDED)
    seen = f"The one that looks worst is {group}. {detail} That is no clear fault"
    seen = seen if is_behind else "No group is seen to fare worse"
    return Finding(
        "groups",
        f"There are too few rows to tell whether every group of {name} fares alike.",
        f"{seen}, but a fault cannot be "
        f"ruled out in {n_open:,} of the {counted(len(groups), 'group')}.",
    )


def _other_faults(found: Examination, by: str) -> tuple[Point, ...]:
    """One for each group and measure, as the classes often mirror each other."""
    firsts: dict[tuple[str, str], Difference] = {}
    for fault in found.evenness[by].faults:
        firsts.setdefault((fault.group, fault.measure), fault)
    faults = list(firsts.values())
    texts = [_difference(found, by, fault) for fault in faults[1 : MOST_POINTS + 1]]
    if rest := dict.fromkeys(quoted(fault.group) for fault in faults[MOST_POINTS + 1 :]):
        texts.append(f"There are further faults for {listed(rest)}.")
    return tuple(Point("groups", text) for text in texts)


def _difference(found: Examination, by: str, gap: Difference) -> str:
    label = quoted(found.model.schema.labels[gap.c])
    is_share = gap.measure in ("recall", "precision")
    own, others = (
        percent(each) if is_share else fixed(each, 2) for each in (gap.value, gap.others)
    )
    figure = {
        "auc": f"it ranks {label} with an AUC of {own}",
        "recall": f"it finds {own} of the {label} rows (recall)",
        "precision": f"{own} of the rows that it calls {label} are (precision)",
        "level": f"there are {own} times as many {label} rows as it expects (calibration)",
        "slope": f"its probabilities of {label} have a slope of {own} (calibration)",
    }[gap.measure]
    text = f"For {quoted(gap.group)}, {figure}, against {others} in the other groups."
    is_misjudged = (gap.group, "level") in {fault[:2] for fault in found.evenness[by].faults}
    is_excusable = is_share and not is_misjudged
    return text + (_base_rates(found.divisions[by], gap, label) if is_excusable else "")


def _base_rates(groups: Mapping[str, Quality], gap: Difference, label: str) -> str:
    """At one threshold, even a true model finds less of a class where it is rarer."""
    inside = groups[gap.group].given.class_weights
    outside = sum(group.given.class_weights for group in groups.values()) - inside
    own, others = (side[gap.c] / side.sum() for side in (inside, outside))
    if gap.value >= gap.others or others < CLEARLY_COMMONER * own:
        return ""
    return (
        f" Some gap is usual, as {label} is rarer there: {percent(own)} against {percent(others)}."
    )
