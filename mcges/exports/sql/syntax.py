"""The pieces of SQL that all databases spell alike, and their layout."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from mcges.wording import printable

MOST_ARGUMENTS = 100  # SQLite limits those of a function, and the depth of a sum
SHORT_CASE = 80  # letters, which stay on one line
NEW_LINE = "\0"  # until the query is whole; no name or string in SQL can hold it


class Step(NamedTuple):
    """One SELECT in the chain. It reads the step before, row for row."""

    title: str
    purpose: str
    columns: dict[str, str]
    """Each name, and its expression."""


def comments(*paragraphs: str) -> list[str]:
    """Lines of comment."""
    return [f"-- {_harmless(line)}" for text in paragraphs for line in textwrap.wrap(text, 94)]


def remark(text: str) -> str:
    """A comment within a line."""
    return f"/* {_harmless(text)} */"


def _harmless(text: str) -> str:
    """Without the signs at which a tool might end a comment or a statement, or start a string."""
    return re.sub(r"""[;'"`\\$*]""", "_", printable(text))


def number(value: float) -> str:
    """Read back as exactly this float, even by a database that rounds a little carelessly."""
    text = repr(float(value))
    if abs(Fraction(text) - Fraction(value)) > 0.495 * math.ulp(value):
        text = f"{value:.18g}"
    # Without an exponent, DuckDB would read many digits as a decimal, and round that twice.
    return text.removesuffix(".0") if len(text) < 16 or "e" in text else f"{text}e0"


def one_of(value: str, options: Iterable[object]) -> str:
    """A test for equality with any of the options, which are SQL already."""
    first, *others = map(str, options)
    return f"{value} IN ({', '.join([first, *others])})" if others else f"{value} = {first}"


def in_batches(values: Sequence[str]) -> list[Sequence[str]]:
    """The values in groups of at most `MOST_ARGUMENTS`, which every database accepts."""
    return [values[at : at + MOST_ARGUMENTS] for at in range(0, len(values), MOST_ARGUMENTS)]


def joined(values: Sequence[str], operator: str) -> str:
    """A sum or a disjunction, with brackets enough that it is never deep."""
    if len(values) > MOST_ARGUMENTS:
        return joined([f"({joined(some, operator)})" for some in in_batches(values)], operator)
    return operator.join(values)


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    """Each branch is a condition and its result."""
    lines = [f"WHEN {condition} THEN {result}" for condition, result in branches]
    if not lines:
        return otherwise or "NULL"
    lines += [] if otherwise is None else [f"ELSE {otherwise}"]
    if len(short := " ".join(["CASE", *lines, "END"])) <= SHORT_CASE and NEW_LINE not in short:
        return short
    return NEW_LINE.join(["CASE", *map(indented, lines), "END"])


def indented(text: str) -> str:
    """Lines are joined by `NEW_LINE`, so a line break in a user's text is left alone."""
    return "  " + text.replace(NEW_LINE, NEW_LINE + "  ")


def kept(names: Iterable[str]) -> dict[str, str]:
    """Columns that a step only hands on."""
    return {name: name for name in names}


def select(columns: Mapping[str, str], source: str) -> str:
    """`columns` has each name, and its expression. Those that are only handed on share lines."""
    same = ", ".join(title for title, value in columns.items() if title == value)
    lines = [NEW_LINE.join(textwrap.wrap(same, 94))] * bool(same)
    lines += [f"{value} AS {title}" for title, value in columns.items() if title != value]
    return NEW_LINE.join(["SELECT", indented(f",{NEW_LINE}".join(lines)), f"FROM {source}"])
