"""AODE (Webb, Boughton and Wang 2005): the mean of one network for each feature.

`OneDependenceMixture` is a faster equivalent of `Mixture`, which asks each network in turn.
"""

from __future__ import annotations

import numpy as np

from mcges.baselines.naive_bayes import CountedClassifier
from mcges.baselines.one_dependence import OneDependenceMixture, PairCounts, parents_in
from mcges.counts.cells import count_available_pairs, count_pairs, fits_pairs
from mcges.counts.smoothing import SMALLEST_PSEUDO_COUNT
from mcges.model.counting import fit_family, state_counts
from mcges.model.network import Network
from mcges.model.schema import Schema
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData


class AODE(CountedClassifier):
    """The average of one network per feature, in which that feature is a parent of all the others.

    It needs no search, and is often more accurate than naive Bayes. Its size grows with the square
    of the number of features.

    Parameters
    ----------
    alpha : float, default=1.0
        The pseudo-count that smooths the tables, so that no value has a probability of zero.
    smoothing, missing
        How `alpha` is shared among a table's cells, and what a missing cell is. See `NaiveBayes`.
    positive, costs, nominal, keep
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    def _learn(self, data: TrainingData, progress: Progress) -> OneDependenceMixture:
        schema, n = Schema.of(data), data.class_node
        if fits_pairs(data.sizes) and self._smoothing.towards != "marginal":
            return OneDependenceMixture.of_pairs(schema, self._count_pairs(data))
        members = []
        for super_parent in range(n):
            progress("Counting", super_parent, n)
            families = [
                fit_family(data, node, parents_in(super_parent, node, n), self._smoothing)
                for node in range(n + 1)
            ]
            members.append(Network(schema, families))
        return OneDependenceMixture(members)

    def _count_pairs(self, data: TrainingData) -> PairCounts:
        sizes, n_classes = data.sizes[:-1], len(data.classes)
        pseudo_counts = np.full((len(sizes), len(sizes)), float(self.alpha))
        if self._smoothing.bdeu:
            parent_sizes = np.where(np.eye(len(sizes)), 1, sizes[:, None])
            pseudo_counts = pseudo_counts / parent_sizes / n_classes / sizes
        elif self._smoothing.towards:
            pseudo_counts = pseudo_counts / sizes
        count = count_available_pairs if data.has_gaps else count_pairs
        return PairCounts(
            count(data.node_codes, data.sizes, data.weights),
            np.maximum(pseudo_counts, SMALLEST_PSEUDO_COUNT),
            self._smoothing.pseudo_count([n_classes]),
            state_counts(data, data.class_node),
        )
