"""The boosted part of the pool: trees that are each a small table over a few cut features.

A tree's evidence is its mean over the training rows that agree with the known splits, less its
mean over all. So an unseen value is averaged out, and a row with nothing known gets none.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from mcges.compiled import kernel
from mcges.mge.growing import Grown
from mcges.mge.records import features_from, numbers_from, packed, positions_from
from mcges.model.schema import Schema
from mcges.tables.encoding.column import UNSEEN

DEEPEST = 8
ROWS_AT_ONCE = 4096  # so that their ranks stay in the processor's cache
LEAST_SHARE = 1e-9  # lets a branch that no training row took have a mean


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees of one depth, with the orders of states that they cut."""

    features: tuple[int, ...]
    """Of each order."""
    ranks: tuple[np.ndarray, ...]
    """For each order, by state."""
    grown: Grown

    def evidence(self, codes: np.ndarray) -> np.ndarray:
        """[row, class], for `codes` as [feature, row]."""
        total = np.zeros((codes.shape[1], self.grown.leaves.shape[2]))
        for rows, ranks in self._ranked(codes):
            add_evidence(self.grown, *self._nodes, ranks, total[rows])
        return for_each_class(total)

    def parts(self, codes: np.ndarray) -> np.ndarray:
        """[feature, row, class]: what each split changes in a tree's mean, summed by feature."""
        parts = np.zeros((*codes.shape, self.grown.leaves.shape[2]))
        for rows, ranks in self._ranked(codes):
            some = parts[:, rows].copy()
            add_parts(self.grown, *self._nodes, ranks, np.array(self.features), some)
            parts[:, rows] = some
        return for_each_class(parts)

    def strengths(self) -> Iterator[tuple[tuple[int, ...], float]]:
        """Each tree's features, from the first split on, and the mean size of its evidence."""
        orders, _, leaves, shares = self.grown
        sizes = (abs(leaves - self._nodes[0][:, 1:2]).max(axis=2) * shares).sum(axis=1)
        for nodes, size in zip(np.array(self.features)[orders].tolist(), sizes, strict=True):
            yield tuple(dict.fromkeys(nodes)), float(size)

    @cached_property
    def _nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's mean and share. The root is 1, and node n has the children 2n and 2n + 1."""
        means, shares = [self.grown.leaves], [self.grown.shares + LEAST_SHARE]
        while shares[0].shape[1] > 1:
            sums = means[0] * shares[0][..., None]
            shares.insert(0, shares[0][:, ::2] + shares[0][:, 1::2])
            means.insert(0, (sums[:, ::2] + sums[:, 1::2]) / shares[0][..., None])
        return np.concatenate([means[0], *means], 1), np.concatenate([shares[0], *shares], 1)

    @cached_property
    def _lookup(self) -> tuple[np.ndarray, np.ndarray]:
        """All ranks in one array, each order's after an `UNSEEN`, and where each order's begin."""
        joined = np.concatenate([np.append(UNSEEN, ranks) for ranks in self.ranks])
        sizes = np.array([len(ranks) for ranks in self.ranks])
        return joined.astype(np.int32), (np.cumsum(sizes + 1) - sizes)[:, None]

    def _ranked(self, codes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        joined, starts = self._lookup
        for start in range(0, codes.shape[1], ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            yield rows, joined.take(codes[list(self.features), rows] + starts)

    def to_record(self) -> dict[str, Any]:
        """The trees for a model file."""
        return {
            "features": list(self.features),
            "ranks": [ranks.tolist() for ranks in self.ranks],
            "depth": self.grown.orders.shape[1],
            "orders": self.grown.orders.ravel().tolist(),
            "cuts": self.grown.cuts.ravel().tolist(),
            "leaves": packed(self.grown.leaves, "<f2"),
            "shares": packed(self.grown.shares, "<f2"),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> Self:
        """Raises ValueError, TypeError or LookupError for a damaged record."""
        features, depth = features_from(record["features"], schema), record["depth"]
        ranks = tuple(
            positions_from(given, schema.sizes[node], 2**16)
            for node, given in zip(features, record["ranks"], strict=True)
        )
        if type(depth) is not int or not 0 < depth <= min(DEEPEST, len(record["orders"])):
            raise ValueError("the trees' depth is not valid")
        n_trees, n_classes = len(record["orders"]) // depth, len(schema.classes)
        orders = positions_from(record["orders"], n_trees * depth, len(features))
        cuts = positions_from(record["cuts"], n_trees * depth, 2**16)
        shape = [n_trees, 2**depth, 1 if n_classes == 2 else n_classes]
        leaves = numbers_from(record["leaves"], "<f2", shape)
        shares = numbers_from(record["shares"], "<f2", shape[:2])
        if shares.min() < 0:
            raise ValueError("the leaves' shares are not valid")
        splits = orders.reshape(-1, depth), cuts.reshape(-1, depth)
        return cls(features, ranks, Grown(*splits, leaves, shares))


def pooled_trees(bags: Sequence[Trees], weight: float) -> Trees:
    """Their sum times `weight`, with each order that is used once, rounded as a file is."""
    numbers: dict[tuple[int, bytes], int] = {}
    renumbered = []
    for bag in bags:
        new = np.zeros(len(bag.features), np.int64)
        for order in np.unique(bag.grown.orders):
            key = bag.features[order], bag.ranks[order].astype(np.uint16).tobytes()
            new[order] = numbers.setdefault(key, len(numbers))
        renumbered.append(bag.grown._replace(orders=new[bag.grown.orders]))
    orders, cuts, leaves, shares = map(np.concatenate, zip(*renumbered, strict=True))
    leaves, shares = (each.astype(np.float16).astype(float) for each in (weight * leaves, shares))
    ranks = tuple(np.frombuffer(ranks, np.uint16).astype(np.int64) for _, ranks in numbers)
    return Trees(tuple(node for node, _ in numbers), ranks, Grown(orders, cuts, leaves, shares))


def for_each_class(scores: np.ndarray) -> np.ndarray:
    """Two classes have one score: the log-odds of the second."""
    return np.concatenate([np.zeros_like(scores), scores], -1) if scores.shape[-1] == 1 else scores


@kernel
def add_evidence(
    grown: Grown, means: np.ndarray, shares: np.ndarray, ranks: np.ndarray, total: np.ndarray
) -> None:
    """Add every tree's evidence to [row, score]. `ranks` is [order, row]."""
    nodes, gaps = np.empty(len(total), np.uint32), np.empty(len(total), np.uint32)
    for tree in range(len(means)):
        nodes[:], gaps[:] = 1, 0
        for level in range(grown.orders.shape[1]):
            _descend(ranks, grown.orders[tree, level], grown.cuts[tree, level], nodes, gaps)
        for row in range(len(total)):
            for c in range(total.shape[1]):
                mean = means[tree, nodes[row], c]
                if gaps[row]:
                    mean = _mean(means, shares, tree, nodes[row], gaps[row], c)
                total[row, c] += mean - means[tree, 1, c]


@kernel
def add_parts(
    grown: Grown,
    means: np.ndarray,
    shares: np.ndarray,
    ranks: np.ndarray,
    features: np.ndarray,
    parts: np.ndarray,
) -> None:
    """Add to [feature, row, score] the change that each known split makes in its tree's mean."""
    _, n_rows, width = parts.shape
    nodes, gaps = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    for tree in range(len(means)):
        nodes[:], gaps[:] = 1, 0
        for level, order in enumerate(grown.orders[tree]):
            _descend(ranks, order, grown.cuts[tree, level], nodes, gaps)
            part = parts[features[order]]
            for row in range(n_rows):
                node, gap = nodes[row], gaps[row]
                for c in range(0 if gap & 1 else width):
                    if gap:
                        part[row, c] += _mean(means, shares, tree, node, gap, c)
                        part[row, c] -= _mean(means, shares, tree, node >> 1, gap >> 1, c)
                    else:
                        part[row, c] += means[tree, node, c] - means[tree, node >> 1, c]


@kernel(inline="always")
def _descend(ranks: np.ndarray, order: int, cut: int, nodes: np.ndarray, gaps: np.ndarray) -> None:
    """An unseen value goes down, and sets that level's bit in `gaps`."""
    for row in range(len(nodes)):
        nodes[row] = 2 * nodes[row] + (ranks[order, row] > cut)
        gaps[row] = 2 * gaps[row] + (ranks[order, row] == UNSEEN)


@kernel(_nrt=False)
def _mean(means: np.ndarray, shares: np.ndarray, tree: int, node: int, gaps: int, c: int) -> float:
    """Over the nodes that differ from `node` only in the bits of `gaps`."""
    total, share, bits = 0.0, 0.0, np.int64(gaps)
    while True:
        total += shares[tree, node + bits] * means[tree, node + bits, c]
        share += shares[tree, node + bits]
        if bits == 0:
            return total / share
        bits = (bits - 1) & gaps
