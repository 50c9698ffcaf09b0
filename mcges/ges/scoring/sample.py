"""The training rows and their inner folds, as the search's kernels take them."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from mcges.compiled import kernel
from mcges.counts.smoothing import Smoothing
from mcges.tables.encoding.training import TrainingData


class Sample(NamedTuple):
    codes: np.ndarray  # [node, row]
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
    codes, n_classes = data.node_codes.view(np.uint32), len(data.classes)
    usual_states, unusual_rows, unusual_starts = _index_unusual(codes, data.sizes)
    return Sample(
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
