"""Charts as marks placed in percent, so that a page can stretch them and keep its text's size.

`plot` in `parts.html` draws one on a page, and matplotlib in a file.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcges.drawing.diagram import shortened, text_size
from mcges.drawing.figures import BLUE, GREY, INK, ORANGE, PALE, drawing
from mcges.report.kit.names import SetName
from mcges.wording import printable

TICKS = 5
NAME_LENGTH = 24
CONTEXT = 8  # the letters kept before the place where two long names differ

Ticks = Sequence[tuple[float, str]]

WIDTH = 6.5  # in inches, as are the next two
ROW = 0.22
FONT = 9 / 72
SMALL_POINTS = 8

COLOURS = (BLUE, ORANGE, "#2a8a6a", "#9b4f96", INK, "#a88b00")  # kit.css's c0 to c5

# There are 6 colours, 5 dashes and 7 markers, so 35 series differ even without their colours.
DASHES = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5), (8, 2))  # d0 to d4, in widths of the line
MARKERS = (  # corners in pixels, with y down the page. The first, without any, is a circle
    "",
    "-3.7,-3.7 3.7,-3.7 3.7,3.7 -3.7,3.7",
    "0,-5.5 5,3.5 -5,3.5",
    "0,-5.5 4.5,0 0,5.5 -4.5,0",
    "0,5.5 5,-3.5 -5,-3.5",
    "-1.5,-5 1.5,-5 1.5,-1.5 5,-1.5 5,1.5 1.5,1.5 1.5,5 -1.5,5 -1.5,1.5 -5,1.5 -5,-1.5 -1.5,-1.5",
    "-3,-5 0,-2 3,-5 5,-3 2,0 5,3 3,5 0,2 -3,5 -5,3 -2,0 -5,-3",
)


def series_styles(number: int) -> tuple[str, str]:
    """The styles of the line and of the dots of a chart's series, counted from 0."""
    colour = f"c{number % len(COLOURS)}"
    return f"line {colour} d{number % len(DASHES)}", f"knot {colour} m{number % len(MARKERS)}"


def _marker(corners: str) -> dict[str, Any]:
    if not corners:
        return {}
    points = np.array([corner.split(",") for corner in corners.split()], float) * (1, -1)
    return {"marker": points, "ms": 1.5 * abs(points).max(), "mew": 0}


# The twins of kit.css's classes, for the marks that a chart with `rows` has.
STYLES: dict[str, dict[str, Any]] = {
    "axis": {"color": GREY, "lw": 0.8},
    "leader": {"color": PALE, "lw": 0.8},
    "whisker": {"color": INK, "lw": 1},
    "joined": {"color": BLUE, "lw": 3},
    "point": {"color": BLUE},
    "hollow": {"color": BLUE, "mfc": "white"},
    "faint": {"color": BLUE, "alpha": 0.55, "mew": 0},
    "ring": {"color": ORANGE, "mfc": "white", "mew": 2},
    **{
        f"line c{c} d{d}": {"color": colour, "lw": 1.5, "ls": (0, dashes) if dashes else "-"}
        for c, colour in enumerate(COLOURS)
        for d, dashes in enumerate(DASHES)
    },
    **{
        f"knot c{c} m{m}": {"color": colour, **_marker(corners)}
        for c, colour in enumerate(COLOURS)
        for m, corners in enumerate(MARKERS)
    },
}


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

    @staticmethod
    def corners(style: str) -> str:
        """The outline of this style's dots, for an SVG polygon. Empty if they are round."""
        _, has_marker, number = style.rpartition(" m")
        return MARKERS[int(number)] if has_marker and number.isdigit() else ""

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
    """An axis of percentages, from 0 to a round share that is at least `most`."""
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


@drawing()
def paper_figure(plot: Plot) -> Figure:
    """A plot that has `rows`, as wide as a paper's text."""
    axes = _axes(plot)
    _label_axes(axes, plot)
    for style, points in plot.lines:
        axes.plot(*points.T, clip_on=False, **STYLES[style])
    for style in dict.fromkeys(style for style, *_ in plot.dots):
        x, y = zip(*(place for own, *place in plot.dots if own == style), strict=True)
        look: dict[str, Any] = {"marker": "o", "ms": 5, "ls": ""} | STYLES[style]
        axes.plot(x, y, clip_on=False, label=plot.legend.get(style), **look)
    for side, text, across, down in plot.notes:
        _write(axes, side, text, (across, down), size=SMALL_POINTS)
    for value, text in plot.names:
        place = 100, 100 - plot.y.at(value)
        _write(axes, "right", _typeset(text), place, parse_math=isinstance(text, SetName))
    if plot.legend:
        style_of_text = {"fontsize": SMALL_POINTS, "frameon": False}
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=3, **style_of_text)
    return axes.figure  # type: ignore[return-value]


def _axes(plot: Plot) -> Axes:
    """Setting the margins saves a layout pass, which costs as much as drawing."""
    left, right = (FONT * margin + 0.05 for margin in plot.margins)
    left, height = left + 0.2 * bool(plot.y.title), ROW * (plot.rows or 0)
    top, bottom = (0.3, 0.05) if plot.has_x_on_top else (0.3 if plot.legend else 0.1, 0.5)
    width, total = max(WIDTH, left + right + WIDTH / 3), top + height + bottom
    box = left / width, bottom / total, 1 - (left + right) / width, height / total
    return Figure(figsize=(width, total)).add_axes(box)


def _label_axes(axes: Axes, plot: Plot) -> None:
    axes.set_xticks([plot.x.at(at) for at, _ in plot.x.ticks], [text for _, text in plot.x.ticks])
    heights = [100 - plot.y.at(at) for at, _ in plot.y.ticks]
    axes.set_yticks(heights, [_typeset(text) for _, text in plot.y.ticks])
    for label, (_, text) in zip(axes.get_yticklabels(), plot.y.ticks, strict=True):
        label.set_parse_math(isinstance(text, SetName))
    axes.set(xlim=(0, 100), ylim=(100, 0), xlabel=plot.x.title, ylabel=plot.y.title)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labeltop=plot.has_x_on_top, labelbottom=not plot.has_x_on_top)
    axes.set_axisbelow(True)
    if plot.has_grid:
        axes.grid(color=PALE, lw=0.5)


def _typeset(text: str) -> str:
    return text.tex if isinstance(text, SetName) else text


def _write(axes: Axes, side: str, text: str, place: tuple[float, float], **style: Any) -> None:
    offset, anchor = ((5, 0), "left") if side == "right" else ((-5, 0), "right")
    style |= {"ha": anchor, "va": "center", "bbox": {"fc": "white", "lw": 0, "pad": 0.5}}
    axes.annotate(text, place, offset, textcoords="offset points", annotation_clip=False, **style)
