"""Chow and Liu's algorithm under a penalty for parameters, which leaves a forest."""

from typing import ClassVar

import numpy as np

from mcges.baselines.naive_bayes import CountedClassifier
from mcges.baselines.tan import INFORMATION_TOLERANCE, chow_liu_dag, pair_information
from mcges.model.counting import fit_network
from mcges.model.estimator import SingleNetworkMixin
from mcges.model.network import Network
from mcges.parameters import Columns, Costs, one_of
from mcges.progress import Progress
from mcges.tables.encoding.column import UNSEEN
from mcges.tables.encoding.training import TrainingData


class ChowLiuForest(SingleNetworkMixin, CountedClassifier):
    """Like `ChowLiuTAN`, but an arc must add more to the likelihood than its parameters cost.

    The arcs among features form the forest with the best BIC or AIC. Each tree is rooted at its
    first column. With few rows it may have no arcs, and is then naive Bayes.

    Parameters
    ----------
    penalty : {"bic", "aic"}, default="bic"
        For N rows, a parameter costs log(N) / 2 under "bic". Under "aic" it costs 1.
    alpha : float, default=1.0
        The pseudo-count that smooths the tables, so that no value has a probability of zero.
    smoothing, missing
        How `alpha` is shared among a table's cells, and what a missing cell is. See `NaiveBayes`.
    positive, costs, nominal, keep
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    _rules: ClassVar = {"penalty": one_of("bic", "aic")}

    def __init__(
        self,
        penalty: str = "bic",
        alpha: float = 1.0,
        *,
        smoothing: str = "additive",
        nominal: Columns = None,
        missing: str = "category",
        costs: Costs = None,
        positive: object = None,
        keep: Columns = None,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.smoothing = smoothing
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
        self.positive = positive
        self.keep = keep

    def _learn(self, data: TrainingData, progress: Progress) -> Network:
        # The best tree, if no link counts for less than nothing, holds the best forest.
        gains = np.maximum(self._gains(data), 0)
        dag = chow_liu_dag(gains)
        dag[:-1, :-1] &= gains > INFORMATION_TOLERANCE
        return fit_network(data, dag, self._smoothing)

    def _gains(self, data: TrainingData) -> np.ndarray:
        """What each link adds to the score, for each training row."""
        n_rows = total = data.weights.sum()
        if data.has_gaps:  # each pair has its own N
            is_known = data.codes != UNSEEN
            n_rows = (is_known * data.weights) @ is_known.T
        free = data.sizes[:-1] - 1.0
        n_parameters = np.outer(free, free) * len(data.classes)
        cost = np.log(np.maximum(n_rows, 1)) / 2 if self.penalty == "bic" else 1.0
        return (n_rows * pair_information(data) - cost * n_parameters) / total
