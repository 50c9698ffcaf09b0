"""MG+: one readable network, searched and smoothed for its predictions."""

import math
from typing import ClassVar

import numpy as np

from mcges.beyond.estimator import BeyondClassifier
from mcges.beyond.plus.binning import choose_bins
from mcges.beyond.plus.model import network_of
from mcges.beyond.plus.search import Backfitting, BackfittingSettings
from mcges.errors import InputError
from mcges.graph.constraints import Constraints, constraints_of
from mcges.model.estimator import SingleNetworkMixin
from mcges.model.network import MAX_TABLE_CELLS, Network
from mcges.parameters import (
    BOOLEAN,
    LIST,
    NONE,
    Arcs,
    Columns,
    Costs,
    Seed,
)
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData


class MCPlusClassifier(SingleNetworkMixin, BeyondClassifier):
    """MG+: one network whose arcs and tables are chosen for the probabilities that it predicts.

    Numbers are cut finely, sparse tables lean on simpler ones, and features that repeat each other
    are given less weight. The result is an MC-DAG with ordinary tables, so it exports exactly.

    Parameters
    ----------
    max_parents : int or None, default=None
        The most features that a feature may have as parents. None sets no limit on their number,
        though no table grows much larger than the data.
    random_state : int, RandomState or None, default=0
        Draws the order in which features choose their parents.
    positive, costs, nominal, keep, missing
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    required_arcs, forbidden_arcs : list of (parent, child), default=None
        Arcs that must, or must not, be in the network. The class has `y`'s name, or else "class".
    keep_features : list of column names or positions, default=None
        Features that the search may not drop.
    augmented_naive_bayes : bool, default=False
        Keep every feature.
    """

    _rules: ClassVar = {
        "required_arcs": LIST | NONE,
        "forbidden_arcs": LIST | NONE,
        "keep_features": LIST | NONE,
        "augmented_naive_bayes": BOOLEAN,
    }
    _saved_attributes = ("n_candidates_", "moves_", "start_score_", "search_score_")
    _settings = BackfittingSettings()

    def __init__(
        self,
        max_parents: int | None = None,
        random_state: Seed = 0,
        *,
        nominal: Columns = None,
        missing: str = "category",
        costs: Costs = None,
        positive: object = None,
        keep: Columns = None,
        required_arcs: Arcs = None,
        forbidden_arcs: Arcs = None,
        keep_features: Columns = None,
        augmented_naive_bayes: bool = False,
    ) -> None:
        self.max_parents = max_parents
        self.random_state = random_state
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
        self.positive = positive
        self.keep = keep
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.keep_features = keep_features
        self.augmented_naive_bayes = augmented_naive_bayes

    def _learn(self, data: TrainingData, progress: Progress) -> Network:
        data, rows = choose_bins(data, self._settings)
        search = Backfitting(rows, self._constraints(data), self._settings, self._generator())
        search.run(progress)
        names = data.names
        self.n_candidates_ = search.n_candidates
        self.start_score_, self.search_score_ = search.start_score, search.score()
        self.moves_ = [
            {"child": names[child], "family": [names[x] for x in parents], "score": score}
            for child, parents, score in search.changes
        ]
        return network_of(search, data)

    def _constraints(self, data: TrainingData) -> Constraints:
        constraints = constraints_of(self, data.names)
        for child in np.flatnonzero(constraints.required[:-1].any(axis=0)):
            sizes = [data.sizes[child], *data.sizes[constraints.required[:, child]]]
            if (n_cells := math.prod(map(int, sizes))) > MAX_TABLE_CELLS:
                raise InputError(
                    f"required_arcs gives {data.names[child]!r} a table of {n_cells:,} cells, and "
                    f"the limit is {MAX_TABLE_CELLS:,}. Require fewer arcs into it."
                )
        return constraints
