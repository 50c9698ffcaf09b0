"""Looking one split ahead: every split of a node is weighed as if both its branches were leaves.

The weight of a subtree is its prior times its likelihood.
"""

from math import exp, inf, log, log1p
from typing import NamedTuple

import numpy as np

from mcges.graph.bitsets import lean_kernel, lowest
from mcges.posterior.trees.data import TreeData
from mcges.posterior.trees.row_sets import (
    Arrays,
    add_row,
    allows,
    gather,
    large_kernel,
    leaf_log_likelihood,
    log_marginal,
    shared_weight,
)


class Options(NamedTuple):
    """The ways to divide one node's rows. Neighbouring splits that divide them alike are one."""

    splits: np.ndarray  # the first of those splits
    alike: np.ndarray  # how many they are
    weights: np.ndarray  # in proportion
    positions: np.ndarray  # for each split that is listed, where
    added: np.ndarray  # [split]: the statistics of the rows that it is first to say yes to
    adds_rows: np.ndarray  # for each split, whether there are any
    statistics: np.ndarray  # of the node and its two branches
    owed: np.ndarray  # [depth, branch]: the log weight that a growing tree expects there
    work: np.ndarray  # spent on looking ahead so far, in steps of a chain that take about as long


def new_options(data: TreeData) -> Options:
    size, statistics = len(data.splits) + 1, data.new_statistics()
    return Options(
        splits=np.zeros(size, np.int64),
        alike=np.zeros(size),
        weights=np.zeros(size),
        positions=np.zeros(size, np.int64),
        added=np.zeros((size, len(statistics))),
        adds_rows=np.zeros(size, bool),
        statistics=np.stack([statistics] * 3),
        owed=np.zeros((len(data.arrays.split_chances), 2)),
        work=np.zeros(1),
    )


@large_kernel
def look_ahead(
    data: Arrays, rows: np.ndarray, depth: int, options: Options
) -> tuple[int, float, float]:
    """List a node's options. Give their number, and the log weights of a leaf and of all."""
    fit = leaf_log_likelihood(data, rows, options.statistics[0])
    size, chance = shared_weight(data, rows, rows), data.split_chances[depth]
    options.work[0] += 1
    if chance == 0 or size <= 2 * data.too_light:
        return 0, fit, fit
    _sort_rows(data, rows, options)
    count = n_features = 0
    stop, best = log1p(-data.split_chances[depth + 1]), -inf
    for feature in range(len(data.first_runs) - 1):
        first = count
        for run in range(data.first_runs[feature], data.first_runs[feature + 1]):
            count = _list_run(data, run, size, stop, count, options)
        n_features += count > first
    options.work[0] += _work(data, size, count)
    if count == 0:
        return 0, fit, fit
    for at in range(count):
        best = max(best, options.weights[at])
    splits = best + log(_share_out(data, count, best, options) * chance / n_features)
    leaf = fit + log1p(-chance)
    return count, leaf, log_sum(leaf, splits)


@lean_kernel
def guessed_leaf(data: Arrays, rows: np.ndarray, depth: int, options: Options) -> float:
    """The log weight that `look_ahead` gives a branch, without asking what can split it."""
    gather(data, rows, options.statistics[0])
    size, stop = shared_weight(data, rows, rows), log1p(-data.split_chances[depth])
    return _guess(data, options.statistics[0], size, stop)


@lean_kernel
def log_sum(one: float, other: float) -> float:
    return max(one, other) + log1p(exp(-abs(one - other)))


@lean_kernel
def _guess(data: Arrays, statistics: np.ndarray, size: float, stop: float) -> float:
    return log_marginal(data, statistics) + (stop if size > 2 * data.too_light else 0.0)


@lean_kernel
def _sort_rows(data: Arrays, rows: np.ndarray, options: Options) -> None:
    for at in range(len(rows)):
        word = rows[at]
        while word:
            row = lowest(word, at)
            weight, target, splits = data.weights[row], data.targets[row], data.first_yes[row]
            for column in range(len(splits)):
                add_row(data.n_classes, weight, target, options.added[splits[column]])
                options.adds_rows[splits[column]] = True
            word &= word - np.uint64(1)


@lean_kernel
def _list_run(
    data: Arrays, run: int, size: float, stop: float, count: int, options: Options
) -> int:
    """List a run's options with the log weights of their leaves, and clear what was sorted."""
    whole, yes, no = options.statistics[0], options.statistics[1], options.statistics[2]
    for at in range(len(yes)):
        yes[at] = 0.0
    listed, end = False, data.run_starts[run + 1]
    for split in range(np.uint64(data.run_starts[run]), np.uint64(end)):
        if not options.adds_rows[split]:
            continue
        options.adds_rows[split], added, total = False, options.added[split], 0.0
        for at in range(len(yes)):
            yes[at] += added[at]
            no[at], added[at] = whole[at] - yes[at], 0.0
            total += yes[at]
        if listed:
            options.alike[count - 1] = split - options.splits[count - 1]
        part = total if data.n_classes else yes[0]
        listed = allows(data, part, size)
        if listed:
            fits = _guess(data, yes, part, stop) + _guess(data, no, size - part, stop)
            options.splits[count], options.positions[split] = split, count
            options.alike[count], options.weights[count] = end - split, fits
            count += 1
    return count


@lean_kernel
def _share_out(data: Arrays, count: int, best: float, options: Options) -> float:
    """Turn log weights into weights, with each feature's chance shared among its splits."""
    first, total = 0, 0.0
    while first < count:
        limit = data.run_starts[data.first_runs[data.feature_of[options.splits[first]] + 1]]
        end, n_splits = first, 0.0
        while end < count and options.splits[end] < limit:
            n_splits += options.alike[end]
            end += 1
        for at in range(first, end):
            options.weights[at] = exp(options.weights[at] - best) * (options.alike[at] / n_splits)
            total += options.weights[at]
        first = end
    return total


@lean_kernel
def _work(data: Arrays, size: float, count: int) -> float:
    """By weight and not by rows, so that a weight of 2 gives the same run as a repeated row."""
    sorting = 2 * data.first_yes.shape[1] * size / data.size
    return sorting + len(data.feature_of) / 1000 + count / 25
