"""One chain's terms for new rows, with unseen values summed out exactly.

The combinations that training met form a tree, with a level per feature. Off that tree every state
is equally likely, so all paths that leave it can be carried as one: summing out never costs more
than a look at each node's states.
"""

import math

import numpy as np

from mcges.beyond.ensemble.count_tree import CountTree
from mcges.beyond.ensemble.member_counts import chance, pooled_chance
from mcges.compiled import kernel
from mcges.counts.cells import ABSENT, refine
from mcges.tables.encoding.column import UNSEEN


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
