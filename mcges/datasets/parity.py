"""Generated networks in which each variable is a noisy parity of its parents.

No single parent says anything about its child, so adding one arc at a time finds nothing. The sizes
are those of the two parity networks of Koivisto and Sood (2004); the graphs are our own.
"""

import numpy as np

from mcges.datasets.known_network import KnownNetwork

NOISE = 0.1
SHAPES = {  # the variables without parents, and the number of parents of each other one
    "parity": (9, (2, 3, 2, 2, 3, 2, 3, 2, 2, 3, 2, 3, 2)),  # 22 variables, 31 arcs
    "parity2": (78, (2, 3) * 9 + (2,) * 4),  # 100 variables, 53 arcs
}


def parity_network(name: str) -> KnownNetwork:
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
