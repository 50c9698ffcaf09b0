"""The twin of `GreedySearch.run_phase`, as one kernel, for steps as short as Python's own cost.

It never takes the GIL, so the runner's threads do not wait on each other. Once the work grows or
the cache is full, it hands the phase back to `run_phase`, which shows progress and hears Ctrl-C.
"""

from typing import Any

import numpy as np

from mcges.compiled import kernel
from mcges.ges.held_out_tables import Sample
from mcges.ges.local_scoring import change_network
from mcges.ges.operators import MCDagSpace, Move, apply_operator, list_operators
from mcges.ges.pruning.candidate import Objective, Workspace, current_loss
from mcges.ges.pruning.ranking import Ranking, bucket_rows, place_rows
from mcges.ges.pruning.scorer import PruningScorer, scan
from mcges.ges.pruning.table_cache import Slots, assign_slots
from mcges.ges.search import GreedySearch
from mcges.ges.ties import choose_among
from mcges.graph.equivalence import member_dag

WORK_QUOTA = 1e9  # candidates times rows times classes: under a second for accuracy
MAX_MOVES = 200


class CompiledSearch(GreedySearch):
    """Starts each phase in the kernel, if the scorer allows it."""

    def run_phase(self, inserting: bool, patience: int | None, ties: int = 0) -> None:
        is_over, ties = _start_phase(self, inserting, patience)
        if not is_over:
            super().run_phase(inserting, patience, ties)


def _start_phase(search: GreedySearch, inserting: bool, patience: int | None) -> tuple[bool, int]:
    """Advance the search. Returns whether the phase is over, and its ties in a row so far."""
    scorer, space = search.scorer, search.space
    if not isinstance(scorer, PruningScorer) or len(scorer.workspaces) > 1:
        return False, 0
    assert isinstance(space, MCDagSpace)
    joint = scorer.joint
    arcs, losses = np.empty((MAX_MOVES, 2), np.int64), np.full(MAX_MOVES + 1, scorer.loss)
    families = np.empty((MAX_MOVES, len(search.dag)), bool)
    patience = MAX_MOVES if patience is None else min(int(patience), MAX_MOVES)
    search.state, joint.dag, scorer.cache.slots, n_moves, n_candidates, ties, finished = (
        _search_phase(
            *(joint.sample, scorer.objective, scorer.ranking, scorer.workspaces[0], scorer.weights),
            *(joint.log_joint, scorer.cache.slots, space, inserting, patience, WORK_QUOTA),
            *(search.state, joint.dag, arcs, families, losses),
        )
    )
    scores = scorer.score_of(losses[: n_moves + 1]).tolist()
    taken = zip(arcs[:n_moves].tolist(), families, scores[1:], strict=False)
    search.moves += [Move(x, y, family, score) for (x, y), family, score in taken]
    search.n_candidates += n_candidates
    search.dag, search.score, scorer.loss = joint.dag, scores[-1], losses.item(n_moves)
    return finished, ties


@kernel
def _search_phase(
    sample: Sample,
    objective: Objective,
    ranking: Ranking,
    work: Workspace,
    weights: np.ndarray,
    log_joint: np.ndarray,
    slots: Slots,
    space: MCDagSpace,
    inserting: bool,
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
        finished = inserting and loss <= objective.tolerance
        if finished:
            break
        children, parents, toggles = list_operators(space, graph, inserting)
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
        graph = apply_operator(space, graph, x, children[f], parents[f])
        before, dag = dag, member_dag(graph, np.zeros(len(dag), np.bool_), -one)
        change_network(sample, before, dag, log_joint)
        bucket_rows(sample, weights, log_joint, ranking, zero)
        place_rows(sample, weights, log_joint, ranking, zero)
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
