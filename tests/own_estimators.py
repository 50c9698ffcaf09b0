"""Users' own classes, as the pickles in samples/ name them."""

import mcges
from mcges.counts.smoothing import Smoothing
from mcges.graph.class_focused import naive_bayes_dag
from mcges.model.counting import fit_network
from mcges.model.estimator import BaseClassifier


class OwnMethod(BaseClassifier):
    def __init__(self, *, nominal=None, missing="category", costs=None):
        self.nominal, self.missing, self.costs = nominal, missing, costs

    def _learn(self, data, progress):
        return fit_network(data, naive_bayes_dag(data.class_node), Smoothing(1.0))


class OwnNaiveBayes(mcges.NaiveBayes): ...


class OwnAODE(mcges.AODE): ...


class OwnGES(mcges.MCGESClassifier): ...


class OwnPlus(mcges.MCPlusClassifier): ...


class OwnMGD(mcges.MCDiscriminativeClassifier): ...


class OwnMGE(mcges.MCEnsembleClassifier): ...


class OwnNetworks(mcges.PosteriorNetworkClassifier): ...


class OwnTrees(mcges.BayesianTreeClassifier): ...
