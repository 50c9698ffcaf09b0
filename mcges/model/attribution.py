"""Dividing among a network's features the change in its scores from knowing nothing.

From each table, a feature takes its own effect: the table's mean over the other features, each
drawn from its training values. What is left is an interaction, and is split equally among the
table's features. For a table of two features, this is their Shapley value.

If some features are not observed, their known neighbours also answer for what they imply of
those. The fewer features are known, the nearer each part is to what its feature says alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from mcges.model.base import GraphModel
from mcges.model.family import Factor
from mcges.model.score_table import ScoreTable, features_of, incomplete_rows
from mcges.model.terms import TooTangledError
from mcges.tables.encoding.column import UNSEEN

CENTRING_STEPS = 30
TINY = 1e-9


class Attribution:
    """Scores are by class, and only their differences between classes have a meaning."""

    def __init__(
        self,
        network: GraphModel,
        families: Sequence[Factor],
        score_tables: Sequence[ScoreTable],
        frequencies: Sequence[np.ndarray],
    ) -> None:
        """`frequencies` has each feature's share of the training rows in each state."""
        self._network, self._frequencies = network, frequencies
        self._families = families
        self._constants = [table for table in score_tables if not table.features]
        self.score_tables = [table for table in score_tables if table.features]
        self.effects = [own_effects(score_table, frequencies) for score_table in self.score_tables]
        self._alone: dict[int, np.ndarray] = {}

    @property
    def log_prior(self) -> np.ndarray:
        """The scores from which the parts start."""
        return self._network.log_prior

    def parts(self, codes: np.ndarray) -> np.ndarray:
        """[row, feature, class]. They add up to each row's scores, less the network's prior."""
        unseen = codes == UNSEEN
        parts = np.repeat(-self.offsets[:, None], codes.shape[1], axis=1)
        for score_table, effects in zip(self.score_tables, self.effects, strict=True):
            _add_table(score_table, effects, codes, parts)
        parts[unseen] = 0
        if unseen.any() and len(rows := incomplete_rows(self.score_tables, codes)):
            parts[:, rows] = self._with_implied(codes[:, rows], parts[:, rows])
        return parts.transpose(1, 0, 2)

    @cached_property
    def spreads(self) -> np.ndarray:
        """The variance of each feature's own effect, by which it is thought weighty."""
        means = zip(self._frequencies, map(centred, self._mean_parts), strict=True)
        spreads = [shares @ ((part - shares @ part) ** 2).sum(axis=1) for shares, part in means]
        return np.array(spreads) + TINY * np.isin(
            range(len(spreads)), features_of(self.score_tables)
        )

    @cached_property
    def offsets(self) -> np.ndarray:
        """[feature, class]: what is taken off each part, so that the parts start from the prior.

        Counted tables need none. A fitted effect has no natural zero, so it is moved to where, with
        the prior alone, it would predict the classes' shares. The weightiest share what is left.
        """
        prior = self._network.log_prior
        constants = self._constants
        gap = centred(prior - sum(score_table.values for score_table in constants))
        offsets = np.zeros((len(self._frequencies), len(prior)))
        if np.abs(gap).max() > TINY and self.score_tables:
            for node in features_of(self.score_tables):
                offsets[node] = _centre(self._mean_parts[node], self._frequencies[node], prior)
            offsets += np.outer(self.spreads / self.spreads.sum(), gap - offsets.sum(axis=0))
        return offsets

    def mean_part(self, node: int) -> np.ndarray:
        """For each class, the feature's part on average over the training rows."""
        return self._frequencies[node] @ self._mean_parts[node] - self.offsets[node]

    @cached_property
    def _mean_parts(self) -> list[np.ndarray]:
        """For each feature, [state, class]: its part, on average over the other features."""
        n_classes = len(self._network.classes)
        parts = [np.zeros((len(shares), n_classes)) for shares in self._frequencies]
        for score_table, effects in zip(self.score_tables, self.effects, strict=True):
            mean = _mean_of(score_table, self._frequencies) / len(effects)
            for node, effect in zip(score_table.features, effects, strict=True):
                parts[node] += effect + mean
        return parts

    def _with_implied(self, codes: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """The parts, [feature, row, class], once they also cover the features summed out."""
        network, unseen = self._network, codes == UNSEEN
        takers, gaps = self._neighbours(unseen), np.zeros_like(parts)
        for node in np.flatnonzero(takers.any(axis=1)).tolist():
            rows = takers[node]
            gaps[node, rows] = centred(self.said_alone(node)[codes[node, rows]] - parts[node, rows])
        hidden_share = self.spreads @ unseen / (self.spreads.sum() - self.spreads[:, None] + TINY)
        parts = parts + np.minimum(hidden_share, 1)[..., None] * gaps
        rest = centred(network.scores(codes) - network.log_prior - parts.sum(axis=0))
        weights = takers * (np.linalg.norm(gaps, axis=2) + TINY)
        weights += TINY * self.spreads[:, None] * ~unseen  # in case there is no neighbour
        return parts + (weights / (weights.sum(axis=0) + 1e-300))[..., None] * rest

    def _neighbours(self, unseen: np.ndarray) -> np.ndarray:
        """[feature, row]: known, and in a family with an unseen feature that bears on the class."""
        families = self.families
        reached = unseen & (self.spreads > 0)[:, None]
        while True:
            before = reached.sum()
            for family in (*families, *reversed(families)):
                reached[family] |= (reached[family] & unseen[family]).any(axis=0)
            if reached.sum() == before:
                return reached & ~unseen

    @cached_property
    def families(self) -> list[list[int]]:
        """The features of each family that has several."""
        class_node = self._network.schema.class_node
        nodes = ((*family.parents, family.child) for family in self._families)
        features = ([int(node) for node in some if node != class_node] for some in nodes)
        return [some for some in features if len(some) > 1]

    def said_alone(self, node: int) -> np.ndarray:
        """[state, class]: the change in the scores if nothing else is known."""
        if node not in self._alone:
            network, part = self._network, self._mean_parts[node] - self.offsets[node]
            codes = np.full((len(self._frequencies), len(part)), UNSEEN, np.int32)
            codes[node] = np.arange(len(part))
            with suppress(TooTangledError):
                part = network.scores(codes) - network.log_prior
            self._alone[node] = part
        return self._alone[node]


def centred(scores: np.ndarray) -> np.ndarray:
    """Less their mean over the classes."""
    return scores - scores @ np.full((scores.shape[-1], 1), 1 / scores.shape[-1])


def _add_table(
    score_table: ScoreTable, effects: Sequence[np.ndarray], codes: np.ndarray, parts: np.ndarray
) -> None:
    """A table with an unseen feature adds nothing here."""
    values = score_table.at(codes)
    if len(effects) == 1:
        parts[score_table.features[0]] += values
        return
    own = [
        each.take(codes[x], axis=0) for x, each in zip(score_table.features, effects, strict=True)
    ]
    interaction = (values - sum(own)) / len(own)
    incomplete = incomplete_rows([score_table], codes)
    for node, part in zip(score_table.features, own, strict=True):
        part += interaction
        part[incomplete] = 0
        parts[node] += part


def _centre(part: np.ndarray, shares: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The offset by which the prior plus this part predicts, on average, just the prior."""
    offset = shares @ part
    for _ in range(CENTRING_STEPS):
        scores = prior + part - offset
        chances = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
        offset = offset + (step := np.log(shares @ chances + 1e-300) - prior)
        if np.abs(step).max() < 1e-4:
            break
    return centred(offset)


def _mean_of(score_table: ScoreTable, frequencies: Sequence[np.ndarray]) -> np.ndarray:
    """A table's mean, with its features drawn apart."""
    cells, values, rest = _listed(score_table)
    return (
        np.prod(list(map(np.take, score_table.position_shares(frequencies), cells)), 0) @ values
        + rest
    )


def _listed(score_table: ScoreTable) -> tuple[np.ndarray, np.ndarray, np.ndarray | float]:
    """Some cells, and their values less that of every other cell, which comes last."""
    if score_table.cells is not None:
        return (
            score_table.cells,
            score_table.values[:-1] - score_table.values[-1],
            score_table.values[-1],
        )
    cells = np.indices(score_table.values.shape[:-1]).reshape(len(score_table.features), -1)
    return cells, score_table.values.reshape(cells.shape[1], -1), 0.0


def own_effects(score_table: ScoreTable, frequencies: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each of the table's features, [state, class]: the mean with that state, less the mean."""
    shares = score_table.position_shares(frequencies)
    cells, values, _ = _listed(score_table)
    chances = np.array(list(map(np.take, shares, cells)))
    effects = []
    for axis, share in enumerate(shares):
        weighted = values * np.delete(chances, axis, 0).prod(axis=0)[:, None]
        means = np.column_stack([np.bincount(cells[axis], w, len(share)) for w in weighted.T])
        effect = means - share @ means
        effects.append(effect if score_table.groups is None else effect[score_table.groups[axis]])
    return effects
