"""Which layer each node of a graph goes in, and in what order (Sugiyama et al., 1981)."""

from bisect import bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array

from mcges.errors import InputError

Link = tuple[int, int]
SWEEPS = 12
MAX_WAYPOINTS = 50_000


@dataclass
class Layers:
    """A graph whose links join adjacent layers only.

    Vertices below `n_nodes` are the graph's nodes, in even layers. The others are waypoints: each
    arc has one in every layer that it crosses, which keeps it clear of nodes and holds its label.
    """

    n_nodes: int
    rows: list[list[int]]
    above: list[list[int]]
    below: list[list[int]]
    routes: list[list[int]]  # for each arc, its vertices from parent to child


def layered(n_nodes: int, arcs: Sequence[Link]) -> Layers:
    """Layer a connected graph. Where arcs form a cycle, the later ones point against the flow."""
    forward = _without_cycles(n_nodes, arcs)
    depth = [2 * rank for rank in _ranks(n_nodes, forward)]
    if sum(depth[last] - depth[first] - 1 for first, last in forward) > MAX_WAYPOINTS:
        raise InputError(
            "This network has too many long arcs for a picture. "
            "Export it as DOT, and draw that with Graphviz."
        )
    routes = []
    for first, last in forward:
        crossed = range(depth[first] + 1, depth[last])
        routes.append([first, *range(len(depth), len(depth) + len(crossed)), last])
        depth.extend(crossed)
    above: list[list[int]] = [[] for _ in depth]
    below: list[list[int]] = [[] for _ in depth]
    for route in routes:
        for upper, lower in pairwise(route):
            below[upper].append(lower)
            above[lower].append(upper)
    routes = [r if r[0] == arc[0] else r[::-1] for r, arc in zip(routes, arcs, strict=True)]
    orders = [
        _untangled(_depth_first_rows(depth, neighbours), above, below)
        for neighbours in (below, above, [a + b for a, b in zip(above, below, strict=True)])
    ]
    rows = min(orders, key=lambda order: crossings(order, below))
    return Layers(n_nodes, rows, above, below, routes)


def crossings(rows: list[list[int]], below: list[list[int]]) -> int:
    """How many pairs of links cross."""
    place = places(rows)
    total = 0
    for row in rows:
        ends: list[int] = []
        for vertex in row:
            for end in sorted(place[lower] for lower in below[vertex]):
                total += len(ends) - bisect_right(ends, end)
                insort(ends, end)
    return total


def _without_cycles(n_nodes: int, arcs: Sequence[Link]) -> list[Link]:
    reaches = np.eye(n_nodes, dtype=bool)
    forward = []
    for parent, child in arcs:
        first, last = (child, parent) if reaches[child, parent] else (parent, child)
        reaches[reaches[:, first].copy()] |= reaches[last]
        forward.append((first, last))
    return forward


def _ranks(n_nodes: int, arcs: Sequence[Link]) -> list[int]:
    """Ranks that make arcs as short as can be (Gansner et al., 1993); the optimum is integral."""
    if not arcs:
        return [0] * n_nodes
    cells = (np.repeat(np.arange(len(arcs)), 2), np.ravel(arcs))
    lengths = coo_array((np.tile([-1.0, 1.0], len(arcs)), cells), shape=(len(arcs), n_nodes))
    best = linprog(lengths.sum(axis=0), -lengths, -np.ones(len(arcs)), method="highs-ds").x
    return np.rint(best - best.min()).astype(int).tolist()


def _depth_first_rows(depth: list[int], neighbours: list[list[int]]) -> list[list[int]]:
    """A first order, which has no crossing if the graph is a tree that grows along `neighbours`."""
    rows: list[list[int]] = [[] for _ in range(max(depth) + 1)]
    reached = {vertex for group in neighbours for vertex in group}
    stack = sorted(range(len(depth)), key=lambda vertex: (vertex in reached, vertex), reverse=True)
    seen = set()
    while stack:
        if (vertex := stack.pop()) not in seen:
            seen.add(vertex)
            rows[depth[vertex]].append(vertex)
            stack.extend(reversed(neighbours[vertex]))
    return rows


def _untangled(
    rows: list[list[int]], above: list[list[int]], below: list[list[int]]
) -> list[list[int]]:
    """The best order met in sweeps that move each vertex to the mean place of its neighbours."""
    best, fewest = rows, crossings(rows, below)
    for sweep in range(SWEEPS):
        if fewest == 0:
            break
        rows, place = [list(row) for row in rows], places(rows)
        for row in reversed(rows) if sweep % 2 else rows:
            _sort_row(row, below if sweep % 2 else above, place)
        for row in rows:
            _swap_neighbours(row, (above, below), place)
        if (count := crossings(rows, below)) < fewest:
            best, fewest = rows, count
    return best


def places(rows: list[list[int]]) -> dict[int, int]:
    """Each vertex's place in its row."""
    return {vertex: index for row in rows for index, vertex in enumerate(row)}


def _sort_row(row: list[int], neighbours: list[list[int]], place: dict[int, int]) -> None:
    """Sort the vertices that have neighbours; the others keep their places."""
    mean = {
        vertex: sum(place[other] for other in neighbours[vertex]) / len(neighbours[vertex])
        for vertex in row
        if neighbours[vertex]
    }
    moved = iter(sorted(mean, key=mean.__getitem__))
    row[:] = [next(moved) if vertex in mean else vertex for vertex in row]
    place.update(places([row]))


def _swap_neighbours(
    row: list[int], sides: Sequence[list[list[int]]], place: dict[int, int]
) -> None:
    for index in range(len(row) - 1):
        left, right = row[index : index + 2]
        gain = sum(
            (place[a] > place[b]) - (place[a] < place[b])
            for side in sides
            for a in side[left]
            for b in side[right]
        )
        if gain > 0:
            row[index : index + 2] = right, left
            place[right], place[left] = index, index + 1
