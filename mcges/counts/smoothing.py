"""What is added to each cell of a table."""

from dataclasses import dataclass

# A tie between classes goes to the first, and log-probabilities this close are a tie.
TIE_TOLERANCE = 1e-9
# BDeu's share of a cell vanishes as parents are added; below this it would underflow.
SMALLEST_PSEUDO_COUNT = 1e-100


@dataclass(frozen=True)
class Smoothing:
    """Additive smoothing gives `alpha` to every cell; BDeu shares it among all of a table's."""

    alpha: float = 1.0
    bdeu: bool = False

    def pseudo_count(self, sizes: list[int]) -> float:
        """What is added to each cell of a table over nodes with these numbers of states."""
        share = float(self.alpha)
        if self.bdeu:
            for size in sizes:
                share /= size
        return max(share, SMALLEST_PSEUDO_COUNT)
