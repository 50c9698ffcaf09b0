"""Every random decision of the generic sampler, so that a test can enumerate them all."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import exp
from random import Random


class RandomSource:
    def __init__(self, seed: int) -> None:
        self.generator = Random(seed)
        self._uniform = self.generator.random  # several times quicker than NumPy for one number

    def flip(self, probability: float) -> bool:
        return self._uniform() < probability

    def below(self, count: int) -> int:
        return int(self._uniform() * count)

    def weighted(self, weights: Sequence[float]) -> int:
        ends = list(accumulate(weights))
        return bisect_right(ends, self._uniform() * ends[-1])

    def accept(self, log_ratio: float) -> bool:
        return log_ratio >= 0 or self.flip(exp(log_ratio))


class Replay(RandomSource):
    """Gives the outcomes of an earlier run of a prior, in their order."""

    def __init__(self, outcomes: Sequence[int]) -> None:
        self._outcomes = iter(outcomes)

    def flip(self, probability: float) -> bool:
        return next(self._outcomes, 0) == 1

    def below(self, count: int) -> int:
        return min(next(self._outcomes, 0), count - 1)

    def weighted(self, weights: Sequence[float]) -> int:
        return self.below(len(weights))
