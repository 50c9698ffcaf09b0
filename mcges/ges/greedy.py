"""The greedy loop that every search shares: take the best move unless it is worse."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from mcges.ges.operators import Candidates
from mcges.ges.scoring.choice import Choice
from mcges.progress import Progress, no_progress


class Scorer(Protocol):
    """Larger scores are better, and two within `tolerance` are a tie."""

    tolerance: float
    perfect: float

    def adopt(self, dag: np.ndarray) -> float:
        """Make this DAG the current one, and return its score."""

    def best(self, candidates: Candidates) -> Choice | None:
        """The best candidate, unless all are worse than the current DAG."""


class Move(NamedTuple):
    """`x` joined or left `family`, the parents of `y`. `score` is that of the graph after it."""

    x: int
    y: int
    family: np.ndarray
    score: float


@dataclass
class Climb:
    """A search under way. `graph` is its state, and `member` gives the DAG that stands for it."""

    scorer: Scorer
    graph: np.ndarray
    member: Callable[[np.ndarray], np.ndarray]
    apply: Callable[[np.ndarray, int, int, np.ndarray], np.ndarray]
    patience: int | None
    progress: Progress = no_progress
    moves: list[Move] = field(default_factory=list)
    n_candidates: int = 0

    def __post_init__(self) -> None:
        self.start = self.dag = self.member(self.graph)
        self.start_score = self.score = self.scorer.adopt(self.dag)

    def run_phase(
        self,
        name: str,
        neighbours: Callable[[np.ndarray], Candidates],
        stop_at_perfect: bool,
        ties: int = 0,
    ) -> None:
        while not (stop_at_perfect and self.score >= self.scorer.perfect - self.scorer.tolerance):
            self.progress(name, len(self.moves), None)
            candidates = neighbours(self.graph)
            self.n_candidates += int(np.count_nonzero(candidates.toggles))
            choice = self.scorer.best(candidates)
            if choice is None:
                return
            ties = ties + 1 if choice.score <= self.score + self.scorer.tolerance else 0
            if self.patience is not None and ties > self.patience:
                return
            y, family = candidates.children.item(choice.family), candidates.parents[choice.family]
            self._take(choice.x, y, family.copy())

    def _take(self, x: int, y: int, family: np.ndarray) -> None:
        self.graph = self.apply(self.graph, x, y, family)
        self.dag = self.member(self.graph)
        # Members of a class score alike only under BDeu smoothing, so the local score is not kept.
        self.score = self.scorer.adopt(self.dag)
        self.moves.append(Move(x, y, family, self.score))
