"""Where the boxes and arcs of a graph go on the page, in points, with y running down."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mcges.model.drawing.layers import Layers, Link, layered, places

NODE_GAP = 10.0
ARC_GAP = 6.0
LAYER_GAP = 13.0
SLOPE = 0.12  # the least room between layers, for each point that an arc moves sideways
PORT_SPREAD = 0.85  # the share of a box's side over which its arcs are spread
PART_GAP = 13.0
PAGE_SHAPE = 1.25  # width over height
RELAXATIONS = 30
SETTLED = 0.5  # points: a sweep that moves nothing farther is the last
FEW_VERTICES = 300  # up to here a dense matrix is quicker than a sparse one
STRAIGHTNESS = 4.0  # how much more a long arc resists bending than a short one
X, Y = 0, 1


@dataclass
class Route:
    """An arc's way from parent to child: a straight stretch in each layer, joined by curves."""

    stretches: np.ndarray  # [layer, entry or exit, x or y]
    flow: int  # the axis along which layers follow each other
    label_at: np.ndarray


@dataclass
class Layout:
    size: np.ndarray
    centres: np.ndarray
    routes: list[Route]


def lay_out(
    boxes: np.ndarray, arcs: Sequence[Link], labels: np.ndarray, shape: float = PAGE_SHAPE
) -> Layout:
    """Place nodes and arc labels of these sizes so that none overlap and no arc crosses a node.

    Each connected part is drawn in layers, downwards or to the right, whichever best suits a page
    whose width over height is `shape`.
    """
    ends = np.array(arcs, dtype=int).reshape(-1, 2)
    adjacency = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(len(boxes),) * 2)
    n_parts, part_of = connected_components(adjacency, directed=False)
    members = [np.flatnonzero(part_of == part) for part in range(n_parts)]
    members.sort(key=lambda nodes: (nodes[0] != 0, -len(nodes)))
    inner = [np.flatnonzero(np.isin(ends[:, 0], nodes)) for nodes in members]
    layers = [
        layered(len(nodes), np.searchsorted(nodes, ends[own]).tolist())
        for nodes, own in zip(members, inner, strict=True)
    ]
    node_order, arc_order = (np.argsort(np.concatenate(groups)) for groups in (members, inner))
    choices = []
    for flow in (Y, X):
        parts = zip(layers, members, inner, strict=True)
        whole = _packed([_place(part, boxes[n], labels[a], flow) for part, n, a in parts], shape)
        routes = [whole.routes[arc] for arc in arc_order]
        choices.append(Layout(whole.size, whole.centres[node_order], routes))
    return min(choices, key=lambda layout: _page_width(layout.size, shape))


def _page_width(size: np.ndarray, shape: float) -> float:
    return max(size[X], size[Y] * shape)


def _place(layers: Layers, boxes: np.ndarray, labels: np.ndarray, flow: int) -> Layout:
    sizes = np.zeros((len(layers.above), 2))
    sizes[: layers.n_nodes] = boxes
    holders = [_label_holder(route) for route in layers.routes]
    sizes[holders] = labels
    side = 1 - flow
    ports = _ports(layers, sizes[:, side])
    centres = np.zeros_like(sizes)
    centres[:, side] = _across(layers, sizes[:, side], ports)
    centres[:, flow], thickness = _along(layers, sizes[:, flow], centres[:, side])
    centres -= (centres - sizes / 2).min(axis=0)
    routes = []
    for route, holder in zip(layers.routes, holders, strict=True):
        stretches = _stretches(centres[route], sizes[route], thickness[route], flow)
        stretches[0, :, side] += ports[route[0], route[1]]
        stretches[-1, :, side] += ports[route[-1], route[-2]]
        routes.append(Route(stretches, flow, centres[holder]))
    return Layout((centres + sizes / 2).max(axis=0), centres[: layers.n_nodes], routes)


