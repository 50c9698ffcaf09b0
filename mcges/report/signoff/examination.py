"""A model tried on labelled rows: what an evaluation's sentences and tables are made from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from mcges.assessment.disclosure import withheld
from mcges.assessment.intervals import FALSE_ALARMS, Interval, Verdict
from mcges.assessment.net_benefit import decision_curve
from mcges.assessment.parity import Disparity, disparities
from mcges.assessment.quality import Quality
from mcges.assessment.spread import Spread
from mcges.assessment.subgroups import Evenness
from mcges.assessment.thresholds import costs_by_threshold
from mcges.errors import InputError, Option
from mcges.model.base import Model
from mcges.model.bins import interval_labels
from mcges.report.signoff.card import Card
from mcges.report.signoff.challenge import Challenge
from mcges.report.signoff.commands import Commands
from mcges.report.signoff.movement import Movement
from mcges.tables.columns.notation import DATE, Notation
from mcges.tables.encoding.column import MISSING_NAME, Column, as_numbers, factorize, time_unit

ALL = "all"
_UNIT_COSTS = 1 - np.eye(2)
_COUNTS = ["true_positives", "false_positives", "false_negatives", "true_negatives"]

MOST_GROUPS = 1_000
MOST_CODES = 50  # a column with more distinct numbers than this measures something
MOST_STEPS = 10  # and so does a numeric feature with more than this
BANDS = 5
MIDNIGHT = " 00:00:00"
DISPARITIES = {
    "selection_ratio": "ratio of selection rates",
    "false_positive_gap": "gap in false alarm rate",
    "false_negative_gap": "gap in miss rate",
    "error_gap": "gap in error rate",
}


@dataclass(frozen=True, eq=False, repr=False)
class Examination:
    """The model's answers to all the rows and to each subgroup, beside the truth."""

    card: Card
    overall: Quality
    movement: Movement
    commands: Commands
    overlap: float = 0.0
    """The share of the rows that the model was trained on."""
    source: str | None = None
    divisions: Mapping[str, Mapping[str, Quality]] = field(default_factory=dict)
    """For each column that the rows were divided by, its groups."""
    threshold: float | None = None
    """If one was given, in place of the model's own decisions."""
    challenge: Challenge | None = None

    @property
    def model(self) -> Model:
        """The model that was tried."""
        return self.card.model

    @property
    def positive(self) -> str | None:
        """The positive class's name, if there is one."""
        at = self.overall.positive
        return None if at is None else self.model.schema.labels[at]

    @property
    def by(self) -> str | None:
        """The columns that the rows were divided by, with commas between."""
        return ", ".join(self.divisions) or None

    @cached_property
    def subgroups(self) -> dict[str, Quality]:
        """With several divisions, each group's name starts with its column's."""
        return {
            self._full_name(by, name): quality
            for by, groups in self.divisions.items()
            for name, quality in groups.items()
        }

    @property
    def qualities(self) -> dict[str, Quality]:
        """The figures of all the rows, and of each subgroup, by name."""
        return {ALL: self.overall, **self.subgroups}

    @cached_property
    def evenness(self) -> dict[str, Evenness]:
        """For each division. They share one chance of a false alarm."""
        return {
            by: Evenness.of(
                {name: self.without_class_weights(quality) for name, quality in groups.items()},
                FALSE_ALARMS / len(self.divisions),
            )
            for by, groups in self.divisions.items()
        }

    @cached_property
    def group_verdicts(self) -> dict[str, Verdict]:
        """Of each of `subgroups`, beside the other groups of its division."""
        found = {
            self._full_name(by, name): verdict
            for by, evenness in self.evenness.items()
            for name, verdict in evenness.verdicts().items()
        }
        return {name: found.get(name, Verdict.UNDECIDED) for name in self.subgroups}

    @cached_property
    def disparities(self) -> dict[str, tuple[str, list[Disparity]]]:
        """For each group but the largest of its division: that one's name, and how they differ."""
        found = {}
        for by, groups in self.divisions.items():
            largest, reference = max(groups.items(), key=lambda group: group[1].rows)
            for name, quality in groups.items():
                if name != largest:
                    gaps = list(disparities(quality, reference))
                    found[self._full_name(by, name)] = self._full_name(by, largest), gaps
        return found

    def subgroups_to_show(self, usual: int) -> dict[str, Quality]:
        """The worst, and then the largest up to so many, in their own order."""
        kept = {name for name, verdict in self.group_verdicts.items() if verdict == Verdict.FAULT}
        for by, evenness in self.evenness.items():
            kept |= {self._full_name(by, name) for name in evenness.worst_by_measure()}
        others = [name for name in self.subgroups if name not in kept]
        others.sort(key=lambda name: -self.subgroups[name].rows)
        kept.update(others[: max(usual - len(kept), 0)])
        return {name: quality for name, quality in self.subgroups.items() if name in kept}

    def _full_name(self, by: str, name: str) -> str:
        return name if len(self.divisions) == 1 else f"{by}={name}"

    def without_class_weights(self, quality: Quality) -> Quality:
        """The same rows, with probabilities that are meant to be the real chances."""
        weights = self.model.class_weights
        return quality if weights is None else quality.unweighted_classes(weights)

    def level_of(self, quality: Quality, c: int) -> Interval:
        """A class's rows over those expected, by which groups are compared."""
        return self.without_class_weights(quality).calibrations.classes[c].checks["level"].figure

    @cached_property
    def trivial_shares(self) -> np.ndarray:
        """The trivial model knows the training rows' classes or, failing that, these rows'."""
        training = self.model.training
        counts = self.overall.given.class_weights if training is None else training.class_counts
        return counts / counts.sum()

    def trivial_of(self, quality: Quality) -> dict[str, float]:
        """The trivial model's measures on these rows."""
        return quality.trivial(self.trivial_shares)

    def trivial_answer(self, measure: str) -> int:
        """The commonest class or, for the cost, the least costly."""
        shares, costs = self.trivial_shares, self.overall.given.costs
        return int((shares if measure != "cost" or costs is None else -shares @ costs).argmax())

    @property
    def has_own_costs(self) -> bool:
        """Whether the decisions are priced as the model priced them."""
        own, given = self.model.costs, self.overall.given.costs
        return own is not None and given is not None and np.array_equal(own, given)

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

    def is_line_in_use(self, threshold: float) -> bool:
        """Whether its counts are the model's own. A row right on it may go to the other class."""
        return threshold == self.threshold_in_use and self._decides_as_table

    @cached_property
    def _decides_as_table(self) -> bool:
        overall, c = self.overall, self.overall.positive
        flagged = overall.probabilities[:, c] >= self.threshold_in_use
        return bool((flagged == (overall.given.predicted == c)).all())

    def thresholds_of(self, quality: Quality) -> pd.DataFrame | None:
        """The counts at each threshold. Without costs, a miss and a false alarm each cost 1."""
        if (c := quality.positive) is None:
            return None
        shown = quality.threshold_curve(c).fit_to_show(self._thresholds)
        costs = self.alarm_costs
        table = quality.threshold_curve(c).table(shown, _UNIT_COSTS if costs is None else costs)
        if costs is None and quality.given.costs is not None:
            table["cost"] = costs_by_threshold(quality.given, c, shown)
        return table if quality.is_weighted else table.astype(dict.fromkeys(_COUNTS, int))

    def decision_curve_of(self, quality: Quality) -> pd.DataFrame | None:
        """The net benefit at the thresholds of `thresholds_of`."""
        if (c := quality.positive) is None:
            return None
        return decision_curve(quality, c, quality.threshold_curve(c).fit_to_show(self._thresholds))

    @cached_property
    def best_threshold(self) -> pd.Series | None:
        """The line of the table that costs least."""
        table = self.thresholds_of(self.overall)
        return None if table is None or table.empty else table.iloc[table["cost"].argmin()]

    @property
    def threshold_command(self) -> str:
        """What gives the counts of `best_threshold`."""
        assert self.positive is not None
        assert self.best_threshold is not None
        return self.commands.predict(self.positive, float(self.best_threshold["threshold"]))

    @cached_property
    def _thresholds(self) -> np.ndarray:
        """Those most wanted come first: the one in use, and then the roundest."""
        assert self.overall.positive is not None
        usual = self.overall.threshold_curve(self.overall.positive).round_thresholds()
        usual = usual[np.argsort(usual != usual.round(1), kind="stable")]
        if (in_use := self.threshold_in_use) is None:
            return usual
        return np.append(in_use, usual[~np.isclose(usual, in_use, atol=0)])


