"""One node's conditional probability table, kept as the counts of the cells that occur."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from mcges.compiled import kernel
from mcges.counts.cells import ABSENT, count_by_class, largest, refine
from mcges.counts.smoothing import Smoothing
from mcges.tables.encoding.training import TrainingData

LARGEST_COUNT = 1e280  # above any sum of allowed weights, and a table's total stays finite


class Factor(Protocol):
    """What a network needs of a family. Features are nodes 0 to n - 1, and the class is node n."""

    @property
    def child(self) -> int: ...

    @property
    def parents(self) -> tuple[int, ...]: ...

    def log_probs(self, codes: np.ndarray) -> np.ndarray:
        """log P(child | parents), with a row per column of `codes` and a column per class.

        `codes` has a row per feature, and no unseen state in this family. A family without the
        class gives one column.
        """

    def to_record(self) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False)
class Family:
    child: int
    parents: tuple[int, ...]
    features: np.ndarray
    """The family's nodes other than the class, with the child last."""
    n_states: int
    pseudo_count: float
    cells: np.ndarray
    """The combinations of `features` that occur, one per column."""
    counts: np.ndarray
    """A row per cell, and a column per class if the class is in the family."""

    def log_probs(self, codes: np.ndarray) -> np.ndarray:
        of_class = self.child == len(codes)
        return _look_up(
            self.cells,
            self.counts,
            self.pseudo_count,
            self.n_states,
            of_class,
            codes,
            self.features,
        )

    def to_record(self) -> dict[str, Any]:
        order = np.lexsort(self.cells[::-1]) if len(self.cells) else [0]
        return {
            "child": self.child,
            "parents": list(self.parents),
            "pseudo_count": self.pseudo_count,
            "cells": self.cells.T[order].tolist(),
            "counts": self.counts[order].tolist(),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], sizes: Sequence[int]) -> "Family":
        """Checks all that the kernel relies on, as it does not check its bounds."""
        child, parents = record["child"], tuple(record["parents"])
        nodes, class_node = (*parents, child), len(sizes) - 1
        in_range = all(type(node) is int and 0 <= node <= class_node for node in nodes)
        if not in_range or len(set(nodes)) < len(nodes):
            raise ValueError("a table's nodes are not valid")
        features = _features(nodes, class_node)
        cells, counts = np.array(record["cells"], float), np.array(record["counts"], float)
        pseudo_count = float(record["pseudo_count"])
        if (
            cells.shape != (len(counts), len(features))
            or counts.shape != (len(cells), sizes[-1] if class_node in nodes else 1)
            or not ((cells >= 0) & (cells < np.take(sizes, features)) & (cells % 1 == 0)).all()
            or len(set(map(tuple, record["cells"]))) < len(cells)
            or not ((counts >= 0) & (counts < LARGEST_COUNT)).all()
            or not 0 < pseudo_count < LARGEST_COUNT
        ):
            raise ValueError("a table's cells or counts are not valid")
        cells = np.ascontiguousarray(cells.T, np.int32)
        return cls(child, parents, features, int(sizes[child]), pseudo_count, cells, counts)


def fit_family(
    data: TrainingData, child: int, parents: Sequence[int], smoothing: Smoothing
) -> Family:
    nodes = (*parents, child)
    features = _features(nodes, data.class_node)
    cells, counts = count_by_class(
        data.node_codes, features, data.y, len(data.classes), data.weights
    )
    if len(features) == len(nodes):
        counts = counts.sum(axis=1, keepdims=True)
    sizes = [data.sizes.item(node) for node in nodes]
    pseudo_count = smoothing.pseudo_count(sizes)
    return Family(child, tuple(parents), features, sizes[-1], pseudo_count, cells, counts)


def _features(nodes: Sequence[int], class_node: int) -> np.ndarray:
    return np.array([node for node in nodes if node != class_node], np.int64)


@kernel
def _look_up(
    cells: np.ndarray,
    counts: np.ndarray,
    pseudo_count: float,
    n_states: int,
    of_class: bool,
    codes: np.ndarray,
    features: np.ndarray,
) -> np.ndarray:
    """Numbers the stored cells and the asked rows together, so equal combinations meet."""
    n_cells, width = counts.shape
    numbers = np.zeros(n_cells + codes.shape[1], np.uint32)
    n_numbers = 1
    n_parents = len(features) if of_class else len(features) - 1
    for position in range(n_parents):
        n_numbers = _refine_both(numbers, n_numbers, cells[position], codes[features[position]])
    configurations = numbers.copy()
    totals = np.zeros((n_numbers, width))
    for cell in range(n_cells):
        for c in range(width):
            totals[configurations[cell], c] += counts[cell, c]
    if not of_class:
        n_numbers = _refine_both(numbers, n_numbers, cells[n_parents], codes[features[n_parents]])
    cell_of = np.full(n_numbers, ABSENT, np.int64)
    for cell in range(n_cells):
        cell_of[numbers[cell]] = cell

    log_probs = np.empty((codes.shape[1], width))
    first_row = np.full(n_numbers, ABSENT, np.int64)
    for row in range(len(log_probs)):
        number, configuration = numbers[n_cells + row], configurations[n_cells + row]
        if first_row[number] != ABSENT:
            for c in range(width):
                log_probs[row, c] = log_probs[first_row[number], c]
            continue
        first_row[number] = row
        all_classes = totals[configuration].sum() if of_class else 0.0
        for c in range(width):
            count = 0.0 if cell_of[number] == ABSENT else counts[cell_of[number], c]
            total = all_classes if of_class else totals[configuration, c]
            log_probs[row, c] = math.log((count + pseudo_count) / (total + n_states * pseudo_count))
    return log_probs


@kernel
def _refine_both(numbers: np.ndarray, n_numbers: int, stored: np.ndarray, asked: np.ndarray) -> int:
    states = np.empty(len(numbers), np.int32)
    for cell in range(len(stored)):
        states[cell] = stored[cell]
    for row in range(len(asked)):
        states[len(stored) + row] = max(asked[row], 0)
    return refine(numbers, n_numbers, states, largest(states) + 1)
