"""Members' whole trees of counts, packed into a few bytes for each node.

With n[c] rows of class c at a node, N[c] at its parent and `pooled` its chance over all classes,
P(state | parents, c) is pooled * (n[c] / pooled + b) / (N[c] + b), where b is `BACK_OFF`. Along a
row's path each denominator can be moved up to the node that it counts. Then, but for a constant,
log P(x | c) is a sum with one *term* for each node met, and a class with no row there adds zero.
Deep nodes hold few rows, so their terms are short, and most of them are alike.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.counts.cells import ABSENT
from mcges.mge.count_tree import Chain, merge_of
from mcges.mge.member import BACK_OFF, pooled_chance

TOP_SCORES = 2**15  # the most numbers in a member's table of its first levels
SHELF_BYTES = 64_000_000  # joining copies the members, so only so many are joined at once

WORD = 64  # slots; a slot is one state of one node
MOST_TERMS = 2**16  # that `PackedTree.terms` can tell apart


class PackedMember(NamedTuple):
    """One member's packed tree, with its bins' states and a dense table of its first levels."""

    tree: PackedTree
    merges: np.ndarray
    """Level after level, each bin's state, with that of `UNSEEN` before the first bin's."""
    first_bin: np.ndarray
    top_scores: np.ndarray
    """The sum of the terms, for every combination of the states in the first levels."""
    top_nodes: np.ndarray
    """The node that each such combination reaches, or `ABSENT`."""
    n_top: int
    """How many levels those are."""
    weight: float

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """All of its arrays, in the order in which `member_at` reads them."""
        return (*self.tree, self.merges, self.first_bin, self.top_scores, self.top_nodes)


class PackedMembers(NamedTuple):
    """Several members with their arrays joined end to end, so that one kernel call serves all."""

    arrays: tuple[np.ndarray, ...]
    """Each of `PackedMember.arrays`, joined over the members."""
    starts: np.ndarray
    """Where each member's part of each array begins."""
    n_top: np.ndarray
    weights: np.ndarray


def pack_members(members: Iterable[PackedMember], budget: float) -> Iterator[PackedMembers]:
    """The first members, as far as they fit into `budget` bytes."""
    waiting: list[PackedMember] = []
    n_bytes = 0
    for member in members:
        n_bytes += sum(array.nbytes for array in member.arrays)
        if n_bytes > budget:
            break
        waiting.append(member)
        if n_bytes >= SHELF_BYTES:
            yield _joined(waiting)
            waiting, n_bytes, budget = [], 0, budget - n_bytes
    if waiting:
        yield _joined(waiting)


def _joined(members: list[PackedMember]) -> PackedMembers:
    parts = [member.arrays for member in members]
    lengths = [[0] * len(parts[0]), *([len(array) for array in arrays] for arrays in parts)]
    return PackedMembers(
        tuple(map(np.concatenate, zip(*parts, strict=True))),
        np.cumsum(lengths, axis=0),
        np.array([member.n_top for member in members]),
        np.array([member.weight for member in members]),
    )


@kernel(inline="always")
def member_at(pack: PackedMembers, at: int) -> PackedMember:
    """One member of a pack, as views of the joined arrays."""
    arrays, starts, ends = pack.arrays, pack.starts[at], pack.starts[at + 1]
    tree = PackedTree(
        arrays[0][starts[0] : ends[0]],
        arrays[1][starts[1] : ends[1]],
        arrays[2][starts[2] : ends[2]],
        arrays[3][starts[3] : ends[3]],
        arrays[4][starts[4] : ends[4]],
        arrays[5][starts[5] : ends[5]],
        arrays[6][starts[6] : ends[6]],
    )
    return PackedMember(
        tree,
        arrays[7][starts[7] : ends[7]],
        arrays[8][starts[8] : ends[8]],
        arrays[9][starts[9] : ends[9]],
        arrays[10][starts[10] : ends[10]],
        pack.n_top[at],
        pack.weights[at],
    )


