"""A table of log-scores by class. A network's log-posterior is a sum of such tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcges.tables.encoding.column import UNSEEN

LARGEST_KEY = 2**62


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """For each class, a number that depends on the states of a few features."""

    features: tuple[int, ...]
    """Their nodes. The intercept has none."""
    values: np.ndarray
    """Dense: an axis for each feature, then one for the class. Sparse: a row for each of `cells`,
    and a last row for every other cell."""
    groups: tuple[np.ndarray, ...] | None = None
    """If states share a cell: for each feature, the position on its axis of each of its states."""
    cells: np.ndarray | None = None
    """If sparse: the distinct combinations of positions that are listed, one per column."""
    draws: np.ndarray | None = None
    """If their uncertainty is known: plausible `values`, along a first axis. The nth draws of all
    of a model's tables belong together."""

    def at(self, codes: np.ndarray) -> np.ndarray:
        """A row for each column of `codes`, and a column for each class."""
        return self.values.reshape(-1, self.values.shape[-1]).take(self.cell_of(codes), axis=0)

    def cell_of(self, codes: np.ndarray) -> np.ndarray:
        """Each row's cell, counted through `values`. An unseen state gives some valid cell."""
        if not self.features:
            return np.zeros(codes.shape[1], np.intp)
        positions = [codes[feature] for feature in self.features]
        if self.groups is not None:
            positions = list(map(np.take, self.groups, positions))
        if self.cells is None:
            return np.ravel_multi_index(positions, self.values.shape[:-1], mode="clip")
        n_listed = self.cells.shape[1]
        numbers = number_columns(np.hstack([self.cells, np.maximum(positions, 0)]))
        return np.minimum(numbers[n_listed:], n_listed)

    def position_shares(self, frequencies: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each axis, the share of rows at each position, from the features' shares by state."""
        shares = [frequencies[feature] for feature in self.features]
        return shares if self.groups is None else list(map(np.bincount, self.groups, shares))

    def full_table(self, sizes: Sequence[int]) -> np.ndarray:
        """An axis for each feature, over all its states, then one for the class."""
        shape = [sizes[feature] for feature in self.features]
        return self.at(every_cell(self.features, sizes)).reshape(*shape, -1)


def sum_at(score_tables: Sequence[ScoreTable], codes: np.ndarray) -> np.ndarray:
    """The sum of one or more tables as [row, class], for `codes` as [feature, row]."""
    total = score_tables[0].at(codes)
    for score_table in score_tables[1:]:
        total += score_table.at(codes)
    return total


def features_of(score_tables: Sequence[ScoreTable]) -> list[int]:
    """The features that any of the tables depends on, ascending."""
    return sorted({feature for score_table in score_tables for feature in score_table.features})


def incomplete_rows(score_tables: Sequence[ScoreTable], codes: np.ndarray) -> np.ndarray:
    """The rows in which some feature of these tables is unseen, and must be summed out."""
    return np.flatnonzero((codes[features_of(score_tables)] == UNSEEN).any(axis=0))


def every_cell(features: Sequence[int], sizes: Sequence[int]) -> np.ndarray:
    """Codes with a column for each combination of these features, the last changing fastest."""
    grid = np.indices([sizes[feature] for feature in features])
    codes = np.zeros((len(sizes) - 1, grid[0].size if features else 1), np.int32)
    codes[list(features)] = grid.reshape(len(features), codes.shape[1])
    return codes


def number_columns(states: np.ndarray) -> np.ndarray:
    """A number for each column, shared by equal ones, counted from 0 as they are first met."""
    keys, bound = np.zeros(states.shape[1], np.int64), 1
    for row, size in zip(states, (states.max(axis=1, initial=0) + 1).tolist(), strict=True):
        if bound * size > LARGEST_KEY:
            keys, bound = pd.factorize(keys)[0], len(keys)
        keys, bound = keys * size + row, bound * size
    return pd.factorize(keys)[0]
