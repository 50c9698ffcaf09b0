"""One node's conditional probability table, kept as the counts of the cells that occur."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from mcges.counts.smoothing import SMALLEST_PSEUDO_COUNT
from mcges.model.score_table import ScoreTable, number_columns, sum_at

SMALL_TABLE = 4096  # cells: so few are looked up in full, however few of them occur
LARGEST_COUNT = 1e280  # above any sum of allowed weights, and a table's total stays finite


class Factor(Protocol):
    """What a network needs of a family. Features are nodes 0 to n - 1, and the class is node n."""

    @property
    def child(self) -> int:
        """The node whose distribution this is."""

    @property
    def parents(self) -> tuple[int, ...]:
        """The nodes on which the distribution is conditioned."""

    @property
    def score_tables(self) -> list[ScoreTable]:
        """Tables that add up to `log_probs`."""

    def log_probs(self, codes: np.ndarray) -> np.ndarray:
        """log P(child | parents), with a row per column of `codes` and a column per class.

        `codes` has a row per feature, and no unseen state in this family. A family without the
        class gives one column.
        """

    def to_record(self) -> dict[str, Any]:
        """What a model file holds of this family, in types that JSON has."""


@dataclass(frozen=True, eq=False)
class Family:
    """P(child | parents) as smoothed counts. Only the cells that occur are stored."""

    child: int
    parents: tuple[int, ...]
    features: tuple[int, ...]
    """The family's nodes other than the class, with the child last."""
    shape: tuple[int, ...]
    """Their numbers of states."""
    pseudo_count: float
    cells: np.ndarray
    """The combinations of `features` that occur, one per column."""
    counts: np.ndarray
    """A row per cell, and a column per class if the class is in the family."""
    marginal: np.ndarray | None = None
    """How the child's states share the pseudo-counts, if not equally."""

    def log_probs(self, codes: np.ndarray) -> np.ndarray:
        """log P(child | parents) as [row, class], from `codes` as [feature, row]."""
        return sum_at(self.score_tables, codes)

    @cached_property
    def score_tables(self) -> list[ScoreTable]:
        """One dense table or, if few cells occur, a sparse numerator and a sparse denominator."""
        of_class = self.child not in self.features
        n_states = self.counts.shape[1] if of_class else self.shape[-1]
        in_all = n_states * self.pseudo_count
        added: Any = self.pseudo_count
        if self.marginal is not None:
            shares = self.marginal if of_class else self.marginal[:, None]
            added = np.maximum(in_all * shares, SMALLEST_PSEUDO_COUNT)
        if math.prod(self.shape) <= max(SMALL_TABLE, 4 * len(self.counts)):
            counts = np.zeros((*self.shape, self.counts.shape[1]))
            counts[tuple(self.cells)] = self.counts
            totals = counts.sum(axis=-1 if of_class else -2, keepdims=True)
            return [ScoreTable(self.features, np.log((counts + added) / (totals + in_all)))]
        counts = np.pad(self.counts, ((0, 1), (0, 0)))  # the last row is for the cells not listed
        if of_class:
            chances = (counts + added) / (counts.sum(axis=1, keepdims=True) + in_all)
            return [ScoreTable(self.features, np.log(chances), cells=self.cells)]
        configurations, totals = self._totals()
        denominator = ScoreTable(self.features[:-1], -np.log(totals + in_all), cells=configurations)
        if self.marginal is None:
            numerator = ScoreTable(self.features, np.log(counts + added), cells=self.cells)
            return [numerator, denominator]
        # The cells not listed differ by the child's state, so that part is a table of its own.
        of_cells = added[np.append(self.cells[-1], 0)]
        beyond = np.log(counts + of_cells) - np.log(of_cells)
        return [
            ScoreTable(self.features, beyond, cells=self.cells),
            ScoreTable(self.features[-1:], np.log(added).repeat(counts.shape[1], axis=1)),
            denominator,
        ]

    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The parents' configurations that occur, and their counts, with a last row of zeros."""
        numbers = number_columns(self.cells[:-1])
        firsts = np.unique(numbers, return_index=True)[1]
        totals = [np.bincount(numbers, column, len(firsts) + 1) for column in self.counts.T]
        return self.cells[:-1, firsts], np.column_stack(totals)

    def to_record(self) -> dict[str, Any]:
        """The counts for a model file, sorted so that the rows' order leaves no trace."""
        order = np.lexsort(self.cells[::-1]) if len(self.cells) else [0]
        return {
            "child": self.child,
            "parents": list(self.parents),
            "pseudo_count": self.pseudo_count,
            "cells": self.cells.T[order].tolist(),
            "counts": self.counts[order].tolist(),
            **({} if self.marginal is None else {"marginal": self.marginal.tolist()}),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], sizes: Sequence[int]) -> "Family":
        """The inverse of `to_record`. Raises ValueError if it does not fit these `sizes`."""
        child, parents = record["child"], tuple(record["parents"])
        nodes, class_node = (*parents, child), len(sizes) - 1
        in_range = all(type(node) is int and 0 <= node <= class_node for node in nodes)
        if not in_range or len(set(nodes)) < len(nodes):
            raise ValueError("a table's nodes are not valid")
        features = tuple(node for node in nodes if node != class_node)
        shape = tuple(sizes[node] for node in features)
        cells, counts = np.array(record["cells"], float), np.array(record["counts"], float)
        pseudo_count = float(record["pseudo_count"])
        n_columns = sizes[-1] if class_node in nodes else 1
        if features and not cells.size + counts.size:  # no training row had the whole family
            cells, counts = np.empty((0, len(features))), np.empty((0, n_columns))
        if (
            cells.shape != (len(counts), len(features))
            or counts.shape != (len(cells), n_columns)
            or not ((cells >= 0) & (cells < shape) & (cells % 1 == 0)).all()
            or len(set(map(tuple, record["cells"]))) < len(cells)
            or not ((counts >= 0) & (counts < LARGEST_COUNT)).all()
            or not 0 < pseudo_count < LARGEST_COUNT
        ):
            raise ValueError("a table's cells or counts are not valid")
        cells = np.ascontiguousarray(cells.T, np.int32)
        marginal = _marginal(record["marginal"], sizes[child]) if "marginal" in record else None
        return cls(child, parents, features, shape, pseudo_count, cells, counts, marginal)


def _marginal(given: Any, n_states: int) -> np.ndarray:
    shares = np.array(given, float)
    if shares.shape != (n_states,) or not (shares > 0).all() or not math.isclose(shares.sum(), 1):
        raise ValueError("a table's marginal is not valid")
    return shares
