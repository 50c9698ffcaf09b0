"""A weighted mean of several networks' joint distributions, as in AODE."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from mcges.model.attribution import centred
from mcges.model.description import COMMON, Description, describe
from mcges.model.network import Network, NetworkAverage
from mcges.model.schema import Schema
from mcges.tables.encoding.column import UNSEEN
from mcges.wording import counted

QUADRATURE_POINTS = 8


class Mixture(NetworkAverage):
    """P(c, x) as the sum over the members of weight times the member's P(c, x)."""

    def __init__(self, members: Sequence[Network], weights: Sequence[float] | None = None) -> None:
        if not members:
            raise ValueError("it lists no network")
        super().__init__(members[0].schema)
        self.members = tuple(members)
        shares = np.ones(len(members)) if weights is None else np.array(weights, float)
        self.weights = shares / shares.sum() if weights is None else shares

    @property
    def all_arcs(self) -> list[tuple[str, str]]:
        """Every arc that some member has."""
        return list(dict.fromkeys(arc for member in self.members for arc in member.all_arcs))

    def arc_shares(self) -> dict[tuple[str, str], float]:
        shares: dict[tuple[str, str], float] = defaultdict(float)
        for weight, member in self.networks():
            for arc in member.all_arcs:
                shares[arc] += weight
        return {arc: round(share, 9) for arc, share in shares.items()}

    def networks(self) -> list[tuple[float, Network]]:
        return list(zip((self.weights / self.weights.sum()).tolist(), self.members, strict=True))

    def parts(self, codes: np.ndarray) -> np.ndarray:
        """A weighted mean of the members' parts. What little it misses is shared out equally."""
        # Members differ in P(x) too, so their weight rests on the whole joint.
        joints = np.array([m.scores(codes, whole_joint=True) for m in self.members])
        scores = np.log(self.weights)[:, None, None] + joints
        parts = np.zeros((codes.shape[1], len(codes), len(self.classes)))
        for member, weights in zip(self.members, _responsibilities(scores), strict=True):
            parts += weights[:, None] * centred(member.attribution(self.frequencies).parts(codes))
        rest = centred(np.logaddexp.reduce(scores) - self.log_prior - parts.sum(axis=1))
        takers = np.abs(parts).sum(axis=2) > 0
        takers |= (codes.T != UNSEEN) & ~takers.any(axis=1, keepdims=True)
        return (
            parts + (takers / takers.sum(axis=1, keepdims=True).clip(1))[..., None] * rest[:, None]
        )

    def scores(self, codes: np.ndarray) -> np.ndarray:
        total = np.full((codes.shape[1], len(self.classes)), -np.inf)
        for member, weight in zip(self.members, self.weights, strict=True):
            joint = member.scores(codes, whole_joint=True)
            np.logaddexp(total, joint + np.log(weight), out=total)
        return total

    def to_record(self) -> dict[str, Any]:
        members = [member.to_record() for member in self.members]
        return {"members": members, "weights": self.weights.tolist()}

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> Self:
        members = [Network.from_record(member, schema) for member in record["members"]]
        mixture = cls(members, list(record["weights"]))
        weights = mixture.weights
        if weights.shape != (len(members),) or not ((weights > 0) & np.isfinite(weights)).all():
            raise ValueError("the members' weights are not valid")
        return mixture


def _responsibilities(scores: np.ndarray) -> np.ndarray:
    """Weights under which the members' log-odds average to those of their mixture.

    `scores` are log w P(class, x), as [member, row, class]. With d a class's scores less the mean
    class's, the mixture's log-odds are f(1) - f(0) for f(t) = logsumexp(mean + t d), and f'(t) is
    the mean of d under softmax(mean + t d). So the integral of that softmax serves.
    """
    start = scores.mean(axis=2, keepdims=True)
    points, spans = np.polynomial.legendre.leggauss(QUADRATURE_POINTS)
    weights = np.zeros_like(scores)
    for t, span in zip((points + 1) / 2, spans / 2, strict=True):
        logs = start + t * (scores - start)
        chances = np.exp(logs - logs.max(axis=0))
        weights += chances * (span / chances.sum(axis=0))
    return weights


@describe.register(Mixture)
class _MixtureDescription(Description[Mixture]):
    def structure(self, whole: bool) -> str:
        rare = sum(share < COMMON for share in self.model.arc_shares().values())
        cut = f", if that is {COMMON:.0%} or more ({rare:,} more arcs are rarer)"
        return (
            f"An average of {counted(len(self.model.members), 'network')}.\nA parent is listed "
            f"with the share of them that have it{cut if rare and not whole else ''}."
        )
