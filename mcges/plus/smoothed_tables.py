"""The tables of MG+: blurred along numeric axes, backed off parent by parent, then tempered.

A table is dense, with axes: configuration of the feature parents, child's state, class.
"""

import math
from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.counts.left_out import HardRows, Rows, agreement


class Smoother(NamedTuple):
    """How far counts spread to neighbouring bins, and how strongly a table backs off."""

    blur: np.ndarray
    """For each feature and state, the share of their counts that it and the one below swap."""
    back_off: float
    """How many rows' worth of weight the table without the last parent has."""


class Table(NamedTuple):
    """One family's smoothed probabilities, with what it takes to leave each row out."""

    nodes: np.ndarray
    """The child, then its feature parents in the order of their adding."""
    chances: np.ndarray
    totals: np.ndarray
    """The count of each configuration and class."""
    configurations: np.ndarray
    """Each row's."""
    staying: np.ndarray
    """The share of each row's count that blurring leaves in its configuration."""
    left_out: np.ndarray
    """Each row's chance under its true class, had it not been counted."""


def smoother_for(rows: Rows, blur: float, back_off: float) -> Smoother:
    """Unequal neighbours swap less than `blur`, or a spike, as at zero, would swamp the other."""
    shares = np.zeros((len(rows.sizes), rows.sizes.max() + 1))
    for node in np.flatnonzero(rows.n_ordered > 2):
        n_ordered = rows.n_ordered[node]
        counts = np.bincount(rows.codes[node], rows.weights, n_ordered)[:n_ordered] + 1
        ratios = counts[1:] / counts[:-1]
        shares[node, 1:n_ordered] = blur * np.minimum(2 * np.minimum(ratios, 1 / ratios), 1)
    return Smoother(shares, back_off)


def family_table(rows: Rows, child: int, parents: tuple[int, ...], smoother: Smoother) -> Table:
    """`parents` is empty, or starts with the class."""
    table = _class_free_table(rows, child)
    for parent in parents:
        table = finer_table(rows, table, parent, smoother)
    return table


def _class_free_table(rows: Rows, child: int) -> Table:
    """Where backing off ends: the child's frequencies, alike in every class."""
    states, n_rows = rows.codes[child], len(rows.y)
    counts = np.bincount(states, rows.weights, rows.sizes[child]) + 1.0
    chances = np.repeat(counts / counts.sum(), rows.n_classes).reshape(1, -1, rows.n_classes)
    left_out = (counts[states] - rows.own) / (counts.sum() - rows.own)
    totals, configurations = np.ones((1, rows.n_classes)), np.zeros(n_rows, np.uint32)
    return Table(np.array([child]), chances, totals, configurations, np.ones(n_rows), left_out)


