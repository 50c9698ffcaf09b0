"""Boxes joined by lines, laid out in points with y running down. A file or a page draws them."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from mcges.drawing.figures import BLUE, GREY, INK, drawing
from mcges.wording import printable

FONT = 9.0
SMALL_FONT = 7.5
PADDING = np.array([12.0, 8.0])
MARGIN = 10.0
MIN_TEXT_WIDTH = 280.0
POINTS_PER_INCH = 72
PALETTE = (BLUE, *(to_hex(colormaps["tab10"](at)) for at in range(1, 10)))

LINE_HEIGHT = 1.2  # in units of the font's size
JOINT = re.compile(r"[_/:]|(?<!\d)\.|\.(?!\d)")  # a decimal point is none
BREAK = "\0"


@dataclass(frozen=True, eq=False)
class Node:
    """A box, tinted in the `colour`-th colour if it has one. A `tint` of 1 is solid."""

    text: str
    centre: np.ndarray
    size: np.ndarray
    colour: int | None = None
    tint: float = 0.0
    is_centred: bool = True


@dataclass(frozen=True, eq=False)
class Line:
    """After the start, each of `steps` is a point to go to, or the three of a cubic curve.

    `head` has the corners of an arrowhead, and `weight`, from 0 to 1, says how bold the line is.
    """

    steps: Sequence[np.ndarray]
    weight: float
    head: np.ndarray | None = None
    is_coloured: bool = False
    is_dashed: bool = False
    label: str = ""
    label_at: np.ndarray | None = None

    @property
    def width(self) -> float:
        """The stroke's thickness in points, which grows with `weight`."""
        return 0.5 + 0.8 * self.weight

    @property
    def strength(self) -> float:
        """How dark the line is drawn, from 0 to 1."""
        return (0.25 + 0.65 * self.weight) * (0.65 if self.is_coloured else 1)


@dataclass(frozen=True, eq=False)
class Diagram:
    """A network or a tree. Later lines are drawn over earlier ones."""

    size: np.ndarray
    nodes: Sequence[Node]
    lines: Sequence[Line]
    title: str = ""
    note: str = ""


class DiagramFigure(Figure):
    """A figure that keeps what it was drawn from, so that a page can draw that its own way."""

    diagram: Diagram


@drawing()
def draw_diagram(diagram: Diagram) -> DiagramFigure:
    """The diagram in a figure as large as it needs, under its title and above its note."""
    figure = DiagramFigure()
    figure.diagram = diagram
    axes = _frame(figure, diagram)
    for line in diagram.lines:
        _draw_line(axes, line)
    for node in diagram.nodes:
        _draw_node(axes, node)
    return figure


def _frame(figure: Figure, diagram: Diagram) -> Axes:
    """Size the figure, and give it axes that are measured in points."""
    width, height = diagram.size
    text_width = max(width, MIN_TEXT_WIDTH)
    title = wrapped(diagram.title, int(text_width / (0.62 * FONT)), 200)
    note = wrapped(diagram.note, int(text_width / (0.58 * SMALL_FONT)), 600)
    over = np.add(text_size(title, FONT), (0, MARGIN)) * bool(title)
    under = np.add(text_size(note, SMALL_FONT), (0, MARGIN)) * bool(note)
    page_width = max(width, over[0], under[0])
    left = (width - page_width) / 2
    size = np.array([page_width, over[1] + height + under[1]]) + 2 * MARGIN
    figure.set_size_inches(*size / POINTS_PER_INCH)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set_xlim(left - MARGIN, left + page_width + MARGIN)
    axes.set_ylim(height + under[1] + MARGIN, -over[1] - MARGIN)
    axes.text(left, -over[1], title, size=FONT, va="top")
    axes.text(left, height + MARGIN, note, size=SMALL_FONT, va="top", color=GREY)
    return axes


def _tinted(colour: str, strength: float) -> str:
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


def _draw_node(axes: Axes, node: Node) -> None:
    (x, y), (left, top), (width, height) = node.centre, node.centre - node.size / 2, node.size
    outline = BoxStyle.Round(pad=0, rounding_size=4)(left, top, width, height, 1)
    edge = GREY if node.colour is None else PALETTE[node.colour % len(PALETTE)]
    axes.add_artist(PathPatch(outline, fc=_tinted(edge, node.tint), ec=edge, lw=0.8, clip_on=False))
    x, side = (x, "center") if node.is_centred else (left + PADDING[0] / 2, "left")
    ink = "white" if node.tint == 1 else INK
    axes.text(x, y, node.text, size=FONT, color=ink, ha=side, va="center")


def _draw_line(axes: Axes, line: Line) -> None:
    colour = _tinted(BLUE if line.is_coloured else INK, line.strength)
    if line.head is not None:
        head = Path([*line.head, line.head[0]], closed=True)
        axes.add_artist(PathPatch(head, fc=colour, lw=0, clip_on=False))
    codes = [Path.CURVE4 if len(step) == 3 else Path.LINETO for step in line.steps for _ in step]
    path = Path(np.vstack(line.steps), [Path.MOVETO, *codes[1:]])
    style = "--" if line.is_dashed else "-"
    axes.add_artist(PathPatch(path, fill=False, ec=colour, lw=line.width, ls=style, clip_on=False))
    if line.label and line.label_at is not None:
        (x, y), backing = line.label_at, {"fc": "white", "lw": 0, "pad": 0.6}
        axes.text(x, y, line.label, size=SMALL_FONT, ha="center", va="center", bbox=backing)


def shortened(text: str, length: int) -> str:
    """The text on one line. A long one loses its middle, as names tend to differ at their ends."""
    text = printable(text)
    if len(text) <= length:
        return text
    tail = length // 3
    return f"{text[: length - tail - 1]}…{text[-tail:]}"


class _NameWrapper(textwrap.TextWrapper):
    """Breaks lines after the marks that join words in column names, too."""

    def _split(self, text: str) -> list[str]:
        marked = JOINT.sub(lambda mark: mark[0] + BREAK, text)
        split = super()._split
        return [chunk for part in marked.split(BREAK) for chunk in split(part)]


def wrapped(text: str, width: int = 18, length: int = 64) -> str:
    """The text, cut to `length` characters, on lines of at most `width`."""
    return "\n".join(_NameWrapper(width).wrap(shortened(text, length)))


def text_size(text: str, size: float) -> tuple[float, float]:
    """The width and height in points of these lines."""
    lines = text.split("\n")
    return size * max(sum(map(_advance, line)) for line in lines), size * LINE_HEIGHT * len(lines)


@cache
def _advance(character: str) -> float:
    """A character's width in units of the font's size; measuring whole names is far slower."""
    if unicodedata.east_asian_width(character) in "WF":
        return 1.15  # the font has no such glyph, and draws a box this wide
    font = FontProperties(family="DejaVu Sans", size=1)
    between, alone = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")
    )
    return between - alone
