"""Model-averaged naive Bayes (Dash and Cooper 2002).

Each of the 2^n subsets of the features makes a naive Bayes. The prior and the marginal likelihood
both factor by feature, so the posterior mean of all those networks is itself one naive Bayes:

    P*(x | c) = p P(x | c) + (1 - p) P(x), where p is the posterior probability of the arc C -> X.
"""

from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from mcges.baselines.adjusted import (
    AdjustedClassifier,
    AdjustedNaiveBayes,
    counts_by_class,
    log_table,
)
from mcges.counts.family_scores import log_rising
from mcges.counts.smoothing import Smoothing
from mcges.model.schema import Schema
from mcges.parameters import Columns, Costs, number
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData


class MANB(AdjustedClassifier):
    """Model-averaged naive Bayes: the exact Bayesian average over all subsets of the features.

    A feature counts as far as the data show that it depends on the class, which suits tables with
    many idle features. The result is one naive Bayes network.

    Parameters
    ----------
    alpha : float, default=1.0
        The pseudo-count of the Dirichlet prior, which both scores the arcs and smooths the tables.
    arc_prior : float, default=0.5
        The prior probability that a feature depends on the class. 1 gives naive Bayes.
    smoothing : {"additive", "bdeu"}, default="additive"
        "additive" adds `alpha` to every cell of a table. "bdeu" shares it among them.
    missing : {"category", "drop"}, default="category"
        Whether a missing cell is a value of its own, or its row is left out of training.
    positive, costs, nominal, keep
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    _rules: ClassVar = {"arc_prior": number(0, 1, above=True)}

    def __init__(
        self,
        alpha: float = 1.0,
        arc_prior: float = 0.5,
        *,
        smoothing: str = "additive",
        nominal: Columns = None,
        missing: str = "category",
        costs: Costs = None,
        positive: object = None,
        keep: Columns = None,
    ) -> None:
        self.alpha = alpha
        self.arc_prior = arc_prior
        self.smoothing = smoothing
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
        self.positive = positive
        self.keep = keep

    @property
    def arc_probabilities_(self) -> dict[str, float]:
        """For each feature, the posterior probability that it depends on the class."""
        return self._fitted_model.strengths_by_name()

    def _learn(self, data: TrainingData, progress: Progress) -> AdjustedNaiveBayes:
        smoothing, all_counts = self._smoothing, counts_by_class(data)
        tables, chances = [], []
        for counts in all_counts:
            pooled = counts.sum(axis=1, keepdims=True)
            bayes_factor = _log_evidence(counts, smoothing) - _log_evidence(pooled, smoothing)
            p = expit(logit(float(self.arc_prior)) + bayes_factor)
            with_arc, without = (np.exp(log_table(each, smoothing)) for each in (counts, pooled))
            tables.append(np.log(p * with_arc + (1 - p) * without))
            chances.append(p)
        log_prior = log_table(all_counts[0].sum(axis=0), smoothing)
        return AdjustedNaiveBayes(Schema.of(data), log_prior, tables, np.array(chances))


def _log_evidence(counts: np.ndarray, smoothing: Smoothing) -> float:
    """The log marginal likelihood of a family's counts, as [state, parent's state]."""
    added = smoothing.pseudo_count(list(counts.shape))
    return log_rising(counts.ravel(), added) - log_rising(counts.sum(axis=0), added * len(counts))
