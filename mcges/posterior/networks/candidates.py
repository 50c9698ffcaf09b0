"""Narrowing each variable's parents to a few candidates, where all the sets are too many to score.

Gadget (Viinikka, Hyttinen, Pensar and Koivisto 2020) and BiDAG (Kuipers, Suter and Moffa 2022) do
the same. The posterior is then conditioned on every parent being a candidate.
"""

from dataclasses import replace

import numpy as np

from mcges.errors import InputError, Option
from mcges.posterior.networks.likelihood import FamilyScorer
from mcges.posterior.networks.prior import NetworkPrior
from mcges.progress import Progress

MOST_CANDIDATES = 20  # by default
MOST_SETS = 3_000_000  # over all variables, by default
FIRST_PARENTS = 3  # each of so many best single parents is a context


def affordable_candidates(prior: NetworkPrior) -> int:
    """Fewer where the prior allows large parent sets."""
    nodes, count = range(len(prior.nodes)), MOST_CANDIDATES
    while count > 1 and sum(prior.n_families(child, count) for child in nodes) > MOST_SETS:
        count -= 1
    return count


def narrowed(
    prior: NetworkPrior, scorer: FamilyScorer, count: int, progress: Progress
) -> NetworkPrior:
    """The prior with at most `count` optional parents for a variable. Each set keeps its weight."""
    allowed = prior.required.copy()
    for child in range(len(allowed)):
        progress("Choosing candidate parents", child, len(allowed))
        allowed[_ranked_parents(prior, scorer, child)[:count], child] = True
    sizes = tuple(weights[: count + 1] for weights in prior.size_log_weights)
    for name, weights in zip(prior.nodes, sizes, strict=True):
        if not np.isfinite(weights).any():
            problem = f"The prior gives {name!r} more parents than it has candidates. Raise "
            raise InputError(problem, Option("candidates"), ".")
    return replace(prior, allowed=allowed, size_log_weights=sizes)


def _ranked_parents(prior: NetworkPrior, scorer: FamilyScorer, child: int) -> np.ndarray:
    """The optional parents, by the best rank that each has when added to any of a few contexts.

    The contexts are no parent, each of the best single parents, and the best pair, triple and so
    on that a greedy search finds. A parent that is weak alone often shows beside a strong one.
    """
    optional, required = prior.optional_parents(child), np.flatnonzero(prior.required[:, child])
    room = min(len(prior.size_log_weights[child]) - 1, len(optional))

    def ranked(*context: int) -> list[int]:
        others, given = np.setdiff1d(optional, context), np.array([*required, *context], int)
        sets = np.column_stack([np.tile(given, (len(others), 1)), others])
        return others[np.argsort(-scorer.of_sets(child, sets), kind="stable")].tolist()

    if room == 0:
        return optional
    rankings = [ranked()]
    if room > 1:
        rankings += [ranked(first) for first in rankings[0][:FIRST_PARENTS][::-1]]
    greedy = rankings[0][:1]
    while len(greedy) + 1 < min(room, 4):
        greedy.append(rankings[-1][0])
        rankings.append(ranked(*greedy))
    by_rank = (ranking[at : at + 1] for at in range(len(optional)) for ranking in rankings)
    return np.array(list(dict.fromkeys(node for one in by_rank for node in one)))
