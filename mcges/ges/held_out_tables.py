"""A family's held-out table: P(y | parents, c) as estimated without each inner fold.

A table is flat, with the class as its last axis. It is laid out *by cell*, [cell, fold, class],
while that is no larger than the data, and otherwise *by row*, [row, class]. A family is given as
`nodes`: the child, then its feature parents, of which the last varies slowest.

Indices are unsigned where loops are hot, which spares Numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba import uint32, uint64

from mcges.compiled import kernel
from mcges.counts.cells import refine
from mcges.counts.smoothing import SMALLEST_PSEUDO_COUNT, Smoothing
from mcges.tables.encoding.training import TrainingData

BY_ROW = 0
MOST_STATES = 2**16  # of a node in a table by cell, as the ranked rows hold states in 16 bits


class Sample(NamedTuple):
    """The training rows and their inner folds, as the kernels take them."""

    node_codes: np.ndarray  # [node, row]
    codes: np.ndarray  # the same, unsigned
    sizes: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    fold_starts: np.ndarray  # where each row's fold starts within a cell
    rows_by_fold: np.ndarray
    fold_ends: np.ndarray  # in `rows_by_fold`
    usual_states: np.ndarray  # each node's most frequent state, among a few rows
    unusual_rows: np.ndarray  # the rows with another state, node after node
    unusual_starts: np.ndarray
    n_classes: int
    alpha: float
    bdeu: bool


def make_sample(data: TrainingData, folds: np.ndarray, smoothing: Smoothing) -> Sample:
    """Index the training data for the kernels. `folds` has each row's inner fold."""
    codes, n_classes = data.node_codes.view(np.uint32), len(data.classes)
    usual_states, unusual_rows, unusual_starts = _index_unusual(codes, data.sizes)
    return Sample(
        node_codes=data.node_codes,
        codes=codes,
        sizes=data.sizes,
        y=codes[-1],
        weights=data.weights,
        fold_starts=(folds * n_classes).astype(np.uint32),
        rows_by_fold=np.argsort(folds, kind="stable").astype(np.uint32),
        fold_ends=np.cumsum(np.bincount(folds)),
        usual_states=usual_states,
        unusual_rows=unusual_rows,
        unusual_starts=unusual_starts,
        n_classes=n_classes,
        alpha=float(smoothing.alpha),
        bdeu=smoothing.bdeu,
    )


