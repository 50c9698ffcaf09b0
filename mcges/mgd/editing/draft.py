"""A model's tables while they are being edited, and the changes that need no fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcges.mgd.model import DECIMALS, DiscriminativeNetwork
from mcges.model.score_table import ScoreTable

Nodes = tuple[int, ...]


@dataclass(eq=False)
class Draft:
    """Changed in place. It shares no table with the model that it was made of."""

    stacks: dict[Nodes, np.ndarray]
    """For each term: its values, then each draw's departure from them, along a first axis."""
    bands: list[np.ndarray]
    shares: list[np.ndarray]
    """Of the rows in each state of each feature."""

    @classmethod
    def of(cls, model: DiscriminativeNetwork) -> Draft:
        """A copy of the model's tables."""
        draft = cls({}, list(model.background.bands), model.frequencies())
        for table in model.score_tables():
            assert table.draws is not None
            draft.stacks[table.features] = np.concatenate(
                [table.values[None], table.draws - table.values]
            )
        return draft

    def table(self, nodes: Nodes) -> ScoreTable:
        """One term. Its values are a view of the draft's."""
        groups = tuple(self.bands[node] for node in nodes) if len(nodes) > 1 else None
        return ScoreTable(nodes, self.stacks[nodes][0], groups)

    def tables(self) -> list[ScoreTable]:
        """The terms as a model holds them, with the draws as precise as its file keeps them."""
        return [
            replace(self.table(nodes), values=s[0].copy(), draws=s[0] + s[1:].astype(np.float16))
            for nodes, s in sorted(self.stacks.items(), key=lambda item: len(item[0]))
        ]

    def round_changed(self, old: Draft) -> None:
        """Round what differs from `old` as a fit does, so that no solver's noise breaks a tie."""
        for nodes, stack in self.stacks.items():
            if nodes not in old.stacks or not np.array_equal(stack[0], old.stacks[nodes][0]):
                stack[0] = stack[0].round(DECIMALS) + 0.0

    def main(self, node: int) -> np.ndarray:
        """A feature's own stack, which is flat if the feature was not used."""
        n_layers, n_classes = self.stacks[()].shape
        flat = np.zeros((n_layers, len(self.bands[node]), n_classes))
        return self.stacks.setdefault((node,), flat)

    def remove(self, node: int) -> None:
        """Put each of a feature's terms at its mean over that feature."""
        for nodes in [nodes for nodes in self.stacks if node in nodes]:
            self._add_mean(nodes, self.stacks.pop(nodes), [node])

    def part(self, a: int, b: int) -> None:
        """Keep of each term with both features only what they do apart."""
        for nodes in [nodes for nodes in self.stacks if a in nodes and b in nodes]:
            stack = self.stacks.pop(nodes)
            self._add_mean(nodes, stack, [a])
            self._add_mean(nodes, stack, [b])
            self._add_mean(nodes, -stack, [a, b])

    def restate(self, node: int, rows: np.ndarray) -> None:
        """Give a feature new states, each the mean of old ones. `rows` is [new, old]."""
        mixing = rows / rows.sum(axis=1, keepdims=True)
        by_band = mixing @ np.eye(self.bands[node].max() + 1)[self.bands[node]]
        numbers: dict[bytes, int] = {}
        bands = [numbers.setdefault(row.tobytes(), len(numbers)) for row in by_band.round(12)]
        by_band = by_band[np.unique(bands, return_index=True)[1]]
        for nodes, stack in self.stacks.items():
            if node in nodes:
                axis, weights = nodes.index(node) + 1, mixing if len(nodes) == 1 else by_band
                mixed = np.moveaxis(np.tensordot(weights, stack, (1, axis)), 0, axis)
                self.stacks[nodes] = np.ascontiguousarray(mixed)
        self.bands[node] = np.array(bands, np.int32)
        self.shares[node] = rows.sum(axis=1) / rows.sum()

    def _add_mean(self, nodes: Nodes, stack: np.ndarray, over: Sequence[int]) -> None:
        """Add a stack, averaged over some of its features, to the term of the others."""
        for axis, node in reversed(list(enumerate(nodes, 1))):
            if node in over:
                shares = self.shares[node]
                shares = shares if len(nodes) == 1 else np.bincount(self.bands[node], shares)
                stack = np.tensordot(stack, shares, (axis, 0))
        left = tuple(node for node in nodes if node not in over)
        if len(left) == 1:
            stack = stack[:, self.bands[left[0]]]
        home = next((each for each in self.stacks if {*each} == {*left}), left)
        stack = stack.transpose(0, *(left.index(node) + 1 for node in home), -1)
        self.stacks[home] = np.ascontiguousarray(self.stacks.get(home, 0) + stack)
