"""Every random decision of the generic sampler, so that a test can enumerate them all."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import exp
from random import Random


class RandomSource:
    def __init__(self, seed: int) -> None:
        self._uniform = Random(seed).random  # several times quicker than NumPy for one number

    def flip(self, probability: float) -> bool:
        return self._uniform() < probability

    def below(self, count: int) -> int:
        return int(self._uniform() * count)

    def weighted(self, weights: Sequence[float]) -> int:
        ends = list(accumulate(weights))
        return bisect_right(ends, self._uniform() * ends[-1])

    def accept(self, log_ratio: float) -> bool:
        return log_ratio >= 0 or self.flip(exp(log_ratio))
