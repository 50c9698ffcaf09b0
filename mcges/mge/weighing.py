"""The weights of the pool's parts, from what each says of rows that it was not fitted to."""

import numpy as np
from scipy.optimize import minimize

from mcges.counts.left_out import loss_with

SUM_STRENGTH = 2.0
EVEN_STRENGTH = 5.0


def best_weights(
    prior: np.ndarray, evidence: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A weight of at least 0 for each of `evidence`, [part, row, class], and each class's offset.

    Gaussian priors draw the weights towards each other, their sum towards 1, and the offsets
    towards 0. So a few rows give nearly a plain mean.
    """
    n_parts, n_classes = len(evidence), len(prior)
    posterior, rows = np.empty(evidence.shape[1:]), np.arange(len(y))
    scale = 1 / np.sqrt(max(weights.sum(), 1))  # keeps the search's tolerances apt at any size

    def loss_and_gradient(both: np.ndarray) -> tuple[float, np.ndarray]:
        shares, offsets = both[:n_parts], both[n_parts:]
        scores = np.einsum("p,prc->rc", shares, evidence) + (prior + offsets)
        loss = loss_with(scores, scores, 0.0, y, weights, posterior)
        posterior[rows, y] -= 1
        errors = posterior * weights[:, None]
        uneven, excess = shares - shares.mean(), shares.sum() - 1
        loss += (EVEN_STRENGTH * uneven @ uneven + SUM_STRENGTH * excess**2 + offsets @ offsets) / 2
        pull = EVEN_STRENGTH * uneven + SUM_STRENGTH * excess
        slopes = np.einsum("prc,rc->p", evidence, errors) + pull, errors.sum(axis=0) + offsets
        return scale * loss, scale * np.concatenate(slopes)

    start = np.append(np.full(n_parts, 1 / n_parts), np.zeros(n_classes))
    bounds = [(0, None)] * n_parts + [(None, None)] * n_classes
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return found[:n_parts], found[n_parts:]
