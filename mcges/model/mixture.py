"""A weighted mean of several networks' joint distributions, as in AODE."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from mcges.model.base import Model, Schema
from mcges.model.description import COMMON, Description
from mcges.model.network import Network
from mcges.model.parts import network_parts
from mcges.model.shares import Share, member_weights, member_weights_by_row, pooled
from mcges.wording import counted


class Mixture(Model):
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

    @property
    def description(self) -> Description:
        return _MixtureDescription(self)

    def networks(self) -> list[tuple[float, Network]]:
        return list(zip((self.weights / self.weights.sum()).tolist(), self.members, strict=True))

    def shares(self, codes: np.ndarray, favoured: int, rival: int) -> list[Share]:
        # Members differ in P(x) too, so their weight rests on the whole joint.
        joints = [member.log_joint(None, codes, whole_joint=True)[0] for member in self.members]
        scores = np.log(self.weights)[:, None] + np.array(joints)
        return pooled(
            [member.shares(codes, favoured, rival) for member in self.members],
            member_weights(scores[:, favoured], scores[:, rival]),
        )

    def parts(self, codes: np.ndarray) -> np.ndarray:
        """A weighted mean of the members' parts. What little it misses is shared out equally."""
        joints = np.array([m.log_joint(None, codes, whole_joint=True) for m in self.members])
        scores = np.log(self.weights)[:, None, None] + joints
        frequencies = self.frequencies()
        parts = np.zeros((codes.shape[1], len(codes), len(self.classes)))
        rest = np.logaddexp.reduce(scores)
        for member, joint, weights in zip(
            self.members, joints, member_weights_by_row(scores), strict=True
        ):
            own = network_parts(member, codes, frequencies)
            parts += weights[:, None] * _from_the_mean_class(own)
            rest -= weights * _from_the_mean_class(joint)
        takers = parts.any(axis=2, keepdims=True)
        return parts + takers * (_from_the_mean_class(rest) / takers.sum(axis=1).clip(1))[:, None]

    def log_joint(self, frame: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        total = np.full((codes.shape[1], len(self.classes)), -np.inf)
        for member, weight in zip(self.members, self.weights, strict=True):
            joint = member.log_joint(frame, codes, whole_joint=True)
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


def _from_the_mean_class(scores: np.ndarray) -> np.ndarray:
    return scores - scores @ np.full((scores.shape[-1], 1), 1 / scores.shape[-1])


class _MixtureDescription(Description[Mixture]):
    def structure(self, whole: bool) -> str:
        rare = sum(share < COMMON for share in self.model.arc_shares().values())
        cut = f", if that is {COMMON:.0%} or more ({rare:,} more arcs are rarer)"
        return (
            f"An average of {counted(len(self.model.members), 'network')}.\nA parent is listed "
            f"with the share of them that have it{cut if rare and not whole else ''}."
        )
