"""A model's evaluation on labelled rows, as tables."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcges.assessment.intervals import Interval, Verdict
from mcges.assessment.quality import Quality
from mcges.report.kit.findings import as_text
from mcges.report.kit.notebook import notebook_html
from mcges.report.signoff.card_findings import TERMS
from mcges.report.signoff.challenge import Challenge
from mcges.report.signoff.examination import ALL, DISPARITIES, Examination
from mcges.report.signoff.findings import cheaper_threshold, findings_of, scope_of
from mcges.wording import counted, listed, printable, shown, text_table

LIKELIEST = "(likeliest)"
_CHECKS = {
    "level": "observed_over_expected",
    "slope": "calibration_slope",
    "shape": "calibration_shape",
}

GROUPS_PRINTED = 20
ROWS_PRINTED = 10
GROUP_MEASURES = ("accuracy", "log_loss", "auc", "recall", "precision")


class ModelEvaluation(Examination):
    """What `mcges.evaluate` found. Print it for a summary.

    Each table is a DataFrame. In a column `group`, `all` is every row, and any other value is a
    subgroup: its value or, if the rows were divided by several columns, `column=value`.
    `low` and `high` are the limits of a 95% interval.

    Attributes
    ----------
    measures
        `group, measure, value, low, high`: accuracy, balanced_accuracy, log_loss, brier, auc,
        average_precision, ks, recall, precision and, if there are costs, cost.
    trivial
        The same measures for a model that knows only how common each class is.
    groups
        The rows in each group, whether it is small, and the verdict on it beside the others.
    confusion
        The rows of each true class that were predicted as each class.
    classes
        Recall, precision and the ranking measures of the positive class, or else of each class.
        Also each class's observed_over_expected, calibration_slope and calibration_shape.
    thresholds
        The counts and the cost of flagging each row whose probability reaches a threshold.
    curves
        Points of the ROC, precision-recall and gains curves.
    calibration
        The probability stated, and the share that came true, in bins of equal size: of the
        positive class or the likeliest and, if there are more than two, of each class.
    drift, drift_bins
        How far the score and each feature have moved from the training rows, and the shares.
    unseen
        The values that the training rows lacked.
    decision_curve
        The net benefit of acting from each threshold, beside `treat_all` and `treat_none`.
    fairness
        Each subgroup against the largest: the ratio of selection rates, and gaps in error rates.
    comparison, disagreements
        With a challenger: the paired differences, and the rows on which the decisions differ.
    positive
        The label of the positive class, or None if there is none.
    """

    def __str__(self) -> str:
        return summary_of(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        measures = self.measures[self.measures["group"] == ALL].drop(columns="group")
        tables = {"Measures": measures, "Against the challenger": self.comparison}
        tables["Subgroups against the largest"] = self.fairness
        return notebook_html(scope_of(self), findings_of(self), tables)

    @cached_property
    def measures(self) -> pd.DataFrame:
        """Each measure with its interval, for all the rows and for each subgroup."""
        return self._stacked(
            lambda quality: [(name, *found) for name, found in quality.measures.items()],
            ["measure", "value", "low", "high"],
        )

    @cached_property
    def trivial(self) -> pd.DataFrame:
        """The same measures for a model that knows only how common each class is."""
        return self._stacked(lambda q: list(self.trivial_of(q).items()), ["measure", "value"])

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Each subgroup's size, and whether it fares as well as the others."""
        positive = self.overall.positive
        table = self._stacked(
            lambda q: [(q.rows, self.positive, q.class_rows[positive or 0], q.is_small)],
            ["rows", "positive_class", "positives", "small"],
        )
        table = table if positive is not None else table[["group", "rows", "small"]]
        return table.assign(verdict=[None, *map(str, self.group_verdicts.values())])

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The rows of each true class that were given each prediction."""
        labels = self.model.schema.labels
        return self._stacked(
            lambda q: [
                (labels[t], labels[p], q.confusion[t, p]) for t, p in np.argwhere(q.confusion)
            ],
            ["truth", "predicted", "rows"],
        )

    @cached_property
    def classes(self) -> pd.DataFrame:
        """Recall, precision and the like for each class."""
        labels = self.model.schema.labels
        return self._stacked(
            lambda quality: [(labels[c], name, *found) for c, name, found in _by_class(quality)],
            ["class", "measure", "value", "low", "high"],
        )

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """What flagging the rows from each threshold on would find, miss and cost."""
        return self._joined(
            [
                ({"group": group, "class": self.positive}, self.thresholds_of(quality))
                for group, quality in self.qualities.items()
            ]
        )

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Points of the ROC, precision-recall and gains curves."""
        return self._joined(
            [
                ({"group": group, "class": self.model.schema.labels[c]}, quality.curves(c))
                for group, quality in self.qualities.items()
                for c in quality.classes
            ]
        )

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """The stated and the observed share of a class, in bins of its probability."""
        labels, positive = self.model.schema.labels, self.overall.positive
        others = [c for c in range(len(labels)) if c != positive and len(labels) > 2]
        return self._joined(
            [
                (
                    {"group": group, "class": LIKELIEST if c is None else labels[c]},
                    quality.calibrations.of_class(c).table(),
                )
                for group, quality in self.qualities.items()
                for c in (positive, *others)
            ]
        )

    @cached_property
    def drift(self) -> pd.DataFrame:
        """How far each feature, and the score, has moved from the training rows."""
        return self._of_movement("drift")

    @cached_property
    def drift_bins(self) -> pd.DataFrame:
        """The training and the new shares of each bin behind `drift`."""
        return self._of_movement("drift_bins")

    @cached_property
    def unseen(self) -> pd.DataFrame:
        """The values that no training row had."""
        return self._of_movement("unseen")

    @cached_property
    def decision_curve(self) -> pd.DataFrame:
        """The net benefit at each threshold, beside that of acting on all rows and on none."""
        return self._joined(
            [({"group": group}, self.decision_curve_of(q)) for group, q in self.qualities.items()]
        )

    @cached_property
    def fairness(self) -> pd.DataFrame:
        """Each subgroup's selection rate and error rates, against the largest group's."""
        rows = [
            (group, reference, d.measure, d.rate, d.reference_rate, *d.figure)
            for group, (reference, found) in self.disparities.items()
            for d in found
        ]
        columns = ["group", "reference", "measure", "rate", "reference_rate"]
        return pd.DataFrame(rows, columns=[*columns, "value", "low", "high"])

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The model's measures less the challenger's. It is empty without a challenger."""
        return self.challenge.comparison() if self.challenge else pd.DataFrame()

    @property
    def disagreements(self) -> pd.DataFrame:
        """The rows that the challenger decides otherwise. It is empty without a challenger."""
        return self.challenge.disagreements if self.challenge else pd.DataFrame()

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its CSV file."""
        names = ["measures", "trivial", "groups", "confusion", "classes", "thresholds", "curves"]
        names += ["calibration", "drift", "drift_bins", "unseen", "decision_curve", "fairness"]
        tables = {name: getattr(self, name) for name in names}
        if self.challenge:
            rows = self.disagreements[: None if self.challenge.may_list_rows else 0]
            tables |= {"comparison": self.comparison, "disagreements": rows}
        return tables

    def _of_movement(self, table: str) -> pd.DataFrame:
        return pd.DataFrame(self.movement.lines(table), columns=self.movement.COLUMNS[table])

    def _stacked(self, rows_of: Callable[[Quality], list[Any]], columns: list[str]) -> pd.DataFrame:
        rows = [(group, *row) for group, found in self.qualities.items() for row in rows_of(found)]
        return pd.DataFrame(rows, columns=["group", *columns])

    @staticmethod
    def _joined(parts: list[tuple[dict[str, Any], pd.DataFrame | None]]) -> pd.DataFrame:
        tables = [
            table.assign(**keys)[[*keys, *table]] for keys, table in parts if table is not None
        ]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["group"])


