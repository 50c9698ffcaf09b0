"""A library of subtrees: the nodes and splits seen so far, and the sum over all their assemblies.

What can grow at a node depends only on its rows and its depth. So a split that was seen once at a
node can be combined with everything seen under either branch, and a few thousand entries stand for
a vast number of trees. Their weights are summed as Sullivan, Tiwari, Thrun and Piech (2023) sum
those of all trees. A split that is not in the library counts as if its branches were leaves.
"""

from math import expm1, log
from typing import NamedTuple

import numpy as np
from numba import int64

from mcges.graph.bitsets import lean_kernel
from mcges.posterior.trees.lookahead import Options, guessed_leaf, log_sum, look_ahead
from mcges.posterior.trees.preorder import LEAF, Scratch, child, enter
from mcges.posterior.trees.row_sets import (
    Arrays,
    count_allowed,
    count_features,
    large_kernel,
    shared_weight,
)

ROOT, ABSENT = 0, -1
ENTRY = np.dtype(
    [
        ("key", np.uint64),
        ("own", np.float64),  # the log weight of a node as a leaf, or the log prior of a split
        ("total", np.float64),  # the log of the summed weights of the subtrees that start here
        ("split", np.int32),  # LEAF for a node
        ("alike", np.int32),  # how many splits, from `split` on, divide the rows in this way
        ("node", np.int32),  # a split's own node, and the nodes of its two branches
        ("yes", np.int32),
        ("no", np.int32),
        ("next", np.int32),  # links a node to its splits
        ("depth", np.int64),
    ]
)


class Library(NamedTuple):
    entries: np.ndarray
    slots: np.ndarray  # a hash table of the entries' positions, at most half full
    used: np.ndarray  # holds the number of entries in use


def new_library(capacity: int, entries: np.ndarray | None = None) -> Library:
    """`capacity` is a power of 2."""
    slots = np.full(2 * capacity, ABSENT, np.int32)
    library = Library(np.zeros(capacity, ENTRY), slots, np.zeros(1, np.int64))
    if entries is not None:
        library.used[0], library.entries[: len(entries)] = len(entries), entries
        _fill_slots(library)
    return library


def sum_up(library: Library) -> None:
    """Pass what has been found under each node on to every split that leads to it."""
    entries = library.entries[: library.used[0]]
    _update_all(entries, np.argsort(-entries["depth"].astype(np.int8), kind="stable"))


@lean_kernel
def find_node(library: Library, rows: np.ndarray, depth: int) -> int:
    return int64(library.slots[_slot(library, _node_key(rows, depth))])


@lean_kernel
def find_split(data: Arrays, library: Library, node: int, split: int, yes: np.ndarray) -> int:
    """The entry of a node's split, whose yes branch has the rows `yes`."""
    if node == ABSENT or library.entries[node]["next"] == ABSENT:
        return ABSENT
    return int64(library.slots[_slot(library, _split_key(data, node, split, yes))])


@lean_kernel
def add_node(library: Library, rows: np.ndarray, depth: int, leaf: float, total: float) -> int:
    return _append(library, _node_key(rows, depth), LEAF, depth, leaf, total)


@large_kernel
def store_draft(
    data: Arrays, library: Library, length: int, scratch: Scratch, options: Options
) -> None:
    """Add a whole tree, and update the sums along it. A split over two new leaves adds nothing."""
    draft = scratch.draft
    for at in range(len(data.all_rows)):
        scratch.rows[0, 0, at] = data.all_rows[at]
    for at in range(length):
        rows, split = scratch.rows[enter(data, scratch, at)], int64(draft[at]["split"])
        draft[at]["entry"] = ABSENT
        if split == LEAF:
            continue
        depth = int64(draft[at]["depth"])
        yes, no = scratch.rows[depth + 1, 0], scratch.rows[depth + 1, 1]
        node = _stored_node(data, library, rows, depth, options)
        entry = find_split(data, library, node, split, yes)
        deeper = draft[at + 1]["split"] != LEAF or draft[child(draft, at, 1)]["split"] != LEAF
        if entry == ABSENT and (deeper or find_node(library, yes, depth + 1) != ABSENT):
            entry = _add_split(data, library, node, split, rows, yes, no, options)
        draft[at]["entry"] = entry
    for at in range(length - 1, -1, -1):
        if draft[at]["entry"] != ABSENT:
            _update(library.entries, draft[at]["entry"])


