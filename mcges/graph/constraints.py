"""What a user knows about the graph, checked for contradictions, and the search for cycles."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

import numpy as np

from mcges.errors import InputError
from mcges.graph.class_focused import naive_bayes_dag
from mcges.tables.encoding.training import find_node

Node = TypeVar("Node", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Constraints:
    """Matrices of arcs, [parent, child], with the class last. `required` is itself an MC-DAG."""

    required: np.ndarray
    forbidden: np.ndarray
    max_parents: int

    @property
    def one_way(self) -> np.ndarray:
        """The arcs among features that may not be reversed."""
        arcs = self.required | self.forbidden.T
        arcs[-1, :] = arcs[:, -1] = False
        return arcs

    def start(self, from_naive_bayes: bool) -> np.ndarray:
        """The smallest permitted graph, or the one nearest to naive Bayes."""
        if not from_naive_bayes:
            return self.required.copy()
        return self.required | naive_bayes_dag(len(self.required) - 1) & ~self.forbidden


def constraints_of(estimator: Any, names: Sequence[str]) -> Constraints:
    """From those arguments of `make_constraints` that the estimator has as parameters."""
    stated = make_constraints.__kwdefaults__ or {}
    return make_constraints(names, **{k: v for k, v in vars(estimator).items() if k in stated})


def make_constraints(
    names: Sequence[str],
    *,
    max_parents: int | None = None,
    required_arcs: Iterable[Any] | None = None,
    forbidden_arcs: Iterable[Any] | None = None,
    keep_features: Iterable[str | int] | None = None,
    augmented_naive_bayes: bool = False,
) -> Constraints:
    """`names` are the features', then the class's. An arc is a (parent, child) pair of them."""
    required = _arc_matrix(required_arcs, names, "required_arcs")
    forbidden = _arc_matrix(forbidden_arcs, names, "forbidden_arcs")
    constraints = Constraints(
        required, forbidden, len(names) if max_parents is None else max_parents
    )
    reasons = dict.fromkeys(range(len(names) - 1), "augmented_naive_bayes")
    reasons = reasons if augmented_naive_bayes else {}
    for name in () if keep_features is None else keep_features:
        reasons[find_node(name, names[:-1], "keep_features")] = "keep_features"
    if required.any():
        _check_required(constraints, names)
        reasons |= dict.fromkeys(np.flatnonzero(required.any(axis=0)).tolist(), "required_arcs")
    for y, setting in reasons.items():
        if forbidden[-1, y]:
            raise InputError(
                f"{setting} makes {names[y]!r} a child of the class, but forbidden_arcs holds "
                f"{_arc(names, -1, y)}. Remove one of the two."
            )
        required[-1, y] = True
    return constraints


def _arc_matrix(arcs: Iterable[Any] | None, names: Sequence[str], setting: str) -> np.ndarray:
    matrix = np.zeros((len(names),) * 2, bool)
    for arc in () if arcs is None else arcs:
        if not isinstance(arc, list | tuple | np.ndarray) or len(arc) != 2:
            raise InputError(f"{setting} must list (parent, child) pairs, and {arc!r} is not one.")
        matrix[find_node(arc[0], names, setting), find_node(arc[1], names, setting)] = True
    return matrix


def _check_required(constraints: Constraints, names: Sequence[str]) -> None:
    required = constraints.required
    for x, y in np.argwhere(required):
        if y == len(names) - 1:
            raise InputError(
                f"required_arcs holds {_arc(names, x, y)}, but the class has no parents in these "
                f"networks. Require {_arc(names, y, x)} instead."
            )
        if constraints.forbidden[x, y]:
            raise InputError(
                f"The arc {_arc(names, x, y)} is both required and forbidden. Remove it from one."
            )
        if (n_parents := required[:-1, y].sum()) > constraints.max_parents:
            raise InputError(
                f"required_arcs gives {names[y]!r} {n_parents} feature parents, but max_parents is "
                f"{constraints.max_parents}. Raise it, or require fewer arcs."
            )
    if cycle := find_cycle(parent_lists(required)):
        path = " -> ".join(repr(names[node]) for node in cycle)
        raise InputError(f"required_arcs forms the cycle {path}. Remove one arc of it.")


def _arc(names: Sequence[str], x: int, y: int) -> str:
    return f"{names[x]!r} -> {names[y]!r}"


def find_cycle(parents: Mapping[Node, Iterable[Node]]) -> list[Node]:
    """The nodes along some cycle, with the first repeated at the end. Empty if there is none."""
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def parent_lists(arcs: np.ndarray) -> dict[int, list[int]]:
    """Each node's parents in rising order, from a Boolean matrix indexed [parent, child]."""
    parents: dict[int, list[int]] = {child: [] for child in range(len(arcs))}
    for parent, child in np.argwhere(arcs).tolist():
        parents[child].append(parent)
    return parents


def is_acyclic(arcs: np.ndarray) -> bool:
    """Whether a Boolean matrix, indexed [parent, child], has no directed cycle."""
    return not find_cycle(parent_lists(arcs))
