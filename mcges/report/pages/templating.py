"""The templates of every page. They escape each name that they are given."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mcges import formats
from mcges.wording import counted, printable


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("mcges.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: list[Any] = [
        formats.fixed,
        formats.signed,
        formats.short,
        formats.as_typed,
        formats.p_value,
    ]
    filters += [formats.p_clause, formats.duration, formats.share, counted, printable, blocks]
    filters += [formats.percent, formats.amount, formats.odds]
    environment.tests["known"] = formats.known
    environment.filters |= {function.__name__: function for function in filters}
    return environment


def blocks(columns: Sequence[Any], most: int) -> list[Sequence[Any]]:
    """A wide table's columns in even parts, as paper cannot scroll."""
    size = math.ceil(len(columns) / math.ceil(len(columns) / most))
    return [columns[at : at + size] for at in range(0, len(columns), size)]
