"""A chain over trees under the depth prior, which takes its steps in one kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from mcges.graph.bitsets import lean_kernel
from mcges.posterior.mcmc.chains import Chain, Draw, Visited
from mcges.posterior.trees.data import TreeData
from mcges.posterior.trees.library import Library, Options, new_options
from mcges.posterior.trees.preorder import (
    LEAF,
    Scratch,
    new_scratch,
    scored_tree,
    subtree_end,
    totals,
)
from mcges.posterior.trees.random_draws import below, coin, flip
from mcges.posterior.trees.regrowth import regrow
from mcges.posterior.trees.row_sets import Arrays, large_kernel
from mcges.posterior.trees.scout import Scout
from mcges.posterior.trees.split_moves import MIX, exchange, step

EARLY_SCOUTING, LATER_SCOUTING = 22, 3  # its work for each step of the burn-in, and after it
REGROWING = 0.007  # the share of the steps that also regrow the subtrees at some depth
TRIES = 4


class TreeChain(Chain):
    """Its models are tuples of splits' numbers in preorder, with `LEAF` for a leaf."""

    piece = 2048

    def __init__(self, data: TreeData, powers: Sequence[float], rng: Generator) -> None:
        self.arrays, self.powers, self.rng = data.arrays, np.array(powers, float), rng
        self.data, self.scratch, self.options = data, new_scratch(data), new_options(data)
        stump = scored_tree(data, [LEAF], self.scratch)
        self.trees = np.stack([stump] * len(powers))
        self.order = np.arange(len(powers))  # which tree is at each temperature
        self.best = np.stack([stump, stump])  # by likelihood, and by posterior
        self.scout, self.is_burning_in = Scout(data, rng), True
        self.n_steps = self.n_changes = self.scouting = 0

    def advance(self, steps: int) -> None:
        self.n_steps += steps
        regrows = self.powers[0] == 1  # the library weighs trees by their whole likelihood
        if regrows:
            self._extend_library(steps)
        self.n_changes += _advance(
            *(self.arrays, self.scout.library, self.trees, self.order, self.powers, self.best),
            *(steps, REGROWING * regrows, self.scratch, self.options, self.rng),
        )

    def _extend_library(self, steps: int) -> None:
        """A chain can stick in a poor region that the library does not know. So the library learns
        of the chain's trees, but only in the burn-in, as that biases the chain."""
        if self.is_burning_in:
            self.scout.learn(self.trees[self.order[0]])
        self.scouting += steps * (EARLY_SCOUTING if self.is_burning_in else LATER_SCOUTING)
        self.scout.work_until(self.scouting)

    def end_burn_in(self) -> None:
        self.is_burning_in = False

    def draw(self) -> Draw:
        return as_draw(self.trees[self.order[0]])

    def summary(self) -> Visited:
        likeliest, best = map(as_draw, self.best)
        return Visited(likeliest, best, self.n_changes / max(self.n_steps, 1))

    def save(self) -> dict[str, Any]:
        trees = [as_draw(tree).model for tree in (*self.trees[self.order], *self.best)]
        return {
            "trees": trees,
            "counts": (self.n_steps, self.n_changes, self.scouting, self.is_burning_in),
            "scout": self.scout.save(),
            "generator": self.rng.bit_generator.state,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        trees = np.stack([scored_tree(self.data, tree, self.scratch) for tree in saved["trees"]])
        self.trees, self.best = trees[:-2], trees[-2:]
        self.n_steps, self.n_changes, self.scouting, self.is_burning_in = saved["counts"]
        self.scout.restore(saved["scout"])
        self.rng.bit_generator.state = saved["generator"]


def as_draw(tree: np.ndarray) -> Draw:
    """A scored tree as a `Draw`: its splits in preorder, with its leaves as its size."""
    size = subtree_end(tree, 0)
    likelihood, prior, correction = totals(tree, 0, size)
    return Draw(tuple(tree["split"][:size].tolist()), likelihood, prior + correction, size // 2 + 1)


@large_kernel
def _advance(
    data: Arrays,
    library: Library,
    trees: np.ndarray,
    order: np.ndarray,
    powers: np.ndarray,
    best: np.ndarray,
    steps: int,
    regrowing: float,
    scratch: Scratch,
    options: Options,
    rng: Generator,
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
        if flip(rng, regrowing):
            depth = 0
            while coin(rng):
                depth += 1
            cold = trees[order[0]]
            changed |= regrow(data, library, cold, depth, TRIES, scratch, options, rng) > 0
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
