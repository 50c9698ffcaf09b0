"""Warnings about one table's columns, without a flood from a long or a wide one."""

import warnings
from collections import defaultdict

from mcges.errors import McgesWarning

COLUMNS_NAMED = 5


class ColumnWarnings:
    """Remembers which warnings one table has had, so that they are not repeated."""

    def __init__(self) -> None:
        self._told: dict[str, set[str]] = defaultdict(set)

    def tell(self, kind: str, column: str, *message: object) -> None:
        """Warn once for each column, and of each kind of doubt for the first few columns only."""
        told = self._told[kind]
        if column in told or len(told) > COLUMNS_NAMED:
            return
        told.add(column)
        more = ["\nMore warnings like this are not shown."] * (len(told) > COLUMNS_NAMED)
        warnings.warn(McgesWarning(*message, *more), stacklevel=2)
