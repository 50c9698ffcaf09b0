"""Making tables small enough to read, by giving states that hardly differ one shared value.

A table's `information` turns a squared change of its scores into a loss of log-likelihood, so
every join has a known cost. A scorecard gives states with equal values one line.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcges.mgd.bins import Feature
from mcges.mgd.tables import Table

LINE_PRICE = 0.005  # in log-likelihood: what a line of an interaction must be worth
MOST_INTERACTION_LINES = 1_500
POOLING_LOSS = 0.25  # in log-likelihood: what pooling one feature's rare categories may cost
RARE_SHARE = 0.01  # of the rows


class _Coarsening:
    """An interaction whose bands are joined, a pair at a time, along any of its axes."""

    def __init__(self, table: Table, bands: Sequence[np.ndarray], n_runs: Sequence[int]) -> None:
        """Along each axis, the first `n_runs` bands lie in an order, and join only neighbours."""
        shape = [int(each.max()) + 1 for each in bands]
        self.table, self.n_runs = table, list(n_runs)
        self.groups = [np.arange(size) for size in shape]
        self.weights = table.information.reshape(shape)
        self.sums = table.scores.reshape(*shape, -1) * self.weights[..., None]
        self._look_ahead()

    def join(self) -> None:
        """Make the cheapest join."""
        axis, first, second = self._next
        groups = self.groups[axis]
        self.groups[axis] = np.where(groups == second, first, groups - (groups > second))
        self.n_runs[axis] -= second < self.n_runs[axis]
        for array in (self.sums, self.weights):
            along = np.moveaxis(array, axis, 0)
            along[first] += along[second]
        self.sums, self.weights = (np.delete(a, second, axis) for a in (self.sums, self.weights))
        self._look_ahead()

    def _look_ahead(self) -> None:
        """Sets `price`, the cheapest join's loss for each line that it saves."""
        self.price, means = math.inf, self.sums / self.weights[..., None]
        for axis, n_runs in enumerate(self.n_runs):
            if (size := self.weights.shape[axis]) < 2:
                continue
            w = np.moveaxis(self.weights, axis, 0).reshape(size, -1)
            m = np.moveaxis(means, axis, 0).reshape(*w.shape, -1)
            a, b = np.triu_indices(size, 1)
            allowed = (a >= n_runs) | ((b == a + 1) & (b < n_runs)) | (n_runs == 1)
            a, b = a[allowed], b[allowed]
            losses = (w[a] * w[b] / (w[a] + w[b]) * ((m[a] - m[b]) ** 2).sum(axis=2)).mean(axis=1)
            at = int(losses.astype(np.float32).argmin())  # rounding must not choose
            if losses[at] / 2 < self.price:
                self.price, self._next = losses[at] / 2, (axis, int(a[at]), int(b[at]))

    def result(self) -> Table:
        """The table, with one value in each block of joined bands."""
        return tied(
            self.table, np.ravel_multi_index(np.ix_(*self.groups), self.weights.shape).ravel()
        )


def coarsened(
    tables: Sequence[Table], features: Sequence[Feature], bands: Sequence[np.ndarray]
) -> list[Table]:
    """Interactions keep only the bands that are worth their lines, within a limit on all lines."""
    n_runs = [
        int(own[: feature.n_ordered].max()) + 1 if feature.n_ordered > 1 else 0
        for feature, own in zip(features, bands, strict=True)
    ]
    joint = {
        table: _Coarsening(table, *([each[n] for n in table.features] for each in (bands, n_runs)))  # type: ignore[arg-type]
        for table in tables
        if len(table.features) > 1
    }
    while joint and (cheapest := min(joint.values(), key=lambda each: each.price)).price < math.inf:
        n_lines = sum(each.weights.size for each in joint.values())
        if cheapest.price > LINE_PRICE and n_lines <= MOST_INTERACTION_LINES:
            break
        cheapest.join()
    return [joint[table].result() if table in joint else table for table in tables]


