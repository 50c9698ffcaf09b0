"""The charts that sum up a whole run."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator
from scipy.optimize import isotonic_regression

from mcges.assessment.measures import Measure
from mcges.drawing.diagram import shortened
from mcges.report.kit.charts import Axis, Plot, labels_of, series_styles
from mcges.report.kit.names import SetName
from mcges.report.run.analysis import Analysis
from mcges.report.run.learning_curves import CurvePoint
from mcges.report.run.published import Column
from mcges.report.run.ranking import Ranking
from mcges.wording import amount, duration, fixed, signed

MOST_TIME_TICKS = 4  # more would touch on a phone
_CELL_STYLES = {
    False: ("faint", "a data set within the noise"),
    True: ("ring", "beyond the noise"),
    None: ("point", "a data set"),
}


def charts_of(analysis: Analysis) -> dict[str, Plot]:
    """The charts that the run has the figures for, by name."""
    charts, ranking = {}, analysis.ranking
    if ranking.critical_difference is not None:
        charts["ranks"] = _ranks(ranking, ranking.critical_difference)
    if len(points := analysis.time_and_score) > 1:
        charts["time"] = _score_against_time(points, analysis.measure)
    if analysis.columns:
        charts["published"] = _differences(analysis.columns, analysis.compared_measure)
    for number, dataset in enumerate(analysis.results.datasets, start=1):
        if curve := [p for p in analysis.curves if p.dataset == dataset and p.mean is not None]:
            charts[f"curve-{number}"] = _learning_curves(curve, analysis)
    return charts


def _ranks(ranking: Ranking, critical_difference: float) -> Plot:
    """Demšar's diagram, with the best method on the left. y counts rows down from the scale."""
    ranks, groups, last = list(ranking.mean_ranks.values()), ranking.groups, len(ranking.mean_ranks)
    half, first_row = math.ceil(last / 2), 0.9 + 0.45 * len(groups)
    rows = [first_row + min(at, last - 1 - at) for at in range(last)]
    named = zip(
        rows, labels_of(ranking.mean_ranks), (f" {fixed(r, 2)}" for r in ranks), strict=True
    )
    labels = [(row, SetName.of(name, rank) or name + rank) for row, name, rank in named]
    ticks, overhang = range(1, last + 1, math.ceil(last / 9)), 0.03 * (last - 1)
    x = Axis("", 1 - overhang, last + overhang, [(tick, str(tick)) for tick in ticks])
    y = Axis("", first_row + half + 1.5, -0.25, labels[:half])
    plot = Plot("Mean ranks", x, y, y.low, labels[half:], has_grid=False, has_x_on_top=True)
    plot.line("axis", [1, last], [0, 0])
    for tick in ticks:
        plot.line("axis", [tick, tick], [y.high, 0])
    for at, (rank, row) in enumerate(zip(ranks, rows, strict=True)):
        plot.line("axis", [rank, rank, x.low if at < half else x.high], [0, row, row])
    for at, (start, end) in enumerate(groups):
        plot.line("joined", [start - overhang / 4, end + overhang / 4], [0.5 + 0.45 * at] * 2)
    _add_ruler(plot, critical_difference, last)
    return plot


def _add_ruler(plot: Plot, length: float, last_rank: int) -> None:
    row = plot.y.low - 1.3
    plot.note("right", f"critical difference {fixed(length, 2)}", plot.x.low, row + 0.7)
    if 1 + length <= last_rank:  # with few data sets it is longer than the scale
        plot.line("whisker", np.repeat([1, 1 + length], 2), row + np.array([-0.2, 0, 0, -0.2]))


def _score_against_time(points: dict[str, tuple[float, float]], measure: Measure) -> Plot:
    """`points` has each method's seconds and score. Names stand in a column, so none overlap."""
    ordered = sorted(points, key=lambda name: points[name][1])
    seconds, scores = np.array([points[name] for name in ordered]).T
    x, y, rows = _time_axis(seconds), _score_axis(scores, measure.title), max(11, len(points))
    heights = _apart(scores, 0.9 * (y.high - y.low) / rows, y.high)
    names = list(zip(heights, labels_of(ordered), strict=True))
    plot = Plot(f"{measure.title} against time", x, y, rows, names)
    merit, bend = measure.sign * scores, x.high - 0.06 * (x.high - x.low)
    is_beaten = ((seconds[:, None] > seconds) & (merit[:, None] <= merit)).any(axis=1)
    for at, across in enumerate(np.log(seconds)):
        plot.line("leader", [across, bend, x.high], [scores[at], scores[at], heights[at]])
        plot.dot("hollow" if is_beaten[at] else "point", across, scores[at])
    return plot


