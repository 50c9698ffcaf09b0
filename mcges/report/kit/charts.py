"""Charts as marks placed in percent, so that a page can stretch them and keep its text's size.

`plot` in `parts.html` draws one on a page, and `paper.py` in a file.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mcges.model.drawing.labels import shortened, text_size
from mcges.wording import printable

TICKS = 5
NAME_LENGTH = 24
CONTEXT = 8  # the letters kept before the place where two long names differ

Ticks = Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Axis:
    """It runs from `low`, at the left or the bottom, to `high`. `ticks` are values with labels."""

    title: str
    low: float
    high: float
    ticks: Ticks

    def at(self, values: Any) -> Any:
        """In percent of the axis's length, held within it."""
        share = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return np.round(100 * share.clip(0, 1), 2)


@dataclass
class Plot:
    """Each mark has a `style`, which is a CSS class, and a place whose y runs down the page.

    A plot is square, unless its height is given in `rows` of text. Only then does it make room for
    long labels: those of `y` on its left, and `names` on its right.
    """

    title: str
    x: Axis
    y: Axis
    rows: float | None = None
    names: Ticks = ()
    has_grid: bool = True
    has_x_on_top: bool = False
    legend: dict[str, str] = field(default_factory=dict)
    """What the dots of a style stand for."""
    lines: list[tuple[str, np.ndarray]] = field(default_factory=list)
    dots: list[tuple[str, float, float]] = field(default_factory=list)
    notes: list[tuple[str, str, float, float]] = field(default_factory=list)

    def line(self, style: str, x: Any, y: Any) -> None:
        """Join these points."""
        self.lines.append((style, np.c_[self.x.at(x), 100 - self.y.at(y)]))

    def dot(self, style: str, x: float, y: float) -> None:
        """Mark this point."""
        self.dots.append((style, *self._place(x, y)))

    def note(self, side: str, text: str, x: float, y: float) -> None:
        """Write beside this point, on its "left" or "right"."""
        self.notes.append((side, text, *self._place(x, y)))

    @property
    def margins(self) -> tuple[float, float]:
        """The room that the labels need on the left and on the right, in units of the font."""
        left, right = (
            max((text_size(text, 1)[0] for _, text in ticks), default=1) + 1
            for ticks in (self.y.ticks, self.names)
        )
        return round(left, 1), round(right, 1)

    def _place(self, x: float, y: float) -> tuple[float, float]:
        return float(self.x.at(x)), round(float(100 - self.y.at(y)), 2)


def share_axis(title: str, most: float = 1.0) -> Axis:
    """From none to a round share that is at least `most`."""
    unit = 10.0 ** math.floor(math.log10(max(most, 1e-6)) - 1e-9)
    high = next(step * unit for step in (2, 4, 6, 8, 10) if step * unit >= most * (1 - 1e-9))
    return Axis(title, 0, high, [(t, f"{100 * t:.3g}%") for t in np.linspace(0, high, TICKS)])


def calibration_plot(bins: pd.DataFrame) -> Plot:
    """For each bin, the probability `stated`, and the share `observed`, from `low` to `high`."""
    most = min(float(bins[["stated", "high"]].to_numpy().max()), 1)
    x, y = share_axis("probability stated", most), share_axis("share that came true", most)
    plot = Plot("Calibration", x, y)
    plot.line("guess", [0, x.high], [0, y.high])
    for stated, observed, low, high in bins[["stated", "observed", "low", "high"]].to_numpy():
        plot.line("whisker", [stated, stated], [low, high])
        plot.dot("point", stated, observed)
    return plot


def labels_of(names: Iterable[str]) -> list[str]:
    """Names cut to fit. Those that would be cut alike show where they differ, or stay whole."""
    whole = [printable(name) for name in names]
    alike = defaultdict(list)
    for name in whole:
        alike[shortened(name, NAME_LENGTH)].append(name)
    label_of: dict[str, str] = {}
    for label, group in alike.items():
        label_of |= zip(group, _differences(group) if len(group) > 1 else [label], strict=True)
    labels = [label_of[name] for name in whole]
    return labels if len(set(labels)) == len(labels) else whole


def _differences(names: list[str]) -> list[str]:
    start = _shared_length(names)
    tail = _shared_length([name[start:][::-1] for name in names])
    return [_around(name, start - CONTEXT, len(name) - tail) for name in names]


def _shared_length(texts: list[str]) -> int:
    agree = [len(set(letters)) == 1 for letters in zip(*texts, strict=False)]
    return [*agree, False].index(False)


def _around(name: str, start: int, end: int) -> str:
    kept = f"{name[:CONTEXT]}…{name[start:end]}" if start > CONTEXT else name[:end]
    return kept + "…" * (end < len(name))
