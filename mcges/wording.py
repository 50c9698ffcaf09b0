"""Users' names and figures as a reader sees them, in running text and in plain tables."""

import json
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import TypeGuard

CELL_WIDTH = 48

ABSENT = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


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
    """The number with its noun, such as "1 row" or "1,200 rows"."""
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


def known(value: float | None) -> TypeGuard[float]:
    """Whether a figure is neither None nor NaN."""
    return value is not None and not math.isnan(value)


def fixed(value: float | None, digits: int = 3) -> str:
    """A figure with so many decimals and a true minus sign, or `ABSENT` if it is unknown."""
    return ABSENT if not known(value) else f"{value:z,.{digits}f}".replace("-", MINUS)


def signed(value: float | None, digits: int = 3) -> str:
    """`fixed`, with a plus sign if the figure is still positive once rounded."""
    is_positive = value is not None and round(value, digits) > 0
    return ("+" if is_positive else "") + fixed(value, digits)


def short(value: float) -> str:
    """A count as a whole number, and anything else to three decimals at most."""
    return fixed(value).rstrip("0").rstrip(".")


def p_value(p: float | None) -> str:
    """Three decimals, or "< 0.001"."""
    return "< 0.001" if p is not None and p < 0.001 else fixed(p)


def p_clause(p: float) -> str:
    """For a sentence: "p = 0.032" or "p < 0.001"."""
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def as_typed(value: object) -> str:
    """A parameter's value as a config would have it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def duration(seconds: float) -> str:
    """A time to about three digits, in ms below a second and in s from there on."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def share(part: float) -> str:
    """A percentage that is never rounded to none or to all."""
    percent = round(100 * part)
    return f"{min(max(percent, 1), 99) if 0 < part < 1 else percent}%"


def percent(part: float | None) -> str:
    """A percentage, with decimals only near none and near all."""
    if not known(part):
        return ABSENT
    margin = 100 * min(part, 1 - part)
    if 1e-9 < margin < 0.001:
        return "<0.001%" if part < 0.5 else ">99.999%"
    is_whole = 0.0995 <= part < 0.99 or margin <= 1e-9
    digits = 0 if is_whole else 1 + (margin < 0.1) + (margin < 0.01)
    return f"{100 * part:z.{digits}f}%"


def amount(weight: float) -> str:
    """A number of rows, or their weight."""
    return f"{weight:,.0f}" if weight >= 99.5 else f"{weight:.3g}"


def odds(log_odds: float) -> str:
    """What the odds are multiplied or divided by."""
    factor = math.exp(min(abs(log_odds), 20))
    factor = float(f"{min(factor, 10_000):.2g}") if factor > 100 else factor
    text = f"{factor:,.{2 if factor < 1.995 else 1 if factor < 9.95 else 0}f}"
    text += "+" * (factor == 10_000)
    return "1" if text == "1.00" else ("\N{MULTIPLICATION SIGN}" if log_odds > 0 else "÷") + text
