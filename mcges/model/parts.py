"""Dividing a network's log-posterior among its features, for many rows at once.

From each table, a feature takes its own effect: the table's mean over the other features, each
drawn from its training values. What is left is an interaction, and is split equally among the
table's features. For a table of two features, this is their Shapley value.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mcges.model.lookup import Lookup, features_of, incomplete_rows
from mcges.tables.encoding.column import UNSEEN

if TYPE_CHECKING:
    from mcges.model.network import Network


def network_parts(
    network: Network, codes: np.ndarray, frequencies: Sequence[np.ndarray]
) -> np.ndarray:
    """[row, feature, class]. `frequencies` has each feature's share of the rows in each state."""
    unseen = codes == UNSEEN
    is_incomplete = unseen.any(axis=1)
    parts = np.zeros((*codes.shape, len(network.classes)))
    lookups = network.lookups()
    for lookup in lookups:
        features = list(lookup.features)
        if len(features) == 1:
            parts[features[0]] += lookup.at(codes)
        elif features:
            hidden = unseen[features] if is_incomplete[features].any() else None
            _add_shared(lookup, codes, hidden, frequencies, parts)
    if is_incomplete.any():
        effects = network.training and network.training.effects
        parts[unseen] = effects.centres[unseen.nonzero()[0]] if effects else 0
        _add_summed_out(network, lookups, codes, parts)
    return parts.transpose(1, 0, 2)


def _add_shared(
    lookup: Lookup,
    codes: np.ndarray,
    hidden: np.ndarray | None,
    frequencies: Sequence[np.ndarray],
    parts: np.ndarray,
) -> None:
    """`hidden` says which of the table's features are unseen in each row, if any are."""
    by_state = zip(lookup.features, own_effects(lookup, frequencies), strict=True)
    own = [effects.take(codes[feature], axis=0) for feature, effects in by_state]
    interaction = (lookup.at(codes) - sum(own)) / len(own)
    if hidden is not None:
        interaction[hidden.any(axis=0)] = 0
    for feature, effects in zip(lookup.features, own, strict=True):
        if hidden is not None:
            effects[hidden[-1]] = 0  # a table whose child is unseen says nothing by itself
        parts[feature] += effects + interaction


def own_effects(lookup: Lookup, frequencies: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each of the table's features, [state, class]: the mean with that state, less the mean."""
    shares = lookup.position_shares(frequencies)
    if lookup.cells is None:
        cells = np.indices(lookup.values.shape[:-1]).reshape(len(shares), -1)
        values = lookup.values.reshape(cells.shape[1], -1)
    else:
        cells, values = lookup.cells, lookup.values[:-1] - lookup.values[-1]
    chances = np.array(list(map(np.take, shares, cells)))
    effects = []
    for axis, share in enumerate(shares):
        weighted = values * np.delete(chances, axis, 0).prod(axis=0)[:, None]
        means = np.column_stack([np.bincount(cells[axis], w, len(share)) for w in weighted.T])
        effect = means - share @ means
        effects.append(effect if lookup.groups is None else effect[lookup.groups[axis]])
    return effects


def _add_summed_out(
    network: Network, lookups: Sequence[Lookup], codes: np.ndarray, parts: np.ndarray
) -> None:
    """An unseen feature has its mean part. Its known neighbours share what else they imply."""
    rows = incomplete_rows(lookups, codes)
    matters = np.isin(range(len(codes)), features_of(lookups))
    codes = codes[:, rows]
    hidden, neighbours = (codes == UNSEEN) & matters[:, None], np.zeros(codes.shape, bool)
    for family in network.families:
        features = [node for node in (*family.parents, family.child) if node < len(codes)]
        neighbours[features] |= hidden[features].any(axis=0)
    neighbours &= codes != UNSEEN
    intercept = sum(lookup.at(codes) for lookup in lookups if not lookup.features)
    rest = network.log_joint(None, codes) - intercept - parts[:, rows].sum(axis=0)
    parts[:, rows] += neighbours[..., None] * (rest / neighbours.sum(axis=0).clip(1)[:, None])
