"""Keeping an edited model to its directions, and to the effects that were set."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
from sklearn.isotonic import isotonic_regression

from mcges.mgd.editing.draft import Draft, Nodes
from mcges.mgd.model import DECIMALS
from mcges.mgd.monotone import Direction
from mcges.model.attribution import own_effects

TOLERANCE = 1e-4  # in log-odds
IMMOVABLE = 1e9  # the weight of a state that was set


def worst_steps(
    draft: Draft, node: int, direction: Direction
) -> Iterator[tuple[Nodes, np.ndarray, np.ndarray, np.ndarray]]:
    """For each of a feature's terms: its worst change at each step, and from and to which cells."""
    steps = np.arange(direction.n_ordered - 1)
    for nodes, stack in draft.stacks.items():
        if node in nodes:
            values = stack[0, ..., 1]
            cells = np.moveaxis(np.arange(values.size).reshape(values.shape), nodes.index(node), 0)
            cells = cells if len(nodes) == 1 else cells[draft.bands[node]]
            cells = cells.reshape(len(cells), -1)[: direction.n_ordered]
            changes = direction.sign * np.diff(values.ravel()[cells], axis=0)
            worst = changes.argmin(axis=1)
            yield nodes, changes[steps, worst], cells[steps, worst], cells[steps + 1, worst]


def slack(draft: Draft, node: int, direction: Direction) -> np.ndarray:
    """At each step, the least change in the right direction. It must not be negative."""
    changes = (each for _, each, *_ in worst_steps(draft, node, direction))
    return sum(changes, np.zeros(direction.n_ordered - 1))


def straighten(draft: Draft, node: int, direction: Direction, fixed: Collection[int] = ()) -> None:
    """Move the feature's own effect as little as keeps to the direction, sparing `fixed` states."""
    if (steps := slack(draft, node, direction)).min(initial=0) < -1e-12:
        path = np.concatenate([[0], np.cumsum(steps)])
        weights = draft.shares[node][: len(path)] + 1e-6
        weights[[state for state in fixed if state < len(path)]] = IMMOVABLE
        rising = isotonic_regression(path, sample_weight=weights).round(DECIMALS)
        draft.main(node)[0, : len(path), 1] += direction.sign * (rising - path)


def own_effect(draft: Draft, node: int) -> np.ndarray:
    """By state: the feature's log-odds, averaged over the others, and less its own mean."""
    effect = np.zeros(len(draft.bands[node]))
    for nodes in (nodes for nodes in draft.stacks if node in nodes):
        effect += own_effects(draft.table(nodes), draft.shares)[nodes.index(node)] @ [-1, 1]
    return effect


def move(draft: Draft, node: int, moves: Mapping[int, float]) -> None:
    """Add to the log-odds of some states. An effect that was set is not uncertain."""
    stack, states = draft.main(node), list(moves)
    stack[0, states, 1] += list(moves.values())
    shares = draft.shares[node] + 1e-12
    shares[states] = 1e-24
    stack[1:, states] = np.average(stack[1:], 1, shares, keepdims=True)


def sparing(draft: Draft, nodes: Nodes, held: Collection[int]) -> np.ndarray:
    """An interaction's stack, less all that would change the own effect of a `held` feature."""
    stack, shares = draft.stacks[nodes], draft.table(nodes).position_shares(draft.shares)
    for axis in (axis for axis, node in enumerate(nodes) if node in held):
        mean = stack
        for other in (other for other in range(len(nodes)) if other != axis):
            mean = np.average(mean, other + 1, shares[other], keepdims=True)
        stack = stack - mean
    return stack
