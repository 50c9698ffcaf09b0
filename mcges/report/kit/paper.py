"""A page's chart as a figure for a paper."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcges.model.drawing.figures import BLUE, GREY, INK, ORANGE, PALE, drawing
from mcges.report.kit.charts import Plot

WIDTH = 6.5  # in inches, as are the next two
ROW = 0.22
FONT = 9 / 72
SMALL_POINTS = 8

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
}


@drawing()
def paper_figure(plot: Plot) -> Figure:
    """A plot that has `rows`, as wide as a paper's text."""
    axes = _axes(plot)
    _label_axes(axes, plot)
    for style, points in plot.lines:
        axes.plot(*points.T, clip_on=False, **STYLES[style])
    for style in dict.fromkeys(style for style, *_ in plot.dots):
        x, y = zip(*(place for own, *place in plot.dots if own == style), strict=True)
        axes.plot(x, y, "o", ms=5, clip_on=False, label=plot.legend.get(style), **STYLES[style])
    for side, text, across, down in plot.notes:
        _write(axes, side, text, (across, down), size=SMALL_POINTS)
    for value, text in plot.names:
        _write(axes, "right", text, (100, 100 - plot.y.at(value)))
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
    axes.set_yticks(heights, [text for _, text in plot.y.ticks])
    axes.set(xlim=(0, 100), ylim=(100, 0), xlabel=plot.x.title, ylabel=plot.y.title)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labeltop=plot.has_x_on_top, labelbottom=not plot.has_x_on_top)
    axes.set_axisbelow(True)
    if plot.has_grid:
        axes.grid(color=PALE, lw=0.5)


def _write(axes: Axes, side: str, text: str, place: tuple[float, float], **style: Any) -> None:
    offset, anchor = ((5, 0), "left") if side == "right" else ((-5, 0), "right")
    style |= {"ha": anchor, "va": "center", "bbox": {"fc": "white", "lw": 0, "pad": 0.5}}
    axes.annotate(text, place, offset, textcoords="offset points", annotation_clip=False, **style)