@kernel
def finer_table(rows: Rows, coarse: Table, parent: int, smoother: Smoother) -> Table:
    """`coarse` with one more parent. The class is node n, and must be the first."""
    nodes, configurations, staying = coarse.nodes, coarse.configurations, coarse.staying
    if parent < len(rows.sizes):
        nodes, configurations = _with_parent(rows, coarse, parent)
        staying = np.empty(len(staying))
        for row, state in enumerate(rows.codes[parent]):
            staying[row] = coarse.staying[row] * _staying(parent, state, smoother)
    counts, totals = _blurred_counts(rows, nodes, configurations, smoother)
    left_out, states = np.empty(len(staying)), rows.codes[nodes[0]]
    for row in range(len(left_out)):
        at, state, c = configurations[row], states[row], rows.y[row]
        own = rows.own[row] * staying[row]
        count = counts[at, state, c] - own * _staying(nodes[0], state, smoother)
        left_out[row] = _chance(count, totals[at, c] - own, coarse.left_out[row], smoother)
    for at in range(len(counts)):
        above = coarse.chances[at // (len(counts) // len(coarse.chances))]
        for state in range(counts.shape[1]):
            for c in range(counts.shape[2]):
                counts[at, state, c] = _chance(
                    counts[at, state, c], totals[at, c], above[state, c], smoother
                )
    return Table(nodes, counts, totals, configurations, staying, left_out)


@kernel(fastmath=True)
def best_parent(
    rows: Rows, coarse: Table, candidates: np.ndarray, hard: HardRows, smoother: Smoother
) -> int:
    """The candidate whose `finer_table` agrees best with the hard rows, worked out on those."""
    child, margins = coarse.nodes[0], np.empty(len(hard.rows))
    best, best_score = candidates[0], -1e300
    for parent in candidates:
        nodes, configurations = _with_parent(rows, coarse, parent)
        counts, totals = _blurred_counts(rows, nodes, configurations, smoother)
        for place, row in enumerate(hard.rows):
            at, state, c = configurations[row], rows.codes[child, row], rows.y[row]
            own = rows.own[row] * coarse.staying[row]
            own *= _staying(parent, rows.codes[parent, row], smoother)
            count = counts[at, state, c] - own * _staying(child, state, smoother)
            of_truth = _chance(count, totals[at, c] - own, coarse.left_out[row], smoother)
            c = hard.rivals[place]
            above = coarse.chances[coarse.configurations[row], state, c]
            margins[place] = math.log(
                of_truth / _chance(counts[at, state, c], totals[at, c], above, smoother)
            )
        score = agreement(hard.gradients, margins)
        if score > best_score:
            best, best_score = parent, score
    return best


@kernel(fastmath=True)
def tempered(table: Table, weight: float) -> tuple[np.ndarray, np.ndarray]:
    """log P(state | configuration, class) with its evidence scaled, and the slope in `weight`.

    Weight 1 gives the table itself, and 0 its mean over the classes. Each distribution is
    normalised again, so that the result is an ordinary table.
    """
    chances, totals = table.chances, table.totals
    n_configurations, n_states, n_classes = chances.shape
    logs, slopes = np.empty_like(chances), np.empty_like(chances)
    for at in range(n_configurations):
        for state in range(n_states):
            pooled, total = 0.0, 0.0
            for c in range(n_classes):
                pooled += (totals[at, c] + 1 / n_classes) * chances[at, state, c]
                total += totals[at, c] + 1 / n_classes
            log_pooled = math.log(pooled / total)
            for c in range(n_classes):
                slopes[at, state, c] = math.log(chances[at, state, c]) - log_pooled
                logs[at, state, c] = log_pooled + weight * slopes[at, state, c]
        for c in range(n_classes):
            total, mean_slope = 0.0, 0.0
            for state in range(n_states):
                mass = math.exp(logs[at, state, c])
                total, mean_slope = total + mass, mean_slope + mass * slopes[at, state, c]
            log_total = math.log(total)
            for state in range(n_states):
                logs[at, state, c] -= log_total
                slopes[at, state, c] -= mean_slope / total
    return logs, slopes


@kernel(fastmath=True)
def tempered_column(rows: Rows, table: Table, weight: float) -> tuple[np.ndarray, np.ndarray]:
    """`tempered` for each row. Leaving the row out moves its own cell, but not the normaliser."""
    logs, slopes = tempered(table, weight)
    column, slope = np.empty((len(rows.y), rows.n_classes)), np.empty((len(rows.y), rows.n_classes))
    for row, state in enumerate(rows.codes[table.nodes[0]]):
        at, truth = table.configurations[row], rows.y[row]
        for c in range(rows.n_classes):
            column[row, c], slope[row, c] = logs[at, state, c], slopes[at, state, c]
        optimism = math.log(table.chances[at, state, truth] / table.left_out[row])
        column[row, truth] -= weight * optimism
        slope[row, truth] -= optimism
    return column, slope


@kernel(inline="always")
def _chance(count: float, total: float, above: float, smoother: Smoother) -> float:
    return (max(count, 0.0) + smoother.back_off * above) / (total + smoother.back_off)


@kernel(inline="always")
def _staying(node: int, state: int, smoother: Smoother) -> float:
    return 1 - smoother.blur[node, state] - smoother.blur[node, state + 1]


@kernel
def _with_parent(rows: Rows, coarse: Table, parent: int) -> tuple[np.ndarray, np.ndarray]:
    nodes = np.full(len(coarse.nodes) + 1, parent)
    for at, node in enumerate(coarse.nodes):
        nodes[at] = node
    before, states, size = coarse.configurations, rows.codes[parent], np.uint32(rows.sizes[parent])
    configurations = np.empty(len(before), np.uint32)
    for row in range(len(before)):
        configurations[row] = before[row] * size + np.uint32(states[row])
    return nodes, configurations


@kernel(fastmath=True)
def _blurred_counts(
    rows: Rows, nodes: np.ndarray, configurations: np.ndarray, smoother: Smoother
) -> tuple[np.ndarray, np.ndarray]:
    n_states, n_classes, size = rows.sizes[nodes[0]], rows.n_classes, rows.n_classes
    for node in nodes:
        size *= rows.sizes[node]
    flat, states, y, weights = np.zeros(size), rows.codes[nodes[0]], rows.y, rows.weights
    for row in range(len(y)):
        cell = configurations[row] * n_states + states[row]
        flat[np.uint64(cell * n_classes + y[row])] += weights[row]
    stride = n_classes
    for axis in range(len(nodes)):
        node = nodes[-axis]  # the child's axis is the innermost, then the last parent's
        if smoother.blur[node, 1] > 0:
            flat = _blurred(flat, stride, smoother.blur[node, : rows.sizes[node]])
        stride *= rows.sizes[node]
    counts = flat.reshape(-1, n_states, n_classes)
    totals = np.zeros((len(counts), n_classes))
    for at in range(len(counts)):
        for state in range(n_states):
            for c in range(n_classes):
                totals[at, c] += counts[at, state, c]
    return counts, totals


@kernel(fastmath=True)
def _blurred(flat: np.ndarray, stride: int, shares: np.ndarray) -> np.ndarray:
    blurred = flat.copy()
    for start in range(0, len(flat), stride * len(shares)):
        for state in range(1, len(shares)):
            for at in range(start + state * stride, start + (state + 1) * stride):
                upper, lower = np.uint64(at), np.uint64(at - stride)
                moved = shares[state] * (flat[upper] - flat[lower])
                blurred[upper] -= moved
                blurred[lower] += moved
    return blurred
