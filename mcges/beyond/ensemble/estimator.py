"""MGE: many small networks, pooled log-linearly."""

from typing import ClassVar

import numpy as np

from mcges.beyond.ensemble.model import Pool
from mcges.beyond.ensemble.search import StagewiseSearch, StagewiseSettings
from mcges.beyond.estimator import BeyondClassifier
from mcges.beyond.left_out import rows_of
from mcges.model.base import Schema
from mcges.parameters import Columns, Costs, Seed, whole
from mcges.progress import Progress
from mcges.tables.encoding.fine_bins import with_fine_bins
from mcges.tables.encoding.training import TrainingData


class MCEnsembleClassifier(BeyondClassifier):
    """MGE: a weighted pool of many small networks, for when accuracy matters more than reading.

    As in boosting, each member is grown towards the rows that the earlier ones get wrong, and cuts
    numbers in its own way. A prediction is a sum of family terms, so `mcges.explain` is exact.

    Parameters
    ----------
    n_members : int, default=500
        How many networks are grown. Those that do not help are left out of the pool.
    max_parents : int or None, default=None
        The most features that a feature may have as parents in one member. None is 11, which is
        also the most that any larger number gives.
    random_state : int, RandomState or None, default=0
        Draws each member's candidate features, cuts and rows.
    positive, costs, nominal, keep, missing
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    _rules: ClassVar = {"n_members": whole(1, 100_000)}
    _settings = StagewiseSettings()

    def __init__(
        self,
        n_members: int = 500,
        max_parents: int | None = None,
        random_state: Seed = 0,
        *,
        nominal: Columns = None,
        missing: str = "category",
        costs: Costs = None,
        positive: object = None,
        keep: Columns = None,
    ) -> None:
        self.n_members = n_members
        self.max_parents = max_parents
        self.random_state = random_state
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
        self.positive = positive
        self.keep = keep

    def _learn(self, data: TrainingData, progress: Progress) -> Pool:
        data = with_fine_bins(data, self._settings.n_bins)
        rows = rows_of(data)
        max_parents = len(data.columns) if self.max_parents is None else int(self.max_parents)
        search = StagewiseSearch(rows, max_parents, self._settings, self._generator())
        grown, offsets = search.run(self.n_members, progress)
        members = [member for member in grown if member.weight > 0]
        self.n_candidates_ = search.n_candidates
        node_codes = np.vstack([rows.codes, rows.y])
        return Pool(Schema.of(data), members, node_codes, rows.weights, offsets)

    @property
    def arc_shares_(self) -> dict[tuple[str, str], float]:
        """Each (parent, child), with the share of the weight in members that have it."""
        return self._fitted_model.arc_shares()
