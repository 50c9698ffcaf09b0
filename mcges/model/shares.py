"""The part of one row's log-odds that is due to a family, in one network or in an average."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

QUADRATURE_POINTS = 8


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


def member_weights(for_favoured: np.ndarray, for_rival: np.ndarray) -> np.ndarray:
    """Weights under which the members' log-odds average to exactly those of their mixture.

    The arguments are log w P(class, x) by member. With d = favoured - rival, the mixture's log-odds
    are f(1) - f(0) for f(t) = logsumexp(rival + t d), and f'(t) is the mean of d under
    softmax(rival + t d). So the integral of that softmax serves.
    """
    from scipy.integrate import quad_vec  # slow to import, and prediction needs none of it
    from scipy.special import softmax

    change = for_favoured - for_rival
    return quad_vec(lambda t: softmax(for_rival + t * change), 0, 1, epsabs=1e-13, epsrel=0)[0]


def member_weights_by_row(scores: np.ndarray) -> np.ndarray:
    """Nearly `member_weights`, of each class against the mean class, for [member, row, class]."""
    start = scores.mean(axis=2, keepdims=True)
    points, spans = np.polynomial.legendre.leggauss(QUADRATURE_POINTS)
    weights = np.zeros_like(scores)
    for t, span in zip((points + 1) / 2, spans / 2, strict=True):
        logs = start + t * (scores - start)
        chances = np.exp(logs - logs.max(axis=0))
        weights += chances * (span / chances.sum(axis=0))
    return weights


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
