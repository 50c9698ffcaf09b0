"""How far new rows have moved from the training rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

# The customary limits of the population stability index.
SOME_SHIFT, LARGE_SHIFT = 0.1, 0.25
CHANCE = 0.01


@dataclass(frozen=True, eq=False)
class Shift:
    """The rows in each bin, in training and now."""

    name: str
    bins: list[str]
    before: np.ndarray
    after: np.ndarray

    @property
    def psi(self) -> float:
        """The population stability index. An empty bin counts as half a row of the fewer."""
        least = 0.5 / min(self.before.sum(), self.after.sum())
        before, after = (np.where(shares > 0, shares, least) for shares in self._shares())
        return float((after - before) @ np.log(after / before))

    @property
    def verdict(self) -> str:
        """A small sample has a high index by chance, so a shift must also pass Pearson's test."""
        if self.psi < SOME_SHIFT:
            return "stable"
        before, after = self._shares()
        n, m = float(self.before.sum()), float(self.after.sum())
        statistic = n * m * ((after - before) ** 2 / (n * before + m * after)).sum()
        if chdtrc(len(before) - 1, statistic) > CHANCE:
            return "within chance"
        return "large shift" if self.psi >= LARGE_SHIFT else "some shift"

    @property
    def has_moved(self) -> bool:
        return self.verdict.endswith("shift")

    def largest_change(self) -> tuple[str, float, float]:
        """The bin whose share changed most, with that share in training and now."""
        before, after = self.before / self.before.sum(), self.after / self.after.sum()
        at = int(np.round(np.abs(after - before), 9).argmax())
        return self.bins[at], float(before[at]), float(after[at])

    def _shares(self) -> tuple[np.ndarray, np.ndarray]:
        held = self.before + self.after > 0
        return self.before[held] / self.before.sum(), self.after[held] / self.after.sum()
