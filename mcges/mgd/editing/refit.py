"""Fitting the other tables round an edit.

A table may move only in the ways in which its draws vary. So it stays as smooth as the fit made
it, and values that shared an effect still do.
"""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize

from mcges.mgd.editing.draft import Draft, Nodes
from mcges.mgd.editing.holding import slack, worst_steps
from mcges.mgd.monotone import Direction
from mcges.model.base import normalised
from mcges.model.score_table import sum_at

MOST_STEPS = 200
STIFFNESS = 2.0  # for each row, of the penalty on a step against a direction


def drawn_shapes(stack: np.ndarray, width: float) -> np.ndarray:
    """[cell and class, shape]: the term's own uncertainty, times `width`."""
    return width * stack[1:].reshape(len(stack) - 1, -1).T / np.sqrt(len(stack) - 1)


def free_shapes(stack: np.ndarray, spread: float, n_cells: int | None = None) -> np.ndarray:
    """A shape for each of the first cells, in each class that has a score of its own."""
    n_classes = stack.shape[-1]
    shapes = spread * np.eye(stack[0].size)[:, : None if n_cells is None else n_cells * n_classes]
    return shapes[:, 1::2] if n_classes == 2 else shapes


def refit(
    draft: Draft,
    shapes: Mapping[Nodes, np.ndarray],
    codes: np.ndarray,
    wanted: np.ndarray,
    directions: Mapping[int, Direction],
    offset: np.ndarray | float = 0.0,
) -> None:
    """Add to each term the most probable sum of its `shapes`, whose weights are standard normal.

    `wanted` is each row's weight in each class. `offset` is added to the scores only for the fit.
    """
    weights, n_classes = wanted.sum(axis=1), wanted.shape[1]
    cells = {nodes: draft.table(nodes).cell_of(codes) for nodes in shapes}
    start = {nodes: draft.stacks[nodes][0].copy() for nodes in shapes}
    base = sum_at(list(map(draft.table, draft.stacks)), codes) + offset
    chances = np.exp(normalised(base))
    curvatures = weights[:, None] * (chances * (1 - chances) + 0.01)
    stiffness = STIFFNESS * weights.sum()

    def by_cell(nodes: Nodes, by_row: np.ndarray) -> np.ndarray:
        size = start[nodes].size // n_classes
        return np.column_stack([np.bincount(cells[nodes], each, size) for each in by_row.T])

    scaled = {n: _whitened(each, by_cell(n, curvatures).ravel()) for n, each in shapes.items()}
    precisions = np.concatenate([precision for _, precision in scaled.values()])
    ends = np.cumsum([len(precision) for _, precision in scaled.values()])

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scores = base.copy()
        for nodes, part in zip(shapes, np.split(point, ends[:-1]), strict=True):
            change = (scaled[nodes][0] @ part).reshape(-1, n_classes)
            draft.stacks[nodes][0] = start[nodes] + change.reshape(start[nodes].shape)
            scores += change.take(cells[nodes], axis=0)
        logs = normalised(scores)
        errors = weights[:, None] * np.exp(logs) - wanted
        slopes = {nodes: by_cell(nodes, errors) for nodes in shapes}
        value = precisions @ point**2 / 2 - np.vdot(wanted, logs)
        value += _penalty(draft, directions, stiffness, slopes)
        gradient = np.concatenate([slopes[n].ravel() @ scaled[n][0] for n in shapes])
        return float(value), gradient + precisions * point

    options = {"maxiter": MOST_STEPS, "ftol": 1e-8}
    loss(minimize(loss, np.zeros(ends[-1]), jac=True, method="L-BFGS-B", options=options).x)


def _whitened(shapes: np.ndarray, curvatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same prior, as shapes along which the loss curves alike. And their prior precisions."""
    sizes, turn = np.linalg.eigh(shapes.T @ (curvatures[:, None] * shapes))
    precisions = 1 / (1 + np.maximum(sizes, 0))
    return shapes @ turn * np.sqrt(precisions), precisions


def _penalty(
    draft: Draft,
    directions: Mapping[int, Direction],
    stiffness: float,
    slopes: Mapping[Nodes, np.ndarray],
) -> float:
    """Of the steps that go the wrong way. Its gradient is added to `slopes`."""
    total = 0.0
    for node, direction in directions.items():
        wrong = np.minimum(slack(draft, node, direction), 0)
        total += stiffness * wrong @ wrong / 2
        for nodes, _, lower, upper in worst_steps(draft, node, direction):
            if nodes in slopes:
                np.add.at(slopes[nodes][:, 1], upper, direction.sign * stiffness * wrong)
                np.add.at(slopes[nodes][:, 1], lower, -direction.sign * stiffness * wrong)
    return total
