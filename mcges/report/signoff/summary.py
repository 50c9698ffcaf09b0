"""An evaluation as `mcges evaluate` prints it."""

import math

from mcges.assessment.intervals import Interval
from mcges.assessment.verdicts import Verdict
from mcges.report.kit.findings import as_text
from mcges.report.signoff.examination import Examination
from mcges.report.signoff.findings import cheaper_threshold, findings_of, scope_of
from mcges.report.signoff.terms import TERMS
from mcges.wording import counted, printable, shown, text_table

GROUPS_PRINTED = 20
GROUP_MEASURES = ("accuracy", "log_loss", "auc", "recall", "precision")


def summary_of(found: Examination) -> str:
    """The findings, the measures, and any subgroups."""
    source = f"{shown(found.source, 80)}: " if found.source else ""
    parts = [f"{source}{scope_of(found)}", as_text(findings_of(found), bullets=True)]
    if cheaper_threshold(found):
        parts.append(f"To predict with that threshold:\n  {printable(found.threshold_command)}")
    parts.append("\n".join([_measure_table(found), *_notes(found)]))
    return "\n\n".join([*parts, *([_group_table(found)] if found.subgroups else [])])


def _measure_table(found: Examination) -> str:
    trivial = found.trivial_of(found.overall)
    rows = [
        [TERMS[name][0], _figure(figure.value), _limits(figure), _figure(trivial[name])]
        for name, figure in found.overall.measures.items()
    ]
    return text_table(["measure", "value", "95% interval", "trivial model"], rows, "lr")


def _notes(found: Examination) -> list[str]:
    notes = {
        "From AUC to precision, each is a mean over the classes.": found.positive is None,
        "A class that is never predicted has a precision of 0.": found.positive is None
        and bool(found.overall.never_predicted),
        "The trivial model gives the commonest class or, for its cost, the least costly.": "cost"
        in found.overall.measures,
        "The weights reach every figure but those of drift.": found.overall.is_weighted,
    }
    return [note for note, applies in notes.items() if applies]


def _group_table(found: Examination) -> str:
    groups, verdicts = found.subgroups_to_show(GROUPS_PRINTED), found.group_verdicts
    c = found.overall.positive
    rows = [
        [
            shown(name) + " !" * (verdicts[name] == Verdict.FAULT) + " *" * quality.is_small,
            f"{quality.rows:,}",
            *(_figure(quality.measures[measure].value) for measure in GROUP_MEASURES),
            *([] if c is None else [_figure(found.level_of(quality, c).value)]),
        ]
        for name, quality in groups.items()
    ]
    headers = [shown(found.by), "rows", *(TERMS[name][0] for name in GROUP_MEASURES)]
    lines = [text_table(headers + ["observed/expected"] * (c is not None), rows, "lr")]
    if Verdict.FAULT in verdicts.values():
        lines.append("! It clearly fares worse than the other groups.")
    if any(quality.is_small for quality in groups.values()):
        lines.append("* A small group, or one with few rows of a class. Its figures are uncertain.")
    if left := len(found.subgroups) - len(groups):
        lines.append(f"Not shown: {counted(left, 'group')}. The report's measures.csv has all.")
    return "\n".join(lines)


def _figure(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}"


def _limits(figure: Interval) -> str:
    return "" if math.isnan(figure.low) else f"{figure.low:.3f} to {figure.high:.3f}"
