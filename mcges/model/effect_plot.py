"""One feature's effects, drawn on a matplotlib axis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from mcges.drawing.figures import GREY
from mcges.model.effects import Effect
from mcges.wording import shown

MOST_TICKS = 12
MOST_VALUES = 40
DODGE = 0.6  # of a state's width, over which the classes are spread


def draw_effect(axes: Axes, effect: Effect, classes: Sequence[str]) -> None:
    """A point and its interval for each state and class. A line joins a number's bins."""
    assert effect.log_odds is not None
    column, n_states = effect.column, len(effect.labels)
    states = list(range(n_states)) if column.is_numeric else effect.commonest(MOST_VALUES)
    n_bins = len(column.cuts or ()) + 1 if column.is_numeric else 0
    axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    handles = []
    for at in range(len(classes)):
        places = np.arange(len(states)) + DODGE * ((at + 0.5) / len(classes) - 0.5)
        heights = effect.log_odds[states, at]
        reach = None if effect.reach is None else effect.reach[states, at]
        handles.append(axes.errorbar(places, heights, reach, fmt="o", markersize=4, linewidth=1))
        if n_bins:
            axes.plot(places[:n_bins], heights[:n_bins], color=handles[-1].lines[0].get_color())
    ticks = [*range(0, n_bins, n_bins // MOST_TICKS + 1), *range(n_bins, len(states))]
    labels = [shown(effect.labels[states[tick]], 24) for tick in ticks]
    axes.set_xticks(ticks, labels, rotation=45, ha="right", parse_math=False)
    cut = f" (the {len(states)} commonest of {n_states:,} values)" * (len(states) < n_states)
    axes.set_xlabel(shown(column.name) + cut, parse_math=False)
    subject = f"“{shown(classes[0])}”" if len(classes) == 1 else "each class"
    axes.set_ylabel(f"effect on the log-odds of {subject}", parse_math=False)
    if len(classes) > 1:
        for text in axes.legend(handles, list(map(shown, classes))).get_texts():
            text.set_parse_math(False)
