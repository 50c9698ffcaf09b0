"""The classifiers that need no search: naive Bayes, Chow-Liu TAN and AODE."""

from typing import Any

from mcges.baselines.chow_liu import chow_liu_dag
from mcges.counts.family_scores import conditional_information
from mcges.graph.class_focused import naive_bayes_dag
from mcges.model.counting import fit_network
from mcges.model.estimator import SingleNetworkMixin, SmoothedClassifier
from mcges.model.mixture import Mixture
from mcges.model.network import Network
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData


class _Unsearched(SmoothedClassifier):
    def __init__(
        self,
        alpha: float = 1.0,
        *,
        smoothing: str = "additive",
        nominal: Any = None,
        missing: str = "category",
        costs: Any = None,
    ) -> None:
        self.alpha = alpha
        self.smoothing = smoothing
        self.nominal = nominal
        self.missing = missing
        self.costs = costs


class NaiveBayes(SingleNetworkMixin, _Unsearched):
    """Every feature depends on the class alone. See `MCGESClassifier` for the parameters."""

    def _learn(self, data: TrainingData, progress: Progress) -> Network:
        return fit_network(data, naive_bayes_dag(len(data.columns)), self._smoothing)


class ChowLiuTAN(SingleNetworkMixin, _Unsearched):
    """Naive Bayes plus the likeliest tree over the features, rooted at the first column.

    See `MCGESClassifier` for the parameters.
    """

    def _learn(self, data: TrainingData, progress: Progress) -> Network:
        information = conditional_information(data.node_codes, data.sizes, data.weights)
        return fit_network(data, chow_liu_dag(information), self._smoothing)


class AODE(_Unsearched):
    """The mean of the networks in which one feature is a parent of all others (Webb et al. 2005).

    See `MCGESClassifier` for the parameters.
    """

    def _learn(self, data: TrainingData, progress: Progress) -> Mixture:
        n = len(data.columns)
        members = []
        for super_parent in range(n):
            progress("Counting", super_parent, n)
            dag = naive_bayes_dag(n)
            dag[super_parent, :n] = True
            dag[super_parent, super_parent] = False
            members.append(fit_network(data, dag, self._smoothing))
        return Mixture(members)
