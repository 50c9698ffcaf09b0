"""Trace plots: each chain's path, one panel for each quantity."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from mcges.drawing.figures import drawing, new_figure

MAX_POINTS = 2000  # for each line; more cannot be seen
MAX_IN_LEGEND = 8


def draw_traces(
    steps: Sequence[int], panels: Mapping[str, np.ndarray], n_burned: int, title: str
) -> Figure:
    """`panels` maps a heading to values as [chain, state]. The burn-in is shaded."""
    with drawing():
        figure = new_figure(9, 0.9 + 2.1 * len(panels))
        column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, (heading, values) in zip(column, panels.items(), strict=True):
            _draw_panel(axes, np.asarray(steps), values, n_burned)
            axes.set_title(heading, loc="left", fontsize=10)
        column[-1].set_xlabel("step")
        column[-1].xaxis.set_major_locator(MaxNLocator(6, integer=True))
        column[-1].xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        entries = column[0].get_legend_handles_labels()
        figure.legend(*entries, loc="outside lower center", ncols=9, frameon=False)
        figure.suptitle(title)
    return figure


def _draw_panel(axes: Axes, steps: np.ndarray, values: np.ndarray, n_burned: int) -> None:
    every = -(-len(steps) // MAX_POINTS)
    for number, chain in enumerate(values, 1):
        label = f"chain {number}" if len(values) <= MAX_IN_LEGEND else None
        axes.plot(steps[::every], chain[::every], linewidth=0.7, alpha=0.8, label=label)
    axes.axvspan(0, steps[n_burned - 1] if n_burned else 0, color="0.92", label="burn-in")
    axes.set_xlim(0, steps[-1])
    # The climb from a random start would flatten the part that matters, so it may leave the panel.
    low, high = values[:, n_burned:].min(), values[:, n_burned:].max()
    margin = 0.2 * (high - low) or 1
    axes.set_ylim(low - margin, high + margin)
    if np.array_equal(values, values.round()):
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
