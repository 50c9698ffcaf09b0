"""The greedy search (sections 2 and 4): take the best operator, unless it makes the score worse."""

from typing import Protocol

import numpy as np

from mcges.ges.operators import Candidates, Move, SearchSpace
from mcges.ges.ties import Choice
from mcges.progress import Progress, no_progress


class Scorer(Protocol):
    """Larger scores are better, and two within `tolerance` are a tie."""

    tolerance: float
    perfect: float

    def adopt(self, dag: np.ndarray) -> float:
        """Make this DAG the current one, and return its score."""

    def best(self, candidates: Candidates) -> Choice | None:
        """The best candidate, unless all are worse than the current DAG."""


class GreedySearch:
    """A search under way. `state` is a point of the space, and `dag` the DAG that stands for it."""

    def __init__(
        self,
        space: SearchSpace,
        scorer: Scorer,
        start: np.ndarray,
        progress: Progress = no_progress,
    ) -> None:
        self.space, self.scorer, self.progress = space, scorer, progress
        self.moves: list[Move] = []
        self.n_candidates = 0
        self._go_to(space.state_of(start))
        self.start_score = self.score

    def greedy_equivalence_search(self, patience: int | None, tied_deletes: bool = True) -> None:
        """GES: the forward phase, then the backward phase."""
        self.run_phase(inserting=True, patience=patience)
        self.run_phase(inserting=False, patience=patience if tied_deletes else 0)

    def run_phase(self, inserting: bool, patience: int | None, ties: int = 0) -> None:
        """Move until the score would fall, or would tie more than `patience` times in a row."""
        scorer = self.scorer
        while not (inserting and self.score >= scorer.perfect - scorer.tolerance):
            self.progress("Adding arcs" if inserting else "Removing arcs", len(self.moves), None)
            candidates = self.space.operators(self.state, inserting)
            self.n_candidates += int(np.count_nonzero(candidates.toggles))
            best = scorer.best(candidates)
            if best is None:
                return
            ties = ties + 1 if best.score <= self.score + scorer.tolerance else 0
            if patience is not None and ties > patience:
                return
            y, family = candidates.children.item(best.family), candidates.parents[best.family]
            self._go_to(self.space.apply(self.state, best.x, y, family))
            self.moves.append(Move(best.x, y, family.copy(), self.score))

    def _go_to(self, state: np.ndarray) -> None:
        # Correction 4: the members of a class score alike under BDeu smoothing, but not under
        # add-one. So we drop the operator's local score, and score one fixed member afresh.
        self.state, self.dag = state, self.space.member(state)
        self.score = self.scorer.adopt(self.dag)
