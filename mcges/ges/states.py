"""How many distinct equivalence classes a search scored (section 6), by replaying its moves.

A search counts operators, and two of those can reach one class: X -> Y and Y -> X, for a start.
"""

from collections.abc import Iterable

import numpy as np

from mcges.ges.operators import MCDagSpace, Move
from mcges.graph.equivalence import complete


def count_new_states(space: MCDagSpace, start: np.ndarray, moves: Iterable[Move]) -> list[int]:
    """For each move, the classes scored in choosing it that no earlier step had scored."""
    to_whole_class = space._replace(of_cpdags=True, one_way=np.zeros_like(start))
    state, seen, counts = space.state_of(start), {complete(start).tobytes()}, []
    for move in moves:
        children, parents, toggles = space.operators(state, inserting=not move.family[move.x])
        reached = {
            to_whole_class.apply(state, x, children.item(f), parents[f]).tobytes()
            for f, x in np.argwhere(toggles).tolist()
        }
        counts.append(len(reached - seen))
        seen |= reached
        state = space.apply(state, move.x, move.y, move.family)
    return counts
