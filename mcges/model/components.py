"""Which families the unseen features of each row tie together, found for all rows at once."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mcges.model.family import Factor

Component = tuple[tuple[int, ...], tuple[int, ...]]  # the families' nodes; the hidden among them


def rows_by_component(
    families: Sequence[Factor], unseen: np.ndarray
) -> dict[Component, np.ndarray]:
    """`families[node]` is that node's table, and `unseen` has a row per feature.

    A component may hold a leaf that some of its rows lack. It is not hidden, and counts as one.
    """
    n_nodes = len(families)
    links = _links(families, unseen)
    if not links.size:
        return {}
    vertices, ends = np.unique(links, return_inverse=True)
    parents, children = ends.reshape(links.shape)
    graph = coo_array((np.ones(len(parents), bool), (parents, children)), (len(vertices),) * 2)
    labels = connected_components(graph, directed=False)[1]
    rows, nodes = np.divmod(vertices, n_nodes)
    nodes[parents] = ~nodes[parents]  # marks the hidden
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1, append=-1))
    packed = nodes[order].astype(np.int32).tobytes()
    alike = defaultdict(list)
    spans = pairwise((4 * starts).tolist())
    for row, (start, end) in zip(rows[order[starts[:-1]]].tolist(), spans, strict=True):
        alike[packed[start:end]].append(row)
    return {_unpacked(key): np.array(found) for key, found in alike.items()}


def _unpacked(key: bytes) -> Component:
    nodes = np.frombuffer(key, np.int32).tolist()
    return tuple(max(node, ~node) for node in nodes), tuple(~node for node in nodes if node < 0)


def _links(families: Sequence[Factor], unseen: np.ndarray) -> np.ndarray:
    """A column for each arc out of a hidden feature in each row, as `row * n_nodes + node`."""
    n_nodes, class_node = len(families), len(families) - 1
    barren = _barren(families, unseen)
    hidden = unseen & ~barren[:-1]
    is_parent = {parent for family in families for parent in family.parents}
    links = [np.empty((2, 0), np.intp)]
    for family in families:
        child, parents = family.child, [x for x in family.parents if x != class_node]
        # Leaves with one parent widen no sum. Keeping them lets rows that lack different ones
        # share a component, where AODE would otherwise have one for nearly every row.
        stays = len(parents) == 1 and child not in is_parent and not barren[child].all()
        for parent in parents:
            rows = np.flatnonzero(hidden[parent] if stays else hidden[parent] & ~barren[child])
            links.append(rows * n_nodes + np.array([[parent], [child]]))
    return np.hstack(links)


def _barren(families: Sequence[Factor], unseen: np.ndarray) -> np.ndarray:
    """By node and row: unseen, with nothing seen below it, so that its family sums to one."""
    barren = np.vstack([unseen, np.zeros_like(unseen[0])])
    order = TopologicalSorter({family.child: family.parents for family in families}).static_order()
    for child in reversed(list(order)):
        for parent in families[child].parents:
            barren[parent] &= barren[child]
    return barren