def _label_holder(route: list[int]) -> int:
    """The middle one of the waypoints that lie between layers of nodes."""
    between = route[1::2]
    return between[len(between) // 2]


def _ports(layers: Layers, breadths: np.ndarray) -> dict[Link, float]:
    """How far from a vertex's centre each link meets it, so that arrowheads do not pile up."""
    place = places(layers.rows)
    return {
        (vertex, other): PORT_SPREAD * breadths[vertex] * ((rank + 0.5) / len(fellows) - 0.5)
        for side in (layers.above, layers.below)
        for vertex, fellows in enumerate(side)
        for rank, other in enumerate(sorted(fellows, key=place.__getitem__))
    }


def _across(layers: Layers, breadths: np.ndarray, ports: dict[Link, float]) -> np.ndarray:
    """Pull each row so as to straighten its links; keeping order and gaps is an isotonic fit."""
    position = np.zeros(len(breadths))
    if not ports:
        return position
    is_node = np.arange(len(breadths)) < layers.n_nodes
    links = np.array(list(ports))
    strength = np.where(is_node[links].any(axis=1), 1, STRAIGHTNESS)
    springs = coo_array((strength, tuple(links.T))).tocsr()
    if len(breadths) <= FEW_VERTICES:
        springs = springs.toarray()
    stiffness = springs.sum(axis=1)
    slack = np.bincount(links[:, 0], strength * [ports[b, a] - ports[a, b] for a, b in ports])
    room = breadths + np.where(is_node, NODE_GAP, ARC_GAP)
    rows = map(np.array, layers.rows)
    steps = [(row, np.cumsum(room[row]) - room[row] / 2, springs[row]) for row in rows]
    for row, offset, _ in steps:
        position[row] = offset - offset.mean()
    for sweep in range(RELAXATIONS):
        before = position.copy()
        for row, offset, pull in steps[:: -1 if sweep % 2 else 1]:
            wanted = (pull @ position + slack[row]) / stiffness[row] - offset
            if len(row) > 1 and (wanted[1:] < wanted[:-1]).any():
                wanted = isotonic_regression(wanted, weights=stiffness[row]).x
            position[row] = wanted + offset
        if np.abs(position - before).max() < SETTLED:
            break
    return position


def _along(layers: Layers, depths: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's position along the flow, and the thickness of its layer."""
    position, thickness = np.zeros((2, len(depths)))
    start = 0.0
    for row in layers.rows:
        thickness[row] = layer = depths[row].max()
        position[row] = start + layer / 2
        shifts = [abs(across[v] - across[lower]) for v in row for lower in layers.below[v]]
        start += layer + LAYER_GAP + SLOPE * max(shifts, default=0.0)
    return position, thickness


def _stretches(
    centres: np.ndarray, sizes: np.ndarray, thickness: np.ndarray, flow: int
) -> np.ndarray:
    """An arc runs straight inside a layer that holds nodes or labels, and bends between them."""
    reach = np.outer(thickness, [-0.5, 0.5])
    reach[0, 0], reach[-1, 1] = sizes[0, flow] / 2, -sizes[-1, flow] / 2
    points = np.repeat(centres[:, None], 2, axis=1)
    points[:, :, flow] += reach * np.sign(centres[-1, flow] - centres[0, flow])
    return points[thickness > 0]


def _packed(parts: list[Layout], shape: float) -> Layout:
    """Set the parts in lines, like words, at the width that suits a page best."""
    sizes = np.array([part.size for part in parts])
    widths = np.geomspace(sizes[:, X].max(), (sizes[:, X] + PART_GAP).sum(), 24)
    options = [_in_lines(sizes, width) for width in widths]
    corners = min(options, key=lambda corners: _page_width((corners + sizes).max(axis=0), shape))
    return Layout(
        (corners + sizes).max(axis=0),
        np.vstack([part.centres + corner for part, corner in zip(parts, corners, strict=True)]),
        [
            Route(route.stretches + corner, route.flow, route.label_at + corner)
            for part, corner in zip(parts, corners, strict=True)
            for route in part.routes
        ],
    )


def _in_lines(sizes: np.ndarray, page_width: float) -> np.ndarray:
    corners = []
    left = top = bottom = 0.0
    for width, height in sizes.tolist():
        if left and left + width > page_width:
            left, top = 0.0, bottom + PART_GAP
        corners.append((left, top))
        left, bottom = left + width + PART_GAP, max(bottom, top + height)
    return np.array(corners)
