"""A prior over networks that is a product of one weight per family, on the graphs it allows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcges.graph.bitsets import pack
from mcges.posterior.mcmc.checkpoint import fingerprint

DEFAULT_MAX_PARENTS = 3
IMPOSSIBLE = "No graph satisfies the prior. Allow smaller parent sets, or drop a constraint."


@dataclass(frozen=True, eq=False)
class NetworkPrior:
    """The matrices are indexed [parent, child]. Every required arc is also allowed."""

    nodes: tuple[str, ...]
    allowed: np.ndarray
    required: np.ndarray
    size_log_weights: tuple[np.ndarray, ...]
    """For each node, the log weight of one parent set that has 0, 1, 2... optional parents."""
    statements: np.ndarray
    """bool[statement, 3, node]: the first set is d-separated from the second by the third."""

    def optional_parents(self, child: int) -> np.ndarray:
        return np.flatnonzero(self.allowed[:, child] & ~self.required[:, child])

    def n_families(self, child: int, candidates: int | None = None) -> int:
        n_optional = len(self.optional_parents(child)[:candidates])
        return sum(math.comb(n_optional, k) for k in range(len(self.size_log_weights[child])))

    @property
    def fingerprint(self) -> str:
        sizes = np.concatenate(self.size_log_weights).round(9)
        return fingerprint(self.allowed, self.required, self.statements, sizes)

    @property
    def packed_statements(self) -> np.ndarray:
        return pack(self.statements)


def size_log_weights(
    n_required: int,
    n_optional: int,
    max_parents: int | None,
    parent_sizes: Sequence[float] | None = None,
    arc_probability: float = 0.5,
) -> np.ndarray:
    """One node's entry of `NetworkPrior.size_log_weights`: empty if it can have no parent set."""
    most = n_optional if max_parents is None else min(n_optional, max_parents - n_required)
    if most < 0:
        return np.empty(0)
    if parent_sizes is None:
        return np.arange(most + 1) * math.log(arc_probability / (1 - arc_probability))
    weights = list(parent_sizes[n_required : n_required + most + 1])
    while weights and not weights[-1]:
        weights.pop()
    return np.array(
        [
            math.log(weight) - math.log(math.comb(n_optional, size)) if weight else -math.inf
            for size, weight in enumerate(weights)
        ]
    )