def subgroups_of(overall: Quality, cells: pd.Series, feature: Column | None) -> dict[str, Quality]:
    """A group for each value, or for each fifth of a measurement. Missing cells form one too.

    Groups so small that they would show a person's outcome are joined.
    `feature` is the model's column, if the cells are those of a numeric one.
    """
    positions, names = _groups(cells, feature)
    positions = np.where(positions < 0, len(names), positions)
    names.append(MISSING_NAME)
    hidden = withheld(np.bincount(positions, overall.given.counts, len(names)))
    positions = np.where(hidden[positions], len(names), positions).astype(np.int16)
    names.append(f"({hidden.sum():,} smallest together)")
    order = np.argsort(positions, kind="stable")
    ends = np.cumsum(np.bincount(positions, minlength=len(names)))
    groups: dict[str, Quality] = {}
    for name, rows in zip(names, np.split(order, ends[:-1]), strict=True):
        while name in (ALL, *groups):
            name = f"{cells.name}={name}"
        if len(rows):
            groups[name] = overall.subgroup(rows)
    return groups


def _groups(cells: pd.Series, feature: Column | None) -> tuple[np.ndarray, list[str]]:
    most_numbers = MOST_CODES if feature is None else MOST_STEPS
    if cells.dtype.kind in "iufM" and cells.nunique() > most_numbers:
        numbers = as_numbers(cells)
        feature = feature or Column("", notation=Notation(unit=time_unit(cells)))
        cuts = np.unique(np.nanquantile(numbers, np.arange(1, BANDS) / BANDS, method="lower"))
        positions = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers))
        spread = Spread.of(numbers) if feature.notation.unit == DATE else None
        return positions, interval_labels(cuts, feature, spread)
    positions, values = factorize(cells)
    if len(values) > MOST_GROUPS:
        raise InputError(
            Option("by", cells.name),
            f" would make {len(values):,} groups, and the limit is {MOST_GROUPS:,}. "
            "Choose a column with fewer values.",
        )
    order = sorted(range(len(values)), key=lambda at: (isinstance(values[at], str), values[at]))
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        order.sort()
    return np.append(np.argsort(order), -1)[positions], [
        str(values[at]).removesuffix(MIDNIGHT) for at in order
    ]
