"""Predicting one case from a dictionary. This is the fast twin of `predict_proba` on one row.

A plain number or a known value goes straight to its state. Any other cell takes the usual way,
with its warnings and errors.
"""

import math
import sys
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, suggest
from mcges.model.base import Model
from mcges.model.lookup import Lookup, features_of
from mcges.model.query import check_sums_out
from mcges.tables.columns.notation import DATE
from mcges.tables.encoding.column import UNSEEN, Column
from mcges.tables.encoding.new_frames import read_frame

_ABSENT = object()
_NUMBERS = frozenset([float, int, np.float64, np.int64, np.int32])
_VALUES = _NUMBERS | {str, bool, np.str_, np.bool_}


class CasePredictor:
    def __init__(self, model: Model) -> None:
        self.model, self._labels = model, model.classes.tolist()
        self._readers = [_CellReader(column) for column in model.columns]
        networks = model.networks()
        lookups = networks[0][1].lookups() if len(networks) == 1 else []
        is_dense = bool(lookups) and all(lookup.cells is None for lookup in lookups)
        self._tables = _JoinedTables(lookups, model.schema.sizes) if is_dense else None
        self._scored, self._used = features_of(lookups), model.features_used

    def predict(self, case: Mapping[Any, Any]) -> dict[Any, float]:
        if not hasattr(case, "keys"):
            raise InputError(f"A case is a dictionary by feature, not a {type(case).__name__}.")
        cells = [case.get(reader.name, _ABSENT) for reader in self._readers]
        if any(cell is _ABSENT for cell in cells):
            cells = self._with_gaps(case)
        if self.model.has_graph:
            scores = self._scores(
                [r.state(cell) for r, cell in zip(self._readers, cells, strict=True)]
            )
        else:  # trees split the numbers themselves
            scores = self.model.log_posterior(_frame_of(self.model.columns, cells))[0].tolist()
        best = max(scores)
        odds = [math.exp(score - best) for score in scores]
        total = sum(odds)
        return {label: share / total for label, share in zip(self._labels, odds, strict=True)}

    def _scores(self, states: list[int]) -> list[float]:
        if self._tables and not (
            UNSEEN in states and any(states[x] == UNSEEN for x in self._scored)
        ):
            return self._tables.sum_at(states)
        return list(self.model.log_joint(None, np.array(states, np.int32)[:, None])[0].tolist())

    def _with_gaps(self, case: Mapping[Any, Any]) -> list[Any]:
        """A stray name is harmless in a whole case. Beside a gap it may be a slip of the pen."""
        named, features = {str(k): v for k, v in dict(case).items()}, self.model.schema.names[:-1]
        if gaps := [name for name in self._used if name not in named]:
            if strays := [name for name in named if name not in features]:
                raise InputError(
                    f"The case lacks {gaps[0]!r}, and has {strays[0]!r}, which is no feature. "
                    f"Correct that name, or leave it out. {suggest(strays[0], features)}"
                )
            check_sums_out(self.model)
        return [named.get(name, _ABSENT) for name in features]


class _CellReader:
    def __init__(self, column: Column) -> None:
        self.column, self.name = column, column.name
        self._missing = column.n_states - 1 if column.has_missing else UNSEEN
        self._cuts, self._states = column.cuts, column.states
        notation = column.notation
        self._codes = {
            code: at for at, code in enumerate(column.special, len(column.cuts or ()) + 1)
        }
        self._codes |= dict.fromkeys(notation.missing_numbers, self._missing)
        # A number outside this range may be in the wrong unit, and deserve a warning.
        usual = (0, 0) if notation.unit == DATE else (-sys.float_info.max, sys.float_info.max)
        self._low, self._high = min(notation.span or usual), max(notation.span or usual)

    def state(self, cell: Any) -> int:
        if self._cuts is None:
            if type(cell) in _VALUES and cell in self._states:
                return self._states[cell]
        elif type(cell) in _NUMBERS and self._low <= cell <= self._high:
            return (
                self._codes[cell] if cell in self._codes else bisect_left(self._cuts, float(cell))
            )
        if cell is _ABSENT:
            return UNSEEN
        if cell is None or (type(cell) in _NUMBERS and cell != cell):
            return self._missing
        return int(self.column.encode(_frame_of([self.column], [cell]).iloc[:, 0])[0])


def _frame_of(columns: Sequence[Column], cells: Sequence[Any]) -> pd.DataFrame:
    row = {
        c.name: [None if cell is _ABSENT else cell] for c, cell in zip(columns, cells, strict=True)
    }
    return read_frame(pd.DataFrame(row), columns)


class _JoinedTables:
    """Dense tables laid end to end, so that a few calls of NumPy look a row up in them all."""

    def __init__(self, lookups: Sequence[Lookup], sizes: Sequence[int]) -> None:
        features: list[int] = []
        moves, first_axes, n_cells = [], [], 0
        for lookup in lookups:
            first_axes.append(len(features))
            shape = lookup.values.shape[:-1]
            groups = lookup.groups or [np.arange(size) for size in shape]
            own = [
                g.astype(np.intp) * math.prod(shape[axis + 1 :]) for axis, g in enumerate(groups)
            ]
            own = own or [np.zeros(1, np.intp)]
            features += lookup.features or [len(sizes) - 1]
            moves += [own[0] + n_cells, *own[1:]]
            n_cells += math.prod(shape)
        self._features, self._first_axes = np.array(features), np.array(first_axes)
        self._moves, self._starts = np.concatenate(moves), np.cumsum([0, *map(len, moves[:-1])])
        self._values = np.concatenate([each.values.reshape(-1, sizes[-1]) for each in lookups])
        self._ones = np.ones(len(lookups))

    def sum_at(self, states: list[int]) -> list[float]:
        """The intercept looks up a last, constant feature."""
        moves = self._moves[self._starts + np.array([*states, 0])[self._features]]
        cells = np.add.reduceat(moves, self._first_axes)
        return list(self._ones.dot(self._values.take(cells, axis=0)).tolist())
