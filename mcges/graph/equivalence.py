"""Equivalence classes of DAGs, and the independence statements that a graph implies.

A graph is a square Boolean matrix. `graph[x, y]` alone is the arc x -> y; with `graph[y, x]` it is
the undirected edge x - y.
"""

import numpy as np

from mcges.compiled import kernel
from mcges.graph.bitsets import flip, holds, lean_kernel, spread

SCRATCH_ROWS = 4


def complete(dag: np.ndarray) -> np.ndarray:
    """The CPDAG of the DAG's equivalence class."""
    return complete_pinned(np.ascontiguousarray(dag, bool), np.zeros(len(dag), bool))


def extend(cpdag: np.ndarray) -> np.ndarray:
    """The member DAG that puts the last node, the class, first. It depends on the CPDAG alone."""
    return member_dag(np.ascontiguousarray(cpdag, bool), np.zeros(len(cpdag), bool), -1)


@kernel
def _topological_order(dag: np.ndarray) -> np.ndarray:
    """Parents before children."""
    n = len(dag)
    n_parents = np.zeros(n, np.int64)
    for x in range(n):
        for y in range(n):
            n_parents[y] += dag[x, y]
    order = np.empty(n, np.int64)
    n_done = n_found = 0
    for y in range(n):
        if n_parents[y] == 0:
            order[n_found] = y
            n_found += 1
    while n_done < n_found:
        x = order[n_done]
        n_done += 1
        for y in range(n):
            if dag[x, y]:
                n_parents[y] -= 1
                if n_parents[y] == 0:
                    order[n_found] = y
                    n_found += 1
    return order


@kernel
def complete_pinned(dag: np.ndarray, pinned: np.ndarray) -> np.ndarray:
    """Chickering's (1995) labelling of compelled arcs. Arcs at a pinned node stay directed.

    A pinned node acts as if it had a parent of its own, so the result is still a chain graph with
    chordal components, and the operators hold on it (Hauser and Bühlmann 2012).
    """
    n = len(dag)
    cpdag = dag.copy()
    order = _topological_order(dag)
    for position, y in enumerate(order):
        x = -1  # y's last parent
        for earlier in range(position - 1, -1, -1):
            if dag[order[earlier], y]:
                x = order[earlier]
                break
        if x < 0 or pinned[x] or pinned[y]:
            continue
        all_compelled = False
        for w in range(n):
            if dag[w, y]:
                all_compelled |= w != x and not dag[w, x]
            else:
                all_compelled |= dag[w, x] and not cpdag[x, w]
        if not all_compelled:
            for w in range(n):
                if dag[w, y] and (w == x or cpdag[x, w]):
                    cpdag[y, w] = True
    return cpdag


@kernel
def member_dag(cpdag: np.ndarray, parents: np.ndarray, child: int) -> np.ndarray:
    """A member with the class first, in which `child` has just `parents`.

    Orienting each chordal component by maximum cardinality search adds no v-structure, and that
    search may begin with any clique: here the child's neighbours among `parents`, then the child.
    """
    n = len(cpdag)
    priority = np.zeros(n, np.int64)
    for node in range(n):
        priority[node] = 3 if node == n - 1 else 2 if parents[node] else 1 if node == child else 0
    dag = cpdag.copy()
    for _ in range(n):
        x = 0
        for node in range(n):
            if priority[node] > priority[x]:
                x = node
        priority[x] = -1
        for y in range(n):
            if dag[x, y] and dag[y, x]:
                dag[y, x] = False
                priority[y] += 4  # a visited neighbour outweighs any preference
    return dag


@lean_kernel
def first_broken(statements: np.ndarray, parents: np.ndarray, scratch: np.ndarray) -> int:
    """The number of the first d-separation that does not hold, or -1."""
    for at in range(len(statements)):
        if _connected(statements[at, 0], statements[at, 1], statements[at, 2], parents, scratch):
            return at
    return -1


@kernel(_nrt=False)  # not inlined: most priors state no independence
def _connected(
    x: np.ndarray, y: np.ndarray, given: np.ndarray, parents: np.ndarray, scratch: np.ndarray
) -> bool:
    """Is there a path from x to y, outside `given`, in the moral graph of their ancestors?

    This is d-connection, by Lauritzen, Dawid, Larsen and Leimer (1990).
    """
    ancestors, reached, family, nothing = scratch[0], scratch[1], scratch[2], scratch[3]
    for w in range(len(x)):
        ancestors[w], reached[w], nothing[w] = x[w] | y[w] | given[w], x[w], 0
    spread(parents, ancestors, nothing, family)
    growing = True
    while growing:
        growing = False
        for node in range(len(parents)):
            if holds(ancestors, node):
                for w in range(len(x)):
                    family[w] = parents[node, w]
                flip(family, node)
                growing |= _absorb(reached, family, given)
    return _meet(reached, y)


@lean_kernel
def _absorb(reached: np.ndarray, clique: np.ndarray, given: np.ndarray) -> bool:
    grew = False
    if _meet(reached, clique):
        for w in range(len(reached)):
            grew |= clique[w] & ~given[w] & ~reached[w] != 0
            reached[w] |= clique[w] & ~given[w]
    return grew


@lean_kernel
def _meet(first: np.ndarray, second: np.ndarray) -> bool:
    shared = False
    for w in range(len(first)):
        shared |= first[w] & second[w] != 0
    return shared