def tied(table: Table, groups: np.ndarray) -> Table:
    """The cells of each group all get their mean, by information. So do their draws."""
    shares = table.information / np.bincount(groups, table.information)[groups]

    def mean(values: np.ndarray) -> np.ndarray:
        sums = np.zeros((groups.max() + 1, *values.shape[1:]))
        np.add.at(sums, groups, (values.T * shares).T)
        return sums[groups]

    return replace(table, scores=mean(table.scores), departures=mean(table.departures))


def with_rare_pooled(main: Table, feature: Feature) -> Table:
    """Rare categories whose effects are worth next to nothing share one."""
    if feature.n_ordered:
        return main
    gaps = main.scores - np.average(main.scores, 0, main.information)
    losses = main.information * (gaps**2).sum(axis=1) / 2
    rare = np.flatnonzero(
        (feature.counts < RARE_SHARE * feature.counts.sum()) & ~np.array(feature.is_rare)
    )
    rare = rare[np.argsort(losses[rare].astype(np.float32), kind="stable")]
    pooled, groups = rare[losses[rare].cumsum() < POOLING_LOSS], np.arange(len(losses))
    groups[pooled] = pooled[:1]
    return tied(main, groups)


def best_runs(values: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """The run of each row, in the split into `most` runs with the least weighted sum of squares.

    By dynamic programming (Fisher 1958).
    """
    n = len(values)
    if n <= most:
        return np.arange(n)
    totals = np.concatenate([[0], weights.cumsum()])
    sums = np.vstack([np.zeros(values.shape[1]), (values * weights[:, None]).cumsum(axis=0)])
    # The sum of squares is least where the sum over runs of |total|² / weight is greatest.
    merits = np.full((n + 1, n + 1), -np.inf)
    for start in range(n):
        gathered = ((sums[start + 1 :] - sums[start]) ** 2).sum(axis=1)
        merits[start, start + 1 :] = gathered / (totals[start + 1 :] - totals[start] + 1e-12)
    best, came_from = merits[0], []
    for _ in range(most - 1):
        through = best[:, None] + merits
        came_from.append(through.argmax(axis=0))
        best = through.max(axis=0)
    is_start, end = np.zeros(n, int), n
    for starts in reversed(came_from):
        is_start[end := starts[end]] = 1
    return is_start.cumsum()


def best_groups(
    node: int, feature: Feature, tables: Sequence[Table], bands: Sequence[np.ndarray], most: int
) -> np.ndarray:
    """For each state, one of `most` groups. Missing cells and special codes stay apart, on top.

    Ordered states are split into runs. Categories are first put in the order of their effects.
    """
    n_ordinary = len(feature.counts) - feature.column.has_missing - len(feature.column.special)
    (main,) = (table for table in tables if table.features == (node,))
    slices = [main.scores]
    for table in tables:
        if node in table.features and table is not main:
            shape, axis = [bands[n].max() + 1 for n in table.features], table.features.index(node)
            shares = (
                table.information.reshape(shape).sum(axis, keepdims=True) / table.information.sum()
            )
            scaled = table.scores.reshape(*shape, -1) * np.sqrt(shares)[..., None]
            slices.append(np.moveaxis(scaled, axis, 0).reshape(shape[axis], -1)[bands[node]])
    values, weights = np.hstack(slices)[:n_ordinary], main.information[:n_ordinary]
    if feature.n_ordered:
        groups = best_runs(values, weights, most)
    else:
        values = values - np.average(values, 0, weights)
        widest = np.linalg.svd(values * np.sqrt(weights)[:, None], full_matrices=False)[2][0]
        places = values @ (widest * np.sign(widest[np.abs(widest).argmax()]))
        # Nearly equal effects count as one, so that thousands of categories cost no more.
        steps = np.unique(np.round(100 * places / (np.ptp(places) or 1)), return_inverse=True)[1]
        sizes = np.bincount(steps, weights)
        means = np.column_stack([np.bincount(steps, weights * each) for each in values.T])
        groups = best_runs(means / sizes[:, None], sizes, most)[steps]
    return np.concatenate([groups, groups.max() + 1 + np.arange(len(feature.counts) - n_ordinary)])
