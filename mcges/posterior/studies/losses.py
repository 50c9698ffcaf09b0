"""How far graphs are from the true one. The slides name these losses, and do not define them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mcges.datasets.networks import KnownNetwork
from mcges.graph.equivalence import complete
from mcges.posterior.networks.dags import Dag, adjacency_of
from mcges.posterior.networks.likelihood import FamilyScorer

LOSSES = ("ID", "NE", "CK")


def mean_losses(dags: Sequence[Dag], truth: Dag) -> dict[str, float]:
    """ID: any difference. NE: differing cells of the adjacency matrix. CK: differing CPDAG pairs.

    NE and CK are divided by the square of the number of nodes.
    """
    true_arcs = adjacency_of(truth)
    true_class, sums = complete(true_arcs), np.zeros(len(LOSSES))
    for dag, count in Counter(dags).items():
        arcs = adjacency_of(dag)
        differs = complete(arcs) != true_class
        losses = (dag != truth, (arcs != true_arcs).mean(), (differs | differs.T).mean() / 2)
        sums += count * np.array(losses)
    return dict(zip(LOSSES, (sums / len(dags)).tolist(), strict=True))


def true_dag(network: KnownNetwork, nodes: Sequence[str]) -> Dag:
    """The network's graph as a `Dag`, with its variables numbered as in `nodes`."""
    return tuple(tuple(sorted(map(nodes.index, network.parents[node]))) for node in nodes)


def scorer_of_rows(
    network: KnownNetwork, nodes: Sequence[str], rows: int, seed: int, sample_size: float
) -> FamilyScorer:
    """Every declared state counts, whether or not the rows hold it."""
    frame = network.draw_rows(rows, seed)
    codes = np.array([frame[node].cat.codes for node in nodes], np.int32)
    return FamilyScorer(codes, np.array([len(network.states[node]) for node in nodes]), sample_size)
