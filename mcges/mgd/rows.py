"""The rows that are fitted: how much each one counts, and a sample of them for the search."""

from dataclasses import dataclass

import numpy as np

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
ABSENT_CLASS_ROWS = 0.5


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows as states, with their classes and weights."""

    codes: np.ndarray
    """A row for each feature."""
    y: np.ndarray
    weights: np.ndarray
    n_classes: int

    @property
    def class_counts(self) -> np.ndarray:
        """The weight of each class. One without rows gets a little."""
        return np.maximum(np.bincount(self.y, self.weights, self.n_classes), 0) + (
            ABSENT_CLASS_ROWS * self.absent
        )

    @property
    def absent(self) -> np.ndarray:
        """Which classes are declared, but have no row."""
        return np.bincount(self.y, minlength=self.n_classes) == 0

    def by_class(self, feature: int, n_states: int) -> np.ndarray:
        """A feature's counts, [state, class]."""
        cells = self.codes[feature] * np.intp(self.n_classes) + self.y
        return np.bincount(cells, self.weights, n_states * self.n_classes).reshape(n_states, -1)

    def take(self, positions: np.ndarray | slice) -> "Rows":
        """The rows at these positions."""
        codes = np.ascontiguousarray(self.codes[:, positions])
        return Rows(codes, self.y[positions], self.weights[positions], self.n_classes)

    def distinct(self) -> "Rows":
        """Equal rows as one, in the order of a hash: so no fit depends on the order given."""
        keys = self.y.astype(np.uint64)
        for states in self.codes:
            keys *= HASH_MULTIPLIER
            keys ^= keys >> np.uint64(29)
            keys += states
        keys *= HASH_MULTIPLIER
        order = np.argsort(keys)
        keys = keys[order]
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
        weights = np.add.reduceat(self.weights[order], starts)
        firsts = order[starts]
        return Rows(self.codes.take(firsts, axis=1), self.y[firsts], weights, self.n_classes)

    def sample(self, size: int) -> "Rows":
        """The first rows of each class, with all those of a rare one.

        Sampling by class moves only the intercept of a logistic model (Prentice and Pyke, 1979).
        """
        if len(self.y) <= size:
            return self
        by_class = [np.flatnonzero(self.y == label) for label in range(self.n_classes)]
        share, floor = size / len(self.y), size // (4 * self.n_classes)
        taken = [rows[: max(round(share * len(rows)), floor)] for rows in by_class]
        return self.take(np.sort(np.concatenate(taken)))


def discounted(weights: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Rows of one group count for less, by as much as they tend to share their class.

    The divisor is the design effect of a cluster sample, so copies of a row count as one row.
    """
    n_classes = y.max() + 1
    counts = np.bincount(groups * n_classes + y, minlength=(groups.max() + 1) * n_classes)
    counts = counts.reshape(-1, n_classes)
    sizes = counts.sum(axis=1)
    shared = sizes > 1
    by_chance = ((counts.sum(axis=0) / len(y)) ** 2).sum()
    if not shared.any() or by_chance == 1:
        return weights
    agreeing = (counts * (counts - 1)).sum(axis=1)[shared] / (sizes[shared] - 1)
    agreement = agreeing.sum() / sizes[shared].sum()
    correlation = max(0.0, (agreement - by_chance) / (1 - by_chance))
    return weights / (1 + (sizes[groups] - 1) * correlation)
