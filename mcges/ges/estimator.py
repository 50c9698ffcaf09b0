"""The classifiers that search for their graph: MC-DAG GES, and hill climbing over DAGs."""

from abc import abstractmethod
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, ClassVar

from joblib import effective_n_jobs
from sklearn.metrics._scorer import _BaseScorer

from mcges.errors import InputError
from mcges.ges.greedy import Climb, Scorer
from mcges.ges.inner_folds import inner_folds
from mcges.ges.scoring.cross_validated import (
    KINDS,
    CrossValidatedScorer,
    FunctionScorer,
    HeldOutJoint,
)
from mcges.ges.scoring.decomposable import DecomposableScorer
from mcges.ges.search import greedy_equivalence_search, hill_climb
from mcges.graph.constraints import Constraints, make_constraints
from mcges.model.counting import fit_network
from mcges.model.estimator import SingleNetworkMixin, SmoothedClassifier
from mcges.model.network import Network
from mcges.parameters import (
    BOOLEAN,
    FUNCTION,
    LIST,
    NONE,
    SEED,
    Rule,
    instance,
    number,
    one_of,
    whole,
)
from mcges.progress import Progress
from mcges.tables.encoding.inputs import as_cost_matrix
from mcges.tables.encoding.training import TrainingData

SPLITTER = Rule("a splitter", lambda cv: hasattr(cv, "split") and not isinstance(cv, str))


class SearchedClassifier(SingleNetworkMixin, SmoothedClassifier):
    """A classifier whose graph a greedy search finds. It keeps the record of that search."""

    _rules: ClassVar = {"max_parents": whole(0) | NONE}
    _saved_attributes = ("n_candidates_", "moves_", "start_score_", "search_score_")

    @abstractmethod
    def _search(self, data: TrainingData, progress: Progress) -> Climb: ...

    def _learn(self, data: TrainingData, progress: Progress) -> Network:
        climb, names = self._search(data, progress), data.names
        self.n_candidates_ = climb.n_candidates
        self.start_score_, self.search_score_ = climb.start_score, climb.score
        self.moves_ = [
            {
                "operator": "delete" if move.family[move.x] else "insert",
                "parent": names[move.x],
                "child": names[move.y],
                "family": [names[z] for z in move.family.nonzero()[0].tolist()],
                "score": move.score,
            }
            for move in climb.moves
        ]
        return fit_network(data, climb.dag, self._smoothing)


class _WrapperSearch(SearchedClassifier):
    """The scores and constraints that both of the paper's searches take."""

    _rules: ClassVar = {
        "scoring": one_of(*KINDS, "bic", "bdeu") | FUNCTION,
        "cv": whole(2) | SPLITTER | instance("(train, test) pairs", list, tuple, Iterator),
        "patience": whole(0, 2**63 - 1) | NONE,
        "random_state": SEED,
        "required_arcs": LIST | NONE,
        "forbidden_arcs": LIST | NONE,
        "n_jobs": whole(1, 1024) | whole(-(2**31), -1) | NONE,
        "cache_mb": number(0),
    }

    max_parents: int | None
    scoring: Any
    cv: Any
    random_state: Any
    required_arcs: Any
    forbidden_arcs: Any
    n_jobs: int | None
    cache_mb: float

    def check_params(self) -> None:
        super().check_params()
        if self.scoring == "cost" and self.costs is None:
            raise InputError("scoring='cost' needs costs. Give a cost matrix, or another scoring.")
        if isinstance(self.scoring, _BaseScorer):
            raise InputError(
                "scoring is a scikit-learn scorer, which needs a fitted estimator for each "
                "candidate. Give a function(y_true, probabilities), for which larger is better."
            )

    def _constraints(self, data: TrainingData, **more: Any) -> Constraints:
        return make_constraints(
            data.names,
            max_parents=self.max_parents,
            required_arcs=self.required_arcs,
            forbidden_arcs=self.forbidden_arcs,
            **more,
        )

    @contextmanager
    def _scorer(self, data: TrainingData) -> Iterator[Scorer]:
        if self.scoring in ("bic", "bdeu"):
            yield DecomposableScorer(data, self.alpha if self.scoring == "bdeu" else None)
            return
        joint = HeldOutJoint(data, inner_folds(self.cv, data, self.random_state), self._smoothing)
        if callable(self.scoring):
            weights = {} if (data.weights == 1).all() else {"sample_weight": data.weights}
            yield FunctionScorer(joint, partial(self.scoring, data.classes[data.y], **weights))
            return
        costs = as_cost_matrix(self.costs, data.classes)
        n_threads = 1 if self.n_jobs in (None, 1) else effective_n_jobs(self.n_jobs)
        with ThreadPoolExecutor(n_threads) if n_threads > 1 else nullcontext() as pool:
            yield CrossValidatedScorer(joint, self.scoring, costs, self.cache_mb, pool, n_threads)


