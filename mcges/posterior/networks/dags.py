"""A sampled network as a plain value."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mcges.graph.cycles import parent_lists
from mcges.posterior.mcmc.chains import Draw

Dag = tuple[tuple[int, ...], ...]
"""For each node, its parents in rising order."""


def dag_of(adjacency: np.ndarray) -> Dag:
    """From a Boolean matrix indexed [parent, child]."""
    return tuple(map(tuple, parent_lists(adjacency).values()))


def adjacency_of(dag: Dag) -> np.ndarray:
    adjacency = np.zeros((len(dag), len(dag)), bool)
    children = [child for child, parents in enumerate(dag) for _ in parents]
    adjacency[[parent for parents in dag for parent in parents], children] = True
    return adjacency


def named_arcs(dag: Dag, nodes: Sequence[str]) -> list[tuple[str, str]]:
    return [(nodes[parent], nodes[child]) for child, each in enumerate(dag) for parent in each]


def arc_frequencies(draws: Sequence[Draw]) -> np.ndarray:
    counts = np.zeros((len(draws[0].model),) * 2)
    for dag, count in Counter(draw.model for draw in draws).items():
        counts[adjacency_of(dag)] += count
    return counts / len(draws)
