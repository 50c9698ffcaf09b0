"""A sampled network as a plain value."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mcges.graph.constraints import parent_lists
from mcges.posterior.mcmc.chains import Draw

Dag = tuple[tuple[int, ...], ...]
"""For each node, its parents in rising order."""


def dag_of(adjacency: np.ndarray) -> Dag:
    """Each node's parents as a tuple, from a Boolean matrix indexed [parent, child]."""
    return tuple(map(tuple, parent_lists(adjacency).values()))


def adjacency_of(dag: Dag) -> np.ndarray:
    """The DAG as a Boolean matrix, indexed [parent, child]."""
    adjacency = np.zeros((len(dag), len(dag)), bool)
    adjacency[_ends(dag)] = True
    return adjacency


def _ends(dag: Dag) -> tuple[list[int], list[int]]:
    children = [child for child, parents in enumerate(dag) for _ in parents]
    return [parent for parents in dag for parent in parents], children


def reordered(dag: Dag, order: Sequence[int]) -> Dag:
    """The same graph, with the node `order[i]` numbered i."""
    numbers = {node: at for at, node in enumerate(order)}
    return tuple(tuple(sorted(numbers[parent] for parent in dag[node])) for node in order)


def named_arcs(dag: Dag, nodes: Sequence[str]) -> list[tuple[str, str]]:
    """The DAG's arcs as (parent, child) names, grouped by child."""
    return [(nodes[parent], nodes[child]) for child, each in enumerate(dag) for parent in each]


def arc_counts(draws: Sequence[Draw], n_nodes: int) -> np.ndarray:
    """[parent, child]: how many of the draws have each arc."""
    counts = np.zeros((n_nodes, n_nodes))
    for dag, count in Counter(draw.model for draw in draws).items():
        counts[_ends(dag)] += count
    return counts
