"""The conditional log-likelihood of rows that are each left out of the counts that score them.

*Scores* hold a log-joint for each row and class. A *column* has the same shape, and is what one
family or one network adds to them.
"""

import math
from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.tables.encoding.training import TrainingData

LEAST_IMPORTANCE = 1e-300  # keeps a weight from rounding to zero beside a huge one
NEGLIGIBLE = -20.0  # a class this far behind, in logs, has no part in the sum
LONGEST_STEP = 0.7
CLOSE_ENOUGH = 0.05
MOST_STEPS = 6


class Rows(NamedTuple):
    """The training rows, with their classes and weights, as the left-out kernels take them."""

    codes: np.ndarray
    sizes: np.ndarray
    y: np.ndarray
    n_classes: int
    weights: np.ndarray
    own: np.ndarray
    """How much of its weight a row takes out of the counts when it is scored."""
    n_ordered: np.ndarray
    """How many of each feature's states are intervals. They come first."""


class HardRows(NamedTuple):
    """A sample that stands for the loss's gradient: each row, with one rival to its class."""

    rows: np.ndarray
    rivals: np.ndarray
    gradients: np.ndarray


def rows_of(data: TrainingData) -> Rows:
    """Whole weights count as repeated rows. Any others mark importance, and get a mean of one."""
    node_codes, weights = data.node_codes, data.weights
    if data.counts is not None or (weights == 1).all():
        # Sorted and merged, so that neither the rows' order nor their repetition moves a draw.
        order = np.lexsort(node_codes)
        ordered = node_codes.take(order, axis=1)
        firsts = np.flatnonzero(np.append(True, (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)))
        node_codes, weights = ordered.take(firsts, axis=1), np.add.reduceat(weights[order], firsts)
        own = np.ones(len(weights))
    else:
        own = weights = np.maximum(weights / weights.mean(), LEAST_IMPORTANCE)
    n_ordered = np.array([(c.n_states - c.has_missing) * c.is_numeric for c in data.columns])
    y, n_classes = node_codes[-1], len(data.classes)
    return Rows(node_codes[:-1], data.sizes[:-1], y, n_classes, weights, own, n_ordered)


def class_counts(y: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    """The weight of each class, plus one."""
    return np.bincount(y, weights, n_classes) + 1.0


def prior_scores(rows: Rows) -> np.ndarray:
    """[row, class]: the log of each class's count plus one, the same in every row."""
    return np.tile(np.log(class_counts(rows.y, rows.weights, rows.n_classes)), (len(rows.y), 1))


@kernel(fastmath=True)
def loss_with(
    scores: np.ndarray,
    column: np.ndarray,
    weight: float,
    y: np.ndarray,
    weights: np.ndarray,
    posterior: np.ndarray,
) -> float:
    """The summed log loss of `scores + weight * column`, whose `posterior` is filled in."""
    loss, n_classes = 0.0, scores.shape[1]
    for row in range(len(y)):
        largest, total = -1e300, 0.0
        for c in range(n_classes):
            posterior[row, c] = scores[row, c] + weight * column[row, c]
            largest = max(largest, posterior[row, c])
        behind = largest - posterior[row, y[row]]
        for c in range(n_classes):
            gap = posterior[row, c] - largest
            posterior[row, c] = math.exp(gap) if gap > NEGLIGIBLE else 0.0
            total += posterior[row, c]
        for c in range(n_classes):
            posterior[row, c] /= total
        loss += weights[row] * (behind + math.log(total))
    return loss


@kernel(fastmath=True)
def slopes(
    posterior: np.ndarray, column: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """The first and second derivatives of the loss in the column's weight."""
    first, second = 0.0, 0.0
    for row in range(len(y)):
        mean, square, truth = 0.0, 0.0, column[row, y[row]]
        for c in range(posterior.shape[1]):
            mean += posterior[row, c] * (column[row, c] - truth)
            square += posterior[row, c] * (column[row, c] - truth) ** 2
        first += weights[row] * mean
        second += weights[row] * (square - mean * mean)
    return first, second


class WeightPrior(NamedTuple):
    """A weight w costs `strength * (w - centre) ** 2 / 2`."""

    centre: float
    strength: float

    def cost(self, weight: float) -> float:
        """The penalty that this weight adds to the loss."""
        return self.strength * (weight - self.centre) ** 2 / 2


def best_weight(
    scores: np.ndarray,
    column: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    prior: WeightPrior,
    weight: float,
) -> tuple[float, float]:
    """The column's best weight of at least 0, by Newton's method from `weight`, and its loss."""
    posterior = np.empty_like(scores)
    for _ in range(MOST_STEPS):
        loss = loss_with(scores, column, weight, y, weights, posterior) + prior.cost(weight)
        first, second = slopes(posterior, column, y, weights)
        first, second = first + prior.strength * (weight - prior.centre), second + prior.strength
        step = min(max(-first / second, -weight, -LONGEST_STEP), LONGEST_STEP)
        weight += step
        if abs(step) < CLOSE_ENOUGH:
            break
    return weight, loss + first * step + second * step**2 / 2


def hard_rows(
    posterior: np.ndarray, y: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator
) -> HardRows:
    """About `size` rows at most, drawn by their errors, with rivals drawn by their chances."""
    return HardRows(*_draw_hard_rows(posterior, y, weights, size, rng.random(len(y))))


@kernel
def _draw_hard_rows(
    posterior: np.ndarray, y: np.ndarray, weights: np.ndarray, size: int, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    least_gradient = 0.0
    for row in range(len(y)):
        least_gradient += weights[row] * (1 - posterior[row, y[row]]) / size
    rows, rivals, gradients = (
        np.empty(len(y), np.int64),
        np.empty(len(y), np.int64),
        np.empty(len(y)),
    )
    n_drawn = 0
    for row in range(len(y)):
        gradient = max(weights[row] * (1 - posterior[row, y[row]]), least_gradient)
        # One draw serves twice: it falls on a rival's share of the gradient, or beyond them all.
        left = draws[row] * gradient
        for c in range(posterior.shape[1]):
            left -= weights[row] * posterior[row, c] * (c != y[row])
            if left < 0:
                rows[n_drawn], rivals[n_drawn], gradients[n_drawn] = row, c, gradient
                n_drawn += 1
                break
    return rows[:n_drawn], rivals[:n_drawn], gradients[:n_drawn]


@kernel(fastmath=True)
def agreement(gradients: np.ndarray, margins: np.ndarray) -> float:
    """How well changes to the hard rows' margins follow their gradients, whatever their scale."""
    along, square = 0.0, 1e-12
    for at in range(len(gradients)):
        along += gradients[at] * margins[at]
        square += gradients[at] * margins[at] ** 2
    return along / math.sqrt(square)
