"""Keeping an edited model to its directions, and to the effects that were set."""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np
from scipy.optimize import least_squares
from sklearn.isotonic import isotonic_regression

from mcges.errors import InputError
from mcges.mgd.editing.draft import Draft, Nodes
from mcges.mgd.model import DiscriminativeNetwork
from mcges.mgd.monotone import Direction

TOLERANCE = 1e-4  # in log-odds
FARTHEST = 25  # that a table's value may move, to give the effect that was set
IMMOVABLE = 1e9  # the weight of a state that was set


def effect_of(model: DiscriminativeNetwork, node: int) -> np.ndarray:
    """[state, class]: a feature's effect, on the zero of the card and of the reasons."""
    attribution = model.attribution(model.frequencies)
    effect = np.zeros((model.columns[node].n_states, 1)) + attribution.mean_part(node)
    for table, own in zip(attribution.score_tables, attribution.effects, strict=True):
        if node in table.features:
            effect += own[table.features.index(node)]
    return effect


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
    if (steps := slack(draft, node, direction)).min(initial=0) < 0:
        path = np.concatenate([[0], np.cumsum(steps)])
        weights = draft.shares[node][: len(path)] + 1e-6
        weights[[state for state in fixed if state < len(path)]] = IMMOVABLE
        rising = isotonic_regression(path, sample_weight=weights)
        draft.main(node)[0, : len(path), 1] += direction.sign * (rising - path)


def pin(
    draft: Draft,
    effects: Mapping[tuple[int, int], float],
    directions: Mapping[int, Direction],
    build: Callable[[], DiscriminativeNetwork],
) -> None:
    """Give states these effects, as the card will show them. `build` makes the draft's model.

    The zero of an effect is the feature's average, which moves with it, so this is an equation.
    """
    fixed = {node: [state for n, state in effects if n == node] for node, _ in effects}
    start = {node: draft.main(node)[0].copy() for node in fixed}

    def misses(moves: np.ndarray) -> np.ndarray:
        for node in fixed:
            draft.main(node)[0] = start[node]
        for (node, state), move in zip(effects, moves, strict=True):
            draft.main(node)[0, state, 1] += move
        for node, direction in directions.items():
            straighten(draft, node, direction, fixed.get(node, ()))
        model = build()
        shown = {node: effect_of(model, node) @ [-1, 1] for node in fixed}
        return np.array([shown[node][state] - wanted for (node, state), wanted in effects.items()])

    def slopes(moves: np.ndarray) -> np.ndarray:
        here = misses(moves)
        return np.column_stack([misses(moves + 0.01 * e) - here for e in np.eye(len(moves))]) / 0.01

    bounds = -FARTHEST, FARTHEST
    found = least_squares(misses, np.zeros(len(effects)), slopes, bounds, max_nfev=30)
    if (missed := np.abs(misses(found.x))).max() > 10 * TOLERANCE:
        node, state = list(effects)[missed.argmax()]
        raise InputError(
            f"The effect of {build().schema.finding(node, state)} cannot be as it was set. Effects "
            "are measured from the feature's average, so its other values must be able to balance "
            "it, and to keep to any direction. Set a smaller effect, or fewer values."
        )
    for node, states in fixed.items():  # an effect that was set is not uncertain
        shares = draft.shares[node] + 1e-12
        shares[states] = 1e-24
        departures = draft.main(node)[1:]
        departures[:, states] = np.average(departures, 1, shares, keepdims=True)