@large_kernel
def _stored_node(
    data: Arrays, library: Library, rows: np.ndarray, depth: int, options: Options
) -> int:
    node = find_node(library, rows, depth)
    if node != ABSENT:
        return node
    _, leaf, total = look_ahead(data, rows, depth, options)
    return add_node(library, rows, depth, leaf, total)


@lean_kernel
def _add_split(
    data: Arrays,
    library: Library,
    node: int,
    split: int,
    rows: np.ndarray,
    yes: np.ndarray,
    no: np.ndarray,
    options: Options,
) -> int:
    """It starts with the weight that it already has in its node's total."""
    entries, size = library.entries, shared_weight(data, rows, rows)
    depth, (first, end) = entries[node]["depth"], _alike_splits(data, rows, split)
    n_features = count_features(data, rows, size, len(data.first_runs))
    n_splits = count_allowed(data, rows, size, data.feature_of[split])
    prior = log(data.split_chances[depth] * (end - first) / (n_features * n_splits))
    leaves = guessed_leaf(data, yes, depth + 1, options)
    leaves += guessed_leaf(data, no, depth + 1, options)
    key = _split_key(data, node, split, yes)
    position = _append(library, key, first, depth, prior, prior + leaves)
    entry = entries[position]
    entry["alike"], entry["node"] = end - first, node
    entry["yes"] = _stored_node(data, library, yes, depth + 1, options)
    entry["no"] = _stored_node(data, library, no, depth + 1, options)
    entry["next"], entries[node]["next"] = entries[node]["next"], position
    return position


@lean_kernel
def _update(entries: np.ndarray, position: int) -> None:
    """Raise a split's total to what is now known of its branches, and its node's by as much."""
    entry = entries[position]
    total = entry["own"] + entries[entry["yes"]]["total"] + entries[entry["no"]]["total"]
    if total > entry["total"]:
        node = entries[entry["node"]]
        node["total"] = log_sum(node["total"], total + log(-expm1(entry["total"] - total)))
        entry["total"] = total


@lean_kernel
def _update_all(entries: np.ndarray, deepest_first: np.ndarray) -> None:
    for position in deepest_first:
        if entries[position]["split"] != LEAF:
            _update(entries, position)


@lean_kernel
def _alike_splits(data: Arrays, rows: np.ndarray, split: int) -> tuple[int, int]:
    run, first, end = data.run_of[split], split, split + 1
    while first > data.run_starts[run] and _alike(data, rows, split, first - 1):
        first -= 1
    while end < data.run_starts[run + 1] and _alike(data, rows, split, end):
        end += 1
    return first, end


@lean_kernel
def _alike(data: Arrays, rows: np.ndarray, split: int, other: int) -> bool:
    differing, one, two = np.uint64(0), data.yes_rows[split], data.yes_rows[other]
    for at in range(len(rows)):
        differing |= rows[at] & (one[at] ^ two[at])
    return bool(differing == 0)


@lean_kernel
def _append(
    library: Library, key: np.uint64, split: int, depth: int, own: float, total: float
) -> int:
    position = library.slots[_slot(library, key)] = library.used[0]
    library.used[0] += 1
    entry = library.entries[position]
    entry["key"], entry["split"], entry["depth"] = key, split, depth
    entry["own"], entry["total"], entry["next"] = own, total, ABSENT
    return position


@lean_kernel
def _fill_slots(library: Library) -> None:
    for position in range(library.used[0]):
        library.slots[_slot(library, library.entries[position]["key"])] = position


@lean_kernel
def _slot(library: Library, key: np.uint64) -> int:
    """Where the key is, or would go."""
    last = len(library.slots) - 1
    slot = int64(key & np.uint64(last))
    while library.slots[slot] != ABSENT and library.entries[library.slots[slot]]["key"] != key:
        slot = (slot + 1) & last
    return slot


@lean_kernel
def _node_key(rows: np.ndarray, depth: int) -> np.uint64:
    """Two nodes share a key by accident about once in 10**19 pairs."""
    key = scrambled(np.uint64(depth))
    for at in range(len(rows)):
        key += scrambled(rows[at] + np.uint64(at + 1) * np.uint64(0x9E3779B97F4A7C15))
    return key


@lean_kernel
def _split_key(data: Arrays, node: int, split: int, yes: np.ndarray) -> np.uint64:
    """The splits of one run that divide the node's rows alike share it."""
    return _node_key(yes, (node + 1) << 32 | data.run_of[split])


@lean_kernel
def scrambled(word: np.uint64) -> np.uint64:
    """The last step of the SplitMix64 generator."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
