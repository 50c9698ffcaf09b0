"""How many distinct equivalence classes a search scored, found by replaying its moves.

A search counts operators, and two of those can reach one class: X -> Y and Y -> X, for a start.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from mcges.ges import operators as families
from mcges.ges.greedy import Move
from mcges.ges.operators import Candidates
from mcges.graph.constraints import Constraints
from mcges.graph.equivalence import complete


def states_of_equivalence_search(
    start: np.ndarray, moves: Iterable[Move], constraints: Constraints
) -> list[int]:
    """For each move, the classes scored in choosing it that no earlier step had scored."""

    def steps() -> Iterator[set[bytes]]:
        cpdag, free = families.class_of(start, constraints.one_way), np.zeros_like(start)
        for x, y, family, _ in moves:
            if family[x]:
                offered = families.deletes(cpdag, constraints.required)
            else:
                offered = families.inserts(cpdag, constraints.forbidden, constraints.max_parents)
            yield {
                families.toggle_in_class(cpdag, *op, free).tobytes() for op in _operators(offered)
            }
            cpdag = families.toggle_in_class(cpdag, x, y, family, constraints.one_way)

    return _count_new(start, steps())


def states_of_hill_climb(
    start: np.ndarray, moves: Iterable[Move], constraints: Constraints
) -> list[int]:
    """The same for a search among DAGs, where equivalent DAGs count once."""

    def steps() -> Iterator[set[bytes]]:
        dag = start
        for move in moves:
            offered = families.dag_inserts(dag, constraints.forbidden, constraints.max_parents)
            reached = (families.toggle_in_dag(dag, x, y) for x, y, _ in _operators(offered))
            yield {complete(other).tobytes() for other in reached}
            dag = families.toggle_in_dag(dag, move.x, move.y)

    return _count_new(start, steps())


def _operators(offered: Candidates) -> Iterator[tuple[int, int, np.ndarray]]:
    for f, x in np.argwhere(offered.toggles).tolist():
        yield x, offered.children.item(f), offered.parents[f]


def _count_new(start: np.ndarray, steps: Iterable[set[bytes]]) -> list[int]:
    seen, counts = {complete(start).tobytes()}, []
    for reached in steps:
        counts.append(len(reached - seen))
        seen |= reached
    return counts
