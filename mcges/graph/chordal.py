"""Perfect graphs among the features: DAGs in which each node's parents are all adjacent.

In such a perfect graph, any sum of terms over cliques is the log-posterior of some network
(Roos, Wettig, Grünwald, Myllymäki and Tirri, 2005).
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

from mcges.graph.constraints import Constraints

Parents = dict[int, tuple[int, ...]]
"""Each feature's parents among the features. Every parent is listed before its children."""


@dataclass(frozen=True, eq=False)
class Limits:
    """What a graph must respect."""

    constraints: Constraints
    sizes: Mapping[int, float]
    most_cells: float
    """In a family's table, as the product of `sizes`."""

    def cells(self, family: Iterable[int]) -> float:
        """The product of these nodes' numbers of states: the size of their table."""
        return math.prod(self.sizes[node] for node in family)

    def allow(self, child: int, parents: Iterable[int]) -> bool:
        """Whether the family keeps to the limits on parents and cells, and to the stated arcs."""
        parents = list(parents)
        required, forbidden = self.constraints.required, self.constraints.forbidden
        return (
            len(parents) <= self.constraints.max_parents
            and self.cells([child, *parents]) <= self.most_cells
            and not any(forbidden[parent, child] or required[child, parent] for parent in parents)
        )


def triangulated(cliques: Iterable[tuple[int, ...]], limits: Limits) -> Parents | None:
    """A perfect graph in which each clique lies in some family, or None if none is found.

    The features are eliminated greedily, by fewest added edges and then by smallest table. The
    neighbours that a feature still has become its parents.
    """
    neighbours: dict[int, set[int]] = {}
    for clique in cliques:
        for node in clique:
            neighbours.setdefault(node, set()).update(set(clique) - {node})

    def cost(node: int) -> tuple[int, float, float, int]:
        around = neighbours[node]
        added = sum(second not in neighbours[first] for first, second in combinations(around, 2))
        return added, limits.cells([node, *around]), -limits.sizes[node], -node

    eliminated = []
    while neighbours:
        allowed = (n for n in sorted(neighbours, key=cost) if limits.allow(n, neighbours[n]))
        if (child := next(allowed, None)) is None:
            return None
        parents = neighbours.pop(child)
        for parent in parents:
            neighbours[parent] = (neighbours[parent] | parents) - {parent, child}
        eliminated.append((child, tuple(sorted(parents))))
    return dict(reversed(eliminated))
