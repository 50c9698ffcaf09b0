"""A network's log-joint as a sum of terms, with unseen values summed out exactly."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcges.errors import InputError, Option
from mcges.model.family import Factor
from mcges.model.schema import Schema
from mcges.tables.encoding.column import UNSEEN

MAX_JOINT_STATES = 1_000_000  # of the unseen features that one step must hold together
BATCH_CELLS = 4_000_000


class TooTangledError(InputError):
    """The unseen features cannot be summed out within the limit."""


@dataclass(frozen=True, eq=False)
class Term:
    """One family, or several that the unseen features in `hidden` tie together."""

    families: tuple[Factor, ...]
    hidden: tuple[int, ...]
    rows: np.ndarray | slice
    log_probs: np.ndarray
    """For each of `rows`, a column per class, or one column if the class plays no part."""


def terms_of(
    families: Sequence[Factor], schema: Schema, codes: np.ndarray, *, whole_joint: bool = False
) -> Iterator[Term]:
    """Terms that add up to log P(c, x). Those without the class need `whole_joint`."""
    unseen = codes == UNSEEN
    any_unseen = bool(unseen.any())

    def matters(family: Factor) -> bool:
        return whole_joint or schema.class_node in (family.child, *family.parents)

    for family in filter(matters, families):
        touched = unseen[_features(family, schema)].any(axis=0) if any_unseen else None
        if touched is None or not touched.any():
            yield Term((family,), (), slice(None), family.log_probs(codes))
        else:
            rows = np.flatnonzero(~touched)
            yield Term((family,), (), rows, family.log_probs(codes)[rows])
    if any_unseen:
        from mcges.model.components import rows_by_component  # SciPy is slow to import

        for (members, hidden), rows in rows_by_component(families, unseen).items():
            tied = tuple(families[member] for member in members)
            if any(map(matters, tied)):
                yield Term(tied, hidden, rows, _summed_out(tied, hidden, schema, codes, rows))


def _summed_out(
    families: Sequence[Factor],
    hidden: Sequence[int],
    schema: Schema,
    codes: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """Variable elimination, in batches of rows that bound the memory."""
    scopes = [{*_features(family, schema)} & {*hidden} for family in families]
    order, widest = _elimination_order(scopes, schema)
    batch = max(1, BATCH_CELLS // (widest * max(len(schema.classes), len(codes))))
    sums = []
    for start in range(0, len(rows), batch):
        some = codes[:, rows[start : start + batch]]
        tables = [
            (sorted(scope), _over_hidden(family, sorted(scope), schema, some))
            for family, scope in zip(families, scopes, strict=True)
        ]
        for node in order:
            tables = _eliminate(node, tables, schema)
        sums.append(sum(table for _, table in tables))
    return np.concatenate(sums)


def _elimination_order(scopes: list[set[int]], schema: Schema) -> tuple[list[int], int]:
    """Greedily the feature that joins the fewest states, and the most that any step joins."""

    def joined(node: int) -> set[int]:
        return set().union(*(scope for scope in scopes if node in scope))

    def n_states(node: int) -> int:
        return math.prod(schema.sizes[other] for other in joined(node))

    order, widest = [], 1
    while left := sorted(set().union(*scopes)):
        node = min(left, key=n_states)
        widest = max(widest, n_states(node))
        if widest > MAX_JOINT_STATES:
            names = ", ".join(repr(schema.names[other]) for other in sorted(joined(node)))
            raise TooTangledError(
                f"A row has unseen or missing values in {names} at once. Summing them out takes "
                f"{widest:,} combinations, and the limit is {MAX_JOINT_STATES:,}. "
                "Fill in some of them, or fit with a lower ",
                Option("max_parents"),
                ".",
            )
        scopes = [joined(node) - {node}, *(scope for scope in scopes if node not in scope)]
        order.append(node)
    return order, widest


def _over_hidden(family: Factor, scope: list[int], schema: Schema, codes: np.ndarray) -> np.ndarray:
    """The family's log-probabilities, with axes: each node of `scope`, row, class."""
    shape = [schema.sizes[node] for node in scope]
    n_rows, features = codes.shape[1], _features(family, schema)
    expanded = np.empty((len(codes), math.prod(shape) * n_rows), np.int32)  # mostly never touched
    expanded[features] = np.tile(codes[features], math.prod(shape))
    expanded[scope] = np.indices(shape).reshape(len(scope), -1).repeat(n_rows, axis=1)
    table = family.log_probs(expanded).reshape(*shape, n_rows, -1)
    if family.child not in (*scope, schema.class_node):
        table[..., codes[family.child] == UNSEEN, :] = 0  # an unseen leaf sums to one
    return table


def _eliminate(
    node: int, tables: list[tuple[list[int], np.ndarray]], schema: Schema
) -> list[tuple[list[int], np.ndarray]]:
    holding = [(scope, table) for scope, table in tables if node in scope]
    union = sorted({other for scope, _ in holding for other in scope})
    product = sum(
        table.reshape(*(schema.sizes[o] if o in scope else 1 for o in union), *table.shape[-2:])
        for scope, table in holding
    )
    summed = ([other for other in union if other != node], _log_sum(product, union.index(node)))
    return [summed, *((scope, table) for scope, table in tables if node not in scope)]


def _log_sum(logs: Any, axis: int) -> np.ndarray:
    """For finite logarithms. SciPy's `logsumexp` takes several times as long on small arrays."""
    largest = logs.max(axis, keepdims=True)
    return np.log(np.exp(logs - largest).sum(axis)) + largest.squeeze(axis)


def _features(family: Factor, schema: Schema) -> list[int]:
    return [node for node in (*family.parents, family.child) if node != schema.class_node]
