"""A network's tables, counted from the training rows."""

from collections.abc import Sequence

import numpy as np

from mcges.counts.cells import count_by_class
from mcges.counts.smoothing import Smoothing, marginal_of
from mcges.model.family import Family
from mcges.model.network import Network
from mcges.model.schema import Schema
from mcges.tables.encoding.column import UNSEEN
from mcges.tables.encoding.training import TrainingData


def fit_network(data: TrainingData, dag: np.ndarray, smoothing: Smoothing) -> Network:
    """Count a table for each node. `dag` is [parent, child], with the class last."""
    parents: list[list[int]] = [[] for _ in dag]
    for parent, child in np.argwhere(dag).tolist():
        parents[child].append(parent)
    families = [fit_family(data, child, parents[child], smoothing) for child in range(len(dag))]
    return Network(Schema.of(data), families)


def fit_family(
    data: TrainingData, child: int, parents: Sequence[int], smoothing: Smoothing
) -> Family:
    """Count the combinations of one node's and its parents' states that occur.

    A row that lacks a cell of the family is left out.
    """
    nodes = (*parents, child)
    features = tuple(node for node in nodes if node != data.class_node)
    codes, at, y, weights = data.node_codes, np.array(features, np.int64), data.y, data.weights
    if data.has_gaps:
        whole = (codes[at] != UNSEEN).all(axis=0)
        codes, at = codes[at].compress(whole, axis=1), np.arange(len(at), dtype=np.int64)
        y, weights = y[whole], weights[whole]
    cells, counts = count_by_class(codes, at, y, len(data.classes), weights)
    if len(features) == len(nodes):
        counts = counts.sum(axis=1, keepdims=True)
    sizes = [data.sizes.item(node) for node in nodes]
    shape = tuple(data.sizes.item(node) for node in features)
    pseudo_count = smoothing.pseudo_count(sizes)
    marginal = marginal_of(state_counts(data, child)) if smoothing.towards == "marginal" else None
    return Family(child, tuple(parents), features, shape, pseudo_count, cells, counts, marginal)


def state_counts(data: TrainingData, node: int) -> np.ndarray:
    """The weight of the rows in each of a node's states."""
    return np.bincount(data.node_codes[node] - UNSEEN, data.weights, data.sizes[node] + 1)[1:]
