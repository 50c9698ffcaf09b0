"""Naive Bayes over groups of features, each joined into one: its accuracy, and its network.

A joined feature's values are all the combinations of its members' values (Pazzani 1996).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.counts.cells import refine
from mcges.counts.left_out_counts import class_table, counted_rows, left_out_prior
from mcges.counts.smoothing import TIE_TOLERANCE, Smoothing
from mcges.model.counting import fit_family
from mcges.model.network import Network
from mcges.model.schema import Schema
from mcges.tables.encoding.training import TrainingData

Group = tuple[int, ...]  # features, ascending


class Move(NamedTuple):
    """Up to two groups go, and one comes in their place, unless it is empty."""

    old: tuple[Group, ...]
    new: Group


class JoinedBayes:
    """The present groups, with each row's scores from the other rows."""

    def __init__(self, data: TrainingData, smoothing: Smoothing, groups: Sequence[Group]) -> None:
        self._rows, self._smoothing = counted_rows(data), smoothing
        self._prior = left_out_prior(self._rows, smoothing)
        self._sizes, self._nothing = data.sizes.tolist(), np.zeros_like(self._prior)
        self._class_counts = np.bincount(self._rows.y, self._rows.weights, len(data.classes))
        self._columns = {group: self._column(group) for group in groups}
        self._scores = sum(self._columns.values(), self._prior)

    @property
    def groups(self) -> list[Group]:
        """In the order of their first features."""
        return sorted(self._columns)

    def n_values(self, group: Group) -> int:
        """The combinations of the group's values, whether they occur or not."""
        return math.prod(self._sizes[x] for x in group)

    def accuracy_after(self, move: Move) -> float:
        """The leave-one-out accuracy, if the move were made."""
        first, second, *_ = *map(self._columns.get, move.old), self._nothing, self._nothing
        new = self._column(move.new) if move.new else self._nothing
        return _accuracy(self._scores, first, second, new, self._rows.y, self._rows.weights)

    def make(self, move: Move) -> None:
        """Change the groups."""
        for group in move.old:
            del self._columns[group]
        if move.new:
            self._columns[move.new] = self._column(move.new)
        self._scores = sum(self._columns.values(), self._prior)  # afresh, so no rounding builds up

    def _column(self, group: Group) -> np.ndarray:
        rows, n_values = self._rows, self.n_values(group)
        numbers, n_numbers = np.zeros(len(rows.y), np.uint32), 1
        for x in group:
            n_numbers = refine(numbers, n_numbers, rows.codes[x], self._sizes[x])
        counts = class_table(numbers, n_numbers, rows.y, rows.weights, rows.n_classes)
        added = self._smoothing.pseudo_count([rows.n_classes, n_values])
        return _left_out(counts, self._class_counts, added, n_values, numbers, rows.y, rows.own)


def joined_network(data: TrainingData, groups: Sequence[Group], smoothing: Smoothing) -> Network:
    """Each group as a complete subgraph, whose tables multiply to the joined feature's table."""
    c, sizes = data.class_node, data.sizes.tolist()
    families = {}
    for group in groups:
        added = smoothing.pseudo_count([sizes[c], math.prod(sizes[x] for x in group)])
        for at, x in enumerate(group):
            # A cell here sums the joined table over the later members, and so their pseudo-counts.
            summed = Smoothing(added * math.prod(sizes[later] for later in group[at + 1 :]))
            families[x] = fit_family(data, x, (*group[:at], c), summed)
    tables = [families.get(x) or fit_family(data, x, (), smoothing) for x in range(c + 1)]
    return Network(Schema.of(data), tables)


@kernel
def _left_out(
    counts: np.ndarray,
    class_counts: np.ndarray,
    added: float,
    n_values: int,
    numbers: np.ndarray,
    y: np.ndarray,
    own: np.ndarray,
) -> np.ndarray:
    """[row, class]: log P(the row's value | class) from the other rows."""
    in_all, n_classes = added * n_values, len(class_counts)
    # Rows that share a cell share its logarithms, if they also take as much out of it.
    logs, own_logs = np.empty(counts.shape), np.empty(counts.shape)
    taken = np.zeros(counts.shape)
    for c in range(n_classes):
        empty = math.log(added / (class_counts[c] + in_all))
        for number in range(len(counts)):
            count = counts[number, c]
            logs[number, c] = empty + math.log(1 + count / added) if count else empty
    column = np.empty((len(y), n_classes))
    for row in range(len(y)):
        number, truth = numbers[row], y[row]
        for c in range(n_classes):
            column[row, c] = logs[number, c]
        if taken[number, truth] != own[row]:
            taken[number, truth] = own[row]
            in_cell = counts[number, truth] - own[row] + added
            own_logs[number, truth] = math.log(in_cell / (class_counts[truth] - own[row] + in_all))
        column[row, truth] = own_logs[number, truth]
    return column


@kernel(_nrt=False)
def _accuracy(
    scores: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    new: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Of `scores - first - second + new`. A tie goes to the first class."""
    right, total = 0.0, 0.0
    for row in range(len(y)):
        truth, is_right = y[row], True
        own = scores[row, truth] - first[row, truth] - second[row, truth] + new[row, truth]
        for c in range(scores.shape[1]):
            rival = scores[row, c] - first[row, c] - second[row, c] + new[row, c]
            is_right &= rival - own < (-TIE_TOLERANCE if c < truth else TIE_TOLERANCE)
        right += weights[row] * is_right
        total += weights[row]
    return right / total
