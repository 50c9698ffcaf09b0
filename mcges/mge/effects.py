"""The smooth part of the pool: MGD's score tables, read from the pool's own states."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mcges.mge.records import amounts_from, features_from, numbers_from, packed, positions_from
from mcges.model.schema import Schema
from mcges.model.score_table import ScoreTable
from mcges.tables.encoding.column import UNSEEN

LARGEST_EFFECT = 2**20  # cells


@dataclass(frozen=True, eq=False)
class Effect:
    """A table of scores over a few features.

    Each axis has a last position for an unseen value, which holds the mean over the others. The
    cell in which nothing is known is zero.
    """

    features: tuple[int, ...]
    positions: tuple[np.ndarray, ...]
    """For each feature, the position of each of its states on its axis."""
    values: np.ndarray
    """An axis for each feature, then one for the class."""
    strength: float
    """The mean size of its scores."""

    @cached_property
    def _lookups(self) -> list[np.ndarray]:
        return [np.append(positions, UNSEEN) for positions in self.positions]

    def _places(self, codes: np.ndarray) -> list[np.ndarray]:
        return [at[codes[node]] for node, at in zip(self.features, self._lookups, strict=True)]

    def at(self, codes: np.ndarray) -> np.ndarray:
        """[row, class], for `codes` as [feature, row]."""
        return self.values[tuple(self._places(codes))]

    def add_parts(self, codes: np.ndarray, parts: np.ndarray) -> None:
        """Add to [feature, row, class] what each value changes when it becomes known.

        That is a mean over two opposite orders, which for a pair is the Shapley value.
        """
        places, axes = self._places(codes), range(len(self.features))
        for order in (axes, reversed(axes)):
            known, before = [np.array(UNSEEN)] * len(axes), np.zeros(1)
            for axis in order:
                known[axis] = places[axis]
                after = self.values[tuple(known)]
                parts[self.features[axis]] += (after - before) / 2
                before = after

    def to_record(self) -> dict[str, Any]:
        """The table for a model file."""
        return {
            "features": list(self.features),
            "positions": [positions.tolist() for positions in self.positions],
            "shape": list(self.values.shape[:-1]),
            "values": packed(self.values, "<f4"),
            "strength": self.strength,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> Self:
        """Raises ValueError, TypeError or LookupError for a damaged record."""
        features = features_from(record["features"], schema)
        axes = zip(record["positions"], features, record["shape"], strict=True)
        positions = tuple(positions_from(at, schema.sizes[node], size) for at, node, size in axes)
        if not 0 < len(set(features)) == len(features):
            raise ValueError("an effect's features are not valid")
        shape = [*record["shape"], len(schema.classes)]
        values = numbers_from(record["values"], "<f4", shape)
        return cls(features, positions, values, float(amounts_from([record["strength"]], 1)[0]))


def as_effects(
    tables: Iterable[ScoreTable], states: Sequence[np.ndarray], counts: Sequence[np.ndarray]
) -> list[Effect]:
    """For each feature, `states` has the tables' state for each of ours, and `counts` our rows."""
    effects = (_as_effect(table, states, counts) for table in tables if table.features)
    return [effect for effect in effects if effect is not None]


def _as_effect(
    table: ScoreTable, states: Sequence[np.ndarray], counts: Sequence[np.ndarray]
) -> Effect | None:
    positions, examples = [], []
    for axis, node in enumerate(table.features):
        own = states[node] if table.groups is None else table.groups[axis][states[node]]
        _, firsts, inverse = np.unique(own, return_index=True, return_inverse=True)
        positions.append(inverse)
        examples.append(states[node][firsts])
    shape = list(map(len, examples))
    if np.prod(shape, dtype=float) > LARGEST_EFFECT:
        return None
    cells = dict(zip(table.features, np.meshgrid(*examples, indexing="ij"), strict=True))
    nothing = np.zeros(shape, np.int32)
    codes = np.array([cells.get(node, nothing).ravel() for node in range(max(cells) + 1)])
    values = table.at(codes).reshape(*shape, -1)
    rows = [
        np.bincount(at, counts[node]) for at, node in zip(positions, table.features, strict=True)
    ]
    for axis, weights in enumerate(rows):
        values = np.concatenate([values, np.average(values, axis, weights, keepdims=True)], axis)
    values = values - values[(UNSEEN,) * len(shape)]
    sizes = np.ptp(values, axis=-1)
    for weights in rows:
        sizes = np.average(sizes[:-1], 0, weights)
    return Effect(table.features, tuple(positions), values, float(sizes))


def pooled_effects(effects: Iterable[Effect], weight: float) -> list[Effect]:
    """Their sum times `weight`, with one table for each single feature, rounded as a file is."""
    singles: dict[tuple[int, ...], Effect] = {}
    joint = []
    for effect in effects:
        if len(features := effect.features) > 1:
            joint.append(effect)
            continue
        values, strength = effect.values[np.append(effect.positions[0], UNSEEN)], effect.strength
        if earlier := singles.get(features):
            values, strength = values + earlier.values, strength + earlier.strength
        singles[features] = Effect(features, (np.arange(len(values) - 1),), values, strength)
    return [
        replace(
            effect,
            values=(weight * effect.values).astype(np.float32).astype(float),
            strength=weight * effect.strength,
        )
        for effect in [*singles.values(), *joint]
        if weight * effect.strength > 0
    ]


def evidence_of(effects: Iterable[Effect], codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Their sum as [row, class], for `codes` as [feature, row]."""
    return sum((effect.at(codes) for effect in effects), np.zeros((codes.shape[1], n_classes)))