def packed_member(
    chain: Chain, weight: float, node_codes: np.ndarray, counts: np.ndarray, n_classes: int
) -> PackedMember:
    """Count a member's whole tree from the training rows, and pack it."""
    tree = pack(chain, float(weight), node_codes, counts, n_classes)
    merges = [np.roll(merge_of(chain, level), 1) for level in range(len(chain.features))]
    first_bin = 1 + np.cumsum([0, *map(len, merges[:-1])])
    most_cells = min(TOP_SCORES // n_classes, len(tree.terms))
    n_top = int((np.cumprod(tree.levels[:, 1], dtype=float) <= most_cells).sum())
    scores, nodes = _top_tables(tree, n_top, n_classes)
    return PackedMember(
        tree, np.concatenate(merges), first_bin, scores, nodes, n_top, float(weight)
    )


@kernel
def _top_tables(tree: PackedTree, n_top: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    scores, nodes = np.zeros((1, n_classes)), np.zeros(1, np.int32)
    add_term(tree, 0, scores, 0)
    for level in range(n_top):
        _, size, first_word, first_node = level_of(tree, level)
        finer = np.empty((len(nodes) * size, n_classes))
        below = np.full(len(finer), ABSENT, np.int32)
        for cell in range(len(finer)):
            for c in range(n_classes):
                finer[cell, c] = scores[cell // size, c]
            if nodes[cell // size] != ABSENT:
                slot = (nodes[cell // size] - first_node) * size + cell % size
                found, node, base = child_of(tree.words, first_word, slot)
                if found:
                    below[cell] = node
                    add_term(tree, base + tree.terms[node], finer, cell)
        scores, nodes = finer, below
    return scores, nodes


class PackedTree(NamedTuple):
    """Nodes are numbered from the root, level by level, in the order of their slots."""

    levels: np.ndarray
    """A row for each: its feature, its number of states, its first word, and its parents' first
    node."""
    words: np.ndarray
    """Pairs: a bit for each slot that has a node; then the first such node in the low half, and in
    the high half the term from which these nodes' `terms` are counted."""
    terms: np.ndarray
    first_entry: np.ndarray
    """Where each term's classes, counts and scores begin."""
    classes: np.ndarray
    counts: np.ndarray
    scores: np.ndarray


class _Terms(NamedTuple):
    """The terms so far, in arrays with room for more."""

    first_entry: np.ndarray
    classes: np.ndarray
    counts: np.ndarray
    scores: np.ndarray
    parent_totals: np.ndarray
    recent: np.ndarray
    """The last term with each hash."""


class _Level(NamedTuple):
    """A level being packed. The rows are sorted by slot, and the last three are to be filled in."""

    y: np.ndarray
    weights: np.ndarray
    slot_ends: np.ndarray
    parent_totals: np.ndarray
    size: Any
    first_node: Any
    is_last: bool
    words: np.ndarray
    ends: np.ndarray
    totals: np.ndarray


@kernel(inline="always")
def level_of(tree: PackedTree, at: int) -> tuple[int, int, int, int]:
    """A level's feature, its number of states, its first word and its parents' first node."""
    return tree.levels[at, 0], tree.levels[at, 1], tree.levels[at, 2], tree.levels[at, 3]


@kernel(inline="always")
def add_term(tree: PackedTree, term: int, total: np.ndarray, row: int) -> None:
    """Add a term's score for each of its classes to `total[row]`."""
    for entry in range(tree.first_entry[term], tree.first_entry[np.uint32(term + 1)]):
        total[row, tree.classes[entry]] += tree.scores[entry]


@kernel(inline="always")
def child_of(words: np.ndarray, first_word: int, slot: int) -> tuple[Any, Any, Any]:
    """1 if the slot has a node, else 0; that node; and the term from which its own is counted."""
    at = np.uint64(first_word + (slot >> 6))
    bits, place = words[at, 0] << np.uint64(63 - (slot & 63)), np.int64(words[at, 1])
    return np.int64(bits >> np.uint64(63)), (place & 0xFFFFFFFF) + _ones(bits) - 1, place >> 32


@kernel(inline="always")
def _ones(bits: np.uint64) -> np.int64:
    """The compiler knows this way of counting bits, and makes one instruction of it."""
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def pack(
    chain: Chain, weight: float, node_codes: np.ndarray, weights: np.ndarray, n_classes: int
) -> PackedTree:
    """Level by level, with the rows sorted by node. The scores are multiplied by `weight`."""
    n_rows, n_levels, y = len(weights), len(chain.features), node_codes[-1]
    most, n_hashes = (n_levels + 1) * n_rows + 1, 2 ** min(int(math.log2(n_rows)) + 3, 16)
    first_entry, classes = np.empty(most, np.uint32), np.empty(most, np.uint32)
    counts, scores, parent_totals = np.empty(most), np.empty(most), np.empty(most)
    made = _Terms(first_entry, classes, counts, scores, parent_totals, np.zeros(n_hashes, np.int32))
    levels, words = np.empty((n_levels, 4), np.int64), np.zeros((0, 2), np.uint64)
    terms, rows = np.empty(most, np.uint16), np.arange(n_rows).astype(np.uint32)
    tally, ends, totals = np.zeros(n_classes), np.full(1, n_rows, np.uint32), np.empty(1)
    first_entry[0] = terms[0] = 0
    totals[0], _ = _write_counts(made, 0, y, weights, tally)
    for entry in range(first_entry[1]):
        scores[entry] = weight * math.log(BACK_OFF / (counts[entry] + BACK_OFF))
    n_nodes, n_terms = np.int64(1), np.int64(1)
    for level, feature in enumerate(chain.features):
        merge = merge_of(chain, level)
        size = np.int64(merge[-2] + 1)
        levels[level, 0], levels[level, 1] = feature, size
        levels[level, 2], levels[level, 3] = len(words), n_nodes - len(ends)
        rows, y, weights, slot_ends = _sorted(rows, y, weights, ends, node_codes[feature], merge)
        new_words = np.zeros((-(-len(slot_ends) // WORD), 2), np.uint64)
        given = (y, weights, slot_ends, totals, size, n_nodes, level == n_levels - 1)
        ends, totals = np.empty(n_rows, np.uint32), np.empty(n_rows)
        new = _Level(*given, new_words, ends, totals)
        n_new, n_terms = _number(made, new, terms, n_terms, weight, tally)
        words, ends, n_nodes = np.concatenate((words, new_words)), ends[:n_new], n_nodes + n_new
    n_entries = first_entry[n_terms]
    return PackedTree(
        levels,
        words,
        terms[:n_nodes].copy(),
        first_entry[: n_terms + 1].copy(),
        classes[:n_entries].copy(),
        counts[:n_entries].copy(),
        scores[:n_entries].copy(),
    )


@kernel
def _sorted(
    rows: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
    bins: np.ndarray,
    merge: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The rows, labels and weights sorted by slot, and where each slot's end."""
    size, node = merge[-2] + 1, 0
    slots: np.ndarray = np.empty(len(rows), np.uint32)
    for at, row in enumerate(rows):
        slots[at] = merge[np.uint32(bins[row])]
    places: np.ndarray = np.zeros(len(ends) * size + 1, np.uint32)
    for at in range(len(rows)):
        node += at == ends[np.uint64(node)]
        slots[at] += node * size
        places[np.uint32(slots[at] + 1)] += 1
    for slot in range(1, len(places)):
        places[slot] += places[slot - 1]
    new_rows, new_y, new_weights = np.empty_like(rows), np.empty_like(y), np.empty_like(weights)
    for at, slot in enumerate(slots):
        to = places[slot]
        new_rows[to], new_y[to], new_weights[to] = rows[at], y[at], weights[at]
        places[slot] += 1
    return new_rows, new_y, new_weights, places[:-1]


@kernel(_nrt=False)  # counting references to the arrays would take longer than the work
def _number(
    made: _Terms, level: _Level, terms: np.ndarray, n_terms: int, weight: float, tally: np.ndarray
) -> tuple[int, int]:
    """Fill in a level and its nodes' `terms`. Gives its number of nodes, and that of all terms."""
    y, weights, slot_ends, parent_totals, size, first_node, is_last, words, ends, totals = level
    base, start, n_nodes = n_terms, 0, 0
    for slot, end in enumerate(slot_ends):
        if slot % WORD == 0:
            base = base if n_terms - base <= MOST_TERMS - WORD else n_terms
            words[slot // WORD, 1] = base << 32 | first_node + n_nodes
        if end == start:
            continue
        above = made.parent_totals[n_terms] = parent_totals[slot // size]
        total, digest = _write_counts(made, n_terms, y[start:end], weights[start:end], tally)
        mixed = np.float64(digest + above * math.e).view(np.int64) >> 8  # without rounding noise
        key = (mixed * 0x2545F4914F6CDD1D >> 47) & (len(made.recent) - 1)
        if made.recent[key] < base or not _alike(made, made.recent[key], n_terms):
            pooled = pooled_chance(total, above, size)
            for entry in range(made.first_entry[n_terms], made.first_entry[n_terms + 1]):
                count = made.counts[entry]
                below = BACK_OFF if is_last else count + BACK_OFF
                made.scores[entry] = weight * math.log((count / pooled + BACK_OFF) / below)
            made.recent[key] = n_terms
            n_terms += 1
        words[slot // WORD, 0] |= np.uint64(1) << np.uint64(slot % WORD)
        terms[first_node + n_nodes] = made.recent[key] - base
        ends[n_nodes], totals[n_nodes] = end, total
        start, n_nodes = end, n_nodes + 1
    return n_nodes, n_terms


@kernel(inline="always")
def _write_counts(
    made: _Terms, term: int, y: np.ndarray, weights: np.ndarray, tally: np.ndarray
) -> tuple[float, float]:
    """List these rows' classes and counts as `term`. Gives their total, and a number to hash.

    `tally` is all zeros, and is left so.
    """
    first = end = np.int64(made.first_entry[term])
    for row, label in enumerate(y):
        made.classes[end] = label
        end += tally[label] == 0
        tally[label] += weights[row]
    total, digest = 0.0, 0.0
    for entry in range(first, end):
        c, at = made.classes[entry], entry
        while at > first and made.classes[at - 1] > c:  # in order, so that equal terms look alike
            made.classes[at], made.counts[at] = made.classes[at - 1], made.counts[at - 1]
            at -= 1
        made.classes[at], made.counts[at] = c, tally[c]
        total, digest, tally[c] = total + tally[c], digest + tally[c] / (c + math.pi), 0
    made.first_entry[term + 1] = end
    return total, digest


@kernel(inline="always")
def _alike(made: _Terms, one: int, other: int) -> bool:
    first, second = np.int64(made.first_entry[one]), np.int64(made.first_entry[other])
    n_entries = made.first_entry[one + 1] - first
    same = made.parent_totals[one] == made.parent_totals[other]
    same &= made.first_entry[other + 1] - second == n_entries
    for at in range(n_entries if same else 0):
        same &= made.classes[first + at] == made.classes[second + at]
        same &= made.counts[first + at] == made.counts[second + at]
    return same
