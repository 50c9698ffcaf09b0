"""The tree-augmented naive Bayes of greatest likelihood (Friedman et al. 1997)."""

import numpy as np
from scipy.special import xlogy

from mcges.baselines.naive_bayes import CountedClassifier
from mcges.counts.cells import count_pairs, first_states, fits_pairs
from mcges.counts.family_scores import available_information, conditional_information
from mcges.graph.class_focused import naive_bayes_dag
from mcges.model.counting import fit_network
from mcges.model.estimator import SingleNetworkMixin
from mcges.model.network import Network
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData

INFORMATION_TOLERANCE = 1e-12


class ChowLiuTAN(SingleNetworkMixin, CountedClassifier):
    """Tree-augmented naive Bayes (TAN), the paper's DB_CL^1.

    Each feature depends on the class and on one other feature. Those arcs form the tree that fits
    the data best, rooted at the first column. It needs no search, so it is quick.

    Parameters
    ----------
    alpha : float, default=1.0
        The pseudo-count that smooths the tables, so that no value has a probability of zero.
    smoothing, missing
        How `alpha` is shared among a table's cells, and what a missing cell is. See `NaiveBayes`.
    positive, costs, nominal, keep
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    def _learn(self, data: TrainingData, progress: Progress) -> Network:
        return fit_network(data, chow_liu_dag(pair_information(data)), self._smoothing)


def pair_information(data: TrainingData) -> np.ndarray:
    """I(X; Y | C) in nats for each two different features, from the rows that have both."""
    if data.has_gaps:
        return available_information(data.node_codes, data.sizes, data.weights)
    count = information_from_pairs if fits_pairs(data.sizes) else conditional_information
    return count(data.node_codes, data.sizes, data.weights)


def information_from_pairs(codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """I(X; Y | C) = H(X, C) + H(Y, C) - H(X, Y, C) - H(C), for all pairs of features at once."""
    shares, firsts = count_pairs(codes, sizes, weights) / weights.sum(), first_states(sizes)[:-1]
    by_states = -xlogy(shares, shares, out=shares).sum(axis=2)
    entropies = np.add.reduceat(np.add.reduceat(by_states, firsts), firsts, axis=1)
    prior = np.bincount(codes[-1], weights) / weights.sum()
    alone = entropies.diagonal()
    return alone[:, None] + alone - entropies + xlogy(prior, prior).sum()


def chow_liu_dag(information: np.ndarray) -> np.ndarray:
    """Prim's maximum spanning tree from the first column. Ties go to the earlier column."""
    n = len(information)
    dag = naive_bayes_dag(n)
    outside = np.arange(n) > 0
    nearest = np.zeros(n, int)
    best = np.where(outside, information[0], -np.inf)
    for _ in range(n - 1):
        y = np.argmax(best >= best.max() - INFORMATION_TOLERANCE)
        dag[nearest[y], y] = True
        outside[y], best[y] = False, -np.inf
        closer = outside & (information[y] > best + INFORMATION_TOLERANCE)
        nearest[closer], best[closer] = y, information[y, closer]
    return dag
