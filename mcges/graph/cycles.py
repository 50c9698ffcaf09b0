"""The one test of whether arcs form a cycle."""

from collections.abc import Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

import numpy as np

Node = TypeVar("Node", bound=Hashable)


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
    return not find_cycle(parent_lists(arcs))
