"""The month, weekday and hour of a date, in arithmetic that NumPy and the exports both have."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

DAY, HOUR = 86_400, 3600
FARTHEST = 3e11  # seconds from 1970: past the year 9999

Floor = Callable[[Any], Any]


@dataclass(frozen=True)
class DatePart:
    """The part of a date that a feature holds, and the name of that date's column."""

    kind: str
    source: str

    @property
    def name(self) -> str:
        """What the feature is called: `month of signup`."""
        return f"{self.kind} of {self.source}"

    @property
    def values(self) -> tuple[str, ...]:
        """All of them, in order, whichever training saw."""
        return KINDS[self.kind][0]

    def position(self, seconds: Any, floor: Floor) -> Any:
        """Among `values`, in UTC. `seconds` since 1970 are an array or an export's expression."""
        return KINDS[self.kind][1](seconds, floor)


def _remainder(whole: Any, divisor: int, floor: Floor) -> Any:
    return whole - floor(whole / divisor) * divisor


def _month(seconds: Any, floor: Floor) -> Any:
    """Years are counted from 1 March, so that a leap day is the last. They repeat after 400."""
    day = _remainder(floor(seconds / DAY) + 719_468, 146_097, floor)
    year = floor((day - floor(day / 1460) + floor(day / 36_524) - floor(day / 146_096)) / 365)
    in_year = day - (year * 365 + floor(year / 4) - floor(year / 100))
    return _remainder(floor((in_year * 5 + 2) / 153) + 2, 12, floor)


def _weekday(seconds: Any, floor: Floor) -> Any:
    return _remainder(floor(seconds / DAY) + 3, 7, floor)  # 1970 began on a Thursday


def _hour(seconds: Any, floor: Floor) -> Any:
    return _remainder(floor(seconds / HOUR), 24, floor)


_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
KINDS: dict[str, tuple[tuple[str, ...], Callable[[Any, Floor], Any]]] = {
    "month": (tuple(_MONTHS.split()), _month),
    "weekday": (tuple(_WEEKDAYS.split()), _weekday),
    "hour": (tuple(f"{hour}h" for hour in range(24)), _hour),
}
