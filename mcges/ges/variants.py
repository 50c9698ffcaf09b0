"""Two departures from the paper's text, each as a scorer that stands in front of another.

Neither is used by default. `EmptyAsNaiveBayes` is what we infer the printed Table 1 to have done,
and `LeastGain` is the stop rule of the bnclassify package.
"""

import numpy as np

from mcges.ges.operators import Candidates
from mcges.ges.search import Scorer
from mcges.ges.ties import Choice


class LeastGain:
    """Offers a move only if it raises the score by at least `gain`."""

    def __init__(self, scorer: Scorer, gain: float) -> None:
        self._scorer, self._gain = scorer, gain
        self.tolerance, self.perfect = scorer.tolerance, scorer.perfect

    def adopt(self, dag: np.ndarray) -> float:
        """Make this DAG the current one, and return its score."""
        self._current = self._scorer.adopt(dag)
        return self._current

    def best(self, candidates: Candidates) -> Choice | None:
        """The best candidate, if it gains enough."""
        best = self._scorer.best(candidates)
        return best if best and best.score >= self._current + self._gain - self.tolerance else None


class EmptyAsNaiveBayes:
    """Gives the graph without arcs the score of `naive_bayes`.

    A search then leaves the empty graph only if one feature alone does as well as all together.
    """

    def __init__(self, scorer: Scorer, naive_bayes: np.ndarray) -> None:
        self._scorer, self._of_empty = scorer, scorer.adopt(naive_bayes)
        self.tolerance, self.perfect = scorer.tolerance, scorer.perfect

    def adopt(self, dag: np.ndarray) -> float:
        """Make this DAG the current one, and return its score."""
        score, self._n_arcs = self._scorer.adopt(dag), int(dag.sum())
        self._current = score if self._n_arcs else self._of_empty
        return self._current

    def best(self, candidates: Candidates) -> Choice | None:
        """The best candidate, unless all are worse than the current DAG."""
        deletes = np.argwhere(candidates.toggles & candidates.parents).tolist()
        if self._n_arcs == 1 and deletes:
            best: Choice | None = Choice(*deletes[0], score=self._of_empty)  # type: ignore[misc]
        else:
            best = self._scorer.best(candidates)
        return best if best and best.score >= self._current - self.tolerance else None
