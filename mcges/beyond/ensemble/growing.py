"""Growing one chain, from random candidates, towards the rows that the others get wrong."""

import math
from typing import NamedTuple

import numpy as np

from mcges.beyond.ensemble.member_counts import chance, count_cells, pooled_chance, split_cells
from mcges.beyond.left_out import HardRows, Rows, agreement
from mcges.compiled import kernel

LARGEST_TABLE = 2**22


class Growth(NamedTuple):
    longest: int
    n_tries: int
    """Candidates for each place in the chain."""
    patience: int
    """Features in a row that may fail to help, as some help only together."""
    most_bins: float
    least_gain: float


@kernel
def grow_chain(
    rows: Rows, ranks: np.ndarray, hard: HardRows, growth: Growth, table: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The chain's features, the state that it gives each of their bins, and the candidates tried.

    `ranks` places each feature's bins between 0 and 1. `table` is all zeros, and is left so.
    """
    np.random.seed(seed)
    unused = np.arange(len(rows.sizes))
    merges = np.zeros((growth.longest, ranks.shape[1]), np.int32)
    cells, margins = np.zeros(len(rows.y), np.int32), np.zeros(len(hard.rows))
    totals = count_cells(cells, 1, rows.y, rows.n_classes, rows.weights)
    best, length, n_tried = 0.0, 0, 0
    for level in range(growth.longest):
        score, states, n_states, margins, n_new = _best_link(
            rows, ranks, hard, growth, table, unused[level:], cells, totals, margins, merges[level]
        )
        n_tried += n_new
        if score > best + growth.least_gain:
            best, length = score, level + 1
        if n_states == 0 or level + 1 - length > growth.patience:
            break
        cells, _, n_cells = split_cells(cells, len(totals), states, n_states)
        totals = count_cells(cells, n_cells, rows.y, rows.n_classes, rows.weights)
    return unused[:length], merges[:length], n_tried


@kernel
def _best_link(
    rows: Rows,
    ranks: np.ndarray,
    hard: HardRows,
    growth: Growth,
    table: np.ndarray,
    unused: np.ndarray,
    cells: np.ndarray,
    totals: np.ndarray,
    margins: np.ndarray,
    best_merge: np.ndarray,
) -> tuple[float, np.ndarray, int, np.ndarray, int]:
    """Moves the best candidate to the front of `unused`. It has no states if there is none."""
    merge = np.zeros(len(best_merge), np.int32)
    best, best_at, best_size, best_states, best_margins, n_tried = -1e9, 0, 0, cells, margins, 0
    for attempt in range(growth.n_tries):
        at = attempt % len(unused)  # a number may come round again, with other cuts
        if attempt < len(unused):
            other = at + int(np.random.random() * (len(unused) - at))
            unused[at], unused[other] = unused[other], unused[at]
        feature = unused[at]
        states, n_states = rows.codes[feature], rows.sizes[feature]
        if rows.n_ordered[feature] > 2:
            states, n_states = _cut_at_random(rows, feature, ranks, growth.most_bins, merge)
        elif attempt >= len(unused):
            continue
        if n_states < 2 or totals.size * n_states > len(table):
            continue
        after = _margins_after(rows, hard, table, cells, totals, states, n_states, margins)
        score, n_tried = agreement(hard.gradients, after), n_tried + 1
        if score > best:
            best, best_at, best_size, best_states, best_margins = score, at, n_states, states, after
            for state in range(len(merge)):
                best_merge[state] = merge[state]
    unused[0], unused[best_at] = unused[best_at], unused[0]
    return best, best_states, best_size, best_margins, n_tried


@kernel
def _cut_at_random(
    rows: Rows, feature: int, ranks: np.ndarray, most_bins: float, merge: np.ndarray
) -> tuple[np.ndarray, int]:
    """Merge bins on a grid of random width and offset. Missing stays a state of its own."""
    n_steps, offset = most_bins ** np.random.random(), np.random.random()
    n_steps = n_steps if n_steps >= 2 else 1.0
    merge[0] = 0
    for state in range(1, rows.sizes[feature]):
        below, above = ranks[feature, state - 1], ranks[feature, state]
        crosses = int(below * n_steps + offset) < int(above * n_steps + offset)
        merge[state] = merge[state - 1] + (crosses or state == rows.n_ordered[feature])
    fine, states = rows.codes[feature], np.empty(len(rows.y), np.int32)
    for row in range(len(states)):
        states[row] = merge[np.uint32(fine[row])]
    return states, merge[rows.sizes[feature] - 1] + 1


@kernel(fastmath=True)
def _margins_after(
    rows: Rows,
    hard: HardRows,
    table: np.ndarray,
    cells: np.ndarray,
    totals: np.ndarray,
    states: np.ndarray,
    n_states: int,
    margins: np.ndarray,
) -> np.ndarray:
    """The hard rows' left-out log-odds against their rivals, once `states` joins the chain."""
    y, weights, last, width = rows.y, rows.weights, rows.n_classes, rows.n_classes + 1
    for row in range(len(y)):
        start = (cells[row] * n_states + states[row]) * width
        table[np.uint64(start + y[row])] += weights[row]
        table[np.uint64(start + last)] += weights[row]
    after = np.empty(len(margins))
    for at, row in enumerate(hard.rows):
        own, above, rival = rows.own[row], cells[row], hard.rivals[at]
        start = (above * n_states + states[row]) * width
        pooled = pooled_chance(table[start + last] - own, totals[above, last] - own, n_states)
        of_truth = chance(table[start + y[row]] - own, totals[above, y[row]] - own, pooled)
        of_rival = chance(table[start + rival], totals[above, rival], pooled)
        after[at] = margins[at] + math.log(of_truth / of_rival)
    if totals.size * n_states < 8 * len(y):
        table[: totals.size * n_states] = 0
        return after
    for row in range(len(y)):
        start = (cells[row] * n_states + states[row]) * width
        table[np.uint64(start + y[row])] = table[np.uint64(start + last)] = 0
    return after
