"""The k-dependence Bayesian classifier (Sahami 1996)."""

from typing import ClassVar

import numpy as np
from scipy.special import xlogy

from mcges.baselines.naive_bayes import CountedClassifier
from mcges.baselines.tan import INFORMATION_TOLERANCE, pair_information
from mcges.model.counting import fit_network
from mcges.model.estimator import SingleNetworkMixin
from mcges.model.network import Network
from mcges.parameters import Columns, Costs, whole
from mcges.progress import Progress
from mcges.tables.encoding.column import UNSEEN
from mcges.tables.encoding.training import TrainingData

Ranking = dict[int, list[int]]  # the features, best first, each with its parents, best first


class KDB(SingleNetworkMixin, CountedClassifier):
    """Sahami's k-dependence classifier: naive Bayes, with up to k more parents for each feature.

    The features are ranked by their information about the class. Each takes as parents the k before
    it that tell most about it, given the class. It needs no search, so it is quick. Only the cells
    that occur are stored, so no table outgrows the training rows, whatever k is.

    Parameters
    ----------
    max_parents : int, default=2
        k: the most features that a feature may have as parents, up to 20.
    alpha : float, default=1.0
        The pseudo-count that smooths the tables, so that no value has a probability of zero.
    smoothing, missing
        How `alpha` is shared among a table's cells, and what a missing cell is. See `NaiveBayes`.
    positive, costs, nominal, keep
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    _rules: ClassVar = {"max_parents": whole(0, 20)}

    def __init__(
        self,
        max_parents: int = 2,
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
        dag = kdb_dag(rank_features(data, self.max_parents), data.class_node)
        return fit_network(data, dag, self._smoothing)


def rank_features(data: TrainingData, k: int) -> Ranking:
    """Features by I(X; C), and parents by I(X; Y | C). A tie goes to the earlier of either."""
    order = _greatest(class_information(data), data.class_node)
    information = pair_information(data)[np.ix_(order, order)]
    return {
        x: [order[at] for at in _greatest(information[rank, :rank], k)]
        for rank, x in enumerate(order)
    }


def kdb_dag(ranking: Ranking, n_features: int) -> np.ndarray:
    """The DAG, as [parent, child]. A feature that is not in `ranking` has no arcs."""
    dag = np.zeros((n_features + 1, n_features + 1), bool)
    for x, parents in ranking.items():
        dag[[*parents, n_features], x] = True
    return dag


def class_information(data: TrainingData) -> np.ndarray:
    """I(X; C) in nats for each feature, from the rows that have it."""
    information, n_classes = np.zeros(data.class_node), len(data.classes)
    for x, states in enumerate(data.codes):
        cells = (states - UNSEEN) * np.intp(n_classes) + data.y
        counts = np.bincount(cells, data.weights, (data.sizes[x] + 1) * n_classes)
        counts = counts.reshape(-1, n_classes)[1:]
        joint = counts / (counts.sum() or 1)
        information[x] = _entropy(joint.sum(axis=0)) + _entropy(joint.sum(axis=1)) - _entropy(joint)
    return information


def _entropy(shares: np.ndarray) -> float:
    return -xlogy(shares, shares).sum()


def _greatest(information: np.ndarray, most: int) -> list[int]:
    """The positions of the `most` greatest, in that order. Rounding never settles a tie."""
    left, found = information.copy(), []
    for _ in range(min(most, len(left))):
        found.append(int(np.argmax(left >= left.max() - INFORMATION_TOLERANCE)))
        left[found[-1]] = -np.inf
    return found
