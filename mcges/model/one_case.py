"""Predicting one case, without the fixed costs of reading a table.

A plain number or a known value goes straight to its state. Any other cell takes the usual way,
with its warnings and errors.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, suggest
from mcges.model.base import GraphModel, Model
from mcges.model.network import score_tables_of
from mcges.model.query import check_sums_out
from mcges.model.score_table import ScoreTable, features_of
from mcges.tables.columns.notation import notations_of
from mcges.tables.encoding.column import UNSEEN, Column, as_decimals, is_narrow
from mcges.tables.encoding.date_parts import part_cells, source_nodes, supplied
from mcges.tables.encoding.new_frames import read_frame
from mcges.tables.encoding.values import CellEncoder

_ABSENT = object()


class CasePredictor:
    """What a model needs to answer one case quickly, prepared once."""

    def __init__(self, model: Model) -> None:
        self.model, self._labels = model, model.classes.tolist()
        columns, sources = supplied(model.columns), source_nodes(model.columns)
        self._names = [column.name for column in columns]
        self._used = [self._names[sources[model.schema.nodes[n]]] for n in model.features_used]
        self._encoders = [CellEncoder(column).state for column in columns]
        self._parts = list(zip(model.columns, sources, strict=True))[len(columns) :]

    def predict(self, case: Mapping[Any, Any]) -> dict[Any, float]:
        """Each label's probability, for a case given as {feature: value}."""
        try:
            cells = [case.get(name, _ABSENT) for name in self._names]
        except AttributeError:
            kind = type(case).__name__
            raise InputError(f"A case is a dictionary by feature, not a {kind}.") from None
        if isinstance(self.model, GraphModel):
            states = self._plain_states(cells)
            scores = self._scores(self._all_states(case) if None in states else states)
        else:  # trees split the numbers themselves
            frame = _frame_of(self.model.columns, self._cells(case))
            scores = self.model.log_posterior(frame)[0].tolist()
        best = max(scores)
        odds = [math.exp(score - best) for score in scores]
        total = sum(odds)
        return {label: share / total for label, share in zip(self._labels, odds, strict=True)}

    def plain_codes(self, row: pd.DataFrame | np.ndarray) -> np.ndarray | None:
        """The codes of a table of one row, if it has just the fitted columns and plain cells."""
        if isinstance(row, pd.DataFrame):
            units = {name: notation.unit for name, notation in notations_of(row).items()}
            if row.columns.tolist() != self._names or any(
                units.get(c.name, c.notation.unit) != c.notation.unit for c in self.model.columns
            ):
                return None
            if any(map(is_narrow, row.dtypes.tolist())):  # as objects, they would lose their type
                return None
            row = row.to_numpy(object)
        if not isinstance(self.model, GraphModel) or row.shape != (1, len(self._names)):
            return None
        cells = as_decimals(row[0]) if is_narrow(row.dtype) else row[0]
        states = self._plain_states(cells.tolist())
        return None if None in states else np.array(states, np.int32)[:, None]

    def _plain_states(self, cells: list[Any]) -> list[Any]:
        states = [state_of(cell) for state_of, cell in zip(self._encoders, cells, strict=True)]
        return states + [None] * len(self._parts)  # a date takes the usual way

    def _all_states(self, case: Mapping[Any, Any]) -> list[int]:
        states = self._plain_states(cells := self._cells(case))
        read = {}
        for node, cell in enumerate(cells):
            if cell is _ABSENT:
                states[node] = UNSEEN
            elif states[node] is None or any(node == source for _, source in self._parts):
                column = self.model.columns[node]
                read[node] = _frame_of([column], [cell]).iloc[:, 0]
                states[node] = column.encode(read[node]).item()
        for node, (column, source) in enumerate(self._parts, len(cells)):
            states[node] = UNSEEN
            if column.part and source in read:
                states[node] = column.encode(part_cells(column.part, read[source])).item()
        return states

    def _cells(self, case: Mapping[Any, Any]) -> list[Any]:
        """A stray name is harmless in a whole case. Beside a gap it may be a slip of the pen."""
        named = {str(name): cell for name, cell in case.items()}
        if gaps := [name for name in self._used if name not in named]:
            if strays := [name for name in named if name not in self._names]:
                raise InputError(
                    f"The case lacks {gaps[0]!r}, and has {strays[0]!r}, which is no feature. "
                    f"Correct that name, or leave it out. {suggest(strays[0], self._names)}"
                )
            check_sums_out(self.model)
        return [named.get(name, _ABSENT) for name in self._names]

    def _scores(self, states: list[int]) -> list[float]:
        if (tables := self._tables) and tables.can_look_up(states):
            return tables.sum_at(states)
        assert isinstance(self.model, GraphModel)
        return list(self.model.scores(np.array(states, np.int32)[:, None])[0].tolist())

    @cached_property
    def _tables(self) -> "_JoinedTables | None":
        score_tables = score_tables_of(self.model)
        is_dense = bool(score_tables) and all(
            score_table.cells is None for score_table in score_tables
        )
        return _JoinedTables(score_tables, self.model.schema.sizes) if is_dense else None


def _frame_of(columns: Sequence[Column], cells: Sequence[Any]) -> pd.DataFrame:
    row = {
        c.name: [None if cell is _ABSENT else cell] for c, cell in zip(columns, cells, strict=True)
    }
    return read_frame(pd.DataFrame(row), columns)


class _JoinedTables:
    """Dense tables laid end to end, so that a few calls of NumPy look a row up in them all."""

    def __init__(self, score_tables: Sequence[ScoreTable], sizes: Sequence[int]) -> None:
        features: list[int] = []
        moves, first_axes, n_cells = [], [], 0
        for score_table in score_tables:
            first_axes.append(len(features))
            shape = score_table.values.shape[:-1]
            groups = score_table.groups or [np.arange(size) for size in shape]
            own = [
                g.astype(np.intp) * math.prod(shape[axis + 1 :]) for axis, g in enumerate(groups)
            ]
            own = own or [np.zeros(1, np.intp)]
            features += score_table.features or [len(sizes) - 1]
            moves += [own[0] + n_cells, *own[1:]]
            n_cells += math.prod(shape)
        self._features, self._first_axes = np.array(features), np.array(first_axes)
        self._moves, self._starts = np.concatenate(moves), np.cumsum([0, *map(len, moves[:-1])])
        self._values = np.concatenate([each.values.reshape(-1, sizes[-1]) for each in score_tables])
        self._ones, self._scored = np.ones(len(score_tables)), features_of(score_tables)

    def can_look_up(self, states: list[int]) -> bool:
        return UNSEEN not in states or all(states[feature] != UNSEEN for feature in self._scored)

    def sum_at(self, states: list[int]) -> list[float]:
        """The intercept looks up a last, constant feature."""
        moves = self._moves[self._starts + np.array([*states, 0])[self._features]]
        cells = np.add.reduceat(moves, self._first_axes)
        return list(self._ones.dot(self._values.take(cells, axis=0)).tolist())
