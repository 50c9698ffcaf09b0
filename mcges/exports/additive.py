"""A model as the exports see it: a sum of dense tables, with unseen features summed out.

Where a feature is unseen, the terms that hold it are left out, and its *marginal table* is added:
the logarithm of the sum, over its states, of all the tables that hold it. That depends only on its
*neighbours*, the other features in those tables, and is exact as long as they are all seen.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mcges.errors import InputError, Option
from mcges.model.base import Model
from mcges.model.network import NetworkAverage
from mcges.model.schema import Schema
from mcges.model.score_table import ScoreTable, features_of
from mcges.wording import listed, shown

MOST_NUMBERS = 20_000_000  # in all of a model's tables

NOISE = 1e-12
LARGEST_EXPONENT = 600  # PostgreSQL stops at a number too large or too small to hold
MOST_CELLS = 1_000_000  # of one table that a marginal table is made from


@dataclass(frozen=True, eq=False)
class AdditiveModel:
    """One network. Every table is dense, and has `groups` and a column for each class."""

    terms: list[ScoreTable]
    """Their sum is each class's score if nothing is unseen. P(c | x) is proportional to the
    exponential of that score, added up over the networks."""
    potentials: list[ScoreTable]
    """The same, with the tables that only summing out needs."""


def additive_models(model: Model, export: str) -> list[AdditiveModel]:
    """`export` names what is being made, for a refusal."""
    if not isinstance(model, NetworkAverage):
        raise refusal(export, model.why_no_network)
    networks, schema = model.networks(), model.schema
    sums, n_numbers = [], 0
    for weight, network in networks:
        base = ScoreTable((), np.log([weight]))
        potentials = _dense([base, *network.potentials()], schema, export)
        # Networks differ in P(x) too, so an average needs each one's whole joint.
        terms = (
            _dense([base, *network.score_tables()], schema, export)
            if len(networks) == 1
            else potentials
        )
        sums.append(AdditiveModel(terms, potentials))
        if (n_numbers := n_numbers + sum(t.values.size for t in potentials)) > MOST_NUMBERS:
            raise too_large(export, "numbers", MOST_NUMBERS)
    return sums


def refusal(export: str, reason: str) -> InputError:
    """The error for a model that is no sum of tables. `reason` says why it is not."""
    return InputError(
        f"{export[0].upper()}{export[1:]} needs a sum of tables, and {reason}. Fit with ",
        Option("method", "MGD"),
        " to get a model that exports.",
    )


def too_large(export: str, things: str, limit: int) -> InputError:
    """The error for an export that would hold more than `limit` of these `things`."""
    return InputError(
        f"As {export}, this model would have more than the limit of {limit:,} {things}. Fit with ",
        Option("method", "MGD"),
        ", with fewer features, or with a lower ",
        Option("max_parents"),
        ".",
    )


def intercept_of(tables: Iterable[ScoreTable]) -> np.ndarray:
    """For each class, the sum of the tables that depend on no feature."""
    return np.sum([table.values for table in tables if not table.features], axis=0)


def common_bands(feature: int, tables: Iterable[ScoreTable], n_states: int) -> np.ndarray:
    """A band for each of a feature's states, shared by those that all the tables treat alike."""
    bands = np.zeros(n_states, np.intp)
    for table in tables:
        if feature in table.features:
            own = groups_of(table, feature, n_states)
            bands = np.unique(bands * n_states + own, return_inverse=True)[1]
    return bands


def groups_of(table: ScoreTable, feature: int, n_states: int) -> np.ndarray:
    """Each state's position on the feature's axis."""
    if table.groups is None:
        return np.arange(n_states)
    return table.groups[table.features.index(feature)]


def first_states(bands: np.ndarray) -> np.ndarray:
    """The first state in each band, which can stand for the others."""
    return np.unique(bands, return_index=True)[1]


def tabulated(tables: Sequence[ScoreTable], features: Sequence[int], schema: Schema) -> ScoreTable:
    """The sum of tables as one, with an axis for each of `features`."""
    groups = tuple(common_bands(node, tables, schema.sizes[node]) for node in features)
    grid = np.meshgrid(*map(first_states, groups), indexing="ij", copy=False)
    codes = np.zeros((max(features) + 1, grid[0].size), np.int32)  # mostly never touched
    for feature, states in zip(features, grid, strict=True):
        codes[feature] = states.ravel()
    values = np.zeros((grid[0].size, len(schema.classes)))
    for table in tables:
        values += table.at(codes)
    return ScoreTable(tuple(features), values.reshape(*grid[0].shape, -1), groups)


def _dense(score_tables: Sequence[ScoreTable], schema: Schema, export: str) -> list[ScoreTable]:
    """A counted family's sparse numerator and denominator become one table again."""
    parts: list[list[ScoreTable]] = []
    for score_table in score_tables:
        above = parts[-1][-1] if parts and len(parts[-1]) == 1 else score_table
        if above.cells is not None and score_table.features == above.features[:-1]:
            parts[-1].append(score_table)
        else:
            parts.append([score_table])
    n_cells = sum(math.prod(_shape(tables[0], schema)) for tables in parts)
    if n_cells * len(schema.classes) > MOST_NUMBERS:
        raise too_large(export, "numbers", MOST_NUMBERS)
    return [_in_full(tables, schema) for tables in parts]


def _shape(table: ScoreTable, schema: Schema) -> Sequence[int]:
    is_dense = table.cells is None
    return table.values.shape[:-1] if is_dense else [schema.sizes[x] for x in table.features]


