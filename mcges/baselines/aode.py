"""Averaged one-dependence estimators (Webb, Boughton and Wang 2005)."""

from mcges.baselines.naive_bayes import UnsearchedClassifier
from mcges.graph.class_focused import naive_bayes_dag
from mcges.model.counting import fit_network
from mcges.model.mixture import Mixture
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData


class AODE(UnsearchedClassifier):
    """The average of one network per feature, in which that feature is a parent of all the others.

    It needs no search, and is often more accurate than naive Bayes. Its size grows with the square
    of the number of features.

    Parameters
    ----------
    alpha : float, default=1.0
        The pseudo-count that smooths the tables, so that no value has a probability of zero.
    smoothing : {"additive", "bdeu"}, default="additive"
        "additive" adds `alpha` to every cell of a table. "bdeu" shares it among them.
    nominal, missing, costs
        Which numbers are codes, what a missing cell means, and what each mistake costs. See
        `MCGESClassifier`.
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
