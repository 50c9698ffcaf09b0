"""Every random decision of the compiled sampler, so that a test can enumerate them all."""

from math import exp

import numpy as np
from numpy.random import Generator

from mcges.graph.bitsets import lean_kernel


@lean_kernel
def below(rng: Generator, count: int) -> int:
    """An integer from 0 to `count` - 1, each as likely as any other."""
    return int(rng.random() * count)


@lean_kernel
def coin(rng: Generator) -> int:
    """0 or 1, with equal chances."""
    return int(rng.random() < 0.5)


@lean_kernel
def accept(rng: Generator, log_ratio: float) -> bool:
    """The Metropolis-Hastings test: true with probability min(1, exp(log_ratio))."""
    # Always drawn, or a ratio that rounds to either side of 1 would change every later step.
    return rng.random() < exp(min(log_ratio, 0.0))


@lean_kernel
def pick(rng: Generator, weights: np.ndarray) -> int:
    """A position, in proportion to its weight."""
    total, chosen = 0.0, 0
    for weight in weights:
        total += weight
    left = rng.random() * total
    for at in range(len(weights)):
        if weights[at] > 0 and left >= 0:
            chosen = at
            left -= weights[at]
    return chosen


@lean_kernel
def flip(rng: Generator, chance: float) -> bool:
    """True with the given chance."""
    return rng.random() < chance
