"""MG+: one readable network, searched and smoothed for its predictions."""

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np

from mcges.counts.left_out import Rows, loss_with, prior_scores, rows_of
from mcges.counts.smoothing import Smoothing
from mcges.errors import InputError
from mcges.graph.constraints import Constraints, constraints_of
from mcges.model.counting import fit_family
from mcges.model.estimator import SingleNetworkMixin
from mcges.model.family import Family
from mcges.model.network import MAX_TABLE_CELLS, Network
from mcges.model.schema import Schema
from mcges.model.self_binning import BeyondClassifier
from mcges.parameters import BOOLEAN, LIST, NONE, Arcs, Columns, Costs, Seed
from mcges.plus.search import Backfitting, BackfittingSettings
from mcges.plus.smoothed_tables import family_table, smoother_for, tempered, tempered_column
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData, with_fine_bins

PARTS = 1e6  # a table is kept as counts per million, which keeps its file short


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


def choose_bins(sharp: TrainingData, settings: BackfittingSettings) -> tuple[TrainingData, Rows]:
    """A number keeps the Fayyad-Irani cuts in `sharp`, unblurred, if they predict much better.

    They are judged by the number alone, and would lose what it tells jointly with others.
    """
    sharp_rows = rows_of(sharp)
    n_rows = float(sharp_rows.weights.sum())
    fine = with_fine_bins(sharp, settings.n_bins(n_rows))
    cut = [node for node, column in enumerate(sharp.columns) if column.cuts]
    if not cut:
        return fine, rows_of(fine) if sharp_rows.n_ordered.any() else sharp_rows
    sharp_losses = _losses(sharp_rows, cut, replace(settings, blur=0.0))
    sharp_losses += np.log(n_rows) * (sharp_rows.n_ordered[cut] - 1)  # the cuts saw the labels
    kept = np.array(cut)[sharp_losses < settings.jump * _losses(rows_of(fine), cut, settings)]
    columns = [(sharp if node in kept else fine).columns[node] for node in range(fine.class_node)]
    fine.node_codes[kept] = sharp.node_codes[kept]
    chosen = replace(fine, columns=tuple(columns))
    rows = rows_of(chosen)
    rows.n_ordered[kept] = 0
    return chosen, rows


def _losses(rows: Rows, nodes: list[int], settings: BackfittingSettings) -> np.ndarray:
    smoother = smoother_for(rows, settings.blur, settings.back_off)
    prior = prior_scores(rows)
    tables = (family_table(rows, node, (len(rows.sizes),), smoother) for node in nodes)
    columns = (tempered_column(rows, table, 1.0)[0] for table in tables)
    posterior = np.empty_like(prior)
    return np.array([loss_with(prior, c, 1.0, rows.y, rows.weights, posterior) for c in columns])


def network_of(search: Backfitting, data: TrainingData) -> Network:
    """The network of the families that the search chose, with the class's own table."""
    families = [_family(search, child) for child in range(data.class_node)]
    one_row = Smoothing(data.weights.sum() / search.rows.weights.sum())
    return Network(Schema.of(data), [*families, fit_family(data, data.class_node, (), one_row)])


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
