"""The search of MGE: bagging over several boosted sequences of members. Each is a *bag*."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from mcges.beyond.ensemble.growing import LARGEST_TABLE, Growth, grow_chain
from mcges.beyond.ensemble.member import LONGEST_CHAIN, Member
from mcges.beyond.ensemble.member_counts import left_out_column
from mcges.beyond.left_out import (
    Rows,
    WeightPrior,
    best_weight,
    hard_rows,
    loss_with,
    prior_scores,
    slopes,
)
from mcges.progress import Progress
from mcges.tables.encoding.fine_bins import mid_ranks


@dataclass(frozen=True)
class StagewiseSettings:
    """One set for all data. docs/explanation/beyond.md measures what each is worth."""

    n_bins: int = 128
    stages_factor: float = 2.5
    """A bag has this many members for each unit of the square root of the rows."""
    least_bags: int = 2
    bag_share: float = 0.7
    """Of the rows, on which a bag is chosen and weighted. The others calibrate."""
    learning_rate: float = 0.15
    n_tries: int = 5
    patience: int = 2
    least_gain: float = 0.01
    bins_factor: float = 2.0
    n_hard_rows: int = 400
    temperature: WeightPrior = WeightPrior(1.0, 4.0)  # noqa: RUF009 (a tuple)


class StagewiseSearch:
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

    def run(self, n_members: int, progress: Progress) -> tuple[list[Member], np.ndarray]:
        """At most `n_members`, weighted so that the bags are averaged and calibrated, and the
        offset of each class."""
        rows, settings = self.rows, self.settings
        n_stages = settings.stages_factor * math.sqrt(rows.weights.sum())
        n_bags = min(max(round(n_members / n_stages), settings.least_bags), n_members)
        prior, members = prior_scores(rows), []
        evidence, unused = np.zeros_like(prior), np.zeros(len(rows.y))
        pooled = np.zeros_like(prior)
        n_repeats = np.rint(rows.weights / rows.own).astype(np.int64)
        for stages in np.array_split(np.arange(n_members), n_bags):
            used = rows.own * self.rng.binomial(n_repeats, settings.bag_share)
            scores, posterior = prior.copy(), np.empty_like(prior)
            for stage in stages.tolist():
                progress("Adding networks", stage, n_members)
                members += self._next_member(scores, posterior, used)
            evidence += (scores - prior) * (rows.weights - used)[:, None]
            unused += rows.weights - used
            pooled += (scores - prior) / n_bags
        progress("Adding networks", n_members, n_members)
        # Each row is judged by the bags that were not fitted to it.
        evidence /= np.where(unused > 0, unused, 1)[:, None]
        scale, _ = best_weight(prior, evidence, rows.y, rows.weights, settings.temperature, 1.0)
        members = [replace(member, weight=member.weight * scale / n_bags) for member in members]
        return members, best_offsets(prior + scale * pooled, rows.y, rows.weights)

    def _next_member(
        self, scores: np.ndarray, posterior: np.ndarray, weights: np.ndarray
    ) -> list[Member]:
        """The member that is added to `scores`, or none if the one grown does not help."""
        rows = self.rows
        loss_with(scores, scores, 0.0, rows.y, weights, posterior)
        hard = hard_rows(posterior, rows.y, weights, self.settings.n_hard_rows, self.rng)
        seed = int(self.rng.integers(2**31))
        features, merges, n_tried = grow_chain(
            rows, self.ranks, hard, self.growth, self.table, seed
        )
        self.n_candidates += n_tried
        if not len(features):
            return []
        member = Member(tuple(features.tolist()), tuple(map(self._starts, features, merges)), 1.0)
        states, sizes = member.recode(rows.codes, rows.sizes)
        column = left_out_column(states, sizes, rows.y, rows.n_classes, rows.weights, rows.own)
        first, second = slopes(posterior, column, rows.y, weights)
        if first >= 0:
            return []
        weight = self.settings.learning_rate * min(-first / (second + 1), 1.0)
        column *= weight
        scores += column
        return [replace(member, weight=weight)]

    def _starts(self, feature: int, merge: np.ndarray) -> tuple[int, ...] | None:
        if self.rows.n_ordered[feature] <= 2:
            return None
        merge = merge[: self.rows.sizes[feature]]
        return tuple(merge.searchsorted(np.arange(merge[-1] + 1)).tolist())


def best_offsets(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What to add to each class's score, so that its mean probability is about its share.

    Likelihoods raised to weights no longer sum to one, and a rare class's lose the most. Each
    offset has a standard normal prior, which keeps it near 0 where the rows leave no doubt.
    """
    counts, posterior = np.bincount(y, weights, scores.shape[1]), np.empty_like(scores)

    def loss_and_gradient(offsets: np.ndarray) -> tuple[float, np.ndarray]:
        loss = loss_with(scores + offsets, scores, 0.0, y, weights, posterior)
        return loss + offsets @ offsets / 2, weights @ posterior - counts + offsets

    return minimize(loss_and_gradient, np.zeros_like(counts), jac=True, method="L-BFGS-B").x
