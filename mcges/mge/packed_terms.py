"""Predicting from packed trees, in a time that does not depend on the training rows.

This is the fast twin of count_tree.py, which counts those rows anew for each batch.
"""

import math
from collections.abc import Sequence

import numpy as np

from mcges.compiled import kernel
from mcges.counts.cells import ABSENT, refine
from mcges.mge.member import chance, pooled_chance
from mcges.mge.packed_tree import (
    PackedMember,
    PackedMembers,
    PackedTree,
    add_term,
    child_of,
    level_of,
    member_at,
)
from mcges.tables.encoding.column import UNSEEN

SCORES_AT_ONCE = 2**16  # so that they stay in the processor's cache


def add_scores(packs: Sequence[PackedMembers], codes: np.ndarray, total: np.ndarray) -> None:
    """Add each member's weight times log P(x | c), but for a constant in each row, to `total`."""
    step = max(SCORES_AT_ONCE // total.shape[1], 4096)
    for start in range(0, len(total), step):
        some = np.ascontiguousarray(codes[:, start : start + step])
        work, whole = np.empty((3, some.shape[1]), np.uint32), np.empty(some.shape[1], bool)
        has_gaps = (some == UNSEEN).any(axis=1)
        for pack in packs:
            _add_members(pack, some, has_gaps, whole, work, total[start : start + step])


@kernel(_nrt=False)  # for one row, counting references would take longer than the work
def _add_members(
    pack: PackedMembers,
    codes: np.ndarray,
    has_gaps: np.ndarray,
    whole: np.ndarray,
    work: np.ndarray,
    total: np.ndarray,
) -> None:
    n_rows = codes.shape[1]
    for at in range(len(pack.weights)):
        member = member_at(pack, at)
        whole[:] = True
        for feature in member.tree.levels[:, 0]:
            for row in range(n_rows if has_gaps[feature] else 0):
                whole[row] &= codes[feature, row] != UNSEEN
        if _add_whole_rows(member, codes, whole, work, total) < n_rows:
            _add_rows_with_gaps(member, codes, whole, total)


@kernel(_nrt=False)
def _add_whole_rows(
    member: PackedMember, codes: np.ndarray, whole: np.ndarray, work: np.ndarray, total: np.ndarray
) -> int:
    """Level by level over the rows still on the tree, so that no look-up waits for another."""
    tree, rows, nodes, terms = member.tree, work[0], work[1], work[2]
    nodes[:] = 0
    for level in range(member.n_top):
        feature, size, _, _ = level_of(tree, level)
        bins, merge = codes[feature], member.merges[member.first_bin[level] :]
        for row in range(len(bins)):
            nodes[row] = nodes[row] * size + merge[np.uint32(max(bins[row], 0))]
    n_whole, n_on = 0, 0
    for row in range(len(whole)):
        if whole[row]:
            cell, n_whole = nodes[row], n_whole + 1
            for c in range(total.shape[1]):
                total[row, c] += member.top_scores[cell, c]
            rows[np.uint64(n_on)], nodes[np.uint64(n_on)] = row, member.top_nodes[cell]
            n_on += member.top_nodes[cell] != ABSENT
    for level in range(member.n_top, len(tree.levels)):
        feature, size, first_word, first_node = level_of(tree, level)
        bins, merge, n_stay = codes[feature], member.merges[member.first_bin[level] :], 0
        for at in range(n_on):
            slot = (np.int64(nodes[at]) - first_node) * size + merge[np.uint32(bins[rows[at]])]
            found, node, base = child_of(tree.words, first_word, slot)
            to = np.uint64(n_stay)
            rows[to], nodes[to], terms[to] = rows[at], node, base + tree.terms[np.uint64(node)]
            n_stay += found
        n_on = n_stay
        for at in range(n_on):
            add_term(tree, terms[at], total, rows[at])
    return n_whole


@kernel
def _add_rows_with_gaps(
    member: PackedMember, codes: np.ndarray, whole: np.ndarray, total: np.ndarray
) -> None:
    """Rows with the same states are worked out once."""
    rows, n_levels, n_classes = np.flatnonzero(~whole), len(member.tree.levels), total.shape[1]
    states = np.empty((n_levels, len(rows)), np.int32)
    patterns, n_patterns = np.zeros(len(rows), np.uint32), np.int64(1)
    for level in range(n_levels):
        feature, size, _, _ = level_of(member.tree, level)
        for at, row in enumerate(rows):
            states[level, at] = member.merges[member.first_bin[level] + codes[feature, row]]
        n_patterns = refine(patterns, n_patterns, states[level] - np.int32(UNSEEN), size + 1)
    logs, done = np.empty((n_patterns, n_classes)), np.zeros(n_patterns, np.bool_)
    tables, path = np.empty((2, n_levels + 1, n_classes + 1)), np.empty((2, n_levels), np.int64)
    for at, pattern in enumerate(patterns):
        if not done[pattern]:
            done[pattern] = True
            _sum_out(member.tree, states[:, at], tables, path, logs[pattern])
        for c in range(n_classes):
            total[rows[at], c] += member.weight * logs[pattern, c]


@kernel(_nrt=False)
def _sum_out(
    tree: PackedTree, states: np.ndarray, tables: np.ndarray, path: np.ndarray, logs: np.ndarray
) -> None:
    """log P(known states | c), depth first. Off the tree, every state is equally likely."""
    counts, mass, nodes, tried = tables[0], tables[1], path[0], path[1]
    n_classes, n_levels = len(logs), len(states)
    while n_levels and states[n_levels - 1] == UNSEEN:
        n_levels -= 1  # these sum to one
    logs[:] = 0.0 if n_levels else 1.0
    mass[0, :], nodes[0], tried[0], level = 1.0, 0, 0, 0 if n_levels else -1
    _unpack(tree, 0, counts, 0)
    while level >= 0:
        _, size, first_word, first_node = level_of(tree, level)
        if tried[level] == (size if states[level] == UNSEEN else 1):
            level -= 1
            continue
        slot = (nodes[level] - first_node) * size + max(states[level], 0) + tried[level]
        found, node, base = child_of(tree.words, first_word, slot)
        tried[level] += 1
        _unpack(tree, base + tree.terms[node] if found else ABSENT, counts, level + 1)
        pooled = pooled_chance(counts[level + 1, n_classes], counts[level, n_classes], size)
        for c in range(n_classes):
            mass[level + 1, c] = mass[level, c] * chance(
                counts[level + 1, c], counts[level, c], pooled
            )
        if found and level + 1 < n_levels:
            level += 1
            nodes[level], tried[level] = node, 0
            continue
        ways = 1.0
        for later in range(level + 1, n_levels):
            ways *= 1 if states[later] == UNSEEN else tree.levels[later, 1]
        for c in range(n_classes):
            logs[c] += mass[level + 1, c] / ways
    for c in range(n_classes):
        logs[c] = math.log(logs[c])


@kernel(inline="always")
def _unpack(tree: PackedTree, term: int, counts: np.ndarray, row: int) -> None:
    counts[row, :] = 0
    if term != ABSENT:
        for entry in range(tree.first_entry[term], tree.first_entry[term + 1]):
            counts[row, tree.classes[entry]] = tree.counts[entry]
            counts[row, -1] += tree.counts[entry]
