"""Tables and networks of any size."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from mcges.datasets.benchmark_networks import load_network
from mcges.datasets.networks import KnownNetwork

N_VALUES, N_CLASSES = 3, 2
TILES = ("alarm", "hailfinder", "insurance", "child")


def generated_table(n_rows: int, n_features: int) -> tuple[pd.DataFrame, pd.Series]:
    """Each feature has up to two feature parents. The network depends on `n_features` alone.

    The class's pull on each feature shrinks as features are added, so no size is trivial.
    """
    network, rows = np.random.default_rng(0), np.random.default_rng(1)
    y = rows.integers(N_CLASSES, size=n_rows)
    columns: list[np.ndarray] = []
    for child in range(n_features):
        parents = network.choice(child, min(child, int(network.integers(3))), replace=False)
        shape = (N_VALUES,) * (len(parents) + 1)
        pull = network.normal(0, 2 / np.sqrt(n_features), (N_CLASSES, *shape))
        odds = np.exp(network.normal(0, 1, shape) + pull).cumsum(axis=-1)
        bounds = (odds / odds[..., -1:])[(y, *(columns[parent] for parent in parents))]
        columns.append((rows.random((n_rows, 1)) > bounds).sum(axis=1).astype(np.int8))
    states = list("abc")
    features = {f"x{i}": pd.Categorical.from_codes(c, states) for i, c in enumerate(columns)}
    return pd.DataFrame(features), pd.Series(y)


def tiled_network(n_nodes: int) -> KnownNetwork:
    """Copies of four known networks, joined by giving every other root a parent in an earlier copy.

    Tsamardinos, Statnikov, Brown and Aliferis (2006) make large networks in a like way.
    """
    rng = np.random.default_rng(0)
    states: dict[str, Any] = {}
    parents: dict[str, list[str]] = {}
    tables: dict[str, np.ndarray] = {}
    for copy, tile in enumerate(map(load_network, cycle(TILES))):
        earlier = list(states)
        for node in tile.ordering[: n_nodes - len(earlier)]:
            name = f"{node}_{copy}"
            states[name], tables[name] = tile.states[node], tile.tables[node]
            parents[name] = [f"{parent}_{copy}" for parent in tile.parents[node]]
            if earlier and not parents[name] and rng.random() < 0.5:
                parents[name] = [parent := earlier[rng.integers(len(earlier))]]
                odds = tables[name] * rng.lognormal(size=(len(states[parent]), len(states[name])))
                tables[name] = odds / odds.sum(axis=1, keepdims=True)
        if len(states) == n_nodes:
            break
    return KnownNetwork(states, parents, tables)
