"""Turning a prior's settings into a prior over the given variables, and refusing contradictions."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from mcges.errors import suggest
from mcges.graph.bitsets import n_words, pack
from mcges.graph.cycles import find_cycle, parent_lists
from mcges.graph.separation import SCRATCH_ROWS, first_broken
from mcges.posterior.networks.prior import NetworkPrior, size_log_weights
from mcges.posterior.networks.prior_file import PriorSource, SizeRule, read_settings
from mcges.tables.files.names import ColumnFinder
from mcges.yaml_files import Place

THE_REST = "..."


def network_prior(source: PriorSource, nodes: Sequence[str]) -> NetworkPrior:
    """The prior that a YAML file or a dictionary states, over these variables."""
    return _Knowledge(source, tuple(nodes)).prior()


class _Knowledge:
    def __init__(self, source: PriorSource, nodes: tuple[str, ...]) -> None:
        self.settings, self.blame = read_settings(source)
        self.nodes = nodes
        self.positions = {name: at for at, name in enumerate(nodes)}
        self.finder = ColumnFinder("The data", nodes)

    def prior(self) -> NetworkPrior:
        bans = self._bans()
        required = self._required(bans)
        allowed = ~np.logical_or.reduce(list(bans.values()))
        keys = self._own_rules()
        sizes = tuple(
            self._sizes(child, keys.get(child), allowed, required) for child in range(len(allowed))
        )
        return NetworkPrior(self.nodes, allowed, required, sizes, self._statements(required))

    def _own_rules(self) -> dict[int, str]:
        """The key under `variables` of each node that has one."""
        keys: dict[int, str] = {}
        for key in self.settings.variables:
            first = keys.setdefault(self._find(key, ("variables", key)), key)
            if first != key:
                problem = f"{key!r} and {first!r} name the same variable. Keep one."
                raise self.blame(("variables", key), problem)
        return keys

    def _find(self, name: str, place: Place) -> int:
        position = self.positions[name] if name in self.positions else self.finder.find(name)
        if position is None:
            advice = (
                "Write several as a list: [a, b]." if "," in name else suggest(name, self.nodes)
            )
            raise self.blame(place, f"Unknown variable {name!r}. {advice}")
        return position

    def _find_all(self, names: Sequence[str], place: Place) -> list[int]:
        return [self._find(name, (*place, at)) for at, name in enumerate(names)]

    def _bans(self) -> dict[str, np.ndarray]:
        """The arcs ruled out, [parent, child], under the reason why."""
        tiers = self._tiers()
        forbidden, into_orphans = np.zeros((2, len(tiers), len(tiers)), bool)
        into_orphans[:, self._find_all(self.settings.orphans, ("orphans",))] = True
        for at, ends in enumerate(self.settings.forbidden):
            forbidden[np.ix_(*(self._find_all(end, ("forbidden", at)) for end in ends))] = True
        return {
            "joins a variable to itself": np.eye(len(tiers), dtype=bool),
            "contradicts the ordering": tiers[:, None] > tiers,
            "points to an orphan": into_orphans,
            "is also forbidden": forbidden,
        }

    def _tiers(self) -> np.ndarray:
        tier_of: dict[str, int] = {}
        for at, tier in enumerate(self.settings.ordering):
            for written in tier:
                is_rest = written == THE_REST
                name = written if is_rest else self.nodes[self._find(written, ("ordering", at))]
                if name in tier_of:
                    raise self.blame(("ordering", at), f"{name!r} is in the ordering twice.")
                tier_of[name] = at
        left_out = [name for name in self.nodes if name not in tier_of]
        if tier_of and left_out and THE_REST not in tier_of:
            raise self.blame(
                ("ordering",),
                f"The ordering leaves out {', '.join(left_out[:10])}. Name every variable, or put "
                f"{THE_REST} where all the others go.",
            )
        return np.array([tier_of.get(name, tier_of.get(THE_REST, 0)) for name in self.nodes])

    def _required(self, bans: dict[str, np.ndarray]) -> np.ndarray:
        required = np.zeros((len(self.nodes),) * 2, bool)
        for at, ends in enumerate(self.settings.required):
            place = ("required", at)
            for parent, child in product(*(self._find_all(end, place) for end in ends)):
                for reason in (reason for reason, arcs in bans.items() if arcs[parent, child]):
                    arc = f"{self.nodes[parent]} -> {self.nodes[child]}"
                    raise self.blame(place, f"The required arc {arc} {reason}. Correct or drop it.")
                required[parent, child] = True
        if cycle := find_cycle(parent_lists(required)):
            path = " -> ".join(self.nodes[node] for node in cycle)
            problem = f"The required arcs form a cycle: {path}. Drop one of them."
            raise self.blame(("required",), problem)
        return required

    def _sizes(
        self, child: int, key: str | None, allowed: np.ndarray, required: np.ndarray
    ) -> np.ndarray:
        name, shared = self.nodes[child], self.settings
        own = SizeRule() if key is None else shared.variables[key]
        rule = own if own.has_preference else shared
        n_required, n_allowed = int(required[:, child].sum()), int(allowed[:, child].sum())
        if n_allowed == 0:
            return np.zeros(1)  # an orphan, or first in the ordering, whatever sizes are preferred
        limit = _limit(own, shared, listed=isinstance(rule.parent_sizes, list))
        sizes = [1.0] * len(self.nodes) if rule.parent_sizes == "uniform" else rule.parent_sizes
        n_optional = n_allowed - n_required
        weights = size_log_weights(
            n_required, n_optional, limit, sizes, rule.arc_probability or 0.5
        )
        if len(weights) == 0:
            raise self.blame(
                ("variables", key) if key else ("required" if n_required else "parent_sizes",),
                f"{name!r} has {n_required} required parents and {n_allowed} possible ones, and "
                "no number in that range is allowed. Change max_parents or parent_sizes.",
            )
        return weights

    def _statements(self, required: np.ndarray) -> np.ndarray:
        statements = np.zeros((len(self.settings.independent), 3, len(self.nodes)), bool)
        for at, statement in enumerate(self.settings.independent):
            place = ("independent", at)
            for role, names in enumerate((statement.between, statement.and_, statement.given)):
                statements[at, role, [self._find(name, place) for name in names]] = True
            for node in np.flatnonzero(statements[at].sum(axis=0) > 1):
                raise self.blame(place, f"This statement names {self.nodes[node]!r} twice.")
        if len(statements):
            scratch = np.zeros((SCRATCH_ROWS, n_words(len(self.nodes))), np.uint64)
            if (at := first_broken(pack(statements), pack(required.T), scratch)) >= 0:
                problem = "The required arcs contradict this independence. Drop it, or an arc."
                raise self.blame(("independent", at), problem)
        return statements


def _limit(own: SizeRule, shared: SizeRule, listed: bool) -> int | None:
    """The nearest stated limit. A list of sizes is one, unless max_parents stands beside it."""
    if "max_parents" in own.model_fields_set:
        return own.max_parents
    if listed and (own.has_preference or "max_parents" not in shared.model_fields_set):
        return None
    return shared.max_parents
