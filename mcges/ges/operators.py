"""The families that a node can have across a class, and the operators that change one.

A *family* is a node's set of parents in some member MC-DAG: its compelled parents plus a clique of
its undirected neighbours. Every operator toggles one node X in one family of Y:

- Insert(X, Y, T) adds X to Pa(Y) + NA + T.
- Delete(X, Y, H) takes X from Pa(Y) + (NA - H) + X.
- Post-Delete, where X is the class, takes all the other parents with it.

Asking that the family hold the class corrects the paper's Proposition 8, and counting NA among
the parents corrects its section 5 and Definition 10. The class is the last node.
"""

from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.errors import InputError
from mcges.graph.equivalence import complete_pinned, member_dag

MAX_OPERATORS = 100_000_000  # in one step, as families times nodes
_TOO_MANY = (
    f"One step of the search would weigh over {MAX_OPERATORS:,} operators. "
    "Lower max_parents or patience, or use fewer features."
)


class Candidates(NamedTuple):
    """A step's operators, by family. `toggles[f, x]` offers to add x to family f, or remove it."""

    children: np.ndarray
    parents: np.ndarray
    toggles: np.ndarray


@kernel
def class_families(cpdag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature, ascending, with each of its families. A cheap first pass counts them."""
    n = len(cpdag)
    children, parents = np.empty(0, np.int64), np.empty((0, n), np.bool_)
    family = np.empty(n, np.bool_)
    neighbours, clique = np.empty(n, np.int64), np.empty(n, np.int64)
    for filling in (False, True):
        n_found = 0
        for y in range(n - 1):
            n_neighbours = 0
            for z in range(n):
                family[z] = cpdag[z, y] and not cpdag[y, z]
                if cpdag[z, y] and cpdag[y, z] and z < n - 1:
                    neighbours[n_neighbours] = z
                    n_neighbours += 1
            family[n - 1] = cpdag[n - 1, y]  # with the class first, its neighbours are its children
            size, following = 0, 0
            while size >= 0:
                if filling:
                    children[n_found] = y
                    for z in range(n):
                        parents[n_found, z] = family[z]
                n_found += 1
                if n_found * n > MAX_OPERATORS:  # a clique of k nodes has 2**k cliques within
                    raise InputError(_TOO_MANY)
                size, following = _next_clique(
                    cpdag, neighbours[:n_neighbours], clique, size, following, family
                )
        if not filling:
            children, parents = np.empty(n_found, np.int64), np.empty((n_found, n), np.bool_)
    return children, parents


@kernel
def _next_clique(
    cpdag: np.ndarray,
    neighbours: np.ndarray,
    clique: np.ndarray,
    size: int,
    following: int,
    family: np.ndarray,
) -> tuple[int, int]:
    """Step depth first through the cliques, never through all subsets. Size -1 ends the walk."""
    while size > 0 or following < len(neighbours):
        if following == len(neighbours):
            size -= 1
            family[neighbours[clique[size]]] = False
            following = clique[size] + 1
            continue
        z, joins = neighbours[following], True
        for member in clique[:size]:
            joins &= cpdag[z, neighbours[member]] or cpdag[neighbours[member], z]
        if joins:
            clique[size], family[z] = following, True
            return size + 1, following + 1
        following += 1
    return -1, 0


@kernel
def insertable(
    graph: np.ndarray,
    children: np.ndarray,
    parents: np.ndarray,
    forbidden: np.ndarray,
    max_parents: int,
) -> np.ndarray:
    """Chickering's (2002) Theorem 15, within the MC-DAG space. `graph` is a CPDAG or a DAG."""
    n = len(graph)
    toggles = np.zeros((len(children), n), np.bool_)
    reached, pending = np.empty(n, np.bool_), np.empty(n, np.int64)
    for f, y in enumerate(children):
        family = parents[f]
        if not family[n - 1]:
            toggles[f, n - 1] = not forbidden[n - 1, y]
            continue
        n_parents = 0
        for x in range(n - 1):
            n_parents += family[x]
        if n_parents >= max_parents:
            continue
        _reach_around(graph, y, family, reached, pending)
        for x in range(n - 1):
            # A neighbour in NA that the family lacks is a path to X, so NA is in every family left.
            toggles[f, x] = not (reached[x] or graph[x, y] or forbidden[x, y])
    return toggles


@kernel
def _reach_around(
    graph: np.ndarray, y: int, blocked: np.ndarray, reached: np.ndarray, pending: np.ndarray
) -> None:
    """Mark where the semi-directed paths from y lead without passing a blocked node."""
    for z in range(len(graph)):
        reached[z] = z == y
    pending[0], n_pending = y, 1
    while n_pending:
        n_pending -= 1
        w = pending[n_pending]
        for z in range(len(graph)):
            if graph[w, z] and not reached[z] and not blocked[z]:
                reached[z] = True
                pending[n_pending] = z
                n_pending += 1


@kernel
def inserts(cpdag: np.ndarray, forbidden: np.ndarray, max_parents: int) -> Candidates:
    children, parents = class_families(cpdag)
    return Candidates(
        children, parents, insertable(cpdag, children, parents, forbidden, max_parents)
    )


@kernel
def deletes(cpdag: np.ndarray, required: np.ndarray) -> Candidates:
    """Any parent can leave any family (Chickering 2002, Theorem 17)."""
    children, parents = class_families(cpdag)
    toggles = parents.copy()
    for f, y in enumerate(children):
        for x in range(len(cpdag)):
            toggles[f, x] &= not required[x, y]
    return Candidates(children, parents, toggles)


@kernel
def dag_inserts(dag: np.ndarray, forbidden: np.ndarray, max_parents: int) -> Candidates:
    """The arcs that can be added to this one DAG."""
    n = len(dag)
    children, parents = np.empty(n - 1, np.int64), np.empty((n - 1, n), np.bool_)
    for y in range(n - 1):
        children[y] = y
        for x in range(n):
            parents[y, x] = dag[x, y]
    return Candidates(children, parents, insertable(dag, children, parents, forbidden, max_parents))


@kernel
def toggle_in_dag(dag: np.ndarray, x: int, y: int) -> np.ndarray:
    edited = dag.copy()
    edited[x, y] = not dag[x, y]
    if x == len(dag) - 1 and dag[x, y]:
        for z in range(len(dag)):  # Post-Delete
            edited[z, y] = False
    return edited


@kernel
def toggle_in_class(
    cpdag: np.ndarray, x: int, y: int, family: np.ndarray, one_way: np.ndarray
) -> np.ndarray:
    """Apply an operator: edit a member in which y has this family, and complete the result."""
    return class_of(toggle_in_dag(member_dag(cpdag, family, y), x, y), one_way)


@kernel
def class_of(dag: np.ndarray, one_way: np.ndarray) -> np.ndarray:
    """The DAG's class, narrowed so that no member reverses an arc marked in `one_way`."""
    pinned = np.zeros(len(dag), np.bool_)
    for x in range(len(dag)):
        for y in range(len(dag)):
            pinned[y] |= dag[x, y] & one_way[x, y]
    return complete_pinned(dag, pinned)
