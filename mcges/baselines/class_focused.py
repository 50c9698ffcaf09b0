"""A BDeu search over class-focused DAGs, in the manner of Acid et al. (2005)."""

from dataclasses import dataclass

import numpy as np

from mcges.counts.smoothing import SMOOTHINGS
from mcges.ges.decomposable_scores import DecomposableScorer
from mcges.ges.estimator import SearchedClassifier
from mcges.ges.operators import Candidates, MCDagSpace
from mcges.ges.search import GreedySearch
from mcges.graph.class_focused import c_dag_of
from mcges.graph.constraints import constraints_of
from mcges.parameters import (
    Columns,
    Costs,
)
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData


class ClassFocusedClassifier(SearchedClassifier):
    """A network in which the class too may have parents, chosen for its fit to all the columns.

    From the empty graph, each step makes the change that most raises the BDeu score. It adds or
    removes a parent of the class, a child of the class, or a parent of such a child.

    Parameters
    ----------
    max_parents : int or None, default=None
        The most features that a feature, or the class, may have as parents. None sets no limit.
    alpha : float, default=1.0
        The equivalent sample size of the score. It also smooths the tables.
    smoothing : {"additive", "bdeu", "m_estimate", "marginal"}, default="additive"
        How `alpha` is shared among a table's cells. See `NaiveBayes`.
    positive, costs, nominal, keep, missing
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    _smoothings = SMOOTHINGS

    def __init__(
        self,
        max_parents: int | None = None,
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

    def _search(self, data: TrainingData, progress: Progress) -> GreedySearch:
        constraints = constraints_of(self, data.names)
        space = _CDagSpace(MCDagSpace.within(constraints, of_cpdags=False))
        empty = constraints.start(from_naive_bayes=False)
        search = GreedySearch(space, DecomposableScorer(data, self.alpha), empty, progress)
        search.run_phase(inserting=True, patience=0)
        return search


@dataclass(frozen=True)
class _CDagSpace:
    """A state is a C-DAG, and every step offers both additions and removals."""

    mc_dags: MCDagSpace

    def state_of(self, dag: np.ndarray) -> np.ndarray:
        return dag

    def member(self, state: np.ndarray) -> np.ndarray:
        return state

    def operators(self, dag: np.ndarray, inserting: bool) -> Candidates:
        of_features = self.mc_dags.operators(dag, inserting=True)
        toggles = of_features.toggles | of_features.parents
        toggles[dag[:-1, -1]] = False  # a parent of the class has no parents
        class_parents = [dag[:, -1]]
        if not dag[:, -1].any():
            # C -> X alone is equivalent to X -> C, so a second parent may join any such X.
            class_parents += list(np.eye(len(dag), dtype=bool)[dag[-1] & (dag.sum(axis=0) == 1)])
        parents = np.array(class_parents)
        roots = np.append(~dag[-1, :-1], False)
        has_room = parents.sum(axis=1, keepdims=True) < self.mc_dags.max_parents
        return Candidates(
            np.append(of_features.children, [len(dag) - 1] * len(parents)),
            np.vstack([of_features.parents, parents]),
            np.vstack([toggles, roots & has_room | parents & dag[:, -1]]),
        )

    def apply(self, dag: np.ndarray, x: int, y: int, family: np.ndarray) -> np.ndarray:
        dag = dag.copy()
        dag[y, family], dag[:, y] = False, family
        dag[x, y] = not family[x]
        if dag[:, -1].sum() == 1:  # a lone parent of the class is kept as the equivalent child
            dag[-1] |= dag[:, -1]
            dag[:, -1] = False
        return c_dag_of(dag)
