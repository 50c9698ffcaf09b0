"""One member of the ensemble, and its counts.

A table of counts has a row per combination, a column per class, and a last column for their sum.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcges.compiled import kernel
from mcges.counts.cells import ABSENT

LONGEST_CHAIN = 12

# In rows. A model file keeps counts and not probabilities, so this is part of its format.
BACK_OFF = 0.5


@dataclass(frozen=True)
class Member:
    """A chain over `features`, and its weight in the ensemble."""

    features: tuple[int, ...]
    starts: tuple[tuple[int, ...] | None, ...]
    """For each feature, the bins at which the member's states begin, or None to keep them all."""
    weight: float

    def recode(self, codes: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states of the chain's features in its own terms, and their numbers."""
        features = list(self.features)
        states, n_states = codes[features], sizes[features]
        for level, starts in enumerate(self.starts):
            if starts is not None:
                merge = np.searchsorted(starts, np.arange(n_states[level] + 1), "right") - 1
                merge[-1] = -1  # an unseen state stays so
                states[level], n_states[level] = merge.take(states[level]), len(starts)
        return states, n_states


@kernel(inline="always")
def pooled_chance(count: float, total: float, n_states: int) -> float:
    """P(state | feature parents) over all classes. Sparse counts fall back on it, and so on no
    evidence at all."""
    return (count + 1 / n_states) / (total + 1)


@kernel(inline="always")
def chance(count: float, total: float, pooled: float) -> float:
    """P(state | feature parents, class)."""
    return (count + BACK_OFF * pooled) / (total + BACK_OFF)


@kernel
def split_cells(
    cells: np.ndarray, n_cells: int, states: np.ndarray, n_states: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Number the (cell, state) pairs that occur: by row, by pair, and how many there are."""
    numbers = np.full(n_cells * n_states, ABSENT, np.int32)
    finer, n_met = np.empty(len(cells), np.int32), 0
    for row in range(len(cells)):
        pair = np.int64(cells[row]) * n_states + states[row]
        if numbers[pair] == ABSENT:
            numbers[pair] = n_met
            n_met += 1
        finer[row] = numbers[pair]
    return finer, numbers, n_met


@kernel
def count_cells(
    cells: np.ndarray, n_cells: int, y: np.ndarray, n_classes: int, weights: np.ndarray
) -> np.ndarray:
    """The weight of each cell's rows, as [cell, class], with their sum in a last column."""
    counts = np.zeros((n_cells, n_classes + 1))
    for row in range(len(cells)):
        counts[np.uint32(cells[row]), np.uint32(y[row])] += weights[row]
    for cell in range(n_cells):
        for c in range(n_classes):
            counts[cell, n_classes] += counts[cell, c]
    return counts


@kernel(fastmath=True)
def left_out_column(
    codes: np.ndarray,
    sizes: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    weights: np.ndarray,
    own: np.ndarray,
) -> np.ndarray:
    """log P(x | c) under the chain over the rows of `codes`, with each data row left out."""
    column = np.ones((len(y), n_classes))
    cells = np.zeros(len(y), np.int32)
    totals = count_cells(cells, 1, y, n_classes, weights)
    for level in range(len(codes)):
        finer, _, n_cells = split_cells(cells, len(totals), codes[level], sizes[level])
        counts = count_cells(finer, n_cells, y, n_classes, weights)
        for row in range(len(y)):
            here, above, truth = np.uint32(finer[row]), np.uint32(cells[row]), np.uint32(y[row])
            pooled = pooled_chance(
                counts[here, n_classes] - own[row],
                totals[above, n_classes] - own[row],
                sizes[level],
            )
            of_truth = column[row, truth] * chance(
                counts[here, truth] - own[row], totals[above, truth] - own[row], pooled
            )
            for c in range(n_classes):
                column[row, c] *= chance(counts[here, c], totals[above, c], pooled)
            column[row, truth] = of_truth
        cells, totals = finer, counts
    for row in range(len(y)):
        for c in range(n_classes):
            column[row, c] = math.log(column[row, c])
    return column
