"""The slides' five combinations of a prior and a move, as we read them.

The slides give each only as a few symbols. We take all five to know a true ordering.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from mcges.posterior.programs.trace import Trace

# The first move is the one that the slides name. Priors 4 and 5 also run one family at a time, to
# tell the prior's part in a loss from the move's; for prior 8 that is what prior 9 does.
MOVES_OF = {
    1: ("all",),
    4: ("parents", "single_component"),
    5: ("no_orphans", "single_component"),
    8: ("parents",),
    9: ("single_component",),
}


@dataclass(frozen=True)
class SlidesPrior:
    """A prior as a program. It takes the variables in a true order."""

    number: int
    true_counts: Mapping[str, int]  # of each variable's parents

    def __call__(self, t: Trace, variables: Sequence[str]) -> dict[str, list[str]]:
        parents = {}
        for at, child in enumerate(variables):
            with t.block(child):
                parents[child] = self._parents(t, child, variables[:at])
        return parents

    def stated(self, variables: Sequence[str], limit: int | None = None) -> dict[str, Any]:
        """The same prior as settings. `limit` cuts off the sets of parents that it leaves open."""
        rules: dict[str, Any] = {}
        for at, child in enumerate(variables):
            if (chance := self._arc_probability(child, at)) is None:
                rules[child] = {"parent_sizes": [0] * self.true_counts[child] + [1]}
            else:
                rules[child] = {"arc_probability": chance, "max_parents": limit}
        return {"ordering": list(variables), "variables": rules}

    def _parents(self, t: Trace, child: str, earlier: Sequence[str]) -> list[str]:
        if self.number == 1:
            return [parent for parent in earlier if t.flip(parent)]
        count = self.true_counts[child]
        if (chance := self._arc_probability(child, len(earlier))) is not None:
            # The same as a flip for each arc, under moves that redraw whole families, but quicker.
            count = t.choice("count", range(len(earlier) + 1), _binomial(len(earlier), chance))
        left = list(earlier)
        return [left.pop(t.choice(turn, range(len(left)))) for turn in range(count)]

    def _arc_probability(self, child: str, n_earlier: int) -> float | None:
        """None where the number of parents is known."""
        count = self.true_counts[child]
        if self.number in (8, 9) or n_earlier == 0 or (self.number == 5 and count == 0):
            return None
        # An orphan counts as having one parent, or prior 4 would know the orphans as 5 does.
        return 0.5 if self.number == 1 else max(count, 1) / (n_earlier + 1)


@cache
def _binomial(n: int, chance: float) -> list[float]:
    return [math.comb(n, k) * chance**k * (1 - chance) ** (n - k) for k in range(n + 1)]
