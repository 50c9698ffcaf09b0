"""The moves of the paper's two searches, in a form that kernels can list and apply."""

from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.ges.operators import (
    Candidates,
    dag_inserts,
    deletes,
    inserts,
    toggle_in_class,
    toggle_in_dag,
)
from mcges.graph.constraints import Constraints


class Space(NamedTuple):
    """Equivalence classes of MC-DAGs, or else the DAGs themselves, within a user's constraints."""

    over_classes: bool
    required: np.ndarray
    forbidden: np.ndarray
    one_way: np.ndarray
    max_parents: int

    @classmethod
    def within(cls, constraints: Constraints, over_classes: bool) -> "Space":
        arcs = (constraints.required, constraints.forbidden, constraints.one_way)
        return cls(over_classes, *arcs, int(constraints.max_parents))


@kernel
def list_moves(space: Space, adding: bool, graph: np.ndarray) -> Candidates:
    if not adding:
        return deletes(graph, space.required)
    if space.over_classes:
        return inserts(graph, space.forbidden, space.max_parents)
    return dag_inserts(graph, space.forbidden, space.max_parents)


@kernel
def apply_move(space: Space, graph: np.ndarray, x: int, y: int, family: np.ndarray) -> np.ndarray:
    if space.over_classes:
        return toggle_in_class(graph, x, y, family, space.one_way)
    return toggle_in_dag(graph, x, y)
