"""For each of a model's columns, the expression that takes a cell to its state."""

from collections.abc import Iterable, Sequence

from mcges.exports.cells.expression import Expression, Source
from mcges.exports.cells.numbers import number_state
from mcges.exports.cells.values import value_state
from mcges.tables.encoding.column import Column


def states_of(
    columns: Sequence[Column], wanted: Iterable[int], source: Source
) -> dict[int, Expression]:
    """By node, an expression for the state that `predict` would find, `UNSEEN` or `UNREADABLE`."""
    readers = {node: number_state if columns[node].is_numeric else value_state for node in wanted}
    return {node: state_of(columns[node], source) for node, state_of in readers.items()}
