"""Users' names in running text."""

import textwrap
from collections.abc import Sequence

from tabulate import tabulate

CELL_WIDTH = 48


def printable(text: str) -> str:
    """The text with a space for each control character, which no terminal, XML or font can hold."""
    return "".join(character if character.isprintable() else " " for character in text)


def listed(items: Sequence[str], limit: int = 12, last: str = " and ") -> str:
    """`a, b and c`, with those past the limit only counted."""
    shown = list(items)
    if len(items) > limit + 1:
        shown[limit:] = [f"{len(items) - limit} more"]
    return printable(last.join(filter(None, [", ".join(shown[:-1]), *shown[-1:]])))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def text_table(headers: Sequence[str], rows: Sequence[Sequence[str]], first: str = "left") -> str:
    """A table with long cells wrapped and empty columns left out. `first` aligns the first."""
    columns = {
        header: [textwrap.fill(cell, CELL_WIDTH, break_on_hyphens=False) for cell in cells]
        for header, cells in zip(headers, zip(*rows, strict=True), strict=True)
        if any(cells)
    }
    return tabulate(columns, "keys", colalign=[first], disable_numparse=True)
