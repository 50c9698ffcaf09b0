"""MGE: many small networks, pooled log-linearly."""

from typing import ClassVar

from mcges.mge.learning import Learning, PoolSettings
from mcges.mge.model import Ensemble
from mcges.model.self_binning import BeyondClassifier
from mcges.parameters import Columns, Costs, Seed, whole
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData


class MCEnsembleClassifier(BeyondClassifier):
    """MGE: a weighted pool of many small networks, for when accuracy matters more than reading.

    It pools MGD's smooth effects, boosted trees and counted chains of features, each weighted by
    how well it predicts held-out rows. A prediction is a sum of terms, so `mcges.explain` is exact.

    Parameters
    ----------
    n_members : int, default=500
        How many chains are grown. Those that do not help are left out. Only chains need the
        training rows, so with 0 the model does not keep them.
    max_parents : int or None, default=None
        The most features that a feature may have as parents in one network. None is 11, which is
        also the most that any larger number gives.
    random_state : int, RandomState or None, default=0
        Draws the folds, and each network's candidate features, cuts and rows.
    positive, costs, nominal, keep, missing
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    _rules: ClassVar = {"n_members": whole(0, 100_000)}
    _settings = PoolSettings()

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
        max_parents = None if self.max_parents is None else int(self.max_parents)
        learning = Learning(data, max_parents, self._settings, self._generator(), progress)
        model = learning.run(int(self.n_members))
        self.n_candidates_ = learning.n_candidates
        return model

    @property
    def arc_shares_(self) -> dict[tuple[str, str], float]:
        """Each (parent, child), with the share of the weight in networks that have it."""
        return self._fitted_model.arc_shares()
