"""A model as the exports see it: for each of its networks, a sum of dense tables."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mcges.errors import InputError, Option
from mcges.model.base import Model, Schema
from mcges.model.lookup import Lookup

MOST_NUMBERS = 20_000_000  # in all of a model's tables


@dataclass(frozen=True, eq=False)
class Sum:
    """One network. Every table is dense, and has `groups` and a column for each class."""

    terms: list[Lookup]
    """Their sum is each class's score if nothing is unseen. P(c | x) is proportional to the
    exponential of that score, added up over the networks."""
    potentials: list[Lookup]
    """The same, with the tables that only summing out needs."""


def sums_of(model: Model, export: str) -> list[Sum]:
    """`export` names what is being made, for a refusal."""
    networks, schema = model.networks(), model.schema
    if not networks:
        raise refusal(export, model.why_no_network)
    sums, n_numbers = [], 0
    for weight, network in networks:
        base = Lookup((), np.log([weight]))
        potentials = _dense([base, *network.potentials()], schema, export)
        # Networks differ in P(x) too, so an average needs each one's whole joint.
        terms = (
            _dense([base, *network.lookups()], schema, export) if len(networks) == 1 else potentials
        )
        sums.append(Sum(terms, potentials))
        if (n_numbers := n_numbers + sum(t.values.size for t in potentials)) > MOST_NUMBERS:
            raise too_large(export, "numbers", MOST_NUMBERS)
    return sums


def refusal(export: str, reason: str) -> InputError:
    return InputError(
        f"{export[0].upper()}{export[1:]} needs a sum of tables, and {reason}. Fit with ",
        Option("method", "MGD"),
        " to get a model that exports.",
    )


def too_large(export: str, things: str, limit: int) -> InputError:
    return InputError(
        f"As {export}, this model would have more than the limit of {limit:,} {things}. Fit with ",
        Option("method", "MGD"),
        ", with fewer features, or with a lower ",
        Option("max_parents"),
        ".",
    )


def intercept_of(tables: Iterable[Lookup]) -> np.ndarray:
    return np.sum([table.values for table in tables if not table.features], axis=0)


def common_bands(feature: int, tables: Iterable[Lookup], n_states: int) -> np.ndarray:
    """A band for each of a feature's states, shared by those that all the tables treat alike."""
    bands = np.zeros(n_states, np.intp)
    for table in tables:
        if feature in table.features:
            own = groups_of(table, feature, n_states)
            bands = np.unique(bands * n_states + own, return_inverse=True)[1]
    return bands


def groups_of(table: Lookup, feature: int, n_states: int) -> np.ndarray:
    """Each state's position on the feature's axis."""
    if table.groups is None:
        return np.arange(n_states)
    return table.groups[table.features.index(feature)]


def first_states(bands: np.ndarray) -> np.ndarray:
    """The first state in each band, which can stand for the others."""
    return np.unique(bands, return_index=True)[1]


def tabulated(tables: Sequence[Lookup], features: Sequence[int], schema: Schema) -> Lookup:
    """The sum of tables as one, with an axis for each of `features`."""
    groups = tuple(common_bands(node, tables, schema.sizes[node]) for node in features)
    grid = np.meshgrid(*map(first_states, groups), indexing="ij", copy=False)
    codes = np.zeros((max(features) + 1, grid[0].size), np.int32)  # mostly never touched
    for feature, states in zip(features, grid, strict=True):
        codes[feature] = states.ravel()
    values = np.zeros((grid[0].size, len(schema.classes)))
    for table in tables:
        values += table.at(codes)
    return Lookup(tuple(features), values.reshape(*grid[0].shape, -1), groups)


def _dense(lookups: Sequence[Lookup], schema: Schema, export: str) -> list[Lookup]:
    """A counted family's sparse numerator and denominator become one table again."""
    parts: list[list[Lookup]] = []
    for lookup in lookups:
        above = parts[-1][-1] if parts and len(parts[-1]) == 1 else lookup
        if above.cells is not None and lookup.features == above.features[:-1]:
            parts[-1].append(lookup)
        else:
            parts.append([lookup])
    n_cells = sum(math.prod(_shape(tables[0], schema)) for tables in parts)
    if n_cells * len(schema.classes) > MOST_NUMBERS:
        raise too_large(export, "numbers", MOST_NUMBERS)
    return [_in_full(tables, schema) for tables in parts]


def _shape(table: Lookup, schema: Schema) -> Sequence[int]:
    is_dense = table.cells is None
    return table.values.shape[:-1] if is_dense else [schema.sizes[x] for x in table.features]


def _in_full(tables: list[Lookup], schema: Schema) -> Lookup:
    first, shape = tables[0], _shape(tables[0], schema)
    if first.cells is not None:
        return tabulated(tables, first.features, schema)
    values = np.broadcast_to(first.values, (*shape, len(schema.classes)))
    return Lookup(first.features, values, first.groups or tuple(map(np.arange, shape)))
