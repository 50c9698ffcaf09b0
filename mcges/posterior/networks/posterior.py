"""What a run of chains says about the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mcges.posterior.mcmc.chains import Draw, Run
from mcges.posterior.mcmc.diagnostics import Diagnosis, diagnose, mixing_warning
from mcges.posterior.networks.dags import Dag, arc_frequencies
from mcges.tables.encoding.column import Column

MAX_SPREAD = 0.1  # between two chains' probabilities for one arc
MAX_DIAGNOSED = 200  # arcs, the least certain first
CERTAIN = 0.05  # this near to 0 or 1, an arc's indicator is too rare for R-hat to be estimated


@dataclass(frozen=True, eq=False)
class NetworkPosterior:
    """The networks that `sample_networks` drew, and what they say.

    Networks are given as {child: [parents]}, and matrices are indexed [parent, child].
    """

    nodes: tuple[str, ...]
    run: Run
    temperatures: int
    left_out: float = 0.0
    """An upper bound on the posterior probability of the graphs that the chains cannot visit."""
    columns: tuple[Column, ...] = ()

    @property
    def partial(self) -> bool:
        """Whether Ctrl-C stopped the chains early."""
        return self.run.partial

    @cached_property
    def by_chain(self) -> np.ndarray:
        """Each chain's arc probabilities. A partial run may not have reached its own tally."""
        if self.partial:
            return np.array([arc_frequencies(draws) for draws in self.run.draws])
        return np.array([tally.arc_frequencies for tally in self.run.summaries])

    @property
    def matrix(self) -> np.ndarray:
        return self.by_chain.mean(axis=0)

    @property
    def arcs(self) -> pd.DataFrame:
        """`parent`, `child` and `probability` of every possible arc, the likeliest first."""
        return arc_table(self.nodes, self.matrix)

    @property
    def networks(self) -> list[dict[str, list[str]]]:
        """The samples of all chains after the burn-in, repeats included."""
        return [self._named(dag) for dag in self.run.models]

    @property
    def map_draw(self) -> Draw:
        return self.run.highest_posterior

    @property
    def highest_likelihood_draw(self) -> Draw:
        return self.run.highest_likelihood

    @property
    def map_network(self) -> dict[str, list[str]]:
        """The most probable network found."""
        return self._named(self.run.highest_posterior.model)

    @property
    def highest_likelihood_network(self) -> dict[str, list[str]]:
        """The network found that fits the data best, whatever its prior."""
        return self._named(self.run.highest_likelihood.model)

    @property
    def spread(self) -> float:
        """The largest difference between two chains on one arc."""
        return float(np.ptp(self.by_chain, axis=0).max())

    @cached_property
    def diagnostics(self) -> list[Diagnosis]:
        """R-hat and effective sample size of the traced quantities, and of the uncertain arcs."""
        doubt = np.minimum(self.matrix, 1 - self.matrix)
        most_doubted = np.argsort(-doubt, axis=None, kind="stable")[:MAX_DIAGNOSED]
        indicators = {
            self._arc_name(parent, child): np.array(
                [[parent in draw.model[child] for draw in chain] for chain in self.run.draws]
            )
            for parent, child in (divmod(at, len(doubt)) for at in most_doubted.tolist())
            if doubt[parent, child] > CERTAIN
        }
        return diagnose(self.run, "arcs", indicators)

    @property
    def warning(self) -> str | None:
        """Why the probabilities should not be trusted, or None."""
        if self.spread <= MAX_SPREAD:
            return mixing_warning(self.diagnostics)
        parent, child = divmod(int(np.ptp(self.by_chain, axis=0).argmax()), len(self.nodes))
        found = self.by_chain[:, parent, child]
        return (
            f"The chains disagree (from {found.min():.2f} to {found.max():.2f} for the "
            f"{self._arc_name(parent, child)}), so the probabilities are not reliable. "
            "Run more steps."
        )

    def _arc_name(self, parent: int, child: int) -> str:
        return f"arc {self.nodes[parent]} -> {self.nodes[child]}"

    def _named(self, dag: Dag) -> dict[str, list[str]]:
        return {self.nodes[at]: [self.nodes[p] for p in parents] for at, parents in enumerate(dag)}


def arc_table(nodes: Sequence[str], probability: np.ndarray, **more: np.ndarray) -> pd.DataFrame:
    """A row for each ordered pair of nodes, and a column for each matrix."""
    pairs, names = np.nonzero(~np.eye(len(nodes), dtype=bool)), np.array(nodes, object)
    figures = {name: matrix[pairs] for name, matrix in {"probability": probability, **more}.items()}
    table = pd.DataFrame({"parent": names[pairs[0]], "child": names[pairs[1]], **figures})
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
