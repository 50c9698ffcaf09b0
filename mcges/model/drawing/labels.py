"""Fitting users' names into a picture."""

import re
import textwrap
import unicodedata
from functools import cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from mcges.wording import printable

LINE_HEIGHT = 1.2  # in units of the font's size
JOINT = re.compile(r"[_/:]|(?<!\d)\.|\.(?!\d)")  # a decimal point is none
BREAK = "\0"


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
