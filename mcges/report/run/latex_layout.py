"""How table.tex fits a page: its size of type, and how many methods stand side by side.

Lengths are in points. They are estimates for Computer Modern, and err on the wide side.
"""

import math
import re
from dataclasses import dataclass

PAGE_WIDTH, PAGE_HEIGHT = 345, 550  # of the text in LaTeX's `article`
PLAIN_WIDTH = 325  # what still fits if the paper is set in 12 points
CAPTION_LETTERS = 72  # in a line
SIZE_COLUMNS = 3  # N, n and r_c
READABLE = 8

# By size of type: a digit's width, the distance between lines, and the size of the spreads.
_TYPES = {
    10: (5.0, 12, 7),
    9: (4.63, 11, 7),
    8: (4.25, 9.5, 6),
    7: (3.99, 8, 5),
    6: (3.67, 7, 5),
    5: (3.41, 6, 5),
}
_BOLD = 1.15
_IN_DIGITS = {  # any other character is about as wide as a capital
    **dict.fromkeys("0123456789/acegosz_", 1.0),
    **dict.fromkeys("bdhknpquvxy", 1.12),
    **dict.fromkeys(" -.,:;fijlI", 0.7),
    **dict.fromkeys("rt()", 0.8),
    **dict.fromkeys("mM%", 1.85),
    "W": 2.06,
}
_CAPITAL = 1.57
_NO_WIDTH = re.compile(r"\\rlap\{.*?\}|\\textbf|\\mathrm|[{}$]")

Cells = list[list[str]]
"""Rows of LaTeX: a name, a cell for each method, and the data set's sizes."""


@dataclass(frozen=True)
class Layout:
    """`across` methods make a block. Without a `size`, the table is in the paper's own type."""

    across: int
    size: int | None
    fits: bool = True

    @property
    def settings(self) -> str:
        """The commands that set the type, for the inside of a group."""
        if self.size is None:
            return ""
        _, leading, small = _TYPES[self.size]
        return (
            rf"\fontsize{{{self.size}}}{{{leading}}}\selectfont"
            rf"\def\scriptsize{{\fontsize{{{small}}}{{{leading}}}\selectfont}}"
            rf"\setlength{{\tabcolsep}}{{{_padding(self.size):g}pt}}"
        )


def blocks_of(rows: Cells, across: int) -> list[Cells]:
    """The rows again for each `across` methods. Only the first block has the data sets' sizes."""
    blocks = []
    for start in range(0, len(rows[0]) - 1 - SIZE_COLUMNS, across):
        block = []
        for name, *cells in rows:
            own = cells[:-SIZE_COLUMNS][start : start + across]
            own += [] if start else cells[-SIZE_COLUMNS:]
            block.append([name, *own, *[""] * (across + SIZE_COLUMNS - len(own))])
        blocks.append(block)
    return blocks


def choose_layout(rows: Cells, caption: str) -> Layout:
    """The fewest blocks in readable type, or else the largest type that fits, or the smallest."""
    methods = len(rows[0]) - 1 - SIZE_COLUMNS
    room = PAGE_HEIGHT - 12 * (1 + math.ceil(len(caption) / CAPTION_LETTERS))
    if _width(rows, methods, 10, 6) <= PLAIN_WIDTH and _height(rows, 12) <= room:
        return Layout(methods, None)
    # Blocks are as even as can be.
    choices = sorted({math.ceil(methods / count) for count in range(1, methods + 1)}, reverse=True)
    fitting, across = [], 1
    for size, (_, leading, _) in _TYPES.items():
        narrow = (n for n in choices if _width(rows, n, size, _padding(size)) <= PAGE_WIDTH)
        across = next(narrow, 0)
        if across and math.ceil(methods / across) * _height(rows, leading) <= room:
            fitting.append((size, across))
    if not fitting:
        return Layout(across or 1, min(_TYPES), fits=False)
    readable = [each for each in fitting if each[0] >= READABLE]
    size, across = max(readable, key=lambda each: each[1], default=fitting[0])
    return Layout(across, size)


def _padding(size: int) -> float:
    """On each side of a cell. Two of them hold a mark."""
    return 0.45 * size


def _height(rows: Cells, leading: float) -> float:
    """Of a block, with its rules and the gap under it."""
    return len(rows) * leading + 5


def _width(rows: Cells, across: int, size: int, padding: float) -> float:
    columns = zip(*(row for block in blocks_of(rows, across) for row in block), strict=True)
    return sum(2 * padding + max(_cell_width(cell, size) for cell in cells) for cells in columns)


def _cell_width(cell: str, size: int) -> float:
    digit, _, small = _TYPES[size]
    figure, _, spread = cell.partition(r"\scriptsize")
    weight = _BOLD if figure.startswith(r"\textbf") else 1
    return weight * digit * _in_digits(figure) + _TYPES[small][0] * _in_digits(spread)


def _in_digits(text: str) -> float:
    letters = _NO_WIDTH.sub("", re.sub(r"\\text\w+\{\}|\\pm|\\[{}$]", "+", text))
    return sum(_IN_DIGITS.get(letter, _CAPITAL) for letter in letters.replace("\\", ""))
