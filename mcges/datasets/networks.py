"""A network whose probabilities are known, drawing rows from it, and generating one.

In a generated parity network no single parent says anything about its child, so adding one arc at
a time finds nothing. The sizes are those of the two parity networks of Koivisto and Sood (2004);
the graphs are our own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from numbers import Integral

import numpy as np
import pandas as pd

from mcges.errors import InputError

MAX_CELLS = 200_000_000


NOISE = 0.1
SHAPES = {  # the variables without parents, and the number of parents of each other one
    "parity": (9, (2, 3, 2, 2, 3, 2, 3, 2, 2, 3, 2, 3, 2)),  # 22 variables, 31 arcs
    "parity2": (78, (2, 3) * 9 + (2,) * 4),  # 100 variables, 53 arcs
}


@dataclass(frozen=True, eq=False)
class KnownNetwork:
    """Each table is indexed by the states of the variable's parents, and then by its own."""

    states: Mapping[str, Sequence[str]]
    parents: Mapping[str, Sequence[str]]
    tables: Mapping[str, np.ndarray]

    @property
    def nodes(self) -> tuple[str, ...]:
        """The variables' names, in the order in which they were declared."""
        return tuple(self.states)

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """(parent, child) names, grouped by child."""
        return [(parent, child) for child in self.nodes for parent in self.parents[child]]

    @property
    def ordering(self) -> tuple[str, ...]:
        """Parents before children: the declared order, if it is such an order."""
        position = {node: at for at, node in enumerate(self.nodes)}
        if all(position[parent] < position[child] for parent, child in self.arcs):
            return self.nodes
        return tuple(TopologicalSorter(self.parents).static_order())

    def draw_rows(self, count: int, seed: int = 0) -> pd.DataFrame:
        """Independent rows, with one categorical column for each variable."""
        most = MAX_CELLS // len(self.nodes)
        if not isinstance(count, Integral) or not 1 <= count <= most:
            raise InputError(f"Ask for 1 to {most:,} rows of this network, not {count!r}.")
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"The seed must be a whole number, at least 0, not {seed!r}.")
        rng = np.random.default_rng(seed)
        codes: dict[str, np.ndarray] = {}
        for node in self.ordering:
            ends = np.moveaxis(self.tables[node].cumsum(axis=-1), -1, 0)
            given = tuple(codes[parent] for parent in self.parents[node])
            points = rng.random(count) * ends[-1][given]
            codes[node] = np.zeros(count, np.min_scalar_type(-len(ends)))
            for end in ends[:-1]:
                codes[node] += points >= end[given]
        return pd.DataFrame(
            {node: pd.Categorical.from_codes(codes[node], self.states[node]) for node in self.nodes}
        )


def parity_network(name: str) -> KnownNetwork:
    """The network of this name in `SHAPES`: each child is the noisy parity of its parents."""
    n_roots, parent_counts = SHAPES[name]
    rng = np.random.RandomState(0)  # the one generator whose stream NumPy will never change
    nodes = [f"x{number}" for number in range(1, n_roots + len(parent_counts) + 1)]
    parents: dict[str, list[str]] = {node: [] for node in nodes}
    tables = {node: np.full(2, 0.5) for node in nodes}
    for at, count in enumerate(parent_counts, n_roots):
        parents[nodes[at]] = [nodes[other] for other in sorted(rng.permutation(at)[:count])]
        odd = np.indices((2,) * (count + 1)).sum(axis=0) % 2
        tables[nodes[at]] = np.where(odd, NOISE, 1 - NOISE)
    return KnownNetwork(dict.fromkeys(nodes, ("even", "odd")), parents, tables)
