"""The charts of an evaluation and of a card."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mcges.report.kit.charts import Axis, Plot, share_axis
from mcges.report.signoff.bins import number_labels, upper_ends
from mcges.report.signoff.effects import Effect

# The ends of an axis of odds. Each has a short square root, for the tick half way.
FACTORS = (2, 4, 9, 25, 100, 400, 2_500, 10_000)


def odds_axis(effect: Effect) -> Axis:
    """Wide enough for each bin that is not thin. Thin ones, and intervals, may run off it."""
    largest = effect.sizes.max(initial=0, where=~effect.is_thin)
    factor = next((f for f in FACTORS if math.log(f) >= 1.05 * largest), FACTORS[-1])
    steps = [math.sqrt(factor), factor]
    ticks = [(math.log(f), f"\N{MULTIPLICATION SIGN}{f:,.{int(f % 1 > 0)}f}") for f in steps]
    below = [(-at, text.replace("\N{MULTIPLICATION SIGN}", "÷")) for at, text in ticks[::-1]]
    return Axis("odds", -math.log(factor), math.log(factor), [*below, (0, "1"), *ticks])


def ranking_plots(curves: Sequence[pd.DataFrame], used: pd.Series | None) -> list[Plot]:
    """The ROC, precision-recall and gains curves of one class or several.

    `used` is the point at which the model's decisions stand.
    """
    found = share_axis("found (recall)")
    views = [
        ("ROC", "false_alarm_rate", "recall", share_axis("of the others, falsely flagged"), found),
        ("Precision and recall", "recall", "precision", found, share_axis("alarms that are right")),
        ("Gains", "share_flagged", "recall", share_axis("of all rows, flagged"), found),
    ]
    plots = []
    for title, x, y, across, up in views:
        plot = Plot(title, across, up)
        if y == "recall":
            plot.line("guess", [0, 1], [0, 1])
        elif len(curves) == 1:
            plot.line("guess", [0, 1], [curves[0]["precision"].iloc[-1]] * 2)
        for number, curve in enumerate(curves):
            start = 0 if y == "recall" else curve[y].iloc[0]
            plot.line(f"line c{number}", [0, *curve[x]], [start, *curve[y]])
        if used is not None and used[[x, y]].notna().all():
            plot.dot("used", used[x], used[y])
        plots.append(plot)
    return plots


def effect_plot(effect: Effect) -> Plot:
    """A number's bins, each as wide as the next, so that a long tail crowds out nothing."""
    cuts = effect.column.cuts or ()
    n_bins = len(cuts) + 1
    labels = number_labels(upper_ends(cuts, effect.column, effect.spread), effect.column)
    n_ticks = min(6, max(2, 40 // (max(map(len, labels)) + 2)))
    step = math.ceil(len(cuts) / n_ticks)
    ticks = [(at + 1, labels[at]) for at in range((len(cuts) - 1) % step // 2, len(cuts), step)]
    plot = Plot(effect.column.name, Axis("", 0, n_bins, ticks), odds_axis(effect))
    plot.line("guess", [0, n_bins], [0, 0])
    assert effect.log_odds is not None
    shown = np.flatnonzero(~np.isnan(effect.log_odds[:n_bins, 0]))
    for bins in filter(len, np.split(shown, np.flatnonzero(np.diff(shown) > 1) + 1)):
        _draw_steps(plot, bins, effect.log_odds, effect.reach)
    return plot


def _draw_steps(
    plot: Plot, bins: np.ndarray, log_odds: np.ndarray, reach: np.ndarray | None
) -> None:
    """For a run of neighbouring bins."""
    edges = np.c_[bins, bins + 1].ravel()
    for number, values in enumerate(log_odds[bins].T):
        if reach is not None:
            above, below = values + reach[bins, number], values - reach[bins, number]
            plot.line(
                f"band c{number}", [*edges, *edges[::-1]], np.repeat([*above, *below[::-1]], 2)
            )
        plot.line(f"line c{number}", edges, np.repeat(values, 2))
