"""What a tree prior written in Python is given, and the likelihood of what it returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mcges.errors import InputError, suggest
from mcges.graph.bitsets import lean_kernel
from mcges.posterior.mcmc.chains import Draw
from mcges.posterior.trees.data import TreeData
from mcges.posterior.trees.preorder import LEAF
from mcges.posterior.trees.row_sets import (
    Arrays,
    allowed_range,
    can_split,
    leaf_log_likelihood,
    shared_weight,
)
from mcges.posterior.trees.splits import Split

REMEMBERED_BYTES = 64 * 2**20


class _Shared:
    """What all the nodes of one root have in common."""

    def __init__(self, data: TreeData) -> None:
        self.data = data
        self.numbers = {split: number for number, split in enumerate(data.splits)}
        self.features = list(dict.fromkeys(split.feature for split in data.splits))
        self.feature_numbers = {name: number for number, name in enumerate(self.features)}
        self.divided: dict[tuple[Node, Split], tuple[Node, Node]] = {}
        node_bytes = 3000 + data.arrays.all_rows.nbytes + 8 * len(self.features)
        self.limit = max(100, REMEMBERED_BYTES // (2 * node_bytes))


class Node:
    """The training rows that reach one place in a tree. It does not show their targets."""

    def __init__(self, shared: _Shared, rows: np.ndarray, depth: int) -> None:
        self._shared, self._rows, self.depth = shared, rows, depth
        self._splits: dict[str, tuple[Split, ...]] = {}

    @cached_property
    def size(self) -> float:
        """The number of rows, or their weight."""
        return shared_weight(self._shared.data.arrays, self._rows, self._rows)

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The features that have a split which leaves both children large enough."""
        arrays, names = self._shared.data.arrays, self._shared.features
        usable = np.zeros(len(names), bool)
        if arrays.split_chances[self.depth]:
            _mark_usable(arrays, self._rows, self.size, usable)
        return tuple(names[number] for number in usable.nonzero()[0].tolist())

    def splits(self, feature: str) -> tuple[Split, ...]:
        """One feature's splits that leave both children large enough. Thresholds ascend."""
        if feature not in self._splits:
            self._splits[feature] = self._find_splits(feature)
        return self._splits[feature]

    def children(self, split: Split) -> tuple[Node, Node]:
        """The nodes of the rows that answer yes, and no."""
        shared = self._shared
        if not isinstance(split, Split):
            raise InputError(f"A split must be one of node.splits(feature), not {split!r:.80}.")
        if (found := shared.divided.get((self, split))) is None:
            if split not in self.splits(split.feature):
                raise InputError(f"The split {split!r} is not among this node's splits.")
            if len(shared.divided) >= shared.limit:
                shared.divided.clear()
            asked = shared.data.arrays.yes_rows[shared.numbers[split]]
            found = shared.divided[self, split] = (
                Node(shared, self._rows & asked, self.depth + 1),
                Node(shared, self._rows & ~asked, self.depth + 1),
            )
        return found

    @cached_property
    def _log_likelihood(self) -> float:
        data = self._shared.data
        return leaf_log_likelihood(data.arrays, self._rows, data.new_statistics())

    def _find_splits(self, feature: str) -> tuple[Split, ...]:
        data = self._shared.data
        if feature not in self.features:
            if feature not in (names := [column.name for column in data.columns]):
                raise InputError(f"There is no feature {feature!r}. {suggest(feature, names)}")
            return ()
        number, splits = self._shared.feature_numbers[feature], []
        for run in range(*data.arrays.first_runs[number : number + 2]):
            splits += data.splits[slice(*allowed_range(data.arrays, self._rows, self.size, run))]
        return tuple(splits)


@lean_kernel
def _mark_usable(data: Arrays, rows: np.ndarray, size: float, usable: np.ndarray) -> None:
    for feature in range(len(usable)):
        usable[feature] = can_split(data, rows, size, feature)


@dataclass(frozen=True, eq=False)
class PythonTrees:
    """A user's prior, as one over the compiled sampler's tuples of splits' numbers."""

    data: TreeData

    @cached_property
    def root(self) -> Node:
        """The node of all the training rows, which the user's prior is given."""
        return Node(_Shared(self.data), self.data.arrays.all_rows, 0)

    def numbered(self, tree: Any) -> tuple[int, ...]:
        """The splits' numbers in preorder, from "leaf" or (split, yes tree, no tree)."""
        if isinstance(tree, str) and tree == "leaf":
            return (LEAF,)
        if not isinstance(tree, tuple | list) or len(tree) != 3 or not isinstance(tree[0], Split):
            raise InputError(
                f"A tree is 'leaf' or (split, yes tree, no tree), but it gave {tree!r:.80}."
            )
        split, yes, no = tree
        return (self.root._shared.numbers[split], *self.numbered(yes), *self.numbered(no))

    def described(self, draw: Draw) -> Draw:
        """The draw with its true likelihood, even if the chain ignores it, and its leaf count."""
        fit = self.log_likelihood(draw.model)
        return draw._replace(log_likelihood=fit, size=draw.model.count(LEAF))

    def log_likelihood(self, splits: tuple[int, ...]) -> float:
        """The sum of the leaves' log marginal likelihoods, for a tree in preorder."""
        total, waiting = 0.0, [self.root]
        for split in splits:
            node = waiting.pop()
            if split == LEAF:
                total += node._log_likelihood
            else:
                waiting += node.children(self.data.splits[split])[::-1]
        return total
