"""The searches: over equivalence classes of MC-DAGs, over k-dependence DAGs, and over C-DAGs."""

from functools import partial

import numpy as np

from mcges.ges import operators as families
from mcges.ges.greedy import Climb, Scorer
from mcges.ges.moves import Space, apply_move, list_moves
from mcges.ges.operators import Candidates
from mcges.ges.quick_steps import take_quick_steps
from mcges.graph.class_focused import c_dag_of
from mcges.graph.constraints import Constraints
from mcges.graph.equivalence import extend
from mcges.progress import Progress, no_progress


def greedy_equivalence_search(
    scorer: Scorer,
    start: np.ndarray,
    constraints: Constraints,
    patience: int | None,
    progress: Progress = no_progress,
) -> Climb:
    """MC-DAG GES (Mihaljević et al. 2018, section 4): inserts, then deletes."""
    space = Space.within(constraints, over_classes=True)
    cpdag = families.class_of(start, space.one_way)
    climb = Climb(scorer, cpdag, extend, partial(apply_move, space), patience, progress)
    _run_phase(climb, space, adding=True)
    _run_phase(climb, space, adding=False)
    return climb


def hill_climb(
    scorer: Scorer,
    start: np.ndarray,
    constraints: Constraints,
    patience: int | None,
    progress: Progress = no_progress,
) -> Climb:
    """Add the best arc to a DAG, again and again (Keogh and Pazzani 2002)."""
    space = Space.within(constraints, over_classes=False)
    climb = Climb(scorer, start, np.asarray, partial(apply_move, space), patience, progress)
    _run_phase(climb, space, adding=True)
    return climb


def _run_phase(climb: Climb, space: Space, adding: bool) -> None:
    finished, ties = take_quick_steps(climb, space, adding)
    if not finished:
        name = "Adding arcs" if adding else "Removing arcs"
        climb.run_phase(name, partial(list_moves, space, adding), adding, ties)


def class_focused_search(
    scorer: Scorer, constraints: Constraints, progress: Progress = no_progress
) -> Climb:
    """Steepest ascent over C-DAGs from the empty graph, for a score that equivalent DAGs share."""
    empty = constraints.start(from_naive_bayes=False)
    climb = Climb(scorer, empty, np.asarray, _toggle_in_c_dag, 0, progress)
    climb.run_phase("Editing arcs", partial(_c_dag_moves, constraints=constraints), False)
    return climb


def _c_dag_moves(dag: np.ndarray, constraints: Constraints) -> Candidates:
    of_features = families.dag_inserts(dag, constraints.forbidden, constraints.max_parents)
    toggles = of_features.toggles | of_features.parents
    toggles[dag[:-1, -1]] = False  # a parent of the class has no parents
    class_parents = [dag[:, -1]]
    if not dag[:, -1].any():
        # C -> X alone is equivalent to X -> C, so a second parent may join any such X.
        class_parents += list(np.eye(len(dag), dtype=bool)[dag[-1] & (dag.sum(axis=0) == 1)])
    parents = np.array(class_parents)
    roots = np.append(~dag[-1, :-1], False)
    has_room = parents.sum(axis=1, keepdims=True) < constraints.max_parents
    return Candidates(
        np.append(of_features.children, [len(dag) - 1] * len(parents)),
        np.vstack([of_features.parents, parents]),
        np.vstack([toggles, roots & has_room | parents & dag[:, -1]]),
    )


def _toggle_in_c_dag(dag: np.ndarray, x: int, y: int, family: np.ndarray) -> np.ndarray:
    dag = dag.copy()
    dag[y, family], dag[:, y] = False, family
    dag[x, y] = not family[x]
    if dag[:, -1].sum() == 1:  # a lone parent of the class is kept as the equivalent child
        dag[-1] |= dag[:, -1]
        dag[:, -1] = False
    return c_dag_of(dag)
