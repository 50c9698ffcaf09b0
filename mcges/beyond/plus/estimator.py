"""MG+: one readable network, searched and smoothed for its predictions."""

import math
from typing import Any, ClassVar

import numpy as np

from mcges.beyond.estimator import LeftOutClassifier
from mcges.beyond.plus.backed_off import tempered
from mcges.beyond.plus.binning import choose_bins
from mcges.beyond.plus.search import Backfitting, BackfittingSettings
from mcges.counts.smoothing import Smoothing
from mcges.errors import InputError
from mcges.graph.constraints import Constraints, make_constraints
from mcges.model.base import Schema
from mcges.model.counting import fit_family
from mcges.model.estimator import SingleNetworkMixin
from mcges.model.family import Family
from mcges.model.network import MAX_TABLE_CELLS, Network
from mcges.parameters import (
    BOOLEAN,
    LIST,
    NONE,
)
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData

PARTS = 1e6  # a table is kept as counts per million, which keeps its file short


class MCPlusClassifier(SingleNetworkMixin, LeftOutClassifier):
    """The most accurate single network here: an MC-DAG with ordinary tables, so it exports exactly.

    Parameters
    ----------
    max_parents : int or None
        The most features that a feature may have as parents. None leaves that to the data.
    random_state : int, RandomState or None
        Draws the order in which features choose their parents.
    nominal, missing, costs, required_arcs, forbidden_arcs, keep_features, augmented_naive_bayes
        As for `MCGESClassifier`.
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
        random_state: Any = 0,
        *,
        nominal: Any = None,
        missing: str = "category",
        costs: Any = None,
        required_arcs: Any = None,
        forbidden_arcs: Any = None,
        keep_features: Any = None,
        augmented_naive_bayes: bool = False,
    ) -> None:
        self.max_parents = max_parents
        self.random_state = random_state
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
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
        families = [_family(search, child) for child in range(data.class_node)]
        one_row = Smoothing(data.weights.sum() / rows.weights.sum())
        return Network(Schema.of(data), [*families, fit_family(data, data.class_node, (), one_row)])

    def _constraints(self, data: TrainingData) -> Constraints:
        constraints = make_constraints(
            data.names,
            max_parents=self.max_parents,
            required_arcs=self.required_arcs,
            forbidden_arcs=self.forbidden_arcs,
            keep_features=self.keep_features,
            augmented_naive_bayes=self.augmented_naive_bayes,
        )
        for child in np.flatnonzero(constraints.required[:-1].any(axis=0)):
            sizes = [data.sizes[child], *data.sizes[constraints.required[:, child]]]
            if (n_cells := math.prod(map(int, sizes))) > MAX_TABLE_CELLS:
                raise InputError(
                    f"required_arcs gives {data.names[child]!r} a table of {n_cells:,} cells, and "
                    f"the limit is {MAX_TABLE_CELLS:,}. Require fewer arcs into it."
                )
        return constraints


def _family(search: Backfitting, child: int) -> Family:
    parents, weight = search.choices[child]
    chances = np.exp(tempered(search.table(child, parents), weight)[0])
    features = (*parents[1:], child)
    sizes = search.rows.sizes.take(features)
    cells = np.indices(sizes.tolist(), np.int32).reshape(len(sizes), -1)
    counts = np.rint(PARTS * chances).reshape(cells.shape[1], -1)
    counts = counts if parents else counts[:, :1].copy()
    shape = tuple(sizes.tolist())
    return Family(child, parents[1:] + parents[:1], features, shape, 0.01, cells, counts)
