"""A BDeu search over class-focused DAGs, in the manner of Acid et al. (2005)."""

from typing import Any

from mcges.ges.estimator import SearchedClassifier
from mcges.ges.greedy import Climb
from mcges.ges.scoring.decomposable import DecomposableScorer
from mcges.ges.search import class_focused_search
from mcges.graph.constraints import make_constraints
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData


class ClassFocusedClassifier(SearchedClassifier):
    """Steepest ascent on BDeu from the empty graph, in which the class too may have parents.

    A step adds or removes a parent of the class, a child of the class, or a parent of such a child.
    `alpha` is the equivalent sample size of the score, and smooths the tables. `max_parents` bounds
    the class's parents too. See `MCGESClassifier` for the other parameters.
    """

    def __init__(
        self,
        max_parents: int | None = None,
        alpha: float = 1.0,
        *,
        smoothing: str = "additive",
        nominal: Any = None,
        missing: str = "category",
        costs: Any = None,
    ) -> None:
        self.max_parents = max_parents
        self.alpha = alpha
        self.smoothing = smoothing
        self.nominal = nominal
        self.missing = missing
        self.costs = costs

    def _search(self, data: TrainingData, progress: Progress) -> Climb:
        constraints = make_constraints(data.names, max_parents=self.max_parents)
        return class_focused_search(DecomposableScorer(data, self.alpha), constraints, progress)
