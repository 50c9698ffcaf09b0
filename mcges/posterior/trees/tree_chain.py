"""A chain over trees under the depth prior, which takes its steps in one kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from mcges.compiled import kernel
from mcges.posterior.mcmc.chains import Chain, Draw, Visited
from mcges.posterior.trees.data import TreeData
from mcges.posterior.trees.preorder import (
    END,
    LEAF,
    NODE,
    Scratch,
    correct_draft,
    lay_out_draft,
    score_draft,
    subtree_end,
    totals,
)
from mcges.posterior.trees.row_sets import Arrays, lean_kernel
from mcges.posterior.trees.settings import MAX_LEAVES
from mcges.posterior.trees.split_moves import MIX, below, exchange, step


class TreeChain(Chain):
    """Its models are tuples of splits' numbers in preorder, with `LEAF` for a leaf."""

    def __init__(self, data: TreeData, powers: Sequence[float], rng: Generator) -> None:
        self.arrays, self.powers, self.rng = data.arrays, np.array(powers, float), rng
        self.data, self.scratch = data, new_scratch(data)
        stump = scored_tree(data, [LEAF], self.scratch)
        self.trees = np.stack([stump] * len(powers))
        self.order = np.arange(len(powers))  # which tree is at each temperature
        self.best = np.stack([stump, stump])  # by likelihood, and by posterior
        self.n_steps = self.n_changes = 0

    def advance(self, steps: int) -> None:
        self.n_steps += steps
        self.n_changes += _advance(
            self.arrays,
            self.trees,
            self.order,
            self.powers,
            self.best,
            self.scratch,
            self.rng,
            steps,
        )

    def draw(self) -> Draw:
        return as_draw(self.trees[self.order[0]])

    def summary(self) -> Visited:
        likeliest, best = map(as_draw, self.best)
        return Visited(likeliest, best, self.n_changes / max(self.n_steps, 1))

    def save(self) -> dict[str, Any]:
        trees = [as_draw(tree).model for tree in (*self.trees[self.order], *self.best)]
        counts = self.n_steps, self.n_changes
        return {"trees": trees, "counts": counts, "generator": self.rng.bit_generator.state}

    def restore(self, saved: dict[str, Any]) -> None:
        trees = np.stack([scored_tree(self.data, tree, self.scratch) for tree in saved["trees"]])
        self.trees, self.best = trees[:-2], trees[-2:]
        self.n_steps, self.n_changes = saved["counts"]
        self.rng.bit_generator.state = saved["generator"]


def new_scratch(data: TreeData) -> Scratch:
    arrays = data.arrays
    draft = np.zeros(2 * min(MAX_LEAVES, len(arrays.weights) + 1), NODE)
    rows = np.zeros((len(arrays.split_chances), 2, len(arrays.all_rows)), np.uint64)
    return Scratch(draft, rows, data.new_statistics())


def scored_tree(data: TreeData, splits: Sequence[int], scratch: Scratch) -> np.ndarray:
    """The nodes of a tree that the prior allows, with room to grow."""
    length = len(splits)
    scratch.draft["split"][:length] = splits
    scratch.rows[0, 0] = data.arrays.all_rows
    lay_out_draft(data.arrays, scratch, length, 0)
    score_draft(data.arrays, scratch, length)
    correct_draft(data.arrays, scratch, length)
    scratch.draft["depth"][length] = END
    return scratch.draft.copy()


def as_draw(tree: np.ndarray) -> Draw:
    size = subtree_end(tree, 0)
    likelihood, prior, correction = totals(tree, 0, size)
    return Draw(tuple(tree["split"][:size].tolist()), likelihood, prior + correction, size // 2 + 1)


@kernel
def _advance(
    data: Arrays,
    trees: np.ndarray,
    order: np.ndarray,
    powers: np.ndarray,
    best: np.ndarray,
    scratch: Scratch,
    rng: Generator,
    steps: int,
) -> int:
    n_changes = 0
    for _ in range(steps):
        changed = False
        for level in range(len(order)):
            move = MIX[below(rng, len(MIX))]
            moved = step(data, trees[order[level]], move, powers[level], scratch, rng)
            changed |= moved and level == 0
        if len(order) > 1:
            changed |= exchange(trees, order, powers, rng)
        if changed:
            n_changes += 1
            _keep_if_better(trees[order[0]], best[0], 1.0, 0.0)
            _keep_if_better(trees[order[0]], best[1], powers[0], 1.0)
    return n_changes


@lean_kernel
def _keep_if_better(tree: np.ndarray, best: np.ndarray, of_fit: float, of_prior: float) -> None:
    size = subtree_end(tree, 0)
    new, old = totals(tree, 0, size), totals(best, 0, subtree_end(best, 0))
    if of_fit * (new[0] - old[0]) + of_prior * (new[1] + new[2] - old[1] - old[2]) > 1e-9:
        for node in range(size + 1):
            best[node] = tree[node]
