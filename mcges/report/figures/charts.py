"""The figures that sum up a whole run, sized for a page of a paper."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from scipy.optimize import isotonic_regression

from mcges.assessment.measures import Measure
from mcges.formats import duration, fixed, signed
from mcges.model.drawing.figures import BLUE, GREY, INK, ORANGE, PALE, drawing
from mcges.model.drawing.labels import shortened, text_size
from mcges.report.figures.labels import labels_of
from mcges.report.statistics.published import Column
from mcges.report.statistics.ranking import Ranking

WIDTH = 6.5
PHONE_WIDTH = 3.4  # a chart is drawn again for a phone, as scaling it would shrink its labels
ROW = 0.22
FONT = 9.0
SMALL_FONT = 8.0
POINTS_PER_INCH = 72


@drawing()
def draw_ranks(ranking: Ranking, critical_difference: float, width: float) -> Figure:
    """Demšar's diagram, with the best method on the left."""
    ranks, groups, last = ranking.mean_ranks, ranking.groups, len(ranking.mean_ranks)
    labels = [
        f"{name}  {fixed(rank, 2)}"
        for name, rank in zip(labels_of(ranks), ranks.values(), strict=True)
    ]
    half, first_row = math.ceil(last / 2), 0.9 + 0.45 * len(groups)
    side = _inches(labels) + 0.25
    axes = _axes(width, ROW * (first_row + half), left=side, right=side, top=0.75, bottom=0.05)
    axes.set(xlim=(1, last), ylim=(first_row + half, 0), yticks=[])
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.tick_top()
    axes.xaxis.set_major_locator(MaxNLocator(12 if width >= WIDTH else 4, integer=True))
    overhang = 0.03 * (last - 1)
    for at, (label, rank) in enumerate(zip(labels, ranks.values(), strict=True)):
        y = first_row + min(at, last - 1 - at)
        x, pad, anchor = (1 - overhang, -3, "right") if at < half else (last + overhang, 3, "left")
        axes.plot([rank, rank, x], [0, y, y], color=GREY, lw=0.8, clip_on=False)
        _label(axes, label, (x, y), (pad, 0), ha=anchor)
    for at, (start, end) in enumerate(groups):
        span = [start - overhang / 4, end + overhang / 4]
        axes.plot(span, [0.5 + 0.45 * at] * 2, color=BLUE, lw=3, clip_on=False)
    # With few data sets the critical difference is wider than the axis, and gets no ruler.
    if critical_difference <= last - 1:
        axes.plot([1, 1 + critical_difference], [-1.9] * 2, "|-", color=INK, lw=1, clip_on=False)
    ruler = f"critical difference {fixed(critical_difference, 2)}"
    _label(axes, ruler, (1, -2.6), (0, 0), size=SMALL_FONT)
    return axes.figure  # type: ignore[return-value]


@drawing()
def draw_score_against_time(
    points: dict[str, tuple[float, float]], measure: Measure, width: float
) -> Figure:
    """`points` has each method's seconds and score. Names stand in a column, so none overlap."""
    ordered = sorted(points.items(), key=lambda item: item[1][1])
    labels = labels_of(name for name, _ in ordered)
    seconds, scores = np.array([point for _, point in ordered]).T
    axes = _axes(width, max(2.3, ROW * len(points)), left=0.75, right=_inches(labels) + 0.4)
    low, high = _frame_time_and_score(axes, seconds, scores, width)
    axes.set(xlabel="time to fit one fold", ylabel=measure.title)
    gap = 0.8 * ROW / max(2.3, ROW * len(points)) * (high - low)
    edge = axes.get_xlim()[1]
    bend = edge * (edge / axes.get_xlim()[0]) ** 0.06
    merit = measure.sign * scores
    is_beaten = ((seconds[:, None] > seconds) & (merit[:, None] <= merit)).any(axis=1)
    for at, height in enumerate(_apart(scores, gap, high)):
        x, y = seconds[at], scores[at]
        axes.plot([x, edge, bend], [y, y, height], color=PALE, lw=0.8, clip_on=False)
        axes.plot(x, y, "o", color=BLUE, mfc="white" if is_beaten[at] else BLUE, zorder=3)
        _label(axes, labels[at], (bend, height), (3, 0))
    return axes.figure  # type: ignore[return-value]


