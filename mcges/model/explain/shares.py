"""Splitting one row's log-odds into a share for each family, exactly."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np
from scipy.integrate import quad_vec
from scipy.special import softmax

from mcges.errors import InputError
from mcges.model.base import Model
from mcges.model.mixture import Mixture
from mcges.model.network import Network
from mcges.model.terms import Term


@dataclass(frozen=True)
class Share:
    """A part of the log-odds, due to the nodes in `children` given those in `parents`.

    There are several children where the features in `hidden`, summed out, tie them together.
    """

    children: tuple[int, ...]
    parents: tuple[int, ...]
    hidden: tuple[int, ...]
    log_odds: float
    occasional: tuple[int, ...] = ()  # in an average, the parents that only some members give


@singledispatch
def shares_of(model: Model, codes: np.ndarray, favoured: int, rival: int) -> list[Share]:
    """Shares that add up to log P(favoured | x) / P(rival | x), for the one row in `codes`."""
    raise InputError(
        "This model is not a Bayesian network, so it has no contributions by family to list, "
        "contrast or draw. `mcges show` describes it."
    )


@shares_of.register
def _of_network(model: Network, codes: np.ndarray, favoured: int, rival: int) -> list[Share]:
    return [_share(term, favoured, rival) for term in model.terms(codes) if len(term.log_probs)]


@shares_of.register
def _of_mixture(model: Mixture, codes: np.ndarray, favoured: int, rival: int) -> list[Share]:
    # Members differ in P(x) too, so their say rests on the whole joint.
    joints = [
        sum(term.log_probs.sum(axis=0) for term in member.terms(codes, whole_joint=True))
        for member in model.members
    ]
    scores = np.log(model.weights)[:, None] + np.array(joints)
    return pooled(
        [shares_of(member, codes, favoured, rival) for member in model.members],
        says(scores[:, favoured], scores[:, rival]),
    )


def says(for_favoured: np.ndarray, for_rival: np.ndarray) -> np.ndarray:
    """Weights under which the members' log-odds average to exactly those of their mixture.

    The arguments are log w P(class, x) by member. With d = favoured - rival, the mixture's log-odds
    are f(1) - f(0) for f(t) = logsumexp(rival + t d), and f'(t) is the mean of d under
    softmax(rival + t d). So the integral of that softmax serves.
    """
    change = for_favoured - for_rival
    return quad_vec(lambda t: softmax(for_rival + t * change), 0, 1, epsabs=1e-13, epsrel=0)[0]


def pooled(
    members: Sequence[Sequence[Share]], weights: Sequence[float] | np.ndarray
) -> list[Share]:
    """The weighted sum of several models' shares."""
    alike = defaultdict(list)
    for shares, weight in zip(members, weights, strict=True):
        for share in shares:
            alike[share.children, share.hidden].append((share, weight))
    return [_merged(group) for group in alike.values()]


def _merged(group: list[tuple[Share, float]]) -> Share:
    common = set.intersection(*(set(share.parents) for share, _ in group))
    every = {parent for share, _ in group for parent in (*share.parents, *share.occasional)}
    return replace(
        group[0][0],
        parents=tuple(sorted(common)),
        occasional=tuple(sorted(every - common)),
        log_odds=float(sum(weight * share.log_odds for share, weight in group)),
    )


def _share(term: Term, favoured: int, rival: int) -> Share:
    children = {family.child for family in term.families}
    parents = {parent for family in term.families for parent in family.parents}
    return Share(
        tuple(sorted(children.difference(term.hidden))),
        tuple(sorted(parents.difference(children, term.hidden))),
        term.hidden,
        float(term.log_probs[0, favoured] - term.log_probs[0, rival]),
    )
