"""A model watched on new rows: what a monitoring's sentences and tables are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcges.assessment.drift import Drift
from mcges.assessment.intervals import Interval, Verdict, worst_of
from mcges.model.base import Model
from mcges.model.network import only_network
from mcges.report.signoff.watch import Period
from mcges.tables.encoding.column import MISSING_NAME


@dataclass(frozen=True, eq=False, repr=False)
class Monitored:
    """The periods, each beside the model's training rows."""

    model: Model
    positive_class: int | None
    watched: Sequence[Period]
    source: str | None = None
    time: str = ""
    """The column that gave the periods, if any."""
    unit: str | None = None
    """The length of a period, if that column held dates."""
    share_measured: float = 1.0
    """Of the labelled rows."""

    @property
    def positive(self) -> str | None:
        """The label of the class whose probability is the score, or None for the likeliest."""
        at = self.positive_class
        return None if at is None else self.model.schema.labels[at]

    @property
    def has_drifted(self) -> bool:
        """Whether some period shows a shift beyond both the margin and chance."""
        return bool(self.drifted)

    @cached_property
    def drifted(self) -> list[Period]:
        """The periods that show such a shift."""
        return [period for period in self.watched if self.verdict_of(period) == Verdict.FAULT]

    @property
    def in_focus(self) -> Period:
        """The last period that has drifted, or else the last. Rows with no time yield to others."""
        periods = self.drifted or self.watched
        return ([period for period in periods if period.name != MISSING_NAME] or periods)[-1]

    def verdict_of(self, period: Period) -> Verdict:
        """The worst of its features' verdicts and its score's."""
        return worst_of(self._counted(period, drift) for drift in period.movement.drifts)

    def _counted(self, period: Period, drift: Drift) -> Verdict:
        """A model that keeps its training rows is surer of them, so its score shifts anyway."""
        is_expected = drift is period.movement.score and self.model.holds == "rows"
        return Verdict.UNDECIDED if is_expected and drift.has_shifted else drift.verdict

    @property
    def classes(self) -> list[int]:
        """Those whose log-odds are divided among the features."""
        at = self.positive_class
        return list(range(len(self.model.classes))) if at is None else [at]

    @property
    def is_baseline_recorded(self) -> bool:
        """Whether the model holds its training rows' mean contributions."""
        training = self.model.training
        return bool(training and training.effects and training.effects.means is not None)

    @cached_property
    def baseline(self) -> np.ndarray | None:
        """[feature, class]: those means. For one network, its counts can stand in for them."""
        model, training = self.model, self.model.training
        if training and training.effects and self.is_baseline_recorded:
            return training.effects.means
        if (network := only_network(model)) is None:
            return None
        attribution = network.attribution(model.frequencies)
        return np.array([attribution.mean_part(node) for node in range(len(model.columns))])

    def log_odds(self, parts: np.ndarray, c: int) -> np.ndarray:
        """Parts by [feature, class], as log-odds of one class against the others' mean."""
        return parts[:, c] - np.delete(parts, c, axis=1).mean(axis=1)

    def moves(self, period: Period) -> tuple[str, dict[str, float]]:
        """The class whose mean log-odds moved most, and each feature's part, the largest first."""
        assert self.baseline is not None
        by_class = {c: self.log_odds(period.mean_parts - self.baseline, c) for c in self.classes}
        c = max(by_class, key=lambda c: abs(by_class[c].sum()))
        parts = zip(self.model.schema.names, by_class[c].tolist(), strict=False)
        return self.model.schema.labels[c], dict(sorted(parts, key=lambda part: -abs(part[1])))

    def measures_of(self, period: Period) -> dict[str, Interval]:
        """Those of an evaluation, with the positive class's observed over expected."""
        if (quality := period.quality) is None:
            return {}
        if (c := self.positive_class) is None:
            return quality.measures
        weights = self.model.class_weights
        plain = quality if weights is None else quality.unweighted_classes(weights)
        level = plain.calibrations.classes[c].checks["level"].figure
        return quality.measures | {"observed_over_expected": level}
