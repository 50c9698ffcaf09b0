"""A picture of a decision tree, growing to the right so that its labels stay level."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from mcges.drawing.diagram import (
    FONT,
    PADDING,
    Diagram,
    Line,
    Node,
    draw_diagram,
    shortened,
    text_size,
)

GAP = np.array([22.0, 7.0])
LINE_WIDTH = 34  # characters
LINE_WEIGHT = 0.5


@dataclass(frozen=True)
class Box:
    """A node. A leaf is shaded in the `colour`-th colour, with a `strength` from 0 to 1."""

    depth: int
    lines: tuple[str, ...]
    colour: int | None = None
    strength: float = 0.0


def draw_tree(boxes: Sequence[Box], title: str = "", note: str = "") -> Figure:
    """Draw the nodes, given in preorder, in a figure as large as they need."""
    texts = ["\n".join(map(_fitted, box.lines)) for box in boxes]
    sizes = np.array([text_size(text, FONT) for text in texts]) + PADDING
    depths = np.array([box.depth for box in boxes])
    widths = np.array([sizes[depths == depth, 0].max() for depth in range(depths.max() + 1)])
    lefts = np.cumsum([0, *(widths + GAP[0])])[depths]
    children = _children(depths)
    middles = _middles(children, sizes[:, 1])
    extent = np.array([(lefts + widths[depths]).max(), (middles + sizes[:, 1] / 2).max()])
    sizes[:, 0] = widths[depths]
    centres = np.c_[lefts + sizes[:, 0] / 2, middles]
    nodes = [_node(*parts) for parts in zip(boxes, texts, centres, sizes, strict=True)]
    lines = [
        _elbow(lefts[child], middles[node], middles[child])
        for node, below in enumerate(children)
        for child in below
    ]
    return draw_diagram(Diagram(extent, nodes, lines, title, note))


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


def _node(box: Box, text: str, centre: np.ndarray, size: np.ndarray) -> Node:
    tint = 0.0 if box.colour is None else 0.05 + 0.35 * box.strength
    return Node(text, centre, size, box.colour, tint, is_centred=False)


def _elbow(right: float, start: float, end: float) -> Line:
    """Across the gap that ends at `right`, from the height `start` to `end`."""
    points = np.c_[right - GAP[0] * np.array([1, 0.5, 0.5, 0]), [start, start, end, end]]
    return Line(list(points[:, None]), LINE_WEIGHT)
