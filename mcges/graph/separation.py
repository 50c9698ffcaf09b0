"""Testing independence statements against a graph."""

import numpy as np

from mcges.compiled import kernel
from mcges.graph.bitsets import flip, holds, lean_kernel, spread

SCRATCH_ROWS = 4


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
