"""The training rows in an order of their own, dealt into the folds that every part is judged on."""

from dataclasses import replace

import numpy as np

from mcges.mgd.rows import HASH_MULTIPLIER
from mcges.model.profiling import hashes_of, numbers_of
from mcges.tables.columns.weights import are_whole
from mcges.tables.encoding.column import as_numbers
from mcges.tables.encoding.training import TrainingData, fine_cuts


def in_own_order(data: TrainingData) -> TrainingData:
    """Sorted by a hash, with repeats as counts, so that neither order nor form moves a draw."""
    keys = hashes_of(numbers_of(data.columns, data.frame), data.codes, data.y, None)[1]
    for states in data.node_codes:  # which tell apart what single precision does not
        keys = (keys ^ keys >> np.uint64(29)) * HASH_MULTIPLIER + states.astype(np.uint64)
    if data.groups is not None:  # a group is known by its rows, and not by its name
        marks = np.zeros(data.groups.max() + 1, keys.dtype)
        np.add.at(marks, data.groups, keys)
        order = np.lexsort((data.weights, keys, data.groups, marks[data.groups]))
        groups = np.cumsum(np.diff(data.groups[order], prepend=-1) != 0) - 1
        return replace(taken(data, order, data.weights[order]), groups=groups)
    order = np.lexsort((data.weights, keys))
    if not are_whole(data.weights):
        return taken(data, order, data.weights[order])
    firsts = np.flatnonzero(np.append(True, keys[order[1:]] != keys[order[:-1]]))
    return taken(data, order[firsts], np.add.reduceat(data.weights[order], firsts))


def taken(data: TrainingData, rows: np.ndarray, weights: np.ndarray) -> TrainingData:
    """The rows at these positions, with new weights."""
    return replace(
        data,
        frame=data.frame.take(rows),
        node_codes=data.node_codes.take(rows, axis=1),
        weights=weights,
        kept=np.ones(len(rows), bool),
        groups=None if data.groups is None else data.groups[rows],
    )


def with_more_cuts(data: TrainingData, n_bins: int) -> TrainingData:
    """Each number in about `n_bins` bins, which keep its Fayyad-Irani cuts, as those are sharp."""
    columns, node_codes = list(data.columns), data.node_codes.copy()
    for node, (_, cells) in enumerate(data.frame.items()):
        if (sharp := columns[node].cuts) is not None:
            numbers = as_numbers(cells)
            cuts = np.append(sharp, fine_cuts(numbers, data.weights, n_bins))
            firsts = np.unique(np.unique(numbers).searchsorted(cuts, "right"), return_index=True)[1]
            columns[node] = replace(columns[node], cuts=tuple(cuts[firsts].tolist()))
            node_codes[node] = columns[node].encode(cells)
    return replace(data, columns=tuple(columns), node_codes=node_codes)


def deal(data: TrainingData, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """[fold, row]: the weight that each fold holds out. No fold is empty, and none has all rows.

    A group stays whole. Otherwise each class is dealt in turn, and so are a row's repeats.
    """
    held = np.zeros((n_folds, len(data.y)))
    if data.groups is not None and data.groups.max() > 0:
        folds = rng.permutation(data.groups.max() + 1)[data.groups] % n_folds
        held[folds, np.arange(len(folds))] = data.weights
    else:
        order = np.lexsort((rng.random(len(data.y)), data.y))
        repeats = (np.ones(len(order)) if data.counts is None else data.counts)[order]
        turns = np.arange(n_folds)[:, None] - np.cumsum(repeats % n_folds) + repeats % n_folds
        dealt = repeats // n_folds + (turns % n_folds < repeats % n_folds)
        held[:, order] = dealt * (data.weights[order] / repeats)
    return held[held.any(axis=1)]
