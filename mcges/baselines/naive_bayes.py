"""Naive Bayes, and the parameters of every classifier that needs no search."""

from mcges.counts.smoothing import SMOOTHINGS
from mcges.graph.class_focused import naive_bayes_dag
from mcges.model.counting import fit_network
from mcges.model.estimator import SingleNetworkMixin, SmoothedClassifier
from mcges.model.network import Network
from mcges.parameters import Columns, Costs
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData


class UnsearchedClassifier(SmoothedClassifier):
    """The base of classifiers whose graph is fixed or computed directly, with no search."""

    _fits_at_once = True

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        smoothing: str = "additive",
        nominal: Columns = None,
        missing: str = "category",
        costs: Costs = None,
        positive: object = None,
        keep: Columns = None,
    ) -> None:
        self.alpha = alpha
        self.smoothing = smoothing
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
        self.positive = positive
        self.keep = keep


class CountedClassifier(UnsearchedClassifier):
    """One whose tables are plain counts, so that it takes any smoothing, and incomplete rows."""

    _smoothings = SMOOTHINGS
    _takes_available_cases = True


class NaiveBayes(SingleNetworkMixin, CountedClassifier):
    """The simplest network: each feature depends on the class alone. The paper's DB^0.

    Parameters
    ----------
    alpha : float, default=1.0
        The pseudo-count that smooths the tables, so that no value has a probability of zero.
    smoothing : {"additive", "bdeu", "m_estimate", "marginal"}, default="additive"
        "additive" adds `alpha` to every cell of a table. "bdeu" shares it among them. The other two
        add `alpha` rows to each configuration of the parents: "m_estimate" shares them equally
        among the values, and "marginal" by how common each value is.
    missing : {"category", "drop", "available"}, default="category"
        A missing cell is a value of its own, or its training row is dropped. With "available", each
        table is counted from the rows that have all its cells, and predictions sum it out.
    positive, costs, nominal, keep
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    def _learn(self, data: TrainingData, progress: Progress) -> Network:
        return fit_network(data, naive_bayes_dag(len(data.columns)), self._smoothing)
