"""One network of the pool."""

from dataclasses import dataclass

import numpy as np

LONGEST_CHAIN = 12


@dataclass(frozen=True)
class Member:
    """A chain over `features`, and its weight in the pool."""

    features: tuple[int, ...]
    starts: tuple[tuple[int, ...] | None, ...]
    """For each feature, the bins at which the member's states begin, or None to keep them all."""
    weight: float

    def recode(self, codes: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states of the chain's features in its own terms, and their numbers."""
        features = list(self.features)
        states, n_states = codes[features], sizes[features]
        for level, starts in enumerate(self.starts):
            if starts is not None:
                merge = np.searchsorted(starts, np.arange(n_states[level] + 1), "right") - 1
                merge[-1] = -1  # an unseen state stays so
                states[level], n_states[level] = merge.take(states[level]), len(starts)
        return states, n_states
