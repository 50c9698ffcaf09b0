"""One member's terms for new rows, from counting the training rows as far as those rows need.

The combinations that training met form a tree, with a level per feature. Off that tree every state
is equally likely, so all paths that leave it can be carried as one: summing out never costs more
than a look at each node's states.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.counts.cells import ABSENT, refine
from mcges.mge.member import Member, chance, count_cells, pooled_chance, split_cells
from mcges.tables.encoding.column import UNSEEN

ANYWHERE = -2  # the cell of a row that has passed an unseen state


@kernel(fastmath=True)
def add_log_likelihoods(
    tree: CountTree, codes: np.ndarray, weight: float, total: np.ndarray
) -> None:
    """Add `weight` times log P(x | c) to `total`. `codes` may stop before the last level."""
    rows, place_of = _distinct_rows(tree, codes)
    logs = _log_likelihoods(tree, codes, rows, total.shape[1])
    for row, place in enumerate(place_of):
        for c in range(total.shape[1]):
            total[row, c] += weight * logs[place, c]


@kernel
def _distinct_rows(tree: CountTree, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that must be worked out, and which of them stands for each row.

    Complete rows that end at the same branch, or leave the tree by it, are equally likely.
    """
    n_rows, first_child, children = codes.shape[1], tree.first_child, tree.children
    nodes, slots = np.zeros(n_rows, np.int64), np.zeros(n_rows, np.int64)
    for states in codes:
        for row, state in enumerate(states):
            if state == UNSEEN:
                nodes[row] = slots[row] = ABSENT
            elif nodes[row] != ABSENT:
                slots[row] = first_child[nodes[row]] + state
                nodes[row] = children[slots[row]]
    incomplete = np.flatnonzero(slots == ABSENT)
    for at, number in enumerate(_patterns(tree, codes, incomplete)):
        slots[incomplete[at]] = len(children) + np.int64(number)
    place_at = np.full(len(children) + len(incomplete), ABSENT, np.int64)
    rows, place_of, n_distinct = np.empty(n_rows, np.int64), np.empty(n_rows, np.uint64), 0
    for row, slot in enumerate(slots):
        if place_at[slot] == ABSENT:
            rows[n_distinct], place_at[slot] = row, n_distinct
            n_distinct += 1
        place_of[row] = place_at[slot]
    return rows[:n_distinct], place_of


