"""The orders in which a tree may cut a feature's states into a lower and an upper part."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcges.counts.left_out import Rows

FEW_VALUES = 8  # up to here, each value may also be split from the rest
N_RANKS = 32
PRIOR_ROWS = 2.0  # draw a value's rate towards that of all rows


class Order(NamedTuple):
    """One way to rank a feature's states."""

    feature: int
    ranks: np.ndarray
    """By state."""
    by_row: np.ndarray
    """The rank that each row has in training. It is not told by the row's own class."""
    share: float
    """How often it is tried, beside the one order of a number."""


def orders_of(rows: Rows, weights: np.ndarray, turns: np.ndarray) -> Iterator[Order]:
    """Those of every feature. `turns` puts the rows in a sequence, in which a group's are tied."""
    for feature, (states, size) in enumerate(zip(rows.codes, rows.sizes, strict=True)):
        plain, n_ordered = np.arange(size), rows.n_ordered[feature]
        if size < 2:
            continue
        if size == 2 or n_ordered == size:
            fixed = [(plain, 1.0)]
        elif n_ordered:  # missing cells go with the high values, with the low ones, or alone
            fixed = [(plain, 0.5), ((plain + 1) % size, 0.5), (plain == n_ordered, 0.5)]
        else:
            yield from _by_rate(feature, rows, weights, turns)
            if size <= FEW_VALUES:
                fixed = [(plain == state, 1 / size) for state in plain]
            else:
                counts = np.bincount(states, rows.weights, size)
                fixed = [(_cuts(counts[states]).searchsorted(counts), 0.5)]
        for ranks, share in fixed:
            yield Order(feature, ranks.astype(np.uint16), ranks.astype(np.uint16)[states], share)


def _by_rate(feature: int, rows: Rows, weights: np.ndarray, turns: np.ndarray) -> Iterator[Order]:
    """By each class's rate. A training row sees only the rows before it, so that a rare value
    cannot give its class away (the ordered target statistics of CatBoost)."""
    states, size = rows.codes[feature], rows.sizes[feature]
    labels = range(rows.n_classes == 2, rows.n_classes)
    totals = np.bincount(states, weights, size)
    order, starts, stops = earlier_rows(states, turns)

    def before(values: np.ndarray) -> np.ndarray:
        sums = np.append(0, np.cumsum(values[order]))
        return sums[stops] - sums[starts]

    seen = before(weights)
    for label in labels:
        hits = weights * (rows.y == label)
        prior = PRIOR_ROWS * hits.sum() / weights.sum()
        rates = (np.bincount(states, hits, size) + prior) / (totals + PRIOR_ROWS)
        by_row = rates[states]
        if size > FEW_VALUES:
            by_row = np.where(weights > 0, (before(hits) + prior) / (seen + PRIOR_ROWS), by_row)
        cuts = _cuts(by_row)
        ranks = (cuts.searchsorted(each).astype(np.uint16) for each in (rates, by_row))
        yield Order(feature, next(ranks), next(ranks), len(labels) ** -0.5)


def earlier_rows(states: np.ndarray, turns: np.ndarray) -> tuple[np.ndarray, ...]:
    """An order of the rows, and for each row the span in it of earlier rows of the same state."""
    firsts = states.astype(np.int64) * (turns.max() + 1)
    order = np.argsort(firsts + turns, kind="stable")
    keys = (firsts + turns)[order]
    return order, keys.searchsorted(firsts), keys.searchsorted(firsts + turns)


def _cuts(values: np.ndarray) -> np.ndarray:
    return np.unique(np.sort(values)[np.arange(N_RANKS) * len(values) // N_RANKS])
