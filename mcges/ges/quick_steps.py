"""`Climb.run_phase` as one kernel, for steps so short that Python would cost as much as they do.

It never takes the GIL, so the runner's threads do not wait on each other. Once the work grows or
the cache is full, it hands the phase to the general loop, which shows progress and hears Ctrl-C.
"""

from typing import Any

import numpy as np

from mcges.compiled import kernel
from mcges.ges.greedy import Climb, Move
from mcges.ges.moves import Space, apply_move, list_moves
from mcges.ges.scoring.cache import Slots, assign_slots
from mcges.ges.scoring.candidate import Objective, Workspace, current_loss
from mcges.ges.scoring.choice import choose_among
from mcges.ges.scoring.cross_validated import CrossValidatedScorer
from mcges.ges.scoring.ranking import Ranking, change_network, rank_rows
from mcges.ges.scoring.sample import Sample
from mcges.ges.scoring.scan import scan
from mcges.graph.equivalence import member_dag

WORK_QUOTA = 1e9  # candidates times rows times classes: under a second for accuracy
MAX_MOVES = 200


def take_quick_steps(climb: Climb, space: Space, adding: bool) -> tuple[bool, int]:
    """Advance the climb. Returns whether the phase is over, and its ties in a row so far."""
    scorer = climb.scorer
    if not isinstance(scorer, CrossValidatedScorer) or len(scorer.workspaces) > 1:
        return False, 0
    joint = scorer.joint
    arcs, losses = np.empty((MAX_MOVES, 2), np.int64), np.full(MAX_MOVES + 1, scorer.loss)
    families = np.empty((MAX_MOVES, len(climb.dag)), bool)
    patience = MAX_MOVES if climb.patience is None else min(int(climb.patience), MAX_MOVES)
    climb.graph, joint.dag, scorer.cache.slots, n_moves, n_candidates, ties, finished = _steps(
        *(joint.sample, scorer.objective, scorer.ranking, scorer.workspaces[0], scorer.stakes),
        *(joint.log_joint, scorer.cache.slots, space, adding, patience, WORK_QUOTA),
        *(climb.graph, joint.dag, arcs, families, losses),
    )
    scores = scorer.score_of(losses[: n_moves + 1]).tolist()
    taken = zip(arcs[:n_moves].tolist(), families, scores[1:], strict=False)
    climb.moves += [Move(x, y, family, score) for (x, y), family, score in taken]
    climb.n_candidates += n_candidates
    climb.dag, climb.score, scorer.loss = joint.dag, scores[-1], losses.item(n_moves)
    return finished, ties


@kernel
def _steps(
    sample: Sample,
    objective: Objective,
    ranking: Ranking,
    work: Workspace,
    stakes: np.ndarray,
    log_joint: np.ndarray,
    slots: Slots,
    space: Space,
    adding: bool,
    patience: int,
    quota: float,
    graph: np.ndarray,
    dag: np.ndarray,
    arcs: np.ndarray,
    families: np.ndarray,
    losses: np.ndarray,
) -> tuple[Any, ...]:
    """Records each move in `arcs` and `families`, and the loss after it in `losses[1:]`."""
    n_moves = n_candidates = ties = np.int64(0)
    finished, zero, one = False, np.int64(0), np.int64(1)  # a literal would compile callees anew
    while n_moves < len(arcs):
        loss = losses[n_moves]
        finished = adding and loss <= objective.tolerance
        if finished:
            break
        children, parents, toggles = list_moves(space, adding, graph)
        n_offered = _count(toggles)
        slots = assign_slots(sample, slots, children, parents, toggles)
        if slots.unplaced or (n_candidates + n_offered) * log_joint.size > quota:
            break
        n_candidates += n_offered
        scores = np.empty(toggles.shape)
        scan(
            sample,
            objective,
            ranking,
            children,
            parents,
            toggles,
            slots,
            work,
            zero,
            one,
            loss,
            scores,
        )
        f, x, score = choose_among(children, parents, toggles, scores, -loss, objective.tolerance)
        ties = ties + 1 if score <= objective.tolerance - loss else zero
        finished = bool(f < 0 or ties > patience)
        if finished:
            break
        arcs[n_moves, 0], arcs[n_moves, 1] = x, children[f]
        for z in range(len(dag)):
            families[n_moves, z] = parents[f, z]
        graph = apply_move(space, graph, x, children[f], parents[f])
        before, dag = dag, member_dag(graph, np.zeros(len(dag), np.bool_), -one)
        change_network(sample, before, dag, log_joint)
        rank_rows(sample.y, stakes, log_joint, ranking)
        n_moves += 1
        losses[n_moves] = current_loss(objective, ranking)
    return graph, dag, slots, n_moves, n_candidates, ties, finished


@kernel
def _count(toggles: np.ndarray) -> int:
    total = 0
    for f in range(toggles.shape[0]):
        for x in range(toggles.shape[1]):
            total += toggles[f, x]
    return total