@kernel
def _patterns(tree: CountTree, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A number below `len(rows)` for each of `rows`, shared by those with the same states."""
    numbers, n_numbers = np.zeros(len(rows), np.uint32), np.int64(1)
    states = np.empty(len(rows), np.int32)
    for level in range(len(codes) if len(rows) else 0):
        for at, row in enumerate(rows):
            states[at] = codes[level, row] - UNSEEN
        n_numbers = refine(numbers, n_numbers, states, tree.sizes[level] + 1)
    return numbers


@kernel(fastmath=True)
def _log_likelihoods(
    tree: CountTree, codes: np.ndarray, rows: np.ndarray, n_classes: int
) -> np.ndarray:
    sizes, counts, first_child, children = tree
    logs = np.empty((len(rows), n_classes))
    mass, reached = np.empty((len(counts), n_classes)), np.empty(len(counts), np.int64)
    mass[0, :], reached[0] = 1, 0
    off_tree = np.empty(n_classes)
    for place, row in enumerate(rows):
        n_levels = len(codes)
        while n_levels and codes[n_levels - 1, row] == UNSEEN:
            n_levels -= 1  # these sum to one
        off_tree[:] = 0
        start, stop = 0, 1
        for level in range(n_levels):
            state, size, n_reached = codes[level, row], sizes[level], stop
            low, high = (0, size) if state == UNSEEN else (state, state + 1)
            for c in range(n_classes):
                off_tree[c] *= (high - low) / size
            for at in range(start, stop):
                node, n_absent = reached[at], 0
                for slot in range(first_child[node] + low, first_child[node] + high):
                    child = children[slot]
                    if child == ABSENT:
                        n_absent += 1
                        continue
                    pooled = pooled_chance(counts[child, n_classes], counts[node, n_classes], size)
                    for c in range(n_classes):
                        mass[child, c] = mass[node, c] * chance(
                            counts[child, c], counts[node, c], pooled
                        )
                    reached[n_reached] = child
                    n_reached += 1
                if n_absent:
                    pooled = pooled_chance(0.0, counts[node, n_classes], size)
                    for c in range(n_classes):
                        off_tree[c] += (
                            n_absent * mass[node, c] * chance(0.0, counts[node, c], pooled)
                        )
            start, stop = stop, n_reached
        for c in range(n_classes):
            likelihood = off_tree[c]
            for at in range(start, stop):
                likelihood += mass[reached[at], c]
            logs[place, c] = math.log(likelihood)
    return logs


class Chain(NamedTuple):
    """A `Member` as arrays, for the kernels."""

    features: np.ndarray
    n_bins: np.ndarray
    first_start: np.ndarray
    """Where in `starts` each level's begin. A level with none keeps all its bins."""
    starts: np.ndarray


class CountTree(NamedTuple):
    """Nodes are numbered level by level from the root."""

    sizes: np.ndarray
    counts: np.ndarray
    first_child: np.ndarray
    """Where in `children` each node's states begin."""
    children: np.ndarray


def chain_of(member: Member, sizes: Sequence[int]) -> Chain:
    """The member as arrays. `sizes` has each feature's number of bins."""
    starts = [bins or () for bins in member.starts]
    return Chain(
        np.array(member.features, np.int64),
        np.array([sizes[feature] for feature in member.features], np.int64),
        np.array([0, *accumulate(map(len, starts))], np.int64),
        np.array([start for bins in starts for start in bins], np.int64),
    )


@kernel
def count_tree(
    chain: Chain, node_codes: np.ndarray, weights: np.ndarray, n_classes: int, codes: np.ndarray
) -> tuple[CountTree, np.ndarray]:
    """The branches that the rows in `codes` can enter, and those rows in the chain's states."""
    n_levels, n_asked = len(chain.features), codes.shape[1]
    sizes, asked = np.empty(n_levels, np.int64), np.empty((n_levels, n_asked), np.int32)
    rows, y, weights = np.arange(len(weights)), node_codes[-1].copy(), weights.copy()
    cells, entered = np.zeros(len(y), np.int32), np.zeros(n_asked, np.int32)
    n_cells = np.int64(1)  # a literal would compile each callee a second time
    counts, numbers = [count_cells(cells, n_cells, y, n_classes, weights)], [cells[:0]]
    states = np.empty(len(y), np.int32)
    for level, feature in enumerate(chain.features):
        merge = merge_of(chain, level)
        size = sizes[level] = merge[-2] + 1
        for row in range(n_asked):
            asked[level, row] = merge[codes[feature, row]]
        wanted, n_kept = _wanted(entered, n_cells, asked[level], size), 0
        for at in range(len(cells)):
            state = merge[np.uint32(node_codes[feature, np.uint64(rows[at])])]
            to = np.uint64(n_kept)
            n_kept += wanted[np.uint32(cells[at]), np.uint32(state)]
            rows[to], y[to], weights[to] = rows[at], y[at], weights[at]
            cells[to], states[to] = cells[at], state
        cells, finer, n_cells = split_cells(cells[:n_kept], n_cells, states, size)
        counts.append(count_cells(cells, n_cells, y, n_classes, weights))
        numbers.append(finer)
        _descend(entered, finer, asked[level], size)
    return _joined(sizes, counts, numbers), asked


@kernel
def merge_of(chain: Chain, level: int) -> np.ndarray:
    """Each bin's state. The last entry is the one that `UNSEEN` indexes."""
    merge = np.full(chain.n_bins[level] + 1, UNSEEN, np.int32)
    starts = chain.starts[chain.first_start[level] : chain.first_start[level + 1]]
    state = -1
    for at in range(len(merge) - 1):
        state += len(starts) == 0 or (state + 1 < len(starts) and starts[state + 1] == at)
        merge[at] = state
    return merge


@kernel
def _wanted(entered: np.ndarray, n_cells: int, asked: np.ndarray, size: int) -> np.ndarray:
    """Which pairs of a cell and a state some row can enter."""
    # The last row stands for every cell, and the last column for every state.
    marked = np.zeros((n_cells + 1, size + 1), np.bool_)
    for row, cell in enumerate(entered):
        if cell != ABSENT:
            marked[n_cells if cell == ANYWHERE else cell, asked[row]] = True
    for cell in range(n_cells):
        for state in range(size):
            marked[cell, state] |= marked[cell, -1] | marked[-1, state] | marked[-1, -1]
    return marked


@kernel
def _descend(entered: np.ndarray, numbers: np.ndarray, asked: np.ndarray, size: int) -> None:
    for row, cell in enumerate(entered):
        if cell >= 0:
            entered[row] = ANYWHERE if asked[row] == UNSEEN else numbers[cell * size + asked[row]]


@kernel
def _joined(sizes: np.ndarray, counts: list[np.ndarray], numbers: list[np.ndarray]) -> CountTree:
    """`numbers[level]` gives the row of `counts[level]` for each state of each cell above."""
    n_nodes, n_slots, width = 0, 0, counts[0].shape[1]
    for level in range(len(counts)):
        n_nodes, n_slots = n_nodes + len(counts[level]), n_slots + len(numbers[level])
    all_counts, first_child = np.empty((n_nodes, width)), np.empty(n_nodes, np.int64)
    children, node, slot = np.empty(n_slots, np.int64), 0, 0
    for level, table in enumerate(counts):
        for number in numbers[level]:
            children[slot] = ABSENT if number == ABSENT else node + number
            slot += 1
        size = sizes[level] if level < len(sizes) else 0
        for cell in range(len(table)):
            first_child[node] = slot + cell * size
            for c in range(width):
                all_counts[node, c] = table[cell, c]
            node += 1
    return CountTree(sizes, all_counts, first_child, children)
