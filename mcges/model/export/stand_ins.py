"""Summing out an unseen feature, for formats that cannot search for a way to do it row by row.

Where a feature is unseen, the terms that hold it are left out, and its *stand-in* is added: the
logarithm of the sum, over its states, of all the tables that hold it. That depends only on its
*neighbours*, the other features in those tables, and is exact as long as they are all seen.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mcges.model.base import Schema
from mcges.model.export.sums import Sum, common_bands, first_states, tabulated
from mcges.model.lookup import Lookup, features_of
from mcges.wording import listed, shown

NOISE = 1e-12
LARGEST_EXPONENT = 600  # PostgreSQL stops at a number too large or too small to hold
MOST_CELLS = 1_000_000  # of one table that a stand-in is made from


@dataclass(frozen=True, eq=False)
class StandIn:
    """log of the sum over bands of exp(`own` + `links`). A band holds states that act alike."""

    own: np.ndarray
    """[band, class]"""
    links: list[Lookup]
    """Tables of neighbours, whose values end in those two axes."""

    @property
    def size(self) -> int:
        return self.own.size + sum(link.values.size for link in self.links)

    @property
    def is_nothing(self) -> bool:
        """As for a feature without children, whose own table sums to one."""
        return not self.links and bool(np.abs(self.own).max() < NOISE)


@dataclass(frozen=True, eq=False)
class SummingOut:
    """What a format does about unseen features. It cannot answer where one of `lost` is."""

    stand_ins: dict[int, list[StandIn]]
    """By feature, one for each network."""
    lost: list[int]

    @classmethod
    def of(cls, sums: Sequence[Sum], schema: Schema, most_numbers: int) -> "SummingOut":
        """Keeps the smallest stand-ins, up to `most_numbers`."""
        scored = features_of([term for each in sums for term in each.terms])
        holding: dict[int, list[list[Lookup]]] = {
            x: [[] for _ in sums] for x in scored if can_be_unseen(schema, x)
        }
        for at, each in enumerate(sums):
            for table in each.potentials:
                for feature in holding.keys() & table.features:
                    holding[feature][at].append(table)
        found = {}
        for feature, by_network in holding.items():
            tables = [table for tables in by_network for table in tables]
            if all(table.values[..., 0].size <= MOST_CELLS for table in tables):
                stand_ins = [_stand_in(feature, tables, schema) for tables in by_network]
                if all(map(_is_tame, stand_ins)):
                    found[feature] = stand_ins
        sizes = {x: sum(s.size for s in found[x] if not s.is_nothing) for x in found}
        # A new category is likelier than a blank in a column that never had one.
        ranked = sorted(sizes, key=lambda x: sizes[x] * (1 + 3 * schema.columns[x].is_numeric))
        kept = ranked[: np.searchsorted(np.cumsum([sizes[x] for x in ranked]), most_numbers)]
        return cls({x: found[x] for x in sorted(kept)}, sorted(holding.keys() - kept))

    def neighbours(self, feature: int) -> list[int]:
        return _neighbours(self.stand_ins[feature])

    def needed(self, scored: Iterable[int]) -> list[int]:
        """The features to read: those that are `scored`, and those that summing out depends on."""
        return sorted({*scored, *(x for each in self.stand_ins for x in self.neighbours(each))})

    def notes(self, schema: Schema, nothing: str) -> list[str]:
        """`nothing` is the format's word for no answer."""
        notes = []
        if self.lost:
            names = listed((shown(schema.names[x]) for x in self.lost), last=" or ")
            notes.append(
                f"A row gets {nothing} if it has a value that training never saw, or a blank where "
                f"training had none, in {names}."
            )
        if any(map(self.neighbours, self.stand_ins)):
            notes.append(f"A row with unseen values in two linked columns gets {nothing}.")
        return notes


def can_be_unseen(schema: Schema, feature: int) -> bool:
    column = schema.columns[feature]
    return not (column.is_numeric and column.has_missing)


def _neighbours(stand_ins: list[StandIn]) -> list[int]:
    return features_of([link for stand_in in stand_ins for link in stand_in.links])


def _stand_in(feature: int, tables: list[Lookup], schema: Schema) -> StandIn:
    by_others = defaultdict(list)
    for table in tables:
        by_others[tuple(sorted(set(table.features) - {feature}))].append(table)
    by_state = np.zeros((schema.sizes[feature], len(schema.classes)))
    for table in by_others.pop((), ()):
        by_state += table.full_table(schema.sizes)
    joints = [tabulated(alike, [*others, feature], schema) for others, alike in by_others.items()]
    bands = common_bands(feature, joints, len(by_state))
    own = np.full((bands.max() + 1, by_state.shape[1]), -np.inf)
    np.logaddexp.at(own, bands, by_state)
    links = [_by_band(joint, first_states(bands)) for joint in joints]
    return _worked_out(own, links[0]) if len(links) == 1 else StandIn(own, links)


def _by_band(joint: Lookup, states: np.ndarray) -> Lookup:
    *others, own = joint.groups or ()
    return Lookup(joint.features[:-1], joint.values.take(own[states], axis=-2), tuple(others))


def _worked_out(own: np.ndarray, link: Lookup) -> StandIn:
    """With a single link, the sum is itself a table, and a smaller one."""
    summed = np.logaddexp.reduce(own + link.values, axis=-2, keepdims=True)
    nothing = np.zeros_like(own[:1])
    is_nothing = np.abs(summed).max() < NOISE
    return StandIn(nothing, [] if is_nothing else [Lookup(link.features, summed, link.groups)])


def _is_tame(stand_in: StandIn) -> bool:
    reach = np.abs(stand_in.own).max() + sum(np.abs(link.values).max() for link in stand_in.links)
    return bool(reach < LARGEST_EXPONENT)