def _frame_time_and_score(
    axes: Axes, seconds: np.ndarray, scores: np.ndarray, width: float
) -> tuple[float, float]:
    """Set both axes, and return the limits of the score."""
    axes.set(xscale="log", xlim=(seconds.min() / 1.6, seconds.max() * 1.6))
    low, high = axes.get_xlim()
    ticks = [
        t
        for t in LogLocator(subs=(1, 2, 5), numticks=99).tick_values(low, high)
        if low <= t <= high
    ]
    most = 8 if width >= WIDTH else 3
    axes.set_xticks(ticks[:: 1 if len(ticks) <= most else 3 * math.ceil(len(ticks) / 3 / most)])
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: duration(value)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    axes.ticklabel_format(axis="y", useOffset=False)
    pad = max(0.08 * np.ptp(scores), 0.003)
    return axes.set_ylim(scores.min() - pad, scores.max() + pad)


@drawing()
def draw_differences(columns: Sequence[Column], measure: Measure, width: float) -> Figure:
    """A dot for each cell. Each method's farthest on either side is named, if it is past noise."""
    labels = labels_of(column.method for column in columns)
    is_wide, left = width >= WIDTH, _inches(labels) + 0.25
    axes = _axes(width, 0.3 * len(columns) + 0.2, left, right=0.15, top=0.3 if is_wide else 0.5)
    reach = 1.3 * max(0.01, *(abs(column.farthest.difference) for column in columns))
    axes.set(xlim=(-reach, reach), ylim=(len(columns) - 0.4, -0.6))
    axes.set_xlabel(f"our {measure.title} minus the published")
    axes.set_yticks(range(len(columns)), labels)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(8 if is_wide else 4, steps=[1, 2, 5]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: signed(x, 2 + (reach < 0.04))))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y", color=PALE, lw=0.5)
    axes.set_axisbelow(True)
    axes.axvline(0, color=GREY, lw=0.8, zorder=1)
    dots = [(cell, y) for y, column in enumerate(columns) for cell in column.cells]
    for beyond, style in _DOT_STYLES.items():
        if places := [(cell.difference, y) for cell, y in dots if cell.beyond_noise is beyond]:
            axes.plot(*np.transpose(places), linestyle="", markersize=4.5, mew=0, **style)
    for y, column in enumerate(columns):
        for sign, anchor in ((-1, "right"), (1, "left")):
            cell = max(column.cells, key=lambda cell: sign * cell.difference)
            if is_wide and cell.beyond_noise and sign * cell.difference > 0:
                name, place = shortened(cell.dataset, 14), (cell.difference, y)
                _label(axes, name, place, (5 * sign, 0), ha=anchor, size=SMALL_FONT, bbox=_BACKING)
    axes.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 0.98),
        ncols=3 if is_wide else 1,
        fontsize=SMALL_FONT,
        frameon=False,
    )
    return axes.figure  # type: ignore[return-value]


_BACKING = {"fc": "white", "lw": 0, "pad": 0.5}
_DOT_STYLES: dict[bool | None, dict[str, Any]] = {
    False: {"marker": "o", "color": BLUE, "alpha": 0.55, "label": "a data set within the noise"},
    True: {"marker": "D", "color": ORANGE, "label": "beyond the noise"},
    None: {"marker": "o", "color": GREY, "alpha": 0.6, "label": "a data set"},
}


def _axes(
    width: float, height: float, left: float, right: float, top: float = 0.1, bottom: float = 0.5
) -> Axes:
    """Margins are in inches. Setting them saves a layout pass, which costs as much as drawing."""
    width, total = max(width, left + right + width / 3), top + height + bottom
    box = left / width, bottom / total, 1 - (left + right) / width, height / total
    return Figure(figsize=(width, total)).add_axes(box)


def _inches(labels: Sequence[str]) -> float:
    return max(text_size(label, FONT)[0] for label in labels) / POINTS_PER_INCH


def _label(
    axes: Axes, text: str, place: tuple[float, float], offset: tuple[float, float], **style: Any
) -> None:
    axes.annotate(
        text, place, offset, textcoords="offset points", va="center", annotation_clip=False, **style
    )


def _apart(ascending: np.ndarray, gap: float, top: float) -> np.ndarray:
    """The places nearest to these that are `gap` apart, and fit under `top`."""
    steps = gap * np.arange(len(ascending))
    lowest = min(ascending[0], top - steps[-1] - gap / 2)
    return isotonic_regression(ascending - steps).x.clip(lowest, top - steps[-1] - gap / 2) + steps
