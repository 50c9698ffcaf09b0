"""An explanation as a waterfall: each bar starts where the one above ends, and so they add up."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcges.drawing.diagram import shortened, text_size, wrapped
from mcges.drawing.figures import BLUE, GREY, INK, ORANGE, PALE, drawing, new_figure
from mcges.explanations.explanation import Explanation
from mcges.wording import counted

MAX_BARS = 20
FONT = 8.5
LABEL_WIDTH = 56  # characters
PLOT_WIDTH = 4.6  # inches
LINE = 0.15  # inches
BAR_GAP = 0.11  # inches


@drawing()
def draw_explanation(explanation: Explanation) -> Figure:
    """The largest contributions, the rest in one bar, and their total."""
    labels, steps = _bars(explanation)
    labels.append("total")
    heights = np.array([LINE * (label.count("\n") + 1) + BAR_GAP for label in labels])
    middles = np.cumsum(heights) - heights / 2
    label_width = max(text_size(label, FONT)[0] for label in labels) / 72
    figure = new_figure(max(label_width + PLOT_WIDTH, 6.5), heights.sum() + 1.3)
    axes = figure.add_subplot()
    _draw_steps(axes, middles, steps)
    axes.set_yticks(middles, labels, size=FONT)
    axes.set_ylim(heights.sum(), 0)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    against, label = (shortened(str(c), 20) for c in (explanation.against, explanation.label))
    axes.set_xlabel(f"← for “{against}”      log-odds      for “{label}” →")
    figure.suptitle(wrapped(f"Prediction: {explanation.verdict}", 70, 200), size=10.5)
    if explanation.unknown:
        note = explanation.unknown_note(4)
        figure.supxlabel(wrapped(note, 100, 200), size=7.5, color=GREY)
    return figure


def _bars(explanation: Explanation) -> tuple[list[str], list[float]]:
    parts = explanation.contributions
    shown = parts if len(parts) <= MAX_BARS else parts[: MAX_BARS - 1]
    labels = [
        "\n".join(wrapped(line, LABEL_WIDTH, 2 * LABEL_WIDTH) for line in lines if line)
        for lines in ([part.finding, part.given and f"given {part.given}"] for part in shown)
    ]
    steps = [part.log_odds for part in shown]
    if rest := parts[len(shown) :]:
        labels.append(counted(len(rest), "smaller contribution"))
        steps.append(sum(part.log_odds for part in rest))
    return labels, steps


def _draw_steps(axes: Axes, middles: np.ndarray, steps: list[float]) -> None:
    ends = np.cumsum(steps)
    starts, widths = np.append(ends - steps, 0.0), np.append(steps, ends[-1])
    colours = [*(ORANGE if step >= 0 else BLUE for step in steps), INK]  # as on the model card
    axes.axvline(0, color=PALE, zorder=0)
    axes.vlines(ends, middles[:-1], middles[1:], color=GREY, linewidth=0.6, zorder=0)
    axes.barh(middles, widths, height=LINE, left=starts, color=colours)
    for middle, start, width in zip(middles, starts, widths, strict=True):
        place = (max(start, start + width), middle)
        axes.annotate(
            f"{width:+z.2f}", place, (4, 0), textcoords="offset points", size=FONT, va="center"
        )
    low, high = min(0.0, ends.min()), max(0.0, ends.max())
    span = high - low or 1.0
    axes.set_xlim(low - 0.03 * span, high + 0.15 * span)
