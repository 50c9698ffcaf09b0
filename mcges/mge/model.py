"""Networks pooled log-linearly: log P(c | x) is the prior plus each one's weighted evidence."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from mcges.counts.left_out import class_counts
from mcges.drawing.arcs import Arc
from mcges.errors import McgesWarning
from mcges.mge.count_tree import Chain, CountTree, add_log_likelihoods, chain_of, count_tree
from mcges.mge.fitted import Fitted, Weighted
from mcges.mge.member import LONGEST_CHAIN, Member
from mcges.mge.packed_terms import add_scores
from mcges.mge.packed_tree import PackedMembers, pack_members, packed_member
from mcges.model.base import GraphModel, normalised
from mcges.model.description import NAME_WIDTH, Description, Outline, describe, limit
from mcges.model.schema import Schema
from mcges.tables.encoding.column import UNSEEN
from mcges.wording import counted, listed, printable, shown, text_table

# Far above any fitted value, and low enough that no prediction can overflow or round to zero.
MOST_ROWS = 1e20
LARGEST_WEIGHT = 1e6
EMPTY = (
    "This model lists no network, so it gives every row the same answer. Either its features told "
    "nothing of the class, or its file is damaged. Fit it again."
)

PARTNERS_SHOWN = 3
FEATURES_DRAWN = 10
PAIRS_DRAWN = 8


class Ensemble(GraphModel):
    """A pool of `fitted` effects and trees, and of counted chains, which are its `members`.

    All members' tables are counts of the same binned rows, which are kept once in their place.
    `node_codes` holds those rows, with the class last, and `counts` their weights. With no members,
    one row of zeros for each class is enough.
    """

    why_no_network = "MGE multiplies many, each raised to a weight and with cuts of its own"
    memory_budget = 2_000_000_000
    """Bytes, for the tables that the first prediction makes. Any members that do not fit are
    counted anew for each batch."""

    offsets: np.ndarray | None = None
    """Added to the score of each class. The first release had none."""
    fitted: Fitted | None = None
    """Releases up to 0.2 had only chains."""

    def __init__(
        self,
        schema: Schema,
        members: Sequence[Member],
        node_codes: np.ndarray,
        counts: np.ndarray,
        offsets: np.ndarray | None = None,
        fitted: Fitted | None = None,
    ) -> None:
        super().__init__(schema)
        self.members, self.node_codes, self.counts = tuple(members), node_codes, counts
        self.offsets, self.fitted = offsets, fitted

    @property
    def holds(self) -> Literal["rows", "counts"]:  # type: ignore[override]
        """Only chains need the rows. A tree's leaf is a count, in which a rare case may show."""
        return "rows" if self.node_codes[:-1].any() else "counts"

    @cached_property
    def networks(self) -> list[Weighted]:
        """The features and the weight of every effect, tree and chain."""
        chains = [(member.features, member.weight) for member in self.members]
        return chains if self.fitted is None else list(self.fitted.networks(chains))

    @cached_property
    def feature_offsets(self) -> np.ndarray:
        """[feature, class]. The offsets mend the features' evidence, so each feature bears its
        share of them, and a row with no known value still gets the prior."""
        shares = np.zeros(len(self.columns))
        if self.fitted is not None and self.fitted.spreads.any():
            shares += self.fitted.spreads
        else:
            for features, weight in self.networks:
                shares[list(features)] += weight
        offsets = np.zeros(len(self.classes)) if self.offsets is None else self.offsets
        return np.outer(shares / (shares.sum() or 1), offsets)

    @cached_property
    def log_prior(self) -> np.ndarray:
        counts = class_counts(self.node_codes[-1], self.counts, len(self.classes))
        return np.log(counts / counts.sum())

    @property
    def all_arcs(self) -> list[tuple[str, str]]:
        """Every arc that some network has."""
        return list(self._arc_shares)

    def arc_shares(self) -> dict[tuple[str, str], float]:
        """The share of the ensemble's weight in networks that have each arc, largest first."""
        return dict(self._arc_shares)

    @cached_property
    def _arc_shares(self) -> dict[tuple[str, str], float]:
        return self._shares(lambda features: combinations((self.schema.class_node, *features), 2))

    def pair_shares(self) -> dict[tuple[str, str], float]:
        """The share of the ensemble's weight in networks that hold each pair of features."""
        return self._shares(lambda features: combinations(sorted(features), 2))

    def feature_shares(self) -> dict[str, float]:
        """The share of the ensemble's weight in networks that use each feature, largest first."""
        return {y: share for (x, y), share in self.arc_shares().items() if x == self.target}

    def _shares(
        self, pairs_in: Callable[[tuple[int, ...]], Iterable[tuple[int, int]]]
    ) -> dict[tuple[str, str], float]:
        weights: dict[tuple[int, int], float] = defaultdict(float)
        for features, weight in self.networks:
            for pair in pairs_in(features):
                weights[pair] += weight
        names, total = self.schema.names, sum(weight for _, weight in self.networks) or 1
        ranked = sorted(weights.items(), key=lambda item: -item[1])
        return {(names[x], names[y]): round(weight / total, 9) for (x, y), weight in ranked}

    def parts(self, codes: np.ndarray) -> np.ndarray:
        """Of a chain, a feature takes its family: P(value | class, known values before it)."""
        parts = (codes != UNSEEN)[:, :, None] * self.feature_offsets[:, None]
        if self.fitted is not None:
            parts += self.fitted.parts(codes, len(self.classes))
        for member, tree, states in self.trees(codes):
            before = np.zeros(parts.shape[1:])
            for level, feature in enumerate(member.features):
                so_far = np.zeros_like(before)
                add_log_likelihoods(tree, states[: level + 1], member.weight, so_far)
                parts[feature] += so_far - before
                before = so_far
        return parts.transpose(1, 0, 2)

    def scores(self, codes: np.ndarray) -> np.ndarray:
        return self._scores(codes, self._packs)

    def log_posterior_once(self, frame: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        return normalised(self._scores(codes, []))

    def _scores(self, codes: np.ndarray, packs: Sequence[PackedMembers]) -> np.ndarray:
        total = self.log_prior + np.einsum(
            "fr,fc->rc", codes != UNSEEN, self.feature_offsets, order="C"
        )
        if self.fitted is not None:
            total += self.fitted.evidence(codes, len(self.classes))
        add_scores(packs, codes, total)
        n_packed = sum(len(pack.weights) for pack in packs)
        for member, tree, states in self.trees(codes, first=n_packed):
            add_log_likelihoods(tree, states, member.weight, total)
        return total

    def trees(
        self, codes: np.ndarray, first: int = 0
    ) -> Iterator[tuple[Member, CountTree, np.ndarray]]:
        """Each member with its counts, and with `codes` in its own states."""
        for member, chain in zip(self.members[first:], self._chains[first:], strict=True):
            tree, asked = count_tree(chain, self.node_codes, self.counts, len(self.classes), codes)
            yield member, tree, asked

    @cached_property
    def _packs(self) -> list[PackedMembers]:
        rows = (self.node_codes, self.counts, len(self.classes))
        pairs = zip(self._chains, self.members, strict=True)
        packed = (packed_member(chain, member.weight, *rows) for chain, member in pairs)
        return list(pack_members(packed, self.memory_budget))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_packs"}

    @cached_property
    def _chains(self) -> list[Chain]:
        return [chain_of(member, self.schema.sizes) for member in self.members]

    def to_record(self) -> dict[str, Any]:
        return {
            "n_members": len(self.members),  # as an empty list may be damage, or a fit to noise
            "members": [vars(member) for member in self.members],
            "node_codes": self.node_codes.tolist(),
            "counts": self.counts.tolist(),
            "offsets": None if self.offsets is None else self.offsets.tolist(),
            "fitted": self.fitted and self.fitted.to_record(),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> Self:
        """Checks all that the kernels rely on, as they do not check their bounds."""
        codes, counts = np.array(record["node_codes"], float), np.array(record["counts"], float)
        if (
            counts.ndim != 1
            or codes.shape != (len(schema.sizes), len(counts))
            or not ((codes >= 0) & (codes < np.c_[schema.sizes]) & (codes % 1 == 0)).all()
            or not (len(counts) and (counts > 0).all() and counts.max() < MOST_ROWS / len(counts))
        ):
            raise ValueError("the counted rows are not valid")
        members = [_member_from_record(member, schema) for member in record["members"]]
        if record.get("n_members", len(members)) != len(members):
            raise ValueError(f"it lists {len(members)} of its {record['n_members']} networks")
        if not members and "n_members" not in record:
            warnings.warn(EMPTY, McgesWarning, stacklevel=2)
        if (offsets := record.get("offsets")) is not None:
            offsets = np.array(offsets, float)
            if offsets.shape != schema.classes.shape or not (abs(offsets) < LARGEST_WEIGHT).all():
                raise ValueError("the classes' offsets are not valid")
        fitted = record.get("fitted")
        if fitted is not None:
            fitted = Fitted.from_record(fitted, schema)
        return cls(schema, members, codes.astype(np.int32), counts, offsets, fitted)


def _member_from_record(record: dict[str, Any], schema: Schema) -> Member:
    features, weight = tuple(record["features"]), float(record["weight"])
    starts = tuple(None if bins is None else tuple(bins) for bins in record["starts"])
    known = all(type(node) is int and 0 <= node < schema.class_node for node in features)
    if not (known and 0 < len(set(features)) == len(features) <= LONGEST_CHAIN):
        raise ValueError("a member's features are not valid")
    for node, bins in zip(features, starts, strict=True):
        edges = (0, 1) if bins is None else (*bins, schema.sizes[node])
        if edges[0] != 0 or not all(type(low) is int and low < up for low, up in pairwise(edges)):
            raise ValueError("a member's cuts are not valid")
    if not 0 < weight < LARGEST_WEIGHT:
        raise ValueError("a member's weight is not valid")
    return Member(features, starts, weight)


@describe.register(Ensemble)
class EnsembleDescription(Description["Ensemble"]):
    """Describes an ensemble by the share of its weight that each feature and pair has."""

    @property
    def _pool(self) -> str:
        return f"pool of {counted(len(self.model.networks), 'network')}"

    def outline(self) -> Outline:
        pairs = self.model.pair_shares()
        links = [" with ".join(shown(name, NAME_WIDTH) for name in pair) for pair in pairs]
        return Outline(f", in a {self._pool}", "Heaviest pairs", links)

    def structure(self, whole: bool) -> str:
        lines = [f"A {self._pool}, each with cuts of its own."]
        if (fitted := self.model.fitted) and (total := sum(fitted.weights)):
            effects, trees, chains = (f"{weight / total:.0%}" for weight in fitted.weights)
            shares = [f"Smooth effects have {effects} of the weight", f"boosted trees {trees}"]
            shares += [f"counted chains {chains}"] * bool(self.model.members)
            lines.append(f"{listed(shares)}.")
        lines.append(
            "A percentage is the share of the pool's weight in networks that hold the feature, or "
            "both."
        )
        return "\n".join(lines)

    def feature_table(self, whole: bool) -> str:
        partners = defaultdict(list)
        for (one, other), share in self.model.pair_shares().items():
            partners[one].append(f"{other} ({share:.0%})")
            partners[other].append(f"{one} ({share:.0%})")
        rows = [
            [
                printable(name),
                f"{share:.0%}",
                listed(partners[name], limit(PARTNERS_SHOWN, whole), ", "),
            ]
            for name, share in self.model.feature_shares().items()
        ]
        return text_table(["feature", "share", "most often with"], rows, compact=True)

    def diagram(self) -> tuple[list[str], list[Arc], list[str]]:
        ensemble = self.model
        shares = dict(list(ensemble.feature_shares().items())[:FEATURES_DRAWN])
        pairs = [
            Arc(*pair, share, f"{share:.0%}", directed=False)
            for pair, share in ensemble.pair_shares().items()
            if {*pair} <= {*shares}
        ]
        from_class = [Arc(ensemble.target, name, s, f"{s:.0%}") for name, s in shares.items()]
        notes = [f"A {self._pool}."]
        if len(shares) < (n_used := len(ensemble.features_used)):
            notes.append(f"These are the {len(shares)} heaviest of its {n_used} features.")
        if len(pairs) > PAIRS_DRAWN:
            notes.append(f"Only the {PAIRS_DRAWN} heaviest pairs are linked.")
        notes.append(
            "A percentage is the share of the ensemble's weight in networks that have the link."
        )
        return [ensemble.target, *shares], pairs[:PAIRS_DRAWN] + from_class, notes
