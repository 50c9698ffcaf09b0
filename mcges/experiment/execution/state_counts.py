"""The states that a fitted estimator's search visited, for the claims that ask about them."""

import numpy as np

from mcges.ges.estimator import HillClimbKDB, MCGESClassifier
from mcges.ges.greedy import Move
from mcges.ges.states import states_of_equivalence_search, states_of_hill_climb
from mcges.graph.constraints import make_constraints
from mcges.model.estimator import BaseClassifier

_CONSTRAINTS = (
    "max_parents",
    "required_arcs",
    "forbidden_arcs",
    "keep_features",
    "augmented_naive_bayes",
)


def count_states(estimator: BaseClassifier, names: list[str]) -> tuple[int, ...] | None:
    """New equivalence classes per move, or None for a learner that is not one of the paper's."""
    counters = {MCGESClassifier: states_of_equivalence_search, HillClimbKDB: states_of_hill_climb}
    if (count := counters.get(type(estimator))) is None:
        return None
    params = estimator.get_params()
    constraints = make_constraints(names, **{k: params[k] for k in _CONSTRAINTS if k in params})
    moves = [
        Move(
            names.index(move["parent"]),
            names.index(move["child"]),
            np.isin(names, move["family"]),
            move["score"],
        )
        for move in estimator.moves_
    ]
    start = constraints.start(from_naive_bayes=params.get("start") != "empty")
    return tuple(count(start, moves, constraints))
