"""Users' names in running text and in plain tables."""

import re
import textwrap
from collections.abc import Iterable, Sequence

CELL_WIDTH = 48


def printable(text: str) -> str:
    """The text with a space for each control character, which no terminal, XML or font can hold."""
    return "".join(character if character.isprintable() else " " for character in text)


def shown(text: object, most: int = 40) -> str:
    """A user's text on one short line, with its control characters spelled out."""
    safe = "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in str(text))
    return safe if len(safe) <= most else f"{safe[: most - 3]}..."


def listed(items: Iterable[str], limit: int = 12, last: str = " and ") -> str:
    """`a, b and c`, with those past the limit only counted."""
    words = list(items)
    if len(words) > limit + 1:
        words[limit:], last = [f"{len(words) - limit:,} more"], " and "
    return printable(last.join(filter(None, [", ".join(words[:-1]), *words[-1:]])))


def is_cut_short(text: str) -> bool:
    """Whether some list in the text ends by counting what it leaves out."""
    return re.search(r"\d\s+more\b", text) is not None


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def text_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], align: str = "l", compact: bool = False
) -> str:
    """`align` has an `l` or an `r` for each column, and its last letter serves the rest.

    A `compact` table wraps its long cells, and leaves out its empty columns.
    """
    from tabulate import tabulate  # slow to import, and prediction needs none of it

    sides = ["left" if side == "l" else "right" for side in align.ljust(len(headers), align[-1])]
    cells = list(rows)
    kept = [at for at in range(len(headers)) if not compact or any(row[at] for row in cells)]
    if compact:
        cells = [[_wrapped(row[at]) for at in kept] for row in cells]
    return tabulate(
        cells,
        [headers[at] for at in kept],
        colalign=[sides[at] for at in kept] if cells else None,
        disable_numparse=True,
    )


def _wrapped(cell: str) -> str:
    return textwrap.fill(cell, CELL_WIDTH, break_on_hyphens=False)
