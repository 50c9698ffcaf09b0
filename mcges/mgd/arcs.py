"""The arcs that only describe the features: which go together, and what there is room for."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import xlogy

from mcges.graph.chordal import Limits, Parents, triangulated
from mcges.mgd.bins import dependence
from mcges.mgd.rows import Rows

MOST_CELLS = 4_000  # that one such arc may add to the tables, for each class
MOST_ADDED_CELLS = 60_000  # by bands, that all of them may add to the core
SECOND_PARENT_GAIN = 0.03  # in log-likelihood per row: more arcs would crowd the picture
BUDGET = 1e10  # multiplications, for the mutual information of all pairs


class Describer:
    """Chooses the arcs that only describe the features."""

    def __init__(self, banded: Rows, used: Collection[int], core: Parents) -> None:
        """`banded` holds bands in place of states. `core` is the graph that the scores need."""
        self.rows, self.used = banded, used
        self.sizes = banded.codes.max(axis=1).astype(int) + 1
        self.information = mutual_information(banded, self.sizes)
        self.room = self._banded_cells(core) + MOST_ADDED_CELLS

    def extended(self, core: Parents, limits: Limits) -> Parents:
        """A graph over all the features. One that is not used is never a parent of one that is."""
        parents = self._linked(core, limits)
        limits = replace(limits, most_cells=MOST_CELLS)
        others = [node for node in range(len(self.sizes)) if node not in parents]
        for in_use in (True, False):
            waiting = [node for node in others if (node in self.used) == in_use]
            nearest = self.information[:, list(parents)].max(axis=1, initial=0)
            while waiting:
                child = waiting.pop(int(nearest[waiting].argmax()))
                parents[child] = self._parents_for(child, parents, limits)
                nearest = np.maximum(nearest, self.information[child])
        return parents

    def with_arcs_for(
        self, features: Iterable[int], core: Parents, graph: Parents, limits: Limits
    ) -> Parents:
        """`core`, with each of these joined to a strong feature that `graph` does not join it to.

        Features that are independent in the population depend on each other within a class, as one
        cause explains another away. Without such arcs, one finding would seem to say too much.
        """
        rows = self.rows
        tables = (rows.by_class(node, size) for node, size in enumerate(self.sizes))
        strengths = np.array([dependence(table) - table.size / 2 for table in tables])
        strongest = [
            node for node in np.argsort(-strengths, kind="stable").tolist() if node in self.used
        ]
        for node in map(int, features):
            if limits.constraints.forbidden[-1, node]:
                continue  # as a parent of one that is used, it would depend on the class
            others = (n for n in strongest[:6] if n != node and not _adjacent(graph, node, n))
            wider = (self._widened(core, node, other, limits, growth=1.5) for other in others)
            core = next(filter(None, wider), core)
        return core

    def _widened(
        self, graph: Parents, first: int, second: int, limits: Limits, growth: float
    ) -> Parents | None:
        """With that edge, unless the tables would grow too much."""
        families = [(child, *others) for child, others in graph.items()]
        wider = triangulated([*families, (first, second)], limits)
        fits = wider and _cells(wider, limits) <= growth * _cells(graph, limits) + MOST_CELLS
        return wider if wider and fits and self._banded_cells(wider) <= self.room else None

    def _banded_cells(self, graph: Parents) -> int:
        """What a step of the fit costs."""
        sizes = self.sizes.tolist()
        return sum(math.prod(sizes[x] for x in (child, *others)) for child, others in graph.items())

    def _linked(self, core: Parents, limits: Limits) -> Parents:
        """Adds those edges of the interacting features' own spanning tree that fit."""
        nodes, parents = list(core), dict(core)
        if not nodes:
            return parents
        tree = minimum_spanning_tree(-self.information[np.ix_(nodes, nodes)]).tocoo()
        for at in np.argsort(tree.data, kind="stable"):
            first, second = nodes[tree.row[at]], nodes[tree.col[at]]
            if not _adjacent(parents, first, second) and self._depends(first, second):
                parents = self._widened(parents, first, second, limits, growth=1) or parents
        return parents

    def _parents_for(self, child: int, graph: Parents, limits: Limits) -> tuple[int, ...]:
        placed = np.fromiter(graph, int)
        ranked = placed[np.argsort(-self.information[child, placed], kind="stable")].tolist()
        ranked = [node for node in ranked[:6] if self.information[child, node] > 0]
        first = next((node for node in ranked if limits.allow(child, [node])), None)
        if first is None or not self._depends(child, first):
            return ()
        for second in ranked:
            fits = _adjacent(graph, first, second) and limits.allow(child, [first, second])
            if fits and self._depends(child, second, given=first):
                return min(first, second), max(first, second)
        return (first,)

    def _depends(self, first: int, second: int, given: int | None = None) -> bool:
        """A likelihood-ratio test, within each class if the network ties both features to it."""
        rows = self.rows
        axes = [rows.codes[node] for node in (given, first, second) if node is not None]
        axes = [rows.y, *axes] if first in self.used else axes
        shape = [int(axis.max()) + 1 for axis in axes]
        counts = np.bincount(np.ravel_multi_index(axes, shape), rows.weights, math.prod(shape))
        counts = counts.reshape(shape)
        free = [np.maximum(np.count_nonzero(counts.sum(axis), axis=-1) - 1, 0) for axis in (-1, -2)]
        freedom, price = np.sum(free[0] * free[1]), 2 + 2 * math.log(len(self.sizes))
        by_chance = 0.6 * freedom + math.sqrt(freedom * price) + price
        worth_drawing = 0 if given is None else SECOND_PARENT_GAIN * counts.sum()
        return dependence(counts) > by_chance + worth_drawing


def mutual_information(rows: Rows, sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    """Of all pairs, less what chance gives. It only ranks them, so a sample of the rows will do."""
    starts = np.cumsum(sizes) - sizes
    n_bands = int(np.sum(sizes))
    rows = rows.take(slice(max(500, int(BUDGET / n_bands**2))))
    shares = (rows.weights / rows.weights.sum()).astype(np.float32)
    marks = np.zeros((n_bands, len(shares)), np.float32)
    marks[rows.codes + starts[:, None], np.arange(len(shares))] = 1
    joint = np.empty((len(starts), len(starts)))
    for some in np.array_split(np.arange(len(starts)), 1 + n_bands**2 // 4_000_000):
        low, high = starts[some[0]], starts[some[-1]] + sizes[some[-1]]
        pairs = (marks[low:high] * shares) @ marks.T
        by_feature = np.add.reduceat(xlogy(pairs, pairs), starts, axis=1)
        joint[some] = np.add.reduceat(by_feature, starts[some] - low)
    own, free = np.diag(joint), np.asarray(sizes) - 1
    information = joint - own - own[:, None] - np.outer(free, free) / (2 * rows.weights.sum())
    np.fill_diagonal(information, 0)
    return np.maximum(information, 0)


def _adjacent(graph: Parents, first: int, second: int) -> bool:
    return first in graph[second] or second in graph[first]


def _cells(graph: Parents, limits: Limits) -> float:
    return sum(limits.cells([child, *parents]) for child, parents in graph.items())
