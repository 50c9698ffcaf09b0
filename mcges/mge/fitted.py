"""The parts of the pool that are fitted and not counted, and so need no training rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from mcges.mge.effects import Effect, evidence_of
from mcges.mge.records import amounts_from
from mcges.mge.trees import Trees
from mcges.model.schema import Schema

Weighted = tuple[tuple[int, ...], float]
"""A small network's features, each the parent of those after it, and its weight."""


class PartWeights(NamedTuple):
    """How far the pool trusts each of its parts. Their tables are already multiplied by it."""

    effects: float
    trees: float
    chains: float


@dataclass(frozen=True, eq=False)
class Fitted:
    """The effects and the trees."""

    effects: Sequence[Effect]
    trees: Trees | None
    weights: PartWeights
    spreads: np.ndarray
    """The variance of each feature's part. The features share the classes' offsets by it."""

    def evidence(self, codes: np.ndarray, n_classes: int) -> np.ndarray:
        """[row, class], for `codes` as [feature, row]."""
        total = evidence_of(self.effects, codes, n_classes)
        return total if self.trees is None else total + self.trees.evidence(codes)

    def parts(self, codes: np.ndarray, n_classes: int) -> np.ndarray:
        """[feature, row, class]: `evidence`, divided among the features."""
        parts = self.trees.parts(codes) if self.trees else np.zeros((*codes.shape, n_classes))
        for effect in self.effects:
            effect.add_parts(codes, parts)
        return parts

    def networks(self, chains: Sequence[Weighted]) -> Iterator[Weighted]:
        """All of the pool's. Each part's weight is divided among its own by their strengths."""
        effects = [(effect.features, effect.strength) for effect in self.effects]
        trees = list(self.trees.strengths()) if self.trees else []
        for weight, part in zip(self.weights, (effects, trees, chains), strict=True):
            total = sum(strength for _, strength in part)
            yield from ((nodes, weight * size / total) for nodes, size in part if size > 0)

    def to_record(self) -> dict[str, Any]:
        """The effects and trees for a model file."""
        return {
            "n_effects": len(self.effects),
            "effects": [effect.to_record() for effect in self.effects],
            "trees": self.trees and self.trees.to_record(),
            "weights": list(self.weights),
            "spreads": self.spreads.tolist(),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> Self:
        """Raises ValueError, TypeError or LookupError for a damaged record."""
        effects = [Effect.from_record(effect, schema) for effect in record["effects"]]
        weights = PartWeights(*amounts_from(record["weights"], 3).tolist())
        trees = None if record["trees"] is None else Trees.from_record(record["trees"], schema)
        if len(effects) != record["n_effects"] or (trees is None) != (weights.trees == 0):
            raise ValueError("some of its networks are missing")
        return cls(effects, trees, weights, amounts_from(record["spreads"], schema.class_node))
