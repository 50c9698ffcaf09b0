"""Encoding a single cell without pandas, which takes a thousand times as long to get started."""

import re
import sys
from bisect import bisect_left
from typing import Any

import numpy as np

from mcges.tables.columns.notation import DATE
from mcges.tables.encoding.column import UNSEEN, Column
from mcges.tables.files.sheet import NO_NUMBER

_NUMBERS = frozenset([float, int, np.float64, np.int64, np.int32])
_VALUES = _NUMBERS | {str, bool, np.str_, np.bool_}


class CellEncoder:
    """The fast twin of `read_frame` and `Column.encode`, for cells of which they say nothing."""

    def __init__(self, column: Column) -> None:
        self._cuts, self._states, notation = column.cuts, column.states, column.notation
        missing = column.n_states - 1 if column.has_missing else UNSEEN
        # A blank beside a value such as NA may be that value, lost by pandas.
        is_doubtful = any(re.fullmatch(NO_NUMBER, str(v), re.IGNORECASE) for v in column.states)
        self._missing = None if is_doubtful else missing
        first_code, marks = len(column.cuts or ()) + 1, notation.missing_numbers
        self._codes = {code: state for state, code in enumerate(column.special, first_code)}
        with np.errstate(over="ignore"):
            self._codes |= dict.fromkeys([*marks, *np.array(marks, np.float32).tolist()], missing)
        # A number outside this range may be in the wrong unit.
        usual = (0, 0) if notation.unit == DATE else (-sys.float_info.max, sys.float_info.max)
        self._low, self._high = min(notation.span or usual), max(notation.span or usual)

    def state(self, cell: Any) -> int | None:
        """That of a plain number, a known value or a blank. None for any other cell."""
        if self._cuts is None:
            if type(cell) in _VALUES and cell in self._states:
                return self._states[cell]
        elif type(cell) in _NUMBERS and self._low <= cell <= self._high:
            return self._codes.get(cell, bisect_left(self._cuts, float(cell)))
        return self._missing if cell is None or (type(cell) in _NUMBERS and cell != cell) else None