class MCGESClassifier(_WrapperSearch):
    """Greedy equivalence search over minimal class-focused DAGs (Mihaljević et al. 2018).

    Parameters
    ----------
    start : "naive_bayes" or "empty"
    max_parents : int or None
        The most features that a feature may have as parents.
    scoring : str or callable
        "accuracy", "balanced_accuracy", "log_likelihood" (conditional) or "cost", all on the inner
        folds; "bic" or "bdeu"; or `function(y_true, probabilities)`, for which larger is better.
    alpha : float
        What smoothing adds to each cell or, for BDeu, to each table.
    cv : int, splitter or (train, test) pairs
        The inner folds, which must partition the rows.
    patience : int or None
        The most moves in a row that may only tie the score.
    random_state : int, RandomState or None
        Draws the inner folds.
    smoothing : "additive" or "bdeu"
    nominal : list of names or positions
        Numeric columns whose values are codes, and are not to be discretised.
    missing : "category" or "drop"
        A missing cell is a value of its own, or its training row is dropped.
    costs : matrix or {true class: {predicted class: cost}}
        `predict` then gives the class with the least expected cost.
    required_arcs, forbidden_arcs : list of (parent, child)
        By name or position. The class is named after `y`, or else "class".
    keep_features : list of names or positions
        Features that stay children of the class.
    augmented_naive_bayes : bool
        Keep every feature a child of the class.
    n_jobs : int or None
        Threads that score candidates; -1 uses every core. The result does not depend on it.
    cache_mb : float
        The memory for tables kept between steps. The result does not depend on it.
    """

    _rules: ClassVar = {
        "start": one_of("naive_bayes", "empty"),
        "keep_features": LIST | NONE,
        "augmented_naive_bayes": BOOLEAN,
    }

    def __init__(
        self,
        start: str = "naive_bayes",
        max_parents: int | None = None,
        scoring: Any = "accuracy",
        alpha: float = 1.0,
        cv: Any = 10,
        patience: int | None = 10,
        random_state: Any = 0,
        *,
        smoothing: str = "additive",
        nominal: Any = None,
        missing: str = "category",
        costs: Any = None,
        required_arcs: Any = None,
        forbidden_arcs: Any = None,
        keep_features: Any = None,
        augmented_naive_bayes: bool = False,
        n_jobs: int | None = None,
        cache_mb: float = 1024,
    ) -> None:
        self.start = start
        self.max_parents = max_parents
        self.scoring = scoring
        self.alpha = alpha
        self.cv = cv
        self.patience = patience
        self.random_state = random_state
        self.smoothing = smoothing
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.keep_features = keep_features
        self.augmented_naive_bayes = augmented_naive_bayes
        self.n_jobs = n_jobs
        self.cache_mb = cache_mb

    def _search(self, data: TrainingData, progress: Progress) -> Climb:
        constraints = self._constraints(
            data, keep_features=self.keep_features, augmented_naive_bayes=self.augmented_naive_bayes
        )
        start = constraints.start(from_naive_bayes=self.start == "naive_bayes")
        with self._scorer(data) as scorer:
            return greedy_equivalence_search(scorer, start, constraints, self.patience, progress)


class HillClimbKDB(_WrapperSearch):
    """Adds the best arc to naive Bayes until the score falls: the paper's DB_HC^k.

    See `MCGESClassifier` for the parameters.
    """

    def __init__(
        self,
        max_parents: int | None = 1,
        scoring: Any = "accuracy",
        alpha: float = 1.0,
        cv: Any = 10,
        patience: int | None = 10,
        random_state: Any = 0,
        *,
        smoothing: str = "additive",
        nominal: Any = None,
        missing: str = "category",
        costs: Any = None,
        required_arcs: Any = None,
        forbidden_arcs: Any = None,
        n_jobs: int | None = None,
        cache_mb: float = 1024,
    ) -> None:
        self.max_parents = max_parents
        self.scoring = scoring
        self.alpha = alpha
        self.cv = cv
        self.patience = patience
        self.random_state = random_state
        self.smoothing = smoothing
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.n_jobs = n_jobs
        self.cache_mb = cache_mb

    def _search(self, data: TrainingData, progress: Progress) -> Climb:
        constraints = self._constraints(data)
        start = constraints.start(from_naive_bayes=True)
        with self._scorer(data) as scorer:
            return hill_climb(scorer, start, constraints, self.patience, progress)