def _learning_curves(points: list[CurvePoint], analysis: Analysis) -> Plot:
    """Of one data set. A line leads from each curve's end to its name."""
    curves: dict[str, list[tuple[float, float]]] = {}
    for point in points:
        curves.setdefault(point.method, []).append((math.log(point.train_rows), point.mean or 0))
    ordered, title = sorted(curves, key=lambda name: curves[name][-1][1]), analysis.measure.title
    x = _rows_axis(sorted({point.train_rows for point in points}))
    y, rows = _score_axis(np.array([p.mean for p in points]), title), max(11, len(curves))
    ends = np.array([curves[name][-1][1] for name in ordered])
    heights = _apart(ends, 0.9 * (y.high - y.low) / rows, y.high)
    names = list(zip(heights, (SetName.of(n) or n for n in labels_of(ordered)), strict=True))
    plot = Plot(f"Learning curves on {points[0].dataset}", x, y, rows, names)
    for name, height in zip(ordered, heights, strict=True):
        line, knot = series_styles(analysis.results.methods.index(name))
        across, scores = zip(*curves[name], strict=True)
        plot.line("leader", [across[-1], x.high], [scores[-1], height])
        plot.line(line, across, scores)
        for place in [
            *curves[name],
            (x.high, height),
        ]:  # the last is the key to its colour and shape
            plot.dot(knot, *place)
    return plot


def _rows_axis(sizes: list[float]) -> Axis:
    """In logarithms, with a tick at each size that has room for its label."""
    span = math.log(sizes[-1] / sizes[0]) or 1
    ticks: list[tuple[float, str]] = []
    for size in reversed(sizes):
        if not ticks or ticks[-1][0] - math.log(size) > span / 6:
            ticks.append((math.log(size), amount(round(size))))
    low, high = math.log(sizes[0]) - 0.04 * span, math.log(sizes[-1]) + 0.1 * span
    return Axis("training rows", low, high, ticks[::-1])


def _time_axis(seconds: np.ndarray) -> Axis:
    """In logarithms, with room on the right for the lines to the names."""
    low, high = seconds.min() / 1.6, seconds.max() * 1.6
    for firsts in ((1, 2, 5), (1, 3), (1,)):
        times = [t for t in LogLocator(subs=firsts).tick_values(low, high) if low <= t <= high]
        if len(times) <= MOST_TIME_TICKS:
            break
    step = math.ceil(len(times) / MOST_TIME_TICKS) or 1
    ticks = [(math.log(time), duration(time)) for time in times]
    end = math.log(high) + 0.07 * math.log(high / low)
    return Axis("time to fit one fold", math.log(low), end, ticks[::step])


def _score_axis(scores: np.ndarray, title: str) -> Axis:
    pad = max(0.08 * np.ptp(scores), 0.003)
    low, high = scores.min() - pad, scores.max() + pad
    ticks, digits = _round_values(low, high)
    return Axis(title, low, high, [(tick, fixed(tick, digits)) for tick in ticks])


def _round_values(low: float, high: float) -> tuple[list[float], int]:
    """A few round numbers in this range, and the decimals that they need."""
    ticks = MaxNLocator(5, steps=[1, 2, 5]).tick_values(low, high)
    digits = max(0, -math.floor(math.log10(ticks[1] - ticks[0]) + 1e-6))
    return [tick for tick in ticks if low <= tick <= high], digits


def _differences(columns: Sequence[Column], measure: Measure) -> Plot:
    """A dot for each cell. Each method's farthest on either side is named, if it is past noise."""
    reach = 1.3 * max(0.01, *(abs(column.farthest.difference) for column in columns))
    ticks, digits = _round_values(-reach, reach)
    title = f"our {measure.title} minus the published"
    x = Axis(title, -reach, reach, [(tick, signed(tick, digits)) for tick in ticks])
    methods = list(enumerate(labels_of(column.method for column in columns)))
    plot = Plot(title, x, Axis("", len(columns) - 0.4, -0.6, methods), 1.35 * len(columns) + 1)
    plot.line("axis", [0, 0], [plot.y.low, plot.y.high])
    for row, column in enumerate(columns):
        for cell in column.cells:
            style, plot.legend[style] = _CELL_STYLES[cell.beyond_noise]
            plot.dot(style, cell.difference, row)
        for sign, side in ((-1, "left"), (1, "right")):
            cell = max(column.cells, key=lambda cell: sign * cell.difference)
            if cell.beyond_noise and sign * cell.difference > 0:
                plot.note(side, shortened(cell.dataset, 14), cell.difference, row)
    return plot


def _apart(ascending: np.ndarray, gap: float, top: float) -> np.ndarray:
    """The places nearest to these that are `gap` apart, and fit under `top`."""
    steps = gap * np.arange(len(ascending))
    lowest = min(ascending[0], top - steps[-1] - gap / 2)
    return isotonic_regression(ascending - steps).x.clip(lowest, top - steps[-1] - gap / 2) + steps
