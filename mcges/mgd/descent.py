"""L-BFGS (Liu and Nocedal 1989), for a loss that is cheap beside its number of parameters.

SciPy's spends more on its own steps than g's loss takes, and its sums depend on BLAS's threads.
"""

from collections.abc import Callable, Iterator

import numpy as np

from mcges.compiled import kernel

MEMORY = 12  # steps
SUFFICIENT = 1e-4  # of the fall that the slope promises
MOST_TRIALS = 20

Loss = Callable[[np.ndarray], tuple[float, Callable[[], np.ndarray]]]
"""Gives its value at a point, and a function for its gradient there."""


def descend(
    loss: Loss, point: np.ndarray, scales: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """The start and each better point, with their losses, until no step helps.

    `scales` are for each parameter about one over the root of its curvature.
    """
    moves, changes = np.zeros((2, MEMORY, len(point)), np.float32)
    curvatures, shares = np.ones(MEMORY), np.zeros(MEMORY)
    value, gradient_at = loss(point)
    gradient, n_kept = scales * gradient_at(), 0
    stride = 1 / (np.sqrt(_dot(gradient, gradient)) + 1)
    while True:
        yield point, value
        direction = (-gradient).astype(np.float32)
        _bend(direction, moves, changes, curvatures, shares, n_kept, stride)
        move = direction.astype(float)
        slope = _dot(move, gradient)
        for _ in range(MOST_TRIALS if slope < 0 else 0):
            found, gradient_at = loss(trial := point + scales * move)
            if found <= value + SUFFICIENT * slope:
                break
            # To the lowest point of the parabola, within reason.
            shrink = max(0.1, slope / (2 * (value + slope - found)))
            move, slope = shrink * move, shrink * slope
        else:
            return
        change = (following := scales * gradient_at()) - gradient
        if (curvature := _dot(move, change)) > -SUFFICIENT * slope:
            at, n_kept = n_kept % MEMORY, n_kept + 1
            moves[at], changes[at], curvatures[at] = move, change, curvature
            stride = curvature / _dot(change, change)
        else:
            stride, n_kept = 2 * stride, 0
        point, value, gradient = trial, found, following


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.einsum("i,i", first, second))


@kernel(_nrt=False, fastmath={"reassoc"})
def _bend(
    direction: np.ndarray,
    moves: np.ndarray,
    changes: np.ndarray,
    curvatures: np.ndarray,
    shares: np.ndarray,
    n_kept: int,
    stride: float,
) -> None:
    """Multiplies `direction` by the inverse Hessian that the remembered steps imply."""
    oldest = n_kept - MEMORY if n_kept > MEMORY else 0
    for step in range(n_kept - 1, oldest - 1, -1):
        at, total = step % MEMORY, np.float32(0)
        for i in range(len(direction)):
            total += moves[at, i] * direction[i]
        shares[at] = share = np.float32(total / curvatures[at])
        for i in range(len(direction)):
            direction[i] -= share * changes[at, i]
    for i in range(len(direction)):
        direction[i] *= stride
    for step in range(oldest, n_kept):
        at, total = step % MEMORY, np.float32(0)
        for i in range(len(direction)):
            total += changes[at, i] * direction[i]
        share = np.float32(shares[at] - total / curvatures[at])
        for i in range(len(direction)):
            direction[i] += share * moves[at, i]
