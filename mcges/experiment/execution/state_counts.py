"""The states that a fitted estimator's search visited, for the claims that ask about them."""

import numpy as np

from mcges.ges.estimator import MCDagSearchClassifier
from mcges.ges.operators import Move
from mcges.ges.states import count_new_states
from mcges.model.estimator import BaseClassifier


def count_states(estimator: BaseClassifier, names: list[str]) -> tuple[int, ...] | None:
    """New equivalence classes per move, or None for a learner that is not one of the paper's."""
    if not isinstance(estimator, MCDagSearchClassifier):
        return None
    moves = [
        Move(
            names.index(move["parent"]),
            names.index(move["child"]),
            np.isin(names, move["family"]),
            move["score"],
        )
        for move in estimator.moves_
    ]
    return tuple(count_new_states(*estimator.space_and_start(names), moves))
