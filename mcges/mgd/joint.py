"""The joint distribution behind the log-odds, and its tables.

P(x, c) is proportional to g(x) exp(score of c at x). Whatever g is, the posterior is the same, so
g is free to say how the features depend on each other (`marginals.py` chooses it).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mcges.model.score_table import ScoreTable


@dataclass(frozen=True, eq=False)
class Background:
    """The graph among the features, and log g: a table for each feature and for most arcs."""

    parents: dict[int, tuple[int, ...]]
    """Every parent is listed before its children, and a feature's parents are all adjacent."""
    bands: Sequence[np.ndarray]
    """For each feature, the band of each state. A child sees only its parents' bands."""
    singles: list[np.ndarray]
    """By state."""
    links: dict[tuple[int, int], np.ndarray]
    """For an arc, by the parent's band, and by the child's band or else its state."""
    class_shares: np.ndarray
    """By which scores are centred, so that an interaction adds little to g."""

    @cached_property
    def places(self) -> dict[int, int]:
        """Each feature's position in the order of `parents`."""
        return {node: place for place, node in enumerate(self.parents)}

    def home(self, clique: Sequence[int]) -> int:
        """The feature whose family holds all of a clique."""
        return max(clique, key=self.places.__getitem__)

    def spread(self, table: np.ndarray, nodes: Sequence[int]) -> np.ndarray:
        """A table by the bands of `nodes`, then by class, on the axes of their home's family."""
        child = self.home(nodes)
        family = (*self.parents[child], child)
        order = [nodes.index(node) for node in family if node in nodes]
        shape = [table.shape[nodes.index(node)] if node in nodes else 1 for node in family]
        return table.transpose(*order, -1).reshape(*shape, -1).take(self.bands[child], axis=-2)

    def groups(self, arc: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Where each state of an arc's two features lies in its table."""
        parent, child = (self.bands[node] for node in arc)
        return parent, child if self.links[arc].shape[1] == child.max() + 1 else np.arange(
            len(child)
        )

    def centred(self, score_table: ScoreTable) -> np.ndarray:
        """The table's scores, less their mean over the classes."""
        return score_table.values - score_table.values @ self.class_shares[:, None]

    def potentials(self, score_tables: Sequence[ScoreTable]) -> list[ScoreTable]:
        """The scores and log g, as tables."""
        tables = [
            ScoreTable(each.features, self.centred(each), each.groups) for each in score_tables
        ]
        tables += [ScoreTable((node,), single[:, None]) for node, single in enumerate(self.singles)]
        for arc, link in self.links.items():
            tables.append(ScoreTable(arc, link[..., None], self.groups(arc)))
        return tables

    def log_tables(self, score_tables: Sequence[ScoreTable]) -> tuple[list[np.ndarray], np.ndarray]:
        """log P(child | parents, class) for each feature, and log P(class).

        A table's axes are the parents' bands, the child's states, and the class. The last has
        length one if the class plays no part.
        """
        tables = [single[:, None] for single in self.singles]
        of_class = np.zeros(len(self.class_shares))
        for (parent, child), link in self.links.items():
            shape = [len(link) if node == parent else 1 for node in self.parents[child]]
            by_state = link[:, self.groups((parent, child))[1]]
            tables[child] = tables[child] + by_state.reshape(*shape, -1, 1)
        for score_table in score_tables:
            scores = self.centred(score_table)
            if not score_table.features:
                of_class += scores
                continue
            child = self.home(score_table.features)
            is_main = len(score_table.features) == 1
            tables[child] = tables[child] + (
                scores if is_main else self.spread(scores, score_table.features)
            )
        for child, parents in reversed(self.parents.items()):
            shape = [self.bands[parent].max() + 1 for parent in parents]
            table = np.broadcast_to(tables[child], (*shape, *tables[child].shape[-2:]))
            totals = log_sum(table, -2)
            tables[child] = table - totals
            if parents:
                home = self.home(parents)
                tables[home] = tables[home] + self.spread(totals[..., 0, :], parents)
            else:
                of_class += totals[0]
        return tables, of_class - log_sum(of_class, 0)

    def families(self, score_tables: Sequence[ScoreTable]) -> list["BandedFamily"]:
        """The network's conditional tables, with the class's last."""
        tables, of_class = self.log_tables(score_tables)
        class_node = len(tables)
        families = []
        for child, table in enumerate(tables):
            parents = self.parents[child]
            groups = (*(self.bands[parent] for parent in parents), np.arange(table.shape[-2]))
            score_table = ScoreTable((*parents, child), table, groups if parents else None)
            with_class = (*parents, class_node) if table.shape[-1] > 1 else parents
            families.append(BandedFamily(child, with_class, [score_table]))
        return [*families, BandedFamily(class_node, (), [ScoreTable((), of_class)])]


@dataclass(frozen=True, eq=False)
class BandedFamily:
    """A node's table, whose rows repeat within each band of a parent."""

    child: int
    parents: tuple[int, ...]
    score_tables: list[ScoreTable]

    def log_probs(self, codes: np.ndarray) -> np.ndarray:
        """log P(child | parents), by [row, class]."""
        return self.score_tables[0].at(codes)

    def to_record(self) -> dict[str, Any]:
        """Only the arcs, as the tables are made again from the scores."""
        return {"child": self.child, "parents": list(self.parents)}


def log_sum(logs: np.ndarray, axis: int) -> np.ndarray:
    """log(sum(exp(logs))) along an axis, which is kept with length one."""
    largest = logs.max(axis, keepdims=True)
    return np.log(np.exp(logs - largest).sum(axis, keepdims=True)) + largest
