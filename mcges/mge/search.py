"""The search for chains: bagging over several boosted sequences of members. Each is a *bag*."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.counts.left_out import (
    HardRows,
    Rows,
    agreement,
    hard_rows,
    loss_with,
    prior_scores,
    slopes,
)
from mcges.mge.member import (
    LONGEST_CHAIN,
    Member,
    chance,
    count_cells,
    left_out_column,
    pooled_chance,
    split_cells,
)
from mcges.progress import Progress
from mcges.tables.encoding.training import mid_ranks

LARGEST_TABLE = 2**22


@dataclass(frozen=True)
class StagewiseSettings:
    """One set for all data."""

    stages_factor: float = 2.5
    """A bag has this many members for each unit of the square root of the rows."""
    least_bags: int = 5
    learning_rate: float = 0.2
    n_tries: int = 5
    patience: int = 2
    least_gain: float = 0.01
    bins_factor: float = 2.0
    n_hard_rows: int = 400


class Chains(NamedTuple):
    """The members that were grown, and what they say of rows that did not choose them."""

    members: list[Member]
    evidence: np.ndarray
    """[fold, row, class], for as many of the first folds as some bag left out."""


class StagewiseSearch:
    """Grows the members of each bag one at a time, each to mend the errors left so far."""

    def __init__(
        self, rows: Rows, max_parents: int, settings: StagewiseSettings, rng: np.random.Generator
    ) -> None:
        self.rows, self.settings, self.rng = rows, settings, rng
        self.n_candidates = 0
        n_features = len(rows.sizes)
        self.growth = Growth(
            longest=min(max_parents + 1, LONGEST_CHAIN, n_features),
            n_tries=round(settings.n_tries * max(1, math.sqrt(n_features) / 5)),
            patience=settings.patience,
            most_bins=settings.bins_factor * float(rows.weights.sum()) ** 0.25,
            least_gain=settings.least_gain,
        )
        self.ranks = np.zeros((n_features, rows.n_ordered.max() + 1))
        for feature in np.flatnonzero(rows.n_ordered):
            counts = np.bincount(rows.codes[feature], rows.weights, rows.sizes[feature])
            n_ordered = rows.n_ordered[feature]
            self.ranks[feature, :n_ordered] = mid_ranks(counts[:n_ordered])
        self.table = np.zeros(max(LARGEST_TABLE, rows.sizes.max() * (rows.n_classes + 1)))

    def run(self, n_members: int, held: np.ndarray, progress: Progress) -> Chains:
        """At most `n_members`, weighted so that the bags are averaged.

        `held` is [fold, row]. The bags take turns to leave out a fold, even from their counts.
        """
        rows, settings = self.rows, self.settings
        n_stages = settings.stages_factor * math.sqrt(rows.weights.sum())
        n_bags = min(max(round(n_members / n_stages), settings.least_bags), n_members)
        prior, members = prior_scores(rows), []
        evidence, judged = np.zeros((len(held), *prior.shape)), np.zeros(len(held))
        for number, stages in enumerate(np.array_split(np.arange(n_members), n_bags)):
            fold = number % len(held)
            used = np.maximum(rows.weights - held[fold], 0)
            bag = rows._replace(weights=used, own=np.minimum(rows.own, used))
            scores = prior.copy()
            for stage in stages.tolist():
                progress("Adding networks", stage, n_members)
                members += self._next_member(bag, held[fold], scores, evidence[fold])
            judged[fold] += 1
        progress("Adding networks", n_members, n_members)
        members = [replace(member, weight=member.weight / n_bags) for member in members]
        return Chains(members, evidence[:n_bags] / judged[:n_bags, None, None])

    def _next_member(
        self, bag: Rows, held: np.ndarray, scores: np.ndarray, evidence: np.ndarray
    ) -> list[Member]:
        """The member that is added to `scores` and `evidence`, or none if it does not help."""
        y, weights, posterior = bag.y, bag.weights, np.empty_like(scores)
        loss_with(scores, scores, 0.0, y, weights, posterior)
        hard = hard_rows(posterior, y, weights, self.settings.n_hard_rows, self.rng)
        seed = int(self.rng.integers(2**31))
        features, merges, n_tried = grow_chain(bag, self.ranks, hard, self.growth, self.table, seed)
        self.n_candidates += n_tried
        if not len(features):
            return []
        member = Member(tuple(features.tolist()), tuple(map(self._starts, features, merges)), 1.0)
        counted = (*member.recode(bag.codes, bag.sizes), y, bag.n_classes, weights)
        column = left_out_column(*counted, bag.own)
        first, second = slopes(posterior, column, y, weights)
        if first >= 0:
            return []
        weight = self.settings.learning_rate * min(-first / (second + 1), 1.0)
        scores += weight * column
        if (held * weights).any():  # a held-out repeat may see all of those in the bag
            column = left_out_column(*counted, np.zeros_like(weights))
        evidence += weight * column
        return [replace(member, weight=weight)]

    def _starts(self, feature: int, merge: np.ndarray) -> tuple[int, ...] | None:
        if self.rows.n_ordered[feature] <= 2:
            return None
        merge = merge[: self.rows.sizes[feature]]
        return tuple(merge.searchsorted(np.arange(merge[-1] + 1)).tolist())


class Growth(NamedTuple):
    """The limits on growing one member: its length, tries, patience, bins and least gain."""

    longest: int
    n_tries: int
    """Candidates for each place in the chain."""
    patience: int
    """Features in a row that may fail to help, as some help only together."""
    most_bins: float
    least_gain: float


@kernel
def grow_chain(
    rows: Rows, ranks: np.ndarray, hard: HardRows, growth: Growth, table: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The chain's features, the state that it gives each of their bins, and the candidates tried.

    `ranks` places each feature's bins between 0 and 1. `table` is all zeros, and is left so.
    """
    np.random.seed(seed)
    unused = np.arange(len(rows.sizes))
    merges = np.zeros((growth.longest, ranks.shape[1]), np.int32)
    cells, margins = np.zeros(len(rows.y), np.int32), np.zeros(len(hard.rows))
    totals = count_cells(cells, 1, rows.y, rows.n_classes, rows.weights)
    best, length, n_tried = 0.0, 0, 0
    for level in range(growth.longest):
        score, states, n_states, margins, n_new = _best_link(
            rows, ranks, hard, growth, table, unused[level:], cells, totals, margins, merges[level]
        )
        n_tried += n_new
        if score > best + growth.least_gain:
            best, length = score, level + 1
        if n_states == 0 or level + 1 - length > growth.patience:
            break
        cells, _, n_cells = split_cells(cells, len(totals), states, n_states)
        totals = count_cells(cells, n_cells, rows.y, rows.n_classes, rows.weights)
    return unused[:length], merges[:length], n_tried


