"""A model's monitoring on new rows: its tables, its summary and its page."""

from functools import cached_property

import pandas as pd

from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.report.kit.findings import as_text
from mcges.report.kit.notebook import notebook_html
from mcges.report.kit.page import render_page
from mcges.report.signoff import drift_findings
from mcges.report.signoff.monitored import Monitored
from mcges.report.signoff.monitoring_findings import MEASURES, VERDICTS, findings_of, scope_of
from mcges.report.signoff.movement import Movement, drift_word
from mcges.wording import counted, fixed, known, shown, text_table

PERIODS_PRINTED = 36
LIMITS = {"most_shifts": 25, "most_moves": 10, "most_periods": 60, "periods_across": 12}


class ModelMonitoring(Monitored):
    """What `mcges.monitor` found. Print it for a summary.

    Each table is a DataFrame. Without a column of times, the one `period` is `all`.

    Attributes
    ----------
    has_drifted
        Whether some period shows a shift beyond both the margin and chance.
    periods
        Each period's rows, how many have labels, its verdict and its mean score.
    drift
        `period, feature, psi, verdict, unseen, out_of_range`. The score is the feature `(score)`.
    drift_bins, unseen
        The shares behind each PSI, and the values that the training rows lacked.
    contributions
        Each feature's mean contribution to the log-odds, in `training` and in the period. The
        `shift`s of a period add up to the shift in its mean log-odds.
    measures
        `period, measure, value, low, high`, for each period with five labelled rows or more.
    """

    def __str__(self) -> str:
        parts = [scope_of(self), as_text(findings_of(self), bullets=True)]
        return "\n\n".join([*parts, *([_period_table(self)] if self.time else [])])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        drift = self.drift.sort_values("psi", ascending=False).head(10)
        tables = {"Periods": self.periods, "The highest stability indices": drift}
        return notebook_html(scope_of(self), findings_of(self), tables)

    @cached_property
    def periods(self) -> pd.DataFrame:
        """A line for each period."""
        rows = [
            (p.name, p.movement.rows, p.labelled, VERDICTS[self.verdict_of(p)], p.mean_score)
            for p in self.watched
        ]
        return pd.DataFrame(rows, columns=["period", "rows", "labelled", "verdict", "mean_score"])

    @cached_property
    def drift(self) -> pd.DataFrame:
        """How far each feature, and the score, has moved from the training rows."""
        return self._stacked("drift")

    @cached_property
    def drift_bins(self) -> pd.DataFrame:
        """The training and the new shares of each bin behind `drift`."""
        return self._stacked("drift_bins")

    @cached_property
    def unseen(self) -> pd.DataFrame:
        """The values that no training row had."""
        return self._stacked("unseen")

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """Which features moved the score. It has no rows for a model of trees."""
        schema, baseline = self.model.schema, self.baseline
        rows = [
            (period.name, name, schema.labels[c], before, now, now - before)
            for period in self.watched
            for c in self.classes
            if baseline is not None
            for name, before, now in zip(
                schema.names[:-1],
                self.log_odds(baseline, c),
                self.log_odds(period.mean_parts, c),
                strict=True,
            )
        ]
        columns = ["period", "feature", "class", "training", "mean", "shift"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def measures(self) -> pd.DataFrame:
        """Each measure with its 95% interval, on each period's labelled rows."""
        rows = [(p.name, name, *f) for p in self.watched for name, f in self.measures_of(p).items()]
        return pd.DataFrame(rows, columns=["period", "measure", "value", "low", "high"])

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its CSV file."""
        names = ["periods", "drift", "drift_bins", "unseen", "contributions", "measures"]
        return {name: getattr(self, name) for name in names}

    def _stacked(self, name: str) -> pd.DataFrame:
        rows = [(p.name, *row) for p in self.watched for row in p.movement.lines(name)]
        return pd.DataFrame(rows, columns=["period", *Movement.COLUMNS[name]])


def _period_table(found: ModelMonitoring) -> str:
    rows = []
    for period in found.watched[-PERIODS_PRINTED:]:
        moved, auc = period.movement, found.measures_of(period).get("auc")
        assert moved.score is not None
        worst = (moved.worst_features(1) or [moved.score])[0]  # the rows may have no feature
        rows.append(
            [
                *(shown(period.name), VERDICTS[found.verdict_of(period)], shown(worst.name)),
                *(fixed(worst.shift.psi), fixed(moved.score.shift.psi), fixed(period.mean_score)),
                f"{moved.rows:,}",
                fixed(auc.value) if auc and known(auc.value) else "",
            ]
        )
    headers = ["period", "verdict", "least stable", "its PSI", "score's PSI", "mean score", "rows"]
    table = text_table([*headers, "AUC"], rows, "lllr", compact=True)
    left = len(found.watched) - len(rows)
    return table + f"\nNot shown: {counted(left, 'earlier period')}." * bool(left)


def monitoring_page(found: ModelMonitoring) -> str:
    """The monitoring, as HTML."""
    focus = f" in {found.in_focus.name}" if found.time else ""
    sections = [
        *[("periods", "Period by period")] * bool(found.time),
        ("drift", f"Drift from the training rows{focus}"),
        ("moves", "What moved the score"),
        *[("measures", "Measures")] * any(period.labelled for period in found.watched),
    ]
    return render_page(
        "monitor",
        findings_of(found),
        sections,
        found=found,
        model=found.model,
        lede=scope_of(found),
        verdicts=VERDICTS,
        measure_names=MEASURES | {"recall": "recall", "precision": "precision"},
        features=_least_stable(found),
        fewest_rows=FEWEST_ROWS,
        drift_margins=drift_findings.MARGINS_IN_WORDS,
        drift_word=drift_word,
        what_changed=drift_findings.what_changed,
        **LIMITS,
    )


def _least_stable(found: ModelMonitoring) -> list[int]:
    """Places among a period's drifts: the score's, then the features' that shifted most often."""
    by_feature = list(zip(*(period.movement.drifts for period in found.watched), strict=True))

    def unrest(at: int) -> tuple[int, float]:
        drifts = by_feature[at]
        return sum(d.verdict == "fault" for d in drifts), sum(d.shift.psi for d in drifts)

    ranked = sorted(range(1, len(by_feature)), key=unrest, reverse=True)
    return [0, *ranked[: LIMITS["most_shifts"]]]
