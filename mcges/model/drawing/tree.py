"""A picture of a decision tree, growing to the right so that its labels stay level."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle, PathPatch

from mcges.model.drawing.figures import BLUE, GREY, drawing
from mcges.model.drawing.labels import shortened, text_size
from mcges.model.drawing.network import FONT, PADDING, new_page, tint

GAP = np.array([22.0, 7.0])
LINE_WIDTH = 34  # characters
PALETTE = (BLUE, *(to_hex(colormaps["tab10"](at)) for at in range(1, 10)))


@dataclass(frozen=True)
class Box:
    """A node. A leaf is shaded in the `colour`-th colour, with a `strength` from 0 to 1."""

    depth: int
    lines: tuple[str, ...]
    colour: int | None = None
    strength: float = 0.0


@drawing()
def draw_tree(boxes: Sequence[Box], title: str = "", note: str = "") -> Figure:
    """Draw the nodes, given in preorder, in a figure as large as they need."""
    texts = ["\n".join(map(_fitted, box.lines)) for box in boxes]
    sizes = np.array([text_size(text, FONT) for text in texts]) + PADDING
    depths = np.array([box.depth for box in boxes])
    widths = np.array([sizes[depths == depth, 0].max() for depth in range(depths.max() + 1)])
    lefts = np.cumsum([0, *(widths + GAP[0])])[depths]
    children = _children(depths)
    middles = _middles(children, sizes[:, 1])
    bottom = (middles + sizes[:, 1] / 2).max()
    axes = new_page(((lefts + widths[depths]).max(), bottom), title, note)
    for node, box in enumerate(boxes):
        size = widths[box.depth], sizes[node, 1]
        _draw_box(axes, box, texts[node], lefts[node], middles[node], size)
        for below in children[node]:
            across = lefts[below] - GAP[0] * np.array([1, 0.5, 0.5, 0])
            axes.plot(across, middles[[node, node, below, below]], color=GREY, linewidth=0.8)
    return axes.figure  # type: ignore[return-value]


def _fitted(line: str) -> str:
    """Broken only at spaces, so that a number stays whole."""
    line = shortened(line, 3 * LINE_WIDTH)
    return textwrap.fill(line, LINE_WIDTH, break_long_words=False, break_on_hyphens=False)


def _children(depths: np.ndarray) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in depths]
    latest = {}
    for node, depth in enumerate(depths):
        latest[depth] = node
        if depth:
            children[latest[depth - 1]].append(node)
    return children


def _middles(children: list[list[int]], heights: np.ndarray) -> np.ndarray:
    """Each leaf has a line of its own, and a parent stands midway between its children."""
    middles = np.zeros(len(children))
    leaves = [node for node, below in enumerate(children) if not below]
    middles[leaves] = np.arange(len(leaves)) * (heights.max() + GAP[1]) + heights.max() / 2
    for node in reversed(range(len(children))):
        if children[node]:
            middles[node] = middles[children[node]].mean()
    return middles


def _draw_box(
    axes: Axes, box: Box, text: str, left: float, middle: float, size: tuple[float, float]
) -> None:
    outline = BoxStyle.Round(pad=0, rounding_size=4)(left, middle - size[1] / 2, *size, 1)
    edge = GREY if box.colour is None else PALETTE[box.colour % len(PALETTE)]
    fill = "white" if box.colour is None else tint(edge, 0.05 + 0.35 * box.strength)
    axes.add_artist(PathPatch(outline, fc=fill, ec=edge, lw=0.8, clip_on=False))
    axes.text(left + PADDING[0] / 2, middle, text, size=FONT, va="center")
