"""One fit of MGE from end to end: the folds, the three parts, and their weights."""

from dataclasses import dataclass, field, replace

import numpy as np

from mcges.counts.left_out import LEAST_IMPORTANCE, Rows, class_counts
from mcges.mgd.estimator import MCDiscriminativeClassifier
from mcges.mge.boosting import BoostingSettings, boost
from mcges.mge.effects import Effect, as_effects, evidence_of, pooled_effects
from mcges.mge.fitted import Fitted, PartWeights
from mcges.mge.folds import deal, in_own_order, taken, with_more_cuts
from mcges.mge.model import Ensemble
from mcges.mge.search import Chains, StagewiseSearch, StagewiseSettings
from mcges.mge.trees import Trees, pooled_trees
from mcges.mge.weighing import best_weights
from mcges.model.schema import Schema
from mcges.progress import Progress, no_progress
from mcges.tables.encoding.column import as_numbers
from mcges.tables.encoding.training import TrainingData

SPREAD_ROWS = 500
FEWEST_FOR_EFFECTS = 50  # rows; with fewer, MGD would take most of the time and find little


@dataclass(frozen=True)
class PoolSettings:
    """One set for all data."""

    n_bins: int = 128
    n_folds: int = 5
    trees: BoostingSettings = field(default_factory=BoostingSettings)
    chains: StagewiseSettings = field(default_factory=StagewiseSettings)