@kernel
def _best_link(
    rows: Rows,
    ranks: np.ndarray,
    hard: HardRows,
    growth: Growth,
    table: np.ndarray,
    unused: np.ndarray,
    cells: np.ndarray,
    totals: np.ndarray,
    margins: np.ndarray,
    best_merge: np.ndarray,
) -> tuple[float, np.ndarray, int, np.ndarray, int]:
    """Moves the best candidate to the front of `unused`. It has no states if there is none."""
    merge = np.zeros(len(best_merge), np.int32)
    best, best_at, best_size, best_states, best_margins, n_tried = -1e9, 0, 0, cells, margins, 0
    for attempt in range(growth.n_tries):
        at = attempt % len(unused)  # a number may come round again, with other cuts
        if attempt < len(unused):
            other = at + int(np.random.random() * (len(unused) - at))
            unused[at], unused[other] = unused[other], unused[at]
        feature = unused[at]
        states, n_states = rows.codes[feature], rows.sizes[feature]
        if rows.n_ordered[feature] > 2:
            states, n_states = _cut_at_random(rows, feature, ranks, growth.most_bins, merge)
        elif attempt >= len(unused):
            continue
        if n_states < 2 or totals.size * n_states > len(table):
            continue
        after = _margins_after(rows, hard, table, cells, totals, states, n_states, margins)
        score, n_tried = agreement(hard.gradients, after), n_tried + 1
        if score > best:
            best, best_at, best_size, best_states, best_margins = score, at, n_states, states, after
            for state in range(len(merge)):
                best_merge[state] = merge[state]
    unused[0], unused[best_at] = unused[best_at], unused[0]
    return best, best_states, best_size, best_margins, n_tried


@kernel
def _cut_at_random(
    rows: Rows, feature: int, ranks: np.ndarray, most_bins: float, merge: np.ndarray
) -> tuple[np.ndarray, int]:
    """Merge bins on a grid of random width and offset. Missing stays a state of its own."""
    n_steps, offset = most_bins ** np.random.random(), np.random.random()
    n_steps = n_steps if n_steps >= 2 else 1.0
    merge[0] = 0
    for state in range(1, rows.sizes[feature]):
        below, above = ranks[feature, state - 1], ranks[feature, state]
        crosses = int(below * n_steps + offset) < int(above * n_steps + offset)
        merge[state] = merge[state - 1] + (crosses or state == rows.n_ordered[feature])
    fine, states = rows.codes[feature], np.empty(len(rows.y), np.int32)
    for row in range(len(states)):
        states[row] = merge[np.uint32(fine[row])]
    return states, merge[rows.sizes[feature] - 1] + 1


@kernel(fastmath=True)
def _margins_after(
    rows: Rows,
    hard: HardRows,
    table: np.ndarray,
    cells: np.ndarray,
    totals: np.ndarray,
    states: np.ndarray,
    n_states: int,
    margins: np.ndarray,
) -> np.ndarray:
    """The hard rows' left-out log-odds against their rivals, once `states` joins the chain."""
    y, weights, last, width = rows.y, rows.weights, rows.n_classes, rows.n_classes + 1
    for row in range(len(y)):
        start = (cells[row] * n_states + states[row]) * width
        table[np.uint64(start + y[row])] += weights[row]
        table[np.uint64(start + last)] += weights[row]
    after = np.empty(len(margins))
    for at, row in enumerate(hard.rows):
        own, above, rival = rows.own[row], cells[row], hard.rivals[at]
        start = (above * n_states + states[row]) * width
        pooled = pooled_chance(table[start + last] - own, totals[above, last] - own, n_states)
        of_truth = chance(table[start + y[row]] - own, totals[above, y[row]] - own, pooled)
        of_rival = chance(table[start + rival], totals[above, rival], pooled)
        after[at] = margins[at] + math.log(of_truth / of_rival)
    if totals.size * n_states < 8 * len(y):
        table[: totals.size * n_states] = 0
        return after
    for row in range(len(y)):
        start = (cells[row] * n_states + states[row]) * width
        table[np.uint64(start + y[row])] = table[np.uint64(start + last)] = 0
    return after
