"""Selective KDB (Martínez, Webb, Chen and Zaidi 2016).

A KDB with fewer features, or fewer parents, is a part of the full one. So one pass over the full
one's tables scores them all.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from mcges.baselines.kdb import KDB, Ranking, kdb_dag, rank_features
from mcges.counts.cells import refine
from mcges.counts.left_out import Rows
from mcges.counts.left_out_counts import counted_rows, left_out_prior, others_alike, own_marginal
from mcges.counts.smoothing import Smoothing
from mcges.model.base import normalised
from mcges.model.counting import fit_network
from mcges.model.network import Network
from mcges.parameters import Columns, Costs
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData

ERROR_TOLERANCE = 1e-10


class SelectiveKDB(KDB):
    """A `KDB` that chooses how many of its ranked features to keep, and how many parents.

    It takes the two numbers with the least leave-one-out error: the root mean square of
    1 - P(true class). A tie goes to fewer features, and then to fewer parents.

    Parameters
    ----------
    max_parents : int, default=5
        The largest k to try. The smallest is 0.
    alpha : float, default=1.0
        The pseudo-count that smooths the tables, so that no value has a probability of zero.
    smoothing : {"additive", "bdeu", "m_estimate", "marginal"}, default="additive"
        How `alpha` is shared among a table's cells. See `NaiveBayes`.
    positive, costs, nominal, keep, missing
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.

    Attributes
    ----------
    k_ : int
        The limit on parents that was chosen. `features_used_` has the features.
    rmse_ : float
        The leave-one-out error of that choice.
    """

    _takes_available_cases = False
    _saved_attributes = ("n_candidates_", "k_", "rmse_")

    def __init__(
        self,
        max_parents: int = 5,
        alpha: float = 1.0,
        *,
        smoothing: str = "additive",
        nominal: Columns = None,
        missing: str = "category",
        costs: Costs = None,
        positive: object = None,
        keep: Columns = None,
    ) -> None:
        self.max_parents = max_parents
        self.alpha = alpha
        self.smoothing = smoothing
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
        self.positive = positive
        self.keep = keep

    def _learn(self, data: TrainingData, progress: Progress) -> Network:
        ranking = rank_features(data, self.max_parents)
        errors = left_out_errors(counted_rows(data), ranking, self._smoothing, progress)
        last, k = np.argwhere(errors <= errors.min() + ERROR_TOLERANCE)[0].tolist()
        self.n_candidates_, self.k_, self.rmse_ = errors.size, k, errors.item(last, k)
        chosen = {x: parents[:k] for x, parents in islice(ranking.items(), last + 1)}
        return fit_network(data, kdb_dag(chosen, data.class_node), self._smoothing)


def left_out_errors(
    rows: Rows, ranking: Ranking, smoothing: Smoothing, progress: Progress
) -> np.ndarray:
    """[rank of the last feature kept, k]: the leave-one-out RMSE."""
    n_limits = 1 + max(map(len, ranking.values()))
    scores = np.repeat(left_out_prior(rows, smoothing)[None], n_limits, axis=0)
    errors, truths = np.empty((len(ranking), n_limits)), (np.arange(len(rows.y)), rows.y)
    for rank, (x, parents) in enumerate(ranking.items()):
        progress("Selecting", rank, len(ranking))
        for k, column in enumerate(_columns(rows, x, parents, smoothing)):
            # With all the parents that it can have, a feature serves every larger k too.
            scores[k : k + 1 if k < len(parents) else None] += column
        for k in range(n_limits):
            misses = -np.expm1(normalised(scores[k])[truths])
            errors[rank, k] = np.sqrt(np.average(misses**2, weights=rows.weights))
    return errors


def _columns(rows: Rows, x: int, parents: list[int], smoothing: Smoothing) -> Iterator[np.ndarray]:
    """[row, class]: log P(x | c, the first k parents) from the other rows, for k = 0, 1, ..."""
    states, n_states = rows.codes[x], rows.sizes.item(x)
    shares: np.ndarray | float = 1 / n_states
    if smoothing.towards == "marginal":
        shares = own_marginal(rows, states, n_states)[:, None]
    numbers, n_numbers = np.zeros(len(states), np.uint32), 1
    for k in range(len(parents) + 1):
        if k:
            parent = parents[k - 1]
            n_numbers = refine(numbers, n_numbers, rows.codes[parent], rows.sizes[parent])
        cells = numbers.copy()
        n_cells = refine(cells, n_numbers, states, n_states)
        sizes = [*rows.sizes[parents[:k]].tolist(), rows.n_classes, n_states]
        added = n_states * smoothing.pseudo_count(sizes)
        in_cell = others_alike(rows, cells, n_cells) + added * shares
        yield np.log(in_cell / (others_alike(rows, numbers, n_numbers) + added))
