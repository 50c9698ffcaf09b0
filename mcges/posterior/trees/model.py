"""Sampled classification trees as a model that can be saved, shown and explained."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from mcges.model.base import Model
from mcges.model.description import Description, Outline, describe
from mcges.model.schema import Schema
from mcges.posterior.trees import views
from mcges.posterior.trees.data import MAX_DEPTH, ClassLeaves
from mcges.posterior.trees.forest import Forest, Tree
from mcges.posterior.trees.preorder import LEAF
from mcges.posterior.trees.splits import Split, cells_of
from mcges.wording import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TreeModel(Model):
    """Class probabilities as the mean over a forest of sampled trees."""

    def __init__(self, schema: Schema, forest: Forest) -> None:
        super().__init__(schema)
        self.forest = forest

    @property
    def all_arcs(self) -> list[tuple[str, str]]:
        return []

    @property
    def features_used(self) -> list[str]:
        """The features that some sampled tree splits on."""
        used = set(self.forest.feature_probabilities.query("probability > 0")["feature"])
        return [column.name for column in self.columns if column.name in used]

    def log_joint(self, frame: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        return np.log(self.forest.predict(frame))

    def to_record(self) -> dict[str, Any]:
        forest = self.forest
        return {
            "dirichlet": forest.leaves.dirichlet,  # type: ignore[union-attr]
            "splits": list(map(_split_record, forest.splits)),
            "map_tree": _tree_record(forest.map_tree),
            "likeliest_tree": _tree_record(forest.likeliest_tree),
            "counts": forest.counts,
            "trees": list(map(_tree_record, forest.trees)),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> Self:
        leaves = ClassLeaves(schema.state_names(schema.class_node), float(record["dirichlet"]))
        splits = [_read_split(split, schema) for split in record["splits"]]
        best, likeliest, *trees = (
            _read_tree(tree, len(splits), len(schema.classes))
            for tree in (record["map_tree"], record["likeliest_tree"], *record["trees"])
        )
        counts = [int(count) for count in record["counts"]]
        if len(counts) != len(trees) or min(counts) < 1 or not 0 < leaves.dirichlet < math.inf:
            raise ValueError("the trees' counts or their prior are not valid")
        return cls(schema, Forest(schema.columns, leaves, splits, trees, counts, best, likeliest))


@describe.register(TreeModel)
class _TreesDescription(Description[TreeModel]):
    def outline(self) -> Outline:
        return Outline("", "", [])

    def text(self, whole: bool = False) -> str:
        return views.forest_text(self.model.forest, whole)

    def dot(self) -> str:
        return views.tree_dot(self.model.forest, self.model.forest.map_tree)

    def figure(self) -> Figure:
        title = f"The most probable tree for {self.model.target}"
        return views.tree_figure(self.model.forest, self.model.forest.map_tree, title)

    def account_of(self, row: pd.DataFrame) -> str:
        model, forest = self.model, self.model.forest
        log_posterior = model.log_posterior(row)
        chosen = model.decide(log_posterior)[0]
        path = views.path_text(forest, forest.map_tree, cells_of(model.columns, row))
        return (
            f"Prediction: {printable(str(model.classes[chosen]))}, with probability "
            f"{math.exp(log_posterior[0, chosen]):.3f} over all the sampled trees.\n\n"
            f"Its path in the most probable tree alone:\n{path}"
        )


def _split_record(split: Split) -> dict[str, Any]:
    if split.threshold is None:
        return {"column": split.position, "state": split.state}
    at_most = None if split.threshold == math.inf else split.threshold  # JSON has no infinity
    return {"column": split.position, "at_most": at_most, "missing": split.missing}


def _read_split(record: dict[str, Any], schema: Schema) -> Split:
    position = range(len(schema.columns)).index(record["column"])
    column = schema.columns[position]
    if not column.is_numeric:
        return Split(column, position, state=range(column.n_states).index(record["state"]))
    threshold = math.inf if record["at_most"] is None else float(record["at_most"])
    if math.isnan(threshold) or not isinstance(record["missing"], bool | None):
        raise ValueError(f"a split of {column.name!r} is not valid")
    return Split(column, position, threshold, missing=record["missing"])


def _tree_record(tree: Tree) -> dict[str, Any]:
    counts = tree.leaf_statistics
    whole = np.array_equal(counts, counts.round()) and counts.max() < 2**53
    return {"splits": tree.splits, "leaves": (counts.astype(int) if whole else counts).tolist()}


def _read_tree(record: dict[str, Any], n_splits: int, n_classes: int) -> Tree:
    """Checked in full, as the kernel that predicts trusts every index."""
    splits, counts = np.array(record["splits"]), np.array(record["leaves"], float)
    if (
        splits.ndim != 1
        or splits.dtype.kind != "i"
        or not LEAF <= min(splits) <= max(splits) < n_splits
    ):
        raise ValueError("a tree names a split that is not listed")
    unfinished = 1 + np.cumsum(np.where(splits == LEAF, -1, 1))
    tree = Tree(tuple(splits.tolist()), counts)
    if unfinished[-1] or not unfinished[:-1].all() or max(tree.depths) > MAX_DEPTH:
        raise ValueError("a tree's nodes do not form a tree")
    if counts.shape != (len(splits) // 2 + 1, n_classes) or not np.isfinite(counts.sum()):
        raise ValueError("a tree's leaves do not match it")
    if counts.min() < 0 or not counts.sum(axis=1).all():
        raise ValueError("a tree has an empty leaf or a negative count")
    return tree