class Learning:
    """One fit of MGE, and what its steps share."""

    def __init__(
        self,
        data: TrainingData,
        max_parents: int | None,
        settings: PoolSettings,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        self.data = data = in_own_order(with_more_cuts(data, settings.n_bins))
        self.max_parents, self.settings = max_parents, settings
        self.rng, self.progress = rng, progress
        self.held = deal(data, settings.n_folds, rng)
        self.rows = _rows_of(data)
        self.n_candidates = 0

    def run(self, n_members: int) -> Ensemble:
        """Fit each part without each fold, weigh the parts on the folds, and average them."""
        effects, trees, chains = self._effects(), self._trees(), self._chains(n_members)
        weights, offsets = self._weigh(effects, trees, chains)
        n_folds = len(self.held)
        fitted = Fitted(
            pooled_effects((each for bag in effects for each in bag), weights.effects / n_folds),
            pooled_trees(trees, weights.trees / n_folds) if weights.trees else None,
            weights,
            np.zeros(self.data.class_node),
        )
        members = [replace(each, weight=each.weight * weights.chains) for each in chains.members]
        members = [member for member in members if member.weight > 0]
        counted = (self.data.node_codes, self.rows.weights) if members else self._class_totals()
        fitted = replace(fitted, spreads=self._spreads(fitted))
        return Ensemble(Schema.of(self.data), members, *counted, offsets, fitted)

    def _effects(self) -> list[list[Effect]]:
        """For each fold, the tables of an MGD that is fitted to the other rows."""
        data = self.data
        bags: list[list[Effect]] = []
        learner = MCDiscriminativeClassifier(max_parents=self.max_parents)
        examples = [data.frame.iloc[self._examples(node), node] for node in range(data.class_node)]
        counts = list(map(np.bincount, data.codes, [data.weights] * data.class_node, data.sizes))
        for fold, held in enumerate(self.held):
            self.progress("Fitting effects", fold, len(self.held))
            kept = np.flatnonzero(held < data.weights)
            if data.weights.sum() < FEWEST_FOR_EFFECTS or np.ptp(data.y[kept]) == 0:
                bags.append([])
                continue
            model = learner._learn(taken(data, kept, (data.weights - held)[kept]), no_progress)
            self.n_candidates += learner.n_candidates_
            states = [c.encode(cells) for c, cells in zip(model.columns, examples, strict=True)]
            bags.append(as_effects(model.score_tables(), states, counts))
        self.progress("Fitting effects", len(self.held), len(self.held))
        return bags

    def _examples(self, node: int) -> np.ndarray:
        """The middle row of each of a feature's states, which stands for it in MGD's own."""
        data, states = self.data, self.data.codes[node]
        cells = data.frame.iloc[:, node]
        order = np.lexsort((as_numbers(cells) if data.columns[node].is_numeric else states, states))
        sizes = np.bincount(states, minlength=data.sizes[node])
        return order.take(np.cumsum(sizes) - (sizes + 1) // 2, mode="clip")

    def _trees(self) -> list[Trees]:
        """For each fold, trees that are boosted on the other rows."""
        rows, settings = self.rows, self.settings.trees
        if rows.sizes.max() < 2:
            return []
        if self.max_parents is not None:
            settings = replace(settings, depth=min(settings.depth, self.max_parents + 1))
        groups = np.arange(len(rows.y)) if self.data.groups is None else self.data.groups
        return boost(rows, self.held, groups, settings, self.rng, self.progress)

    def _chains(self, n_members: int) -> Chains:
        if not n_members:
            return Chains([], np.empty(0))
        max_parents = len(self.rows.sizes) if self.max_parents is None else self.max_parents
        search = StagewiseSearch(self.rows, max_parents, self.settings.chains, self.rng)
        chains = search.run(n_members, self.held, self.progress)
        self.n_candidates += search.n_candidates
        return chains

    def _weigh(
        self, effects: list[list[Effect]], trees: list[Trees], chains: Chains
    ) -> tuple[PartWeights, np.ndarray]:
        """The parts' weights and the classes' offsets. A part that is empty gets no weight."""
        rows, present = self.rows, np.flatnonzero([any(effects), bool(trees), bool(chains.members)])
        if not len(present):
            return PartWeights(0.0, 0.0, 0.0), np.zeros(rows.n_classes)
        held = self.held[: len(chains.evidence)] if chains.members else self.held
        folds, out = np.nonzero(held)
        evidence = np.zeros((3, len(out), rows.n_classes))
        for fold in range(len(held)):
            here = folds == fold
            codes = rows.codes.take(out[here], axis=1)
            evidence[0, here] = evidence_of(effects[fold], codes, rows.n_classes)
            evidence[1, here] = trees[fold].evidence(codes) if trees else 0
            evidence[2, here] = chains.evidence[fold, out[here]] if chains.members else 0
        prior, weights = np.log(class_counts(rows.y, rows.weights, rows.n_classes)), np.zeros(3)
        weights[present], offsets = best_weights(
            prior, evidence[present], rows.y[out], held[folds, out]
        )
        return PartWeights(*weights.tolist()), offsets

    def _spreads(self, fitted: Fitted) -> np.ndarray:
        """The variance of each feature's part, over a sample of the rows."""
        some = slice(None, None, len(self.rows.y) // SPREAD_ROWS + 1)
        parts = fitted.parts(self.rows.codes[:, some], self.rows.n_classes)
        return (parts - parts.mean(axis=2, keepdims=True)).var(axis=1).sum(axis=1)

    def _class_totals(self) -> tuple[np.ndarray, np.ndarray]:
        """In place of the rows, one for each class, which says nothing of the features."""
        totals = np.bincount(self.rows.y, self.rows.weights)
        node_codes = np.zeros((len(self.data.sizes), np.count_nonzero(totals)), np.int32)
        node_codes[-1] = np.flatnonzero(totals)
        return node_codes, totals[totals > 0]


def _rows_of(data: TrainingData) -> Rows:
    """A count is left out one repeat at a time, and any other weight whole."""
    weights = np.maximum(data.weights, LEAST_IMPORTANCE)
    own = weights if data.counts is None else np.ones(len(weights))
    n_ordered = np.array([(c.n_states - c.has_missing) * c.is_numeric for c in data.columns])
    return Rows(data.codes, data.sizes[:-1], data.y, len(data.classes), weights, own, n_ordered)
