"""A pool's members, packed and laid end to end, so that one call of a kernel serves many."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mcges.beyond.ensemble.count_tree import Chain, merge_of
from mcges.beyond.ensemble.packed_tree import PackedTree, add_term, child_of, level_of, pack
from mcges.compiled import kernel
from mcges.counts.cells import ABSENT

TOP_SCORES = 2**15  # the most numbers in a member's table of its first levels
SHELF_BYTES = 64_000_000  # joining copies the members, so only so many are joined at once


class PackedMember(NamedTuple):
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
        return (*self.tree, self.merges, self.first_bin, self.top_scores, self.top_nodes)


class Shelf(NamedTuple):
    arrays: tuple[np.ndarray, ...]
    """Each of `PackedMember.arrays`, joined over the members."""
    starts: np.ndarray
    """Where each member's part of each array begins."""
    n_top: np.ndarray
    weights: np.ndarray


def shelves_of(members: Iterable[PackedMember], budget: float) -> Iterator[Shelf]:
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


def _joined(members: list[PackedMember]) -> Shelf:
    parts = [member.arrays for member in members]
    lengths = [[0] * len(parts[0]), *([len(array) for array in arrays] for arrays in parts)]
    return Shelf(
        tuple(map(np.concatenate, zip(*parts, strict=True))),
        np.cumsum(lengths, axis=0),
        np.array([member.n_top for member in members]),
        np.array([member.weight for member in members]),
    )


@kernel(inline="always")
def member_at(shelf: Shelf, at: int) -> PackedMember:
    arrays, starts, ends = shelf.arrays, shelf.starts[at], shelf.starts[at + 1]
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
        shelf.n_top[at],
        shelf.weights[at],
    )


def packed_member(
    chain: Chain, weight: float, node_codes: np.ndarray, counts: np.ndarray, n_classes: int
) -> PackedMember:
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
