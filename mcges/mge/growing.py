"""The kernels that grow one boosted tree. Every node of a level has the same split.

With two classes a row has one score, the log-odds of the second. Otherwise it has one for each.
"""

import math
from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel

N_STEPS = 16  # a split is sought among about so many cuts, from a random start
LONGEST_STEP = 10.0  # in log-odds; a rare class has too little curvature to hold its own back


class Ranked(NamedTuple):
    """The training rows of one bag, in every order that a tree may cut."""

    ranks: np.ndarray
    """[order, row]."""
    sizes: np.ndarray
    chances: np.ndarray
    """That each order is tried for a split."""
    y: np.ndarray
    weights: np.ndarray


class Pace(NamedTuple):
    """How far a tree steps, and on what share of the rows its splits are chosen."""

    rate: float
    shrinkage: float
    """Added to each leaf's curvature."""
    row_share: float


class Grown(NamedTuple):
    """Trees, along the first axis. A leaf's number has a bit for each level, the first highest."""

    orders: np.ndarray
    cuts: np.ndarray
    """A row goes up if its rank is above the cut."""
    leaves: np.ndarray
    """[tree, leaf, score]."""
    shares: np.ndarray
    """[tree, leaf]: of the bag's rows."""


@kernel(fastmath=True)
def grow_trees(rows: Ranked, pace: Pace, scores: np.ndarray, grown: Grown, seed: int) -> None:
    """Fill `grown`, which starts as zeros, and add each tree to `scores`."""
    np.random.seed(seed)
    n_rows, width = scores.shape
    errors, curves = np.empty((n_rows, width)), np.empty((n_rows, width))
    sample, slopes = np.empty(n_rows, np.uint32), np.empty((n_rows, width + 1))
    leaf_of = np.empty(n_rows, np.uint32)
    for tree in range(len(grown.orders)):
        fill_slopes(scores, rows.y, rows.weights, errors, curves)
        size = _draw(rows.weights, errors, curves, pace.row_share, sample, slopes)
        _choose_splits(rows, pace, sample[:size], slopes, grown.orders[tree], grown.cuts[tree])
        leaf_of[:] = 0
        for level, order in enumerate(grown.orders[tree]):
            ranks, cut = rows.ranks[order], grown.cuts[tree, level]
            for row in range(n_rows):
                leaf_of[row] = 2 * leaf_of[row] + (ranks[row] > cut)
        leaves = grown.leaves[tree]
        _fill_leaves(leaf_of, rows.weights, errors, curves, pace, leaves, grown.shares[tree])
        for row in range(n_rows):
            for c in range(width):
                scores[row, c] += leaves[leaf_of[row], c]


@kernel(fastmath=True)
def fill_slopes(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, errors: np.ndarray, curves: np.ndarray
) -> None:
    """Each row's weighted residuals, and the curvature of its log loss in each score."""
    width = scores.shape[1]
    for row in range(len(y)):
        if width == 1:
            p = 1 / (1 + math.exp(min(-scores[row, 0], 50.0)))
            errors[row, 0], curves[row, 0] = weights[row] * (y[row] - p), weights[row] * p * (1 - p)
            continue
        largest, total = -1e300, 0.0
        for c in range(width):
            largest = max(largest, scores[row, c])
        for c in range(width):
            errors[row, c] = math.exp(scores[row, c] - largest)
            total += errors[row, c]
        for c in range(width):
            p = errors[row, c] / total
            errors[row, c] = weights[row] * ((y[row] == c) - p)
            curves[row, c] = weights[row] * p * (1 - p)


@kernel(fastmath=True)
def _draw(
    weights: np.ndarray,
    errors: np.ndarray,
    curves: np.ndarray,
    share: float,
    sample: np.ndarray,
    slopes: np.ndarray,
) -> int:
    """Some rows, each with its residuals and then its mean curvature. Returns how many."""
    size, width = 0, errors.shape[1]
    for row in range(len(weights)):
        sample[size], slopes[size, width] = row, 0
        for c in range(width):
            slopes[size, c] = errors[row, c]
            slopes[size, width] += curves[row, c] / width
        size += (weights[row] > 0) & (np.random.random() < share)
    return size


