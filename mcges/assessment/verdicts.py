"""The three things that rows can say of a fault: it is there, it is not, or they cannot tell."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from mcges.assessment.intervals import Interval

FALSE_ALARMS = 0.04
"""The chance of reporting a fault that is absent. All the tests behind one verdict share it."""


class Verdict(StrEnum):
    """Not finding a fault is no proof that there is none, so `SOUND` needs evidence of its own."""

    FAULT = "fault"
    """Chance does not explain it, and the figure lies beyond the margin."""
    UNDECIDED = "too few rows"
    SOUND = "within margin"
    """The whole 95% interval lies inside the margin."""


class Margin(NamedTuple):
    """The figures that are close enough to the ideal."""

    low: float
    high: float

    def holds(self, *figures: float) -> bool:
        """Whether they all lie inside. NaN does not."""
        return all(self.low <= figure <= self.high for figure in figures)


class Check(NamedTuple):
    """A figure with its 95% interval, and what follows from it."""

    figure: Interval
    verdict: Verdict

    @classmethod
    def of(cls, figure: Interval, margin: Margin, is_beyond_chance: bool) -> "Check":
        """Judge a figure, given whether a test has told it from the ideal."""
        if is_beyond_chance and not margin.holds(figure.value):
            return cls(figure, Verdict.FAULT)
        is_inside = margin.holds(figure.low, figure.high)
        return cls(figure, Verdict.SOUND if is_inside else Verdict.UNDECIDED)


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    """One fault is a fault, and the whole is sound only if every part is."""
    found = set(verdicts)
    return next((verdict for verdict in Verdict if verdict in found), Verdict.UNDECIDED)
