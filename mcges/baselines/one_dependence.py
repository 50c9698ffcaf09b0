"""AODE's networks. All their tables come from the counts of pairs, so one kernel scores them."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from mcges.compiled import kernel
from mcges.counts.cells import first_states, fits_pairs
from mcges.model.base import Model
from mcges.model.family import Family
from mcges.model.mixture import Mixture
from mcges.model.network import Network
from mcges.model.schema import Schema
from mcges.tables.encoding.column import UNSEEN

SAFE_PRODUCT = 1e200  # a product beyond this, or below its inverse, is redone in logarithms


class PairCounts(NamedTuple):
    """[parent, child]. A feature as its own parent stands for its table as the super-parent."""

    counts: np.ndarray  # as `count_pairs` gives them
    pseudo_counts: np.ndarray
    class_pseudo_count: float
    class_totals: np.ndarray | None = None  # which released pickles lack

    @property
    def class_counts(self) -> np.ndarray:
        """Each class's weight. A feature's own counts fall short of it, if it has missing cells."""
        if self.class_totals is not None:
            return self.class_totals
        return self.counts.diagonal().sum(axis=1) / len(self.pseudo_counts)


def parents_in(super_parent: int, node: int, class_node: int) -> tuple[int, ...]:
    """The parents of `node` in the member network that is built around `super_parent`."""
    if node == class_node:
        return ()
    return (class_node,) if node == super_parent else (super_parent, class_node)


class OneDependenceMixture(Mixture):
    """It is given its `members` or its `pairs`, and makes the other when that is asked for."""

    @classmethod
    def of_pairs(cls, schema: Schema, pairs: PairCounts) -> Self:
        """The model from its counts of pairs alone, with equal weights for the members."""
        model = cls.__new__(cls)
        Model.__init__(model, schema)
        model.pairs, model.weights = pairs, np.full(schema.class_node, 1 / schema.class_node)
        return model

    @cached_property
    def members(self) -> tuple[Network, ...]:  # type: ignore[override]
        """One network for each feature as the super-parent, built on first use."""
        n = self.schema.class_node
        return tuple(
            Network(self.schema, [self._family(parent, child) for child in range(n + 1)])
            for parent in range(n)
        )

    def _family(self, parent: int, child: int) -> Family:
        assert self.pairs is not None
        counts, pseudo_counts, class_pseudo_count, _ = self.pairs
        n = self.schema.class_node
        if child == n:
            cells = np.empty((0, 1), np.int32)
            return Family(n, (), (), (), class_pseudo_count, cells, self.pairs.class_counts[None])
        block = counts[self._spans[parent], self._spans[child]]
        features = (child,) if child == parent else (parent, child)
        block = block.sum(axis=0) if child == parent else block
        occurs = np.asarray(block.any(axis=-1))
        cells, added = np.array(occurs.nonzero(), np.int32), pseudo_counts.item(parent, child)
        parents = parents_in(parent, child, n)
        return Family(child, parents, features, occurs.shape, added, cells, block[occurs])

    @cached_property
    def pairs(self) -> PairCounts | None:
        """The counts of pairs. None if they are too many, or the kernel does not suit them."""
        sizes, n = self.schema.sizes, self.schema.class_node
        families: list[Any] = [family for member in self.members for family in member.families]
        expected = [parents_in(parent, node, n) for parent in range(n) for node in range(n + 1)]
        is_aode = [family.parents for family in families] == expected and np.ptp(self.weights) == 0
        is_even = all(family.marginal is None for family in families)
        if not (is_aode and is_even and fits_pairs(sizes)):
            return None
        counts = np.zeros((sum(sizes[:-1]), sum(sizes[:-1]), sizes[-1]))
        for family in filter(lambda family: family.features, families):
            block = counts[self._spans[family.features[0]], self._spans[family.child]]
            block[family.cells[0], family.cells[-1]] = family.counts
        added = np.reshape([family.pseudo_count for family in families], (n, n + 1))
        return PairCounts(counts, added[:, :n], added.item(0, n), families[n].counts[0])

    @cached_property
    def _spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(first_states(self.schema.sizes).tolist())]

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the kernel: the first states, P(parent, c), and P(child | parent, c) by child."""
        assert self.pairs is not None
        counts, pseudo_counts, class_pseudo_count, _ = self.pairs
        sizes, firsts = np.array(self.schema.sizes[:-1]), first_states(self.schema.sizes)
        owners, states = np.repeat(np.arange(len(sizes)), sizes), np.arange(firsts[-1])
        smoothed = counts.transpose(1, 2, 0) + pseudo_counts.T[owners][:, None, owners]
        roots = smoothed[states, :, states]
        roots /= np.add.reduceat(roots, firsts[:-1])[owners]
        prior = self.pairs.class_counts + class_pseudo_count
        children = np.ascontiguousarray(smoothed / np.add.reduceat(smoothed, firsts[:-1])[owners])
        np.copyto(children, 1.0, where=(owners[:, None] == owners)[:, None])
        # Any constant of the child's state cancels, and this one keeps long products near 1.
        children /= children.mean(axis=(1, 2), keepdims=True)
        return firsts, (roots * prior / prior.sum()).T.ravel(), children.reshape(len(states), -1)

    def scores(self, codes: np.ndarray) -> np.ndarray:
        if self.pairs is None:
            return super().scores(codes)
        joint = np.zeros((codes.shape[1], len(self.classes)))
        firsts, roots, children = self._factors
        _add_members(np.ascontiguousarray(codes), firsts, roots, children, roots.copy(), joint)
        if (is_safe := (joint > 1 / SAFE_PRODUCT) & (joint < SAFE_PRODUCT)).all():
            return np.log(joint)
        log_joint, rows = np.log(np.where(is_safe, joint, 1)), ~is_safe.all(axis=1)
        log_joint[rows] = super().scores(codes[:, rows])
        return log_joint


@kernel(_nrt=False)
def _add_members(
    codes: np.ndarray,
    firsts: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    products: np.ndarray,
    joint: np.ndarray,
) -> None:
    """`products` covers every state of every super-parent, which vector instructions do faster
    than picking the row's own. An unseen child is left out, and an unseen parent summed out."""
    for row in range(codes.shape[1]):
        for i in range(len(products)):
            products[i] = roots[i]
        for child in range(len(codes)):
            if codes[child, row] != UNSEEN:
                factors = children[firsts[child] + codes[child, row]]
                for i in range(len(products)):
                    products[i] *= factors[i]
        for parent in range(len(codes)):
            state, n_states = firsts[parent] + codes[parent, row], firsts[-1]
            if codes[parent, row] != UNSEEN:
                for c in range(joint.shape[1]):
                    joint[row, c] += products[np.uint64(c * n_states + state)]
                continue
            for state in range(firsts[parent], firsts[parent + 1]):
                for c in range(joint.shape[1]):
                    joint[row, c] += products[c * n_states + state]
