"""Boosting trees in several bags at once, until their held-out rows stop gaining."""

from dataclasses import dataclass

import numpy as np

from mcges.counts.left_out import Rows, loss_with, prior_scores
from mcges.mge.growing import Grown, Pace, Ranked, grow_trees
from mcges.mge.orders import orders_of
from mcges.mge.trees import Trees, for_each_class
from mcges.progress import Progress

ROUND = 10  # trees between two looks at the held-out rows
LEAST_GAIN = 1e-4  # in mean log loss


@dataclass(frozen=True)
class BoostingSettings:
    """One set for all data."""

    depth: int = 6
    rate: float = 0.07
    shrinkage: float = 2.0
    row_share: float = 0.5
    feature_share: float = 0.2
    most_rounds: int = 50
    patience: int = 3
    """Rounds without a gain."""
    overrun: int = 2
    """Rounds kept beyond the best for a single bag, as a mean of bags overfits later."""


class Bag:
    """One sequence of trees, grown on the rows that a fold leaves."""

    def __init__(self, rows: Rows, held: np.ndarray, turns: np.ndarray, share: float) -> None:
        weights = np.maximum(rows.weights - held, 0)
        orders = list(orders_of(rows, weights, turns))
        self.orders = [(order.feature, order.ranks) for order in orders]
        self.rows = Ranked(
            np.array([order.by_row for order in orders]),
            np.array([max(int(order.by_row.max()) + 1, 2) for order in orders]),
            np.array([share * order.share for order in orders]),
            rows.y,
            weights,
        )
        start = prior_scores(rows._replace(weights=weights))
        self.scores = start[:, 1:] - start[:, :1] if rows.n_classes == 2 else start
        self.out = np.flatnonzero(held)
        self.held = held[self.out]
        self.rounds: list[Grown] = []

    def grow(self, depth: int, pace: Pace, seed: int) -> float:
        """Add a round of trees, and give the summed loss of the held-out rows."""
        splits = np.zeros((2, ROUND, depth), np.int64)
        leaves = np.zeros((ROUND, 2**depth, self.scores.shape[1]))
        self.rounds.append(Grown(splits[0], splits[1], leaves, np.zeros(leaves.shape[:2])))
        grow_trees(self.rows, pace, self.scores, self.rounds[-1], seed)
        scores = for_each_class(self.scores[self.out])
        return loss_with(scores, scores, 0.0, self.rows.y[self.out], self.held, scores.copy())

    def trees(self, n_rounds: int) -> Trees:
        """Those of the first rounds."""
        grown = Grown(*map(np.concatenate, zip(*self.rounds[:n_rounds], strict=True)))
        features, ranks = zip(*self.orders, strict=True)
        return Trees(features, ranks, grown)


def boost(
    rows: Rows,
    held: np.ndarray,
    groups: np.ndarray,
    settings: BoostingSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> list[Trees]:
    """The trees of each fold in `held`. `groups` numbers the rows that belong together."""
    bags = [
        Bag(rows, out, rng.permutation(groups.max() + 1)[groups], settings.feature_share)
        for out in held
    ]
    pace = Pace(settings.rate, settings.shrinkage, settings.row_share)
    least, best = np.inf, 0
    for done in range(1, settings.most_rounds + 1):
        progress("Adding trees", done - 1, settings.most_rounds)
        loss = sum(bag.grow(settings.depth, pace, int(rng.integers(2**31))) for bag in bags)
        if loss < least - LEAST_GAIN * held.sum():
            least, best = loss, done
        if done - best >= settings.patience:
            break
    progress("Adding trees", settings.most_rounds, settings.most_rounds)
    return [bag.trees(best + settings.overrun) for bag in bags]
