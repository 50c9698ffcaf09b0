"""The exact posterior under independence statements, which couple families: list every graph."""

import math

import numpy as np

from mcges.compiled import kernel
from mcges.errors import InputError
from mcges.graph.bitsets import holds, lean_kernel, spread
from mcges.graph.separation import SCRATCH_ROWS, first_broken
from mcges.posterior.networks.families import Families
from mcges.posterior.networks.prior import IMPOSSIBLE


def shares_by_enumeration(
    families: list[Families], statements: np.ndarray
) -> dict[int, np.ndarray]:
    starts = np.cumsum([0, *(len(node.parents) for node in families)])
    parents = np.concatenate([node.parents for node in families])
    log_weights = np.concatenate([node.log_weights - node.log_weights[0] for node in families])
    totals = _enumerate(parents, log_weights, starts, statements)
    if totals.max() == -math.inf:
        raise InputError(IMPOSSIBLE)
    shares = np.split(np.exp(totals - totals.max()), starts[1:-1])
    return {node: share / share.sum() for node, share in enumerate(shares)}


@kernel
def _enumerate(
    parents: np.ndarray, log_weights: np.ndarray, starts: np.ndarray, statements: np.ndarray
) -> np.ndarray:
    """For each parent set, the log weight of all the valid graphs that use it."""
    n_nodes, n_words = len(starts) - 1, parents.shape[1]
    totals, chosen = np.full(len(parents), -math.inf), starts[:-1].copy()
    graph = np.zeros((n_nodes, n_words), np.uint64)
    scratch = np.zeros((SCRATCH_ROWS, n_words), np.uint64)
    while chosen[-1] < starts[-1]:
        log_weight = 0.0
        for node in range(n_nodes):
            log_weight += log_weights[chosen[node]]
            for w in range(n_words):
                graph[node, w] = parents[chosen[node], w]
        if not _on_a_cycle(graph, scratch) and first_broken(statements, graph, scratch) < 0:
            for place in chosen:
                totals[place] = np.logaddexp(totals[place], log_weight)
        node = 0
        chosen[0] += 1
        while node < n_nodes - 1 and chosen[node] == starts[node + 1]:
            chosen[node] = starts[node]
            node += 1
            chosen[node] += 1
    return totals


@lean_kernel
def _on_a_cycle(parents: np.ndarray, scratch: np.ndarray) -> bool:
    """Whether some node is its own ancestor. `find_cycle` cannot be called from a kernel."""
    ancestors, nothing = scratch[0], scratch[1]
    nothing[:] = 0
    for node in range(len(parents)):
        for w in range(len(ancestors)):
            ancestors[w] = parents[node, w]
        spread(parents, ancestors, nothing, scratch[2])
        if holds(ancestors, node):
            return True
    return False
