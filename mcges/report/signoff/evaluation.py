"""A model's evaluation on labelled rows, as tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcges.assessment.quality import Quality
from mcges.model.base import Model
from mcges.report.signoff.card import Card
from mcges.report.signoff.findings import summary_of
from mcges.report.signoff.movement import Movement

ALL = "all"
MOST_UNSEEN_VALUES = 1_000  # of one feature
_UNIT_COSTS = 1 - np.eye(2)
_COUNTS = ["true_positives", "false_positives", "false_negatives", "true_negatives"]


@dataclass(frozen=True, eq=False, repr=False)
class ModelEvaluation:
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
        The rows in each group, and whether it is too small to judge.
    confusion
        The rows of each true class that were predicted as each class.
    classes
        Recall, precision and the ranking measures of the positive class, or else of each class.
    thresholds
        The counts and the cost of flagging each row whose probability reaches a threshold.
    curves
        Points of the ROC, precision-recall and gains curves.
    calibration
        The probability stated, and the share that came true, in bins of equal size.
    drift, drift_bins
        How far the score and each feature have moved from the training rows, and the shares.
    unseen
        The values that the training rows lacked.
    positive
        The label of the positive class, or None if there is none.
    """

    card: Card
    overall: Quality
    movement: Movement
    source: str | None = None
    divisions: Mapping[str, Mapping[str, Quality]] = field(default_factory=dict)
    """For each column that the rows were divided by, its groups."""
    threshold: float | None = None
    """If one was given, in place of the model's own decisions."""

    def __str__(self) -> str:
        return summary_of(self)

    __repr__ = __str__

    @property
    def model(self) -> Model:
        return self.card.model

    @property
    def positive(self) -> str | None:
        at = self.overall.positive
        return None if at is None else self.model.schema.labels[at]

    @cached_property
    def measures(self) -> pd.DataFrame:
        return self._stacked(
            lambda quality: [(name, *found) for name, found in quality.measures.items()],
            ["measure", "value", "low", "high"],
        )

    @cached_property
    def trivial(self) -> pd.DataFrame:
        return self._stacked(lambda q: list(self.trivial_of(q).items()), ["measure", "value"])

    @cached_property
    def groups(self) -> pd.DataFrame:
        positive = self.overall.positive
        table = self._stacked(
            lambda q: [(q.rows, self.positive, q.class_rows[positive or 0], q.is_small)],
            ["rows", "positive_class", "positives", "small"],
        )
        return table if positive is not None else table[["group", "rows", "small"]]

    @cached_property
    def confusion(self) -> pd.DataFrame:
        labels = self.model.schema.labels
        return self._stacked(
            lambda q: [
                (labels[t], labels[p], q.confusion[t, p]) for t, p in np.argwhere(q.confusion)
            ],
            ["truth", "predicted", "rows"],
        )

    @cached_property
    def classes(self) -> pd.DataFrame:
        labels = self.model.schema.labels
        return self._stacked(
            lambda quality: [
                (labels[c], name, *found)
                for c, measures in quality.by_class.items()
                for name, found in measures.items()
            ],
            ["class", "measure", "value", "low", "high"],
        )

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        return self._joined(
            [
                ({"group": group, "class": self.positive}, self.thresholds_of(quality))
                for group, quality in self.qualities.items()
            ]
        )

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self._joined(
            [
                ({"group": group, "class": self.model.schema.labels[c]}, quality.curves(c))
                for group, quality in self.qualities.items()
                for c in quality.classes
            ]
        )

    @cached_property
    def calibration(self) -> pd.DataFrame:
        named = self.positive or "(likeliest)"
        return self._joined(
            [
                ({"group": group, "class": named}, quality.calibration.table())
                for group, quality in self.qualities.items()
            ]
        )

    @cached_property
    def drift(self) -> pd.DataFrame:
        moved = self.movement
        unseen = {name: sum(rows for _, rows in values) for name, values in moved.unseen.items()}
        rows = [
            (s.name, s.psi, s.verdict, unseen.get(s.name, 0), moved.outside.get(s.name, 0))
            for s in filter(None, [moved.score, *moved.features])
        ]
        return pd.DataFrame(rows, columns=["feature", "psi", "verdict", "unseen", "out_of_range"])

    @cached_property
    def drift_bins(self) -> pd.DataFrame:
        rows = [
            (s.name, *shares)
            for s in filter(None, [self.movement.score, *self.movement.features])
            for shares in zip(
                s.bins, s.before / s.before.sum(), s.after / s.after.sum(), strict=True
            )
            if any(shares[1:])
        ]
        return pd.DataFrame(rows, columns=["feature", "bin", "training_share", "share"])

    @cached_property
    def unseen(self) -> pd.DataFrame:
        rows = [
            (name, *value)
            for name, values in self.movement.unseen.items()
            for value in values[:MOST_UNSEEN_VALUES]
        ]
        return pd.DataFrame(rows, columns=["feature", "value", "rows"])

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its CSV file."""
        names = ["measures", "trivial", "groups", "confusion", "classes", "thresholds", "curves"]
        names += ["calibration", "drift", "drift_bins", "unseen"]
        return {name: getattr(self, name) for name in names}

    @property
    def by(self) -> str:
        return ", ".join(self.divisions)

    @cached_property
    def subgroups(self) -> dict[str, Quality]:
        """With several divisions, each group's name starts with its column's."""
        return {
            name if len(self.divisions) == 1 else f"{by}={name}": quality
            for by, groups in self.divisions.items()
            for name, quality in groups.items()
        }

    @property
    def qualities(self) -> dict[str, Quality]:
        return {ALL: self.overall, **self.subgroups}

    def largest_subgroups(self, most: int) -> dict[str, Quality]:
        """In their own order."""
        kept = sorted(self.subgroups, key=lambda name: -self.subgroups[name].rows)[:most]
        return {name: quality for name, quality in self.subgroups.items() if name in kept}

    def trivial_of(self, quality: Quality) -> dict[str, float]:
        """The trivial model knows the training rows' classes or, failing that, these rows'."""
        training = self.model.training
        counts = self.overall.given.class_weights if training is None else training.class_counts
        return quality.trivial(counts / counts.sum())

    @property
    def alarm_costs(self) -> np.ndarray | None:
        """[is positive, is flagged], if the costs say that much."""
        return self._by_alarm(self.overall.given.costs)

    def _by_alarm(self, costs: np.ndarray | None) -> np.ndarray | None:
        if costs is None or len(costs) > 2:
            return None
        return costs if self.overall.positive == 1 else costs[::-1, ::-1]

    @property
    def threshold_in_use(self) -> float | None:
        """The probability from which the positive class is predicted, if it alone decides."""
        if self.threshold is not None or len(self.model.classes) > 2:
            return self.threshold
        own = self._by_alarm(self.model.costs)  # costs given later only price its decisions
        costs = _UNIT_COSTS if own is None else own
        false_alarm, miss = costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1]
        return float(false_alarm / (false_alarm + miss)) if min(false_alarm, miss) > 0 else None

    def thresholds_of(self, quality: Quality) -> pd.DataFrame | None:
        if quality.positive is None:
            return None
        costs = _UNIT_COSTS if self.alarm_costs is None else self.alarm_costs
        table = quality.sweep(quality.positive).table(self._thresholds, costs)
        are_rows = quality.given.weights is None or quality.given.are_counts
        return table.astype(dict.fromkeys(_COUNTS, int)) if are_rows else table

    @cached_property
    def _thresholds(self) -> np.ndarray:
        assert self.overall.positive is not None
        usual = self.overall.sweep(self.overall.positive).round_thresholds()
        in_use = self.threshold_in_use
        if in_use is None:
            return usual
        return np.sort(np.append(usual[~np.isclose(usual, in_use, atol=0)], in_use))

    def _stacked(self, rows_of: Callable[[Quality], list[Any]], columns: list[str]) -> pd.DataFrame:
        rows = [(group, *row) for group, found in self.qualities.items() for row in rows_of(found)]
        return pd.DataFrame(rows, columns=["group", *columns])

    @staticmethod
    def _joined(parts: list[tuple[dict[str, Any], pd.DataFrame | None]]) -> pd.DataFrame:
        tables = [
            table.assign(**keys)[[*keys, *table]] for keys, table in parts if table is not None
        ]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["group"])