def _by_class(quality: Quality) -> Iterator[tuple[int, str, Interval]]:
    for c, measures in quality.by_class.items():
        yield from ((c, name, figure) for name, figure in measures.items())
    for c, calibration in enumerate(quality.calibrations.classes):
        yield from ((c, _CHECKS[name], check.figure) for name, check in calibration.checks.items())


def summary_of(found: Examination) -> str:
    """The findings, the measures, and any subgroups."""
    source = f"{shown(found.source, 80)}: " if found.source else ""
    parts = [f"{source}{scope_of(found)}", as_text(findings_of(found), bullets=True)]
    if cheaper_threshold(found):
        parts.append(f"To predict with that threshold:\n  {printable(found.threshold_command)}")
    parts.append("\n".join([_measure_table(found), *_notes(found)]))
    if found.challenge:
        parts.append(_challenge_table(found.challenge))
    if found.subgroups:
        parts.append(_group_table(found))
    if found.disparities:
        parts.append(_fairness_table(found))
    return "\n\n".join(parts)


def _challenge_table(challenge: Challenge) -> str:
    rows = [
        [
            TERMS[name][0],
            *map(_figure, (own, other, gap)),
            _limits(Interval(gap, low, high)),
            better,
        ]
        for name, own, other, gap, low, high, better in challenge.comparison().to_numpy()
    ]
    headers = ["measure", "model", "challenger", "difference", "95% interval", "better"]
    lines = [text_table(headers, rows, "lrrrrl")]
    if challenge.may_list_rows:
        numbers = listed(map(str, challenge.disagreements["row"]), ROWS_PRINTED)
        lines.append(f"The decisions differ in rows {numbers}.")
    return "\n".join(lines)


def _fairness_table(found: Examination) -> str:
    groups = found.subgroups_to_show(GROUPS_PRINTED)
    rows = [
        [
            shown(group),
            shown(reference),
            DISPARITIES[d.measure],
            _figure(d.figure.value),
            _limits(d.figure),
        ]
        for group, (reference, every) in found.disparities.items()
        for d in every
        if group in groups
    ]
    return text_table(["group", "against", "measure", "value", "95% interval"], rows, "lllr")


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
    headers = [shown(found.by or ""), "rows", *(TERMS[name][0] for name in GROUP_MEASURES)]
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
