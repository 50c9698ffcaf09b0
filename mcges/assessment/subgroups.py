"""Whether a model serves some group of rows worse than it does the others."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcges.assessment.intervals import FALSE_ALARMS, LEVEL, Verdict, exact, normal_reach, worst_of
from mcges.assessment.quality import Quality

MARGINS = {"auc": 0.05, "recall": 0.1, "precision": 0.1, "level": 0.2, "slope": 0.25}
"""How far a group may fall behind the others. The last two are shares of the others' figure."""
EITHER_WAY = ("level", "slope")  # whose ideal is 1, where more is better for the rest


class Difference(NamedTuple):
    """One group's figure for one class, beside that of the other groups together."""

    group: str
    measure: str
    c: int
    value: float
    others: float
    verdict: Verdict
    severity: float
    """Of a fault: the gap that is sure, in margins. Else how near the gap is to being sure."""


@dataclass(frozen=True, eq=False)
class Evenness:
    """Every group against the others, by every measure."""

    differences: list[Difference]
    """Faults first, and the worst first."""

    @classmethod
    def of(cls, groups: Mapping[str, Quality], chance: float = FALSE_ALARMS) -> "Evenness":
        """`chance` is that of finding any fault in groups that are alike, however many."""
        every = [
            figures for figures in _figures_of(list(groups.values())) if figures.is_known.any()
        ]
        if len(groups) < 2 or not every:
            return cls([])
        is_binary = len(next(iter(groups.values())).class_rows) == 2
        mirrors = 1 + is_binary  # the calibrations of two classes are one test
        n_tests = sum(f.is_known.sum() / (mirrors if f.measure in EITHER_WAY else 1) for f in every)
        found = [d for each in every for d in _differences(list(groups), each, chance / n_tests)]
        return cls(sorted(found, key=lambda d: (d.verdict != Verdict.FAULT, -d.severity)))

    @property
    def verdict(self) -> Verdict:
        """The worst of all the groups' verdicts."""
        return worst_of(difference.verdict for difference in self.differences)

    @property
    def worst(self) -> Difference | None:
        """None if no two groups have a figure to compare."""
        return next((d for d in self.differences if d.severity > -np.inf), None)

    @property
    def faults(self) -> list[Difference]:
        """The differences that are beyond both the margin and chance."""
        return [d for d in self.differences if d.verdict == Verdict.FAULT]

    def worst_by_measure(self) -> set[str]:
        """The groups that look worst by some measure."""
        known = [d for d in self.differences if d.severity > -np.inf]
        return set({d.measure: d.group for d in reversed(known)}.values())

    def verdicts(self) -> dict[str, Verdict]:
        """Each group's, the worst group first."""
        parts: dict[str, list[Verdict]] = {}
        for difference in self.differences:
            parts.setdefault(difference.group, []).append(difference.verdict)
        return {group: worst_of(verdicts) for group, verdicts in parts.items()}


class _Figures(NamedTuple):
    """One measure in each group: `shares / expected`, as sure as a share of so many `rows`.

    For a slope, `rows` is one over its variance. Groups are pooled by their `weights`.
    """

    measure: str
    c: int
    shares: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    expected: np.ndarray

    @property
    def is_known(self) -> np.ndarray:
        return ~np.isnan(self.shares)

    @property
    def values(self) -> np.ndarray:
        return self.shares / self.expected

    def reaches(self, chance: float) -> tuple[np.ndarray, np.ndarray]:
        """How far each interval runs below its value, and above."""
        if self.measure == "slope":
            return (normal_reach(chance) / np.sqrt(self.rows),) * 2
        low, high = exact(self.shares, self.rows, chance)
        return (self.shares - low) / self.expected, (high - self.shares) / self.expected

    def of_others(self) -> "_Figures":
        """For each group, the figure of all the other groups together."""
        known = self.is_known
        weights = ~np.eye(len(known), dtype=bool)[:, known] * self.weights[known]
        totals = weights.sum(axis=1)
        with np.errstate(invalid="ignore"):
            parts = weights / np.where(totals > 0, totals, np.nan)[:, None]
        return self._replace(
            shares=parts @ self.shares[known],
            rows=1 / (parts**2 @ (1 / self.rows[known])),
            weights=totals,
            expected=parts @ self.expected[known],
        )


def _figures_of(groups: list[Quality]) -> Iterator[_Figures]:
    """Calibration is judged for every class, and the rest for the positive one if there is one."""
    every, positive = range(len(groups[0].class_rows)), groups[0].positive
    for measure in MARGINS:
        for c in every if positive is None or measure in EITHER_WAY else [positive]:
            yield _Figures(measure, c, *np.transpose([_figure(g, measure, c) for g in groups]))


def _figure(group: Quality, measure: str, c: int) -> tuple[float, float, float, float]:
    """One group's entries in `_Figures`."""
    if measure == "slope":
        slope, events = group.calibrations.classes[c].slope, group.class_rows[c]
        return slope.value, slope.error**-2, events * (1 - events / group.rows), 1
    if measure == "level":
        total = group.calibrations.classes[c].total
        return total.came_true[0], total.rows[0], total.weight[0], total.stated[0]
    return (*group.evidence(measure, c), 1)


def _differences(names: list[str], own: _Figures, chance: float) -> Iterator[Difference]:
    others = own.of_others()
    is_either_way = own.measure in EITHER_WAY
    margin = MARGINS[own.measure] * (np.abs(others.values).clip(0.01) if is_either_way else 1)
    gaps = own.values - others.values
    below, above = _reaches_of_gap(own, others, 1 - LEVEL)
    # A test that looks one way can spend its whole chance on that side.
    far_below, far_above = _reaches_of_gap(own, others, min(chance * (2 - is_either_way), 0.05))
    is_behind = _strays(own, gaps) if is_either_way else gaps < 0
    sureness = np.abs(gaps) / np.where(gaps < 0, far_above, far_below)
    is_fault = is_behind & (sureness > 1) & (np.abs(gaps) > margin)
    is_sound = (gaps - below >= -margin) & ((gaps + above <= margin) | (not is_either_way))
    sure_gaps = (np.abs(gaps) - np.where(gaps < 0, above, below)) / margin
    severity = np.where(is_fault, sure_gaps, np.where(is_behind, sureness, -sureness))
    severity = np.where(np.isnan(severity), -np.inf, severity)
    for at, (name, value, rest) in enumerate(zip(names, own.values, others.values, strict=True)):
        verdict = Verdict.SOUND if is_sound[at] else Verdict.UNDECIDED
        verdict = Verdict.FAULT if is_fault[at] else verdict
        yield Difference(name, own.measure, own.c, value, rest, verdict, severity[at])


def _reaches_of_gap(own: _Figures, others: _Figures, chance: float) -> tuple[np.ndarray, ...]:
    """Those of `own` less `others`, from the reaches of each (Zou and Donner 2008)."""
    (below, above), (others_below, others_above) = own.reaches(chance), others.reaches(chance)
    return np.hypot(below, others_above), np.hypot(above, others_below)


def _strays(own: _Figures, gaps: np.ndarray) -> np.ndarray:
    """A group that is right, where the others are off, differs from them and is not to blame."""
    below, above = own.reaches(1 - LEVEL)
    return np.where(gaps < 0, own.values + above < 1, own.values - below > 1)
