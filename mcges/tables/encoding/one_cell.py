"""Encoding a single cell without pandas, which takes a thousand times as long to get started."""

import sys
from typing import Any

import numpy as np

from mcges.tables.columns.notation import DATE, LOST_BY_PANDAS
from mcges.tables.encoding.column import Column
from mcges.tables.encoding.values import blank_state

_NUMBERS = frozenset([float, int, np.float64, np.int64, np.int32])
_VALUES = _NUMBERS | {str, bool, np.str_, np.bool_}


class CellEncoder:
    """The fast twin of `read_frame` and `Column.encode`, for cells of which they say nothing."""

    def __init__(self, column: Column) -> None:
        self._is_numeric, self._values, notation = column.is_numeric, column.states, column.notation
        self._state_of_number = column.number_line.state
        self._blank = blank_state(column)
        # Beside a value such as NA, NaN may be that value.
        self._nan = self._blank if LOST_BY_PANDAS.isdisjoint(column.states) else None
        # A number outside this range may be in the wrong unit.
        usual = (0, 0) if notation.unit == DATE else (-sys.float_info.max, sys.float_info.max)
        self._low, self._high = min(notation.span or usual), max(notation.span or usual)

    def state(self, cell: Any) -> int | None:
        """That of a plain number, a known value or a blank. None for any other cell."""
        if not self._is_numeric:
            if type(cell) in _VALUES and cell in self._values:
                return self._values[cell]
        elif type(cell) in _NUMBERS and self._low <= cell <= self._high:
            return self._state_of_number(float(cell))
        if cell is None:
            return self._blank
        return self._nan if type(cell) in _NUMBERS and cell != cell else None