@kernel
def _index_unusual(codes: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
    usual, starts = np.zeros(len(codes), np.int64), np.zeros(len(codes) + 1, np.int64)
    rows = np.empty(codes.size + 1, np.uint32)
    for node in range(len(codes)):
        counts = np.zeros(sizes[node], np.int64)
        for row in range(0, codes.shape[1], 1 + codes.shape[1] // 256):  # any state would do
            counts[codes[node, row]] += 1
            if counts[codes[node, row]] > counts[usual[node]]:
                usual[node] = codes[node, row]
        end, state = uint64(starts[node]), usual[node]
        for row in range(codes.shape[1]):
            rows[end] = row
            end += uint64(codes[node, row] != state)
        starts[node + 1] = end
    return usual, rows, starts


@kernel(_nrt=False, forceinline=True)
def list_nodes(child: int, parents: np.ndarray, nodes: np.ndarray) -> int:
    """Write the family into `nodes` and return its length, which is 0 without the class."""
    nodes[0], n_nodes = child, 1
    for x in range(len(parents) - 1):
        nodes[n_nodes] = x
        n_nodes += parents[x]
    return n_nodes if parents[-1] else 0


@kernel(_nrt=False, forceinline=True)
def n_cells(sample: Sample, nodes: np.ndarray) -> int:
    """The cells of a table that is laid out by cell, or else `BY_ROW`."""
    cells = 1
    for node in nodes:
        cells *= sample.sizes[node]
        if cells * len(sample.fold_ends) > len(sample.y) or sample.sizes[node] > MOST_STATES:
            return BY_ROW
    return cells


@kernel(_nrt=False, forceinline=True)
def table_size(sample: Sample, cells: int) -> int:
    """The numbers in a table with this many cells, or in one by row if `cells` is 0."""
    return (cells * len(sample.fold_ends) if cells else len(sample.y)) * sample.n_classes


@kernel
def fill_table(sample: Sample, nodes: np.ndarray, table: np.ndarray, places: np.ndarray) -> None:
    """Write the family's held-out table, and in `places` where each row's true class is in it."""
    if n_cells(sample, nodes) == BY_ROW:
        _fill_by_row(sample, nodes, table)
        for row in range(len(places)):
            places[row] = row * sample.n_classes + sample.y[row]
    else:
        count_by_cell(sample, nodes, table, places)
        _hold_out(sample, nodes, table, np.empty(table_size(sample, 1)))


@kernel(_nrt=False)
def count_by_cell(
    sample: Sample, nodes: np.ndarray, counts: np.ndarray, places: np.ndarray
) -> None:
    """Count the family by [cell, fold, class], and write in `places` where each row is counted."""
    fold_starts, y, weights = sample.fold_starts, sample.y, sample.weights
    for row in range(len(places)):
        places[row] = fold_starts[row] + y[row]
    stride = table_size(sample, 1)
    for node in nodes:
        states = sample.codes[node]
        for row in range(len(places)):
            places[row] += states[row] * uint32(stride)
        stride *= sample.sizes[node]
    for i in range(stride):
        counts[i] = 0.0
    for row in range(len(places)):
        counts[places[row]] += weights[row]


@kernel(_nrt=False)
def fill_wider_table(
    sample: Sample,
    nodes: np.ndarray,
    counts: np.ndarray,
    places: np.ndarray,
    table: np.ndarray,
    totals: np.ndarray,
) -> None:
    """A table by cell, from `count_by_cell` of all its nodes but the last.

    Only that node's unusual rows are read: its usual state has the counts that they leave.
    """
    x = nodes[-1]
    stride, n_states = uint64(table_size(sample, n_cells(sample, nodes[:-1]))), sample.sizes[x]
    states, weights, usual = sample.codes[x], sample.weights, uint64(sample.usual_states[x])
    for i in range(stride * uint64(n_states)):
        table[i] = 0.0
    for j in range(uint64(sample.unusual_starts[x]), uint64(sample.unusual_starts[x + 1])):
        row = sample.unusual_rows[j]
        table[places[row] + states[row] * stride] += weights[row]
    rest = table[usual * stride :]
    for i in range(stride):
        rest[i] = counts[i]
    for state in range(uint64(n_states)):
        if state != usual:
            for i in range(stride):
                rest[i] = max(rest[i] - table[state * stride + i], 0.0)
    _hold_out(sample, nodes, table, totals)


@kernel(_nrt=False)
def _hold_out(sample: Sample, nodes: np.ndarray, table: np.ndarray, totals: np.ndarray) -> None:
    """Turns each fold's counts into the probabilities that the other folds give."""
    n_classes, width = uint64(sample.n_classes), uint64(table_size(sample, 1))
    n_folds = uint64(len(sample.fold_ends))
    size = uint64(table_size(sample, n_cells(sample, nodes)))
    pseudo_count = _pseudo_count(sample, nodes)
    cell = uint64(0)
    while cell < size:  # a range with a step would divide to find its length
        for c in range(n_classes):
            total, first = 0.0, cell + c
            for fold in range(n_folds):
                total += table[first + fold * n_classes]
            for fold in range(n_folds):
                i = first + fold * n_classes
                table[i] = total - table[i] + pseudo_count
        cell += width
    n_states, configuration = uint64(sample.sizes[nodes[0]]), uint64(0)
    while configuration < size:
        for i in range(width):
            totals[i] = 0.0
        for state in range(n_states):
            for i in range(width):
                totals[i] += table[configuration + state * width + i]
        for state in range(n_states):
            for i in range(width):
                table[configuration + state * width + i] /= totals[i]
        configuration += n_states * width


@kernel
def _fill_by_row(sample: Sample, nodes: np.ndarray, table: np.ndarray) -> None:
    """Each row's cell and its parents' configuration are counted with its fold taken out."""
    n_rows, n_classes, n_states = len(sample.y), uint64(sample.n_classes), sample.sizes[nodes[0]]
    configurations, cells = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    for row in range(n_rows):
        configurations[row] = 0
    n_found = 1
    for node in nodes[1:]:
        n_found = refine(configurations, n_found, sample.node_codes[node], sample.sizes[node])
    totals = np.zeros(n_found * sample.n_classes)
    for row in range(n_rows):
        cells[row] = configurations[row]
    n_found = refine(cells, n_found, sample.node_codes[nodes[0]], n_states)
    counts = np.zeros(n_found * sample.n_classes)

    def count(start: int, end: int, sign: float) -> None:
        for at in range(uint64(start), uint64(end)):
            row = sample.rows_by_fold[at]
            counts[cells[row] * n_classes + sample.y[row]] += sign * sample.weights[row]
            totals[configurations[row] * n_classes + sample.y[row]] += sign * sample.weights[row]

    pseudo_count, start, put_back = _pseudo_count(sample, nodes), 0, 0
    for end in sample.fold_ends:
        count(put_back, start or n_rows, 1.0)  # at first all rows, and then the fold before
        count(start, end, -1.0)
        for row in sample.rows_by_fold[start:end]:
            for c in range(n_classes):
                # Fractional weights can leave a count a hair below zero.
                in_cell = max(counts[cells[row] * n_classes + c], 0.0) + pseudo_count
                in_all = max(totals[configurations[row] * n_classes + c], 0.0)
                table[row * n_classes + c] = in_cell / (in_all + n_states * pseudo_count)
        put_back, start = start, end


@kernel(_nrt=False, forceinline=True)
def _pseudo_count(sample: Sample, nodes: np.ndarray) -> float:
    share = sample.alpha
    if sample.bdeu:
        share /= sample.n_classes
        for node in nodes:
            share /= sample.sizes[node]
    return max(share, SMALLEST_PSEUDO_COUNT)
