"""For each of a model's columns, the expression that takes a cell to its state."""

from collections.abc import Iterable, Sequence

from mcges.exports.cells.expression import Expression, Source
from mcges.exports.cells.numbers import number_state
from mcges.exports.cells.values import value_state
from mcges.tables.encoding.column import Column
from mcges.tables.encoding.date_parts import source_nodes


def states_of(
    columns: Sequence[Column], wanted: Iterable[int], source: Source
) -> dict[int, Expression]:
    """By node, an expression for the state that `predict` would find, `UNSEEN` or `UNREADABLE`.

    That of a date's part reads the date's own cell.
    """
    read = [columns[node] for node in source_nodes(columns)]
    return {
        node: number_state(read[node], source, columns[node])
        if read[node].is_numeric
        else value_state(columns[node], source)
        for node in wanted
    }
