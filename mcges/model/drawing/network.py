"""A picture of any directed graph with named nodes, a classifier's above all."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path

from mcges.errors import InputError
from mcges.model.drawing.arcs import Arc
from mcges.model.drawing.figures import BLUE, GREY, INK, drawing
from mcges.model.drawing.labels import text_size, wrapped
from mcges.model.drawing.layout import Layout, Route, lay_out

MAX_NODES = 1000
MAX_ARCS = 2000
# Past both of these, arcs from the class would bury the arcs among features.
FEW_CLASS_ARCS = 6
FEW_ARCS = 16
FONT = 9.0
SMALL_FONT = 7.5
PADDING = np.array([12.0, 8.0])
MARGIN = 10.0
MIN_TEXT_WIDTH = 280.0
HEAD_LENGTH = 6.0
POINTS_PER_INCH = 72

Colour = tuple[float, ...] | str


@drawing()
def draw_network(
    nodes: Sequence[str],
    arcs: Sequence[Arc],
    class_node: str | None = None,
    *,
    title: str = "",
    note: str = "",
) -> Figure:
    """Draw the nodes and arcs, which may form cycles, in a figure as large as they need.

    Children of `class_node` are tinted by the weight of their arc. Where they are many, the tint
    stands for the arc, whose label moves into the box, and a line under the picture says so.
    """
    _check_size(len(nodes), len(arcs))
    names = sorted(nodes, key=lambda name: name != class_node)
    from_class = {arc.child: arc for arc in arcs if arc.parent == class_node and arc.directed}
    texts = {name: wrapped(name) for name in names}
    if len(from_class) > FEW_CLASS_ARCS and len(arcs) > FEW_ARCS:
        arcs = [arc for arc in arcs if from_class.get(arc.child) is not arc]
        texts |= {name: f"{texts[name]}\n{a.label}" for name, a in from_class.items() if a.label}
        texts[names[0]] += "\n→ each blue box"
        note = f"{_tint_legend(str(class_node), list(from_class.values()))} {note}"
    # The layout turns later arcs against the flow, so the strongest go first.
    arcs = sorted(arcs, key=lambda arc: (not arc.directed, -arc.weight))
    boxes = np.array([text_size(texts[name], FONT) for name in names]) + PADDING
    layout = _lay_out(names, boxes, arcs)
    axes = new_page(layout.size, title, note)
    for arc, route in reversed(list(zip(arcs, layout.routes, strict=True))):
        _draw_arc(axes, arc, route, tint(BLUE, 0.65) if arc.parent == class_node else INK)
    for name, centre, size in zip(names, layout.centres, boxes, strict=True):
        _draw_node(axes, texts[name], centre, size, name == class_node, from_class.get(name))
    return axes.figure  # type: ignore[return-value]


def _check_size(n_nodes: int, n_arcs: int) -> None:
    if n_nodes > MAX_NODES or n_arcs > MAX_ARCS:
        raise InputError(
            f"A picture holds at most {MAX_NODES:,} nodes and {MAX_ARCS:,} arcs, and this network "
            f"has {n_nodes:,} and {n_arcs:,}. Export it as DOT, and draw that with Graphviz."
        )


def _tint_legend(class_node: str, arcs: list[Arc]) -> str:
    legend = f"Each pale blue box has an arc from “{class_node}”, which is not drawn."
    if any(arc.weight < 1 for arc in arcs):
        legend += " The paler the box, the weaker that arc."
    return legend


def _lay_out(names: list[str], boxes: np.ndarray, arcs: Sequence[Arc]) -> Layout:
    index = {name: position for position, name in enumerate(names)}
    labels = [text_size(arc.label, SMALL_FONT) if arc.label else (0, 0) for arc in arcs]
    links = [(index[arc.parent], index[arc.child]) for arc in arcs]
    return lay_out(boxes, links, np.reshape(labels, (-1, 2)))


def new_page(content: Sequence[float] | np.ndarray, title: str, note: str) -> Axes:
    """Axes measured in points, with the title above the content and the note below."""
    width, height = content
    text_width = max(width, MIN_TEXT_WIDTH)
    title = wrapped(title, int(text_width / (0.62 * FONT)), 200)
    note = wrapped(note.strip(), int(text_width / (0.58 * SMALL_FONT)), 600)
    over = np.add(text_size(title, FONT), (0, MARGIN)) * bool(title)
    under = np.add(text_size(note, SMALL_FONT), (0, MARGIN)) * bool(note)
    page_width = max(width, over[0], under[0])
    left = (width - page_width) / 2
    size = np.array([page_width, over[1] + height + under[1]]) + 2 * MARGIN
    axes = Figure(figsize=tuple(size / POINTS_PER_INCH)).add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set_xlim(left - MARGIN, left + page_width + MARGIN)
    axes.set_ylim(height + under[1] + MARGIN, -over[1] - MARGIN)
    axes.text(left, -over[1], title, size=FONT, va="top")
    axes.text(left, height + MARGIN, note, size=SMALL_FONT, va="top", color=GREY)
    return axes


def tint(colour: Colour, strength: float) -> tuple[float, ...]:
    return tuple(1 - strength * (1 - channel) for channel in to_rgb(colour))  # type: ignore[arg-type]


def _draw_node(
    axes: Axes, text: str, centre: np.ndarray, size: np.ndarray, is_class: bool, arc: Arc | None
) -> None:
    left, top = centre - size / 2
    outline = BoxStyle.Round(pad=0, rounding_size=4)(left, top, size[0], size[1], 1)
    fill = BLUE if is_class else tint(BLUE, 0.04 + 0.2 * arc.weight if arc else 0)
    edge = BLUE if is_class or arc else GREY
    axes.add_artist(PathPatch(outline, fc=fill, ec=edge, lw=0.8, clip_on=False))
    ink = "white" if is_class else INK
    axes.text(centre[0], centre[1], text, size=FONT, color=ink, ha="center", va="center")


def _draw_arc(axes: Axes, arc: Arc, route: Route, colour: Colour) -> None:
    colour = tint(colour, 0.25 + 0.65 * arc.weight)
    stretches = route.stretches.copy()
    if arc.directed:
        tip = stretches[-1, 1].copy()
        back = np.eye(2)[route.flow] * np.sign(stretches[0, 0] - tip) * HEAD_LENGTH
        wing = back[::-1] * (0.3 + 0.12 * arc.weight)
        head = Path([tip, tip + back + wing, tip + back - wing, tip], closed=True)
        axes.add_artist(PathPatch(head, fc=colour, lw=0, clip_on=False))
        for point in stretches[-1]:  # the line stops where the head begins
            if abs(point - tip).sum() < HEAD_LENGTH:
                point[:] = tip + back
    line = PathPatch(_curve(stretches, route.flow), fill=False, ec=colour, clip_on=False)
    line.set(linewidth=0.5 + 0.8 * arc.weight, linestyle="--" if arc.dashed else "-")
    axes.add_artist(line)
    if arc.label:
        backing = {"fc": "white", "lw": 0, "pad": 0.6}
        x, y = route.label_at
        axes.text(x, y, arc.label, size=SMALL_FONT, ha="center", va="center", bbox=backing)


def _curve(stretches: np.ndarray, flow: int) -> Path:
    """Join the stretches smoothly, with cubic curves."""
    points, codes = [stretches[0, 0]], [Path.MOVETO]
    for (_, start), (end, _) in pairwise(stretches):
        handle = 0.45 * (end - start) * np.eye(2)[flow]
        points += [start, start + handle, end - handle, end]
        codes += [Path.LINETO, *[Path.CURVE4] * 3]
    return Path([*points, stretches[-1, 1]], [*codes, Path.LINETO])
