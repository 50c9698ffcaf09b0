"""Insert, Delete and Post-Delete (sections 4.2 and 4.3). The class C is the last node.

Pa(Y) are Y's compelled parents, and NA its undirected neighbours that are adjacent to X. A *family*
is Y's set of parents in some member MC-DAG: Pa(Y) plus a clique of its undirected neighbours.
Every operator toggles one node X in one family of Y:

- Insert(X, Y, T) adds X to Pa(Y) + NA + T (Definition 7).
- Delete(X, Y, H) takes X from Pa(Y) + (NA - H) + X (Definition 9).
- Post-Delete, where X is C, takes all the other parents with it (Definition 10).
"""

from typing import NamedTuple, Protocol

import numpy as np

from mcges.compiled import kernel
from mcges.errors import InputError
from mcges.graph.constraints import Constraints
from mcges.graph.equivalence import complete_pinned, extend, member_dag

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


class Move(NamedTuple):
    """`x` joined or left `family`, the parents of `y`. `score` is that of the graph after it."""

    x: int
    y: int
    family: np.ndarray
    score: float


class SearchSpace(Protocol):
    """The states that a search may visit, and the operators between them."""

    def state_of(self, dag: np.ndarray) -> np.ndarray:
        """The state that stands for this DAG, such as its CPDAG."""

    def member(self, state: np.ndarray) -> np.ndarray:
        """One DAG of the state, always the same, by which the state is scored."""

    def operators(self, state: np.ndarray, inserting: bool) -> Candidates:
        """The valid moves from this state, in the forward phase or else the backward one."""

    def apply(self, state: np.ndarray, x: int, y: int, family: np.ndarray) -> np.ndarray:
        """The state after x joins or leaves `family`, the parents of y."""


class MCDagSpace(NamedTuple):
    """The MC-DAGs within a user's constraints. A state is a CPDAG or, for hill climbing, a DAG."""

    of_cpdags: bool
    required: np.ndarray
    forbidden: np.ndarray
    one_way: np.ndarray
    max_parents: int

    @classmethod
    def within(cls, constraints: Constraints, of_cpdags: bool = True) -> "MCDagSpace":
        """The space of the graphs that meet these constraints."""
        arcs = (constraints.required, constraints.forbidden, constraints.one_way)
        return cls(of_cpdags, *arcs, int(constraints.max_parents))

    def state_of(self, dag: np.ndarray) -> np.ndarray:
        """The DAG's CPDAG or, for hill climbing, the DAG itself."""
        return class_of(dag, self.one_way) if self.of_cpdags else dag

    def member(self, state: np.ndarray) -> np.ndarray:
        """The state's member DAG that puts the class first."""
        return extend(state)

    def operators(self, state: np.ndarray, inserting: bool) -> Candidates:
        """Every valid Insert or, if not `inserting`, every valid Delete."""
        return list_operators(self, state, inserting)

    def apply(self, state: np.ndarray, x: int, y: int, family: np.ndarray) -> np.ndarray:
        """The state after x joins or leaves `family`, the parents of y."""
        return apply_operator(self, state, x, y, family)


@kernel
def list_operators(space: MCDagSpace, state: np.ndarray, inserting: bool) -> Candidates:
    """Each feature's families, with the nodes that may join each, or else leave it."""
    children, parents = class_families(state)
    toggles = np.empty(parents.shape, np.bool_)
    reached, pending = np.empty(len(state), np.bool_), np.empty(len(state), np.int64)
    for f, y in enumerate(children):
        if inserting:
            _valid_inserts(space, state, y, parents[f], toggles[f], reached, pending)
        else:
            _valid_deletes(space, y, parents[f], toggles[f])
    return Candidates(children, parents, toggles)


@kernel(_nrt=False)
def _valid_inserts(
    space: MCDagSpace,
    state: np.ndarray,
    y: int,
    family: np.ndarray,
    valid: np.ndarray,
    reached: np.ndarray,
    pending: np.ndarray,
) -> None:
    """Chickering's (2002) Theorem 15, and Proposition 8, which keeps the result an MC-DAG.

    Correction 1: Proposition 8 asks only that Y be adjacent to C. From C - Y, Insert(X, Y, {})
    would then give X - Y - C, which holds no MC-DAG. So C must be in the family, or be X.
    """
    c, n_parents = len(state) - 1, 0
    for x in range(c):
        valid[x] = False
        n_parents += family[x]
    valid[c] = not (family[c] or space.forbidden[c, y])
    if family[c] and n_parents < space.max_parents:
        _reach_around(state, y, family, reached, pending)
        for x in range(c):
            # A neighbour in NA that the family lacks is a path to X, so NA is in every family left.
            valid[x] = not (reached[x] or state[x, y] or space.forbidden[x, y])


@kernel(_nrt=False)
def _valid_deletes(space: MCDagSpace, y: int, family: np.ndarray, valid: np.ndarray) -> None:
    """Any parent can leave (Chickering's Theorem 17). No family leaves C to H (Proposition 12)."""
    for x in range(len(family)):
        valid[x] = family[x] and not space.required[x, y]


@kernel
def apply_operator(
    space: MCDagSpace, state: np.ndarray, x: int, y: int, family: np.ndarray
) -> np.ndarray:
    """Edit a member in which y has this family, and complete the result."""
    dag = member_dag(state, family, y)
    toggle(dag[:, y], x)
    return class_of(dag, space.one_way) if space.of_cpdags else dag


@kernel(_nrt=False)
def toggle(family: np.ndarray, x: int) -> None:
    """Add x to the family or take it out, with Post-Delete if it is the class that leaves.

    Correction 3: Definition 10 turns Y's undirected edges outwards, which gives its neighbours a
    new parent and changes P(c | x), against Proposition 11. Those in the family are removed.
    """
    family[x] = not family[x]
    if x == len(family) - 1 and not family[x]:
        for z in range(x):
            family[z] = False


@kernel
def class_of(dag: np.ndarray, one_way: np.ndarray) -> np.ndarray:
    """The DAG's class, narrowed so that no member reverses an arc marked in `one_way`."""
    pinned = np.zeros(len(dag), np.bool_)
    for x in range(len(dag)):
        for y in range(len(dag)):
            pinned[y] |= dag[x, y] & one_way[x, y]
    return complete_pinned(dag, pinned)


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


@kernel(_nrt=False)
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


@kernel(_nrt=False)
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
