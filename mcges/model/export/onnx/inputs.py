"""The part of an ONNX graph that turns raw columns into states."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcges.model.export.cells.expression import UNREADABLE, Expression, in_order
from mcges.model.export.cells.source import Source
from mcges.model.export.cells.states import states_of
from mcges.model.export.onnx.graph import INT64, Graph
from mcges.model.export.onnx.operators import operators
from mcges.tables.encoding.column import UNSEEN, Column


class Finding(NamedTuple):
    """Values of the graph, with an entry for each row."""

    state: str
    """`UNSEEN` is -1, which looks up a table's last entry. So does an unreadable cell."""
    is_unseen: str
    is_unreadable: str


def read_columns(
    graph: Graph, columns: Sequence[Column], names: Mapping[int, str], doubles: bool
) -> dict[int, Finding]:
    """`names` are those of the inputs, by node. Each is text, but for numbers with `doubles`."""
    inputs = {
        node: graph.input(name, np.float64 if doubles and columns[node].is_numeric else object)
        for node, name in names.items()
    }
    states = states_of(columns, names, Source(stores_numbers=doubles, is_fed_by_pandas=True))
    values, findings = _Values(graph, inputs, states), {}
    for node, expression in states.items():
        state = graph("Cast", values.of(expression, [node]), to=INT64)
        tests = graph("Less", state, 0), graph("Equal", state, UNREADABLE)
        findings[node] = Finding(graph("Max", state, UNSEEN), *tests)
    return findings


class _Values:
    """Works out each part of the expressions once, on all the columns that share it."""

    def __init__(
        self, graph: Graph, inputs: Mapping[int, str], states: Mapping[int, Expression]
    ) -> None:
        self._graph, self._operators = graph, operators(graph)
        self._nodes: dict[Expression, list[int]] = defaultdict(list)
        for node, state in states.items():
            for part in in_order([state]):
                self._nodes[part].append(node)
        self._values: dict[Expression, str] = {}
        for part, nodes in self._nodes.items():
            if part.arguments:
                self._values[part] = self._operators[part.operator](*self._arguments(part, nodes))
            else:
                self._values[part] = graph("Concat", *(inputs[node] for node in nodes), axis=0)

    def of(self, part: Expression, nodes: list[int]) -> str:
        """Its value for these columns only."""
        graph, all_nodes = self._graph, self._nodes[part]
        if nodes == all_nodes:
            return self._values[part]
        # By each cell's place: onnxruntime copies only the first text of a row that it gathers.
        values = self._values[part]
        places = graph("Reshape", graph("Range", 0, graph("Size", values), 1), [len(all_nodes), -1])
        chosen = graph("Gather", places, list(map(all_nodes.index, nodes)))
        return graph("Gather", values, graph("Reshape", chosen, [-1]))

    def _arguments(self, part: Expression, nodes: list[int]) -> list[Any]:
        absent = np.array([""], object) if part.kind == "text" else np.nan
        return [
            self.of(each, nodes)
            if isinstance(each, Expression)
            else absent
            if each is None
            else each
            for each in part.arguments
        ]
