"""How often one variable is another's ancestor, or in its Markov blanket, in sampled networks.

Sets of nodes are the bits of Python integers.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter

import numpy as np

from mcges.posterior.networks.dags import Dag


def ancestors(dag: Dag) -> list[int]:
    found = [0] * len(dag)
    for child in TopologicalSorter(dict(enumerate(dag))).static_order():
        for parent in dag[child]:
            found[child] |= found[parent] | 1 << parent
    return found


def markov_blankets(dag: Dag) -> list[int]:
    """A node's parents, its children and their other parents: all who share a family with it."""
    found = [0] * len(dag)
    for child, parents in enumerate(dag):
        family = sum(1 << member for member in (child, *parents))
        for member in (child, *parents):
            found[member] |= family & ~(1 << member)
    return found


def frequencies(relation: Callable[[Dag], list[int]], dags: Sequence[Dag]) -> np.ndarray:
    """[a, b]: the share of the networks in which a is in b's set."""
    n_nodes = len(dags[0])
    counts = np.zeros((n_nodes, n_nodes), np.int32)
    for dag, count in Counter(dags).items():
        raw = b"".join(members.to_bytes(n_nodes // 8 + 1, "little") for members in relation(dag))
        rows = np.frombuffer(raw, np.uint8).reshape(n_nodes, -1)
        counts += np.int32(count) * np.unpackbits(rows, axis=1, count=n_nodes, bitorder="little")
    return counts.T / len(dags)
