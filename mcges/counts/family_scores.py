"""Scores that are a sum over families: log-likelihood, BIC and BDeu.

`codes` is int32 with one row per node, `sizes` and `parents` are int64, `weights` is float64.
"""

import math

import numpy as np

from mcges.compiled import kernel
from mcges.counts.cells import refine
from mcges.counts.smoothing import SMALLEST_PSEUDO_COUNT


@kernel
def family_counts(
    codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray, child: int, parents: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """N_j of each parent configuration and N_jk of each cell, in no order and with some zeros."""
    numbers = np.zeros(codes.shape[1], np.uint32)
    n_numbers = 1
    for parent in parents:
        n_numbers = refine(numbers, n_numbers, codes[parent], sizes[parent])
    by_configuration = totals(numbers, n_numbers, weights)
    n_numbers = refine(numbers, n_numbers, codes[child], sizes[child])
    return by_configuration, totals(numbers, n_numbers, weights)


@kernel
def bdeu_score(
    codes: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    child: int,
    parents: np.ndarray,
    sample_size: float,
) -> float:
    """The family's log marginal likelihood (Heckerman, Geiger and Chickering 1995)."""
    by_configuration, by_cell = family_counts(codes, sizes, weights, child, parents)
    share = max(sample_size / _n_configurations(sizes, parents), SMALLEST_PSEUDO_COUNT)
    return log_rising(by_cell, share / sizes[child]) - log_rising(by_configuration, share)


@kernel
def log_likelihood(
    codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray, child: int, parents: np.ndarray
) -> float:
    """The family's log-likelihood under maximum-likelihood parameters."""
    by_configuration, by_cell = family_counts(codes, sizes, weights, child, parents)
    return _n_log_n(by_cell) - _n_log_n(by_configuration)


@kernel
def bic_score(
    codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray, child: int, parents: np.ndarray
) -> float:
    """The family's log-likelihood, less log(N) / 2 for each free parameter."""
    free_parameters = (sizes[child] - 1) * _n_configurations(sizes, parents)
    penalty = free_parameters * max(math.log(weights.sum()), 0.0) / 2
    return log_likelihood(codes, sizes, weights, child, parents) - penalty


@kernel
def conditional_information(
    codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """I(X; Y | C) in nats for each pair of features. The class is the last node."""
    n = len(sizes) - 1
    information = np.zeros((n, n))
    total = weights.sum()
    parents = np.full(2, n)
    for y in range(n):
        alone = log_likelihood(codes, sizes, weights, y, parents[:1])
        for x in range(y):
            parents[1] = x
            gain = log_likelihood(codes, sizes, weights, y, parents) - alone
            information[x, y] = information[y, x] = gain / total
    return information


@kernel
def available_information(codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`conditional_information`, from the rows in which neither of the pair has a negative code."""
    n = len(sizes) - 1
    information, filled = np.zeros((n, n)), codes.copy()
    for x in range(n):
        for row in range(len(weights)):
            filled[x, row] = max(codes[x, row], 0)
    parents, of_pair = np.full(2, n), weights.copy()
    for y in range(n):
        for x in range(y):
            parents[1], total = x, 0.0
            for row in range(len(weights)):
                of_pair[row] = weights[row] if min(codes[x, row], codes[y, row]) >= 0 else 0.0
                total += of_pair[row]
            if total > 0:
                gain = log_likelihood(filled, sizes, of_pair, y, parents)
                gain -= log_likelihood(filled, sizes, of_pair, y, parents[:1])
                information[x, y] = information[y, x] = gain / total
    return information


@kernel
def totals(numbers: np.ndarray, n_numbers: int, weights: np.ndarray) -> np.ndarray:
    """The summed weight of the rows that have each number, as in `np.bincount`."""
    totals = np.zeros(n_numbers)
    for row in range(len(numbers)):
        totals[numbers[row]] += weights[row]
    return totals


@kernel
def _n_configurations(sizes: np.ndarray, parents: np.ndarray) -> float:
    product = 1.0
    for parent in parents:
        product *= sizes[parent]
    return product


@kernel
def log_rising(counts: np.ndarray, start: float) -> float:
    """The sum over the counts n of log Gamma(start + n) - log Gamma(start)."""
    at_start, total = math.lgamma(start), 0.0
    for count in counts:
        if count > 0:
            total += math.lgamma(start + count) - at_start
    return total


@kernel
def _n_log_n(counts: np.ndarray) -> float:
    total = 0.0
    for count in counts:
        if count > 0:
            total += count * math.log(count)
    return total
