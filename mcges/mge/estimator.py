"""MGE: many small networks, pooled log-linearly."""

from typing import ClassVar

import numpy as np

from mcges.counts.left_out import rows_of
from mcges.mge.model import Ensemble
from mcges.mge.search import StagewiseSearch, StagewiseSettings
from mcges.model.schema import Schema
from mcges.model.self_binning import BeyondClassifier
from mcges.parameters import Columns, Costs, Seed, whole
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData, with_fine_bins


class MCEnsembleClassifier(BeyondClassifier):
    """MGE: a weighted pool of many small networks, for when accuracy matters more than reading.

    As in boosting, each member is grown towards the rows that the earlier ones get wrong, and cuts
    numbers in its own way. A prediction is a sum of family terms, so `mcges.explain` is exact.

    Parameters
    ----------
    n_members : int, default=500
        How many networks are grown. Those that do not help are left out of the ensemble.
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

    def _learn(self, data: TrainingData, progress: Progress) -> Ensemble:
        data = with_fine_bins(data, self._settings.n_bins)
        rows = rows_of(data)
        max_parents = len(data.columns) if self.max_parents is None else int(self.max_parents)
        search = StagewiseSearch(rows, max_parents, self._settings, self._generator())
        grown, offsets = search.run(self.n_members, progress)
        members = [member for member in grown if member.weight > 0]
        self.n_candidates_ = search.n_candidates
        node_codes = np.vstack([rows.codes, rows.y])
        return Ensemble(Schema.of(data), members, node_codes, rows.weights, offsets)

    @property
    def arc_shares_(self) -> dict[tuple[str, str], float]:
        """Each (parent, child), with the share of the weight in members that have it."""
        return self._fitted_model.arc_shares()
