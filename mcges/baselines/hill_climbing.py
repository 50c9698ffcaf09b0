"""Hill climbing among DAGs: add the best arc, again and again (Keogh and Pazzani 2002)."""

import numpy as np

from mcges.ges.estimator import Folds, MCDagSearchClassifier, Scoring
from mcges.ges.operators import MCDagSpace
from mcges.ges.pruning.compiled_phase import CompiledSearch
from mcges.ges.search import GreedySearch
from mcges.graph.constraints import constraints_of
from mcges.parameters import Arcs, Columns, Costs, Seed
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData


class HillClimbKDB(MCDagSearchClassifier):
    """A k-dependence classifier found by hill climbing: the paper's DB_HC^k.

    From naive Bayes, it adds the arc that most raises cross-validated accuracy, until the score
    would fall. Unlike `MCGESClassifier`, it never turns an arc round and never removes one.

    Parameters
    ----------
    max_parents : int or None, default=1
        k: the most features that a feature may have as parents. None sets no limit.
    scoring, alpha, cv, patience, random_state, smoothing, positive, costs, nominal, keep, missing
        The same as in `MCGESClassifier`, with the same defaults.
    min_gain, required_arcs, forbidden_arcs, n_jobs, cache_mb
        These too.
    """

    def __init__(
        self,
        max_parents: int | None = 1,
        scoring: Scoring = "accuracy",
        alpha: float = 1.0,
        cv: Folds = 10,
        patience: int | None = 10,
        random_state: Seed = 0,
        *,
        min_gain: float = 0.0,
        smoothing: str = "additive",
        nominal: Columns = None,
        missing: str = "category",
        costs: Costs = None,
        positive: object = None,
        keep: Columns = None,
        required_arcs: Arcs = None,
        forbidden_arcs: Arcs = None,
        n_jobs: int | None = None,
        cache_mb: float = 1024,
    ) -> None:
        self.max_parents = max_parents
        self.scoring = scoring
        self.alpha = alpha
        self.cv = cv
        self.patience = patience
        self.random_state = random_state
        self.min_gain = min_gain
        self.smoothing = smoothing
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
        self.positive = positive
        self.keep = keep
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.n_jobs = n_jobs
        self.cache_mb = cache_mb

    def space_and_start(self, names: list[str]) -> tuple[MCDagSpace, np.ndarray]:
        constraints = constraints_of(self, names)
        space = MCDagSpace.within(constraints, of_cpdags=False)
        return space, constraints.start(from_naive_bayes=True)

    def _search(self, data: TrainingData, progress: Progress) -> GreedySearch:
        space, start = self.space_and_start(data.names)
        with self._scorer(data) as scorer:
            search = CompiledSearch(space, scorer, start, progress)
            search.run_phase(inserting=True, patience=self.patience)
        return search
