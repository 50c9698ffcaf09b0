"""Answers by likelihood weighting, from networks too tangled for the unobserved to be summed out.

Cases are drawn from each network with the findings held fixed, and each counts by the probability
of the findings given their parents.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from mcges.errors import InputError, McgesWarning
from mcges.model.base import Model
from mcges.model.family import Factor
from mcges.model.network import Network

CASES = 400_000  # over all the networks
FEWEST_EFFECTIVE = 400  # cases, which leave an error of up to 0.05


def simulated_log_joints(
    model: Model, given: Mapping[int, int], features: Sequence[int]
) -> np.ndarray:
    """log P(network, findings, state, class), for each state of each of `features` in turn.

    Without features, the second axis has length one.
    """
    networks, schema, rng = model.networks(), model.schema, np.random.default_rng(0)
    owners = {family: network for _, network in networks for family in network.families}
    table_of: Any = cache(lambda family: owners[family].full_table(family.child))
    n_cases, n_classes = max(CASES // len(networks), 1000), len(schema.classes)
    joints, log_weights = [], []
    for share, network in networks:
        wanted = [*given, *features, schema.class_node]
        states, logs = _draw_cases(network, table_of, given, wanted, n_cases, rng)
        weights, labels = np.exp(logs - logs.max()), states[schema.class_node]
        cells = [(states[f] * n_classes + labels, schema.sizes[f]) for f in features]
        sums = [np.bincount(at, weights, size * n_classes) for at, size in cells or [(labels, 1)]]
        with np.errstate(divide="ignore"):
            joint = np.log(np.concatenate(sums).reshape(-1, n_classes) * share / n_cases)
        joints.append(joint + logs.max())
        log_weights.append(logs + np.log(share))
    _tell_error(np.concatenate(log_weights))
    return np.array(joints)


def _draw_cases(
    network: Network,
    table_of: Callable[[Factor], np.ndarray],
    given: Mapping[int, int],
    wanted: Sequence[int],
    n_cases: int,
    rng: np.random.Generator,
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """The states of the `wanted` nodes and their ancestors, and each case's log weight."""
    parents, waiting = {}, list(wanted)
    while waiting:
        if (node := waiting.pop()) not in parents:
            parents[node] = network.families[node].parents
            waiting += parents[node]
    states: dict[int, np.ndarray] = {}
    log_weights = np.zeros(n_cases)
    for node in TopologicalSorter(parents).static_order():
        table = table_of(network.families[node])
        rows = np.zeros(n_cases, np.intp)
        for parent, size in zip(parents[node], table.shape, strict=False):
            rows = rows * size + states[parent]
        table = table.reshape(-1, table.shape[-1])
        states[node] = np.full(n_cases, given.get(node, 0))
        if node in given:
            log_weights += np.log(table[rows, given[node]])
            continue
        uniforms = rng.random(n_cases)
        for ends in table.cumsum(axis=1).T[:-1]:
            states[node] += uniforms >= ends[rows]
    return states, log_weights


def _tell_error(log_weights: np.ndarray) -> None:
    weights = np.exp(log_weights - log_weights.max())
    effective = weights.sum() ** 2 / (weights**2).sum()
    problem = "These networks are too large for an exact answer"
    if effective < FEWEST_EFFECTIVE:
        raise InputError(
            f"{problem}, and the findings are too unlikely together to be simulated. "
            "Give fewer findings, or nearly all."
        )
    message = (
        f"{problem}, so this one is simulated. A probability may be off by about "
        f"{max(effective**-0.5, 0.001):.3f}, and that noise also widens the spread."
    )
    warnings.warn(message, McgesWarning, stacklevel=2)