@kernel
def _choose_splits(
    rows: Ranked,
    pace: Pace,
    sample: np.ndarray,
    slopes: np.ndarray,
    orders: np.ndarray,
    cuts: np.ndarray,
) -> None:
    nodes = np.zeros(len(sample), np.uint32)
    for level in range(len(orders)):
        best, sure = -1.0, int(np.random.random() * len(rows.sizes))
        for order, size in enumerate(rows.sizes):
            if order != sure and np.random.random() >= rows.chances[order]:
                continue
            shift = 0
            while (size - 1) >> shift > N_STEPS:
                shift += 1
            start = int(np.random.random() * (1 << shift))
            sums = np.zeros((1 << level, ((size - 1 + start) >> shift) + 1, slopes.shape[1]))
            add_by_step(rows.ranks[order], start, shift, sample, nodes, slopes, sums)
            gain, step = best_step(sums, pace.shrinkage)
            if gain > best:
                best, orders[level], cuts[level] = gain, order, ((step + 1) << shift) - 1 - start
        ranks, cut = rows.ranks[orders[level]], cuts[level]
        for at in range(len(sample)):
            nodes[at] = 2 * nodes[at] + (ranks[sample[at]] > cut)


@kernel(fastmath=True)
def add_by_step(
    ranks: np.ndarray,
    start: int,
    shift: int,
    sample: np.ndarray,
    nodes: np.ndarray,
    slopes: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the sample's slopes to [node, step, slope], where a step is `2 ** shift` ranks."""
    if slopes.shape[1] == 2:  # twice as fast without the inner loop
        for at in range(len(sample)):
            step = np.uint64((ranks[sample[at]] + start) >> shift)
            sums[nodes[at], step, 0] += slopes[at, 0]
            sums[nodes[at], step, 1] += slopes[at, 1]
        return
    for at in range(len(sample)):
        step = np.uint64((ranks[sample[at]] + start) >> shift)
        for c in range(slopes.shape[1]):
            sums[nodes[at], step, c] += slopes[at, c]


@kernel(fastmath=True)
def best_step(sums: np.ndarray, shrinkage: float) -> tuple[float, int]:
    """The gain of the best cut over all nodes, and the last step below it. Spoils `sums`."""
    n_nodes, n_steps, last = sums.shape[0], sums.shape[1], sums.shape[2] - 1
    gains = np.zeros(n_steps - 1)
    for node in range(n_nodes):
        for c in range(last + 1):
            total = 0.0
            for step in range(n_steps):
                total += sums[node, step, c]
                sums[node, step, c] = total
        whole = sums[node, n_steps - 1, last]
        for step in range(n_steps - 1 if whole > 0 else 0):
            below, above, curve = 0.0, 0.0, sums[node, step, last]
            for c in range(last):
                below += sums[node, step, c] ** 2
                above += (sums[node, n_steps - 1, c] - sums[node, step, c]) ** 2
            gains[step] += below / (curve + shrinkage) + above / (whole - curve + shrinkage)
    best = 0
    for step in range(n_steps - 1):
        if gains[step] > gains[best]:
            best = step
    return gains[best], best


@kernel(fastmath=True)
def _fill_leaves(
    leaf_of: np.ndarray,
    weights: np.ndarray,
    errors: np.ndarray,
    curves: np.ndarray,
    pace: Pace,
    leaves: np.ndarray,
    shares: np.ndarray,
) -> None:
    """A shrunk Newton step for each leaf, from all of the bag's rows."""
    totals, whole = np.zeros(leaves.shape), 0.0
    for row, leaf in enumerate(leaf_of):
        shares[leaf] += weights[row]
        whole += weights[row]
        for c in range(leaves.shape[1]):
            leaves[leaf, c] += errors[row, c]
            totals[leaf, c] += curves[row, c]
    for leaf in range(len(leaves)):
        shares[leaf] /= whole
        for c in range(leaves.shape[1]):
            step = leaves[leaf, c] / (totals[leaf, c] + pace.shrinkage)
            leaves[leaf, c] = pace.rate * min(max(step, -LONGEST_STEP), LONGEST_STEP)
