"""What is added to each cell of a table."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

# A tie between classes goes to the first, and log-probabilities this close are a tie.
TIE_TOLERANCE = 1e-9
# BDeu's share of a cell vanishes as parents are added; below this it would underflow.
SMALLEST_PSEUDO_COUNT = 1e-100
# In a marginal, a state that no row has counts for this much, so that it stays possible.
ABSENT_STATE_COUNT = 0.5

SMOOTHINGS = ("additive", "bdeu", "m_estimate", "marginal")


@dataclass(frozen=True)
class Smoothing:
    """Additive smoothing gives `alpha` to every cell; BDeu shares it among all of a table's.

    With `towards`, each configuration of the parents gets `alpha` more rows, which are shared among
    the child's states. "uniform" shares them equally, which is the m-estimate. "marginal" follows
    the states' frequencies (Friedman, Geiger and Goldszmidt 1997).
    """

    alpha: float = 1.0
    bdeu: bool = False
    towards: Literal["uniform", "marginal"] | None = None

    @classmethod
    def named(cls, name: str, alpha: float) -> Self:
        """The smoothing that an estimator's `smoothing` and `alpha` stand for."""
        if name in ("m_estimate", "marginal"):
            return cls(alpha, towards="marginal" if name == "marginal" else "uniform")
        return cls(alpha, bdeu=name == "bdeu")

    def pseudo_count(self, sizes: list[int]) -> float:
        """What a cell gets on average, if the nodes have these sizes. The child comes last."""
        share = float(self.alpha)
        if self.bdeu:
            for size in sizes:
                share /= size
        elif self.towards:
            share /= sizes[-1]
        return max(share, SMALLEST_PSEUDO_COUNT)


def marginal_of(counts: np.ndarray) -> np.ndarray:
    """The shares of a node's states, from their counts. None of them is zero."""
    counts = np.where(counts > 0, counts, ABSENT_STATE_COUNT)
    return np.maximum(counts / counts.sum(), SMALLEST_PSEUDO_COUNT)