def _in_full(tables: list[ScoreTable], schema: Schema) -> ScoreTable:
    first, shape = tables[0], _shape(tables[0], schema)
    if first.cells is not None:
        return tabulated(tables, first.features, schema)
    values = np.broadcast_to(first.values, (*shape, len(schema.classes)))
    return ScoreTable(first.features, values, first.groups or tuple(map(np.arange, shape)))


@dataclass(frozen=True, eq=False)
class MarginalTable:
    """log of the sum over bands of exp(`own` + `links`). A band holds states that act alike."""

    own: np.ndarray
    """[band, class]"""
    links: list[ScoreTable]
    """Tables of neighbours, whose values end in those two axes."""

    @property
    def size(self) -> int:
        """How many numbers an export must hold for it."""
        return self.own.size + sum(link.values.size for link in self.links)

    @property
    def is_nothing(self) -> bool:
        """Whether it adds zero, as for a feature without children, whose table sums to one."""
        return not self.links and bool(np.abs(self.own).max() < NOISE)


@dataclass(frozen=True, eq=False)
class SummingOut:
    """What a format does about unseen features. It cannot answer where one of `lost` is."""

    marginals: dict[int, list[MarginalTable]]
    """By feature, one for each network."""
    lost: list[int]

    @classmethod
    def of(cls, sums: Sequence[AdditiveModel], schema: Schema, most_numbers: int) -> "SummingOut":
        """Keeps the smallest marginal tables, up to `most_numbers`."""
        scored = features_of([term for each in sums for term in each.terms])
        holding: dict[int, list[list[ScoreTable]]] = {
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
                marginals = [_marginal_table(feature, tables, schema) for tables in by_network]
                if all(map(_is_tame, marginals)):
                    found[feature] = marginals
        sizes = {x: sum(s.size for s in found[x] if not s.is_nothing) for x in found}
        # A new category is likelier than a blank in a column that never had one.
        ranked = sorted(sizes, key=lambda x: sizes[x] * (1 + 3 * schema.columns[x].is_numeric))
        kept = ranked[: np.searchsorted(np.cumsum([sizes[x] for x in ranked]), most_numbers)]
        summing_out = cls({x: found[x] for x in sorted(kept)}, sorted(holding.keys() - kept))
        summing_out._check_blanks(schema)
        return summing_out

    def _check_blanks(self, schema: Schema) -> None:
        """Refuse a model of available cases if blanks, which are usual there, may get no answer."""
        gappy = {x for x, column in enumerate(schema.columns) if column.sums_out_missing}
        faults = [[x] for x in self.lost if x in gappy]
        linked = ((x, y) for x in self.marginals if x in gappy for y in self.neighbours(x))
        if faults := faults + [[x, y] for x, y in linked if y in gappy]:
            names = listed(repr(schema.names[x]) for x in faults[0])
            raise InputError(
                f"This export could not answer a row that is blank in {names}. The model was "
                "fitted with ",
                Option("missing", "available"),
                ", so such blanks are to be expected. Use `mcges predict`, or fit with ",
                Option("missing", "category"),
                " or with ",
                Option("method", "NB"),
                " to get a model that exports.",
            )

    def neighbours(self, feature: int) -> list[int]:
        """The other features that must be seen for this one to be summed out."""
        return _neighbours(self.marginals[feature])

    def needed(self, scored: Iterable[int]) -> list[int]:
        """The features to read: those that are `scored`, and those that summing out depends on."""
        return sorted({*scored, *(x for each in self.marginals for x in self.neighbours(each))})

    def notes(self, schema: Schema, nothing: str) -> list[str]:
        """`nothing` is the format's word for no answer."""
        notes = []
        if self.lost:
            names = listed((shown(schema.names[x]) for x in self.lost), last=" or ")
            notes.append(
                f"A row gets {nothing} if it has a value that training never saw, or a blank where "
                f"training had none, in {names}."
            )
        if any(map(self.neighbours, self.marginals)):
            notes.append(f"A row with unseen values in two linked columns gets {nothing}.")
        return notes


def can_be_unseen(schema: Schema, feature: int) -> bool:
    """False if every cell has a state: in a number or a date's part, with a missing state."""
    column = schema.columns[feature]
    return not ((column.is_numeric or column.part) and column.has_missing)


def _neighbours(marginals: list[MarginalTable]) -> list[int]:
    return features_of([link for marginal in marginals for link in marginal.links])


def _marginal_table(feature: int, tables: list[ScoreTable], schema: Schema) -> MarginalTable:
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
    return _worked_out(own, links[0]) if len(links) == 1 else MarginalTable(own, links)


def _by_band(joint: ScoreTable, states: np.ndarray) -> ScoreTable:
    *others, own = joint.groups or ()
    return ScoreTable(joint.features[:-1], joint.values.take(own[states], axis=-2), tuple(others))


def _worked_out(own: np.ndarray, link: ScoreTable) -> MarginalTable:
    """With a single link, the sum is itself a table, and a smaller one."""
    summed = np.logaddexp.reduce(own + link.values, axis=-2, keepdims=True)
    nothing = np.zeros_like(own[:1])
    is_nothing = np.abs(summed).max() < NOISE
    return MarginalTable(
        nothing, [] if is_nothing else [ScoreTable(link.features, summed, link.groups)]
    )


def _is_tame(marginal: MarginalTable) -> bool:
    reach = np.abs(marginal.own).max() + sum(np.abs(link.values).max() for link in marginal.links)
    return bool(reach < LARGEST_EXPONENT)
