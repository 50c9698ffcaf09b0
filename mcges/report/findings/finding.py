"""One thing that a run shows."""

from dataclasses import dataclass
from typing import NamedTuple


class Point(NamedTuple):
    """`anchor` is the id of the part of the page that has the figures."""

    text: str
    anchor: str


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str
    anchor: str
    points: tuple[Point, ...] = ()
    is_warning: bool = False
