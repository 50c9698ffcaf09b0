"""Score tests of every candidate interaction at once, on the residuals of the current fit.

A candidate is a feature times another feature, or times a pair. Its gradient and its curvature
are then entries of two matrix products.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mcges.beyond.discriminative.likelihood import Block, Likelihood
from mcges.beyond.discriminative.strengths import log_evidence
from mcges.beyond.discriminative.terms import Banding, Term

VARIANCES = np.array([0.01, 0.04, 0.2, 1, 5], np.float32)
BUDGET = 1e10  # multiplications in one product of matrices
MOST_COLUMNS = 2000
SHAPES_OF_ORDERED, SHAPES_OF_PAIR = 4, 24
FEW_FEATURES = 20  # among so few, every triple is tested
BASE_PRICE, PRICE_OF_CHOICE = 1.0, 0.7


class Candidate(NamedTuple):
    features: tuple[int, ...]
    log_scale: float


class Screen:
    def __init__(
        self, likelihood: Likelihood, bandings: Mapping[int, Banding], widths: Mapping[int, int]
    ) -> None:
        """`widths` says how many shapes of each feature to test, the strongest feature first."""
        self.likelihood, self.bandings, self.n_tested = likelihood, bandings, 0
        room = math.sqrt(BUDGET / len(likelihood.rows.y) / likelihood.n_scores)
        self.shapes = _within(int(min(room, MOST_COLUMNS)), bandings, widths)

    def candidates(self, pairs: Sequence[Term], *, triples: bool) -> Iterator[Candidate]:
        """Those whose evidence pays for having been chosen among so many, the best first."""
        nodes = list(self.shapes)
        if len(nodes) < 2:
            return
        pairs = pairs if triples else []
        unfitted = list(combinations(nodes, 2)) if triples and len(nodes) <= FEW_FEATURES else []
        stems = [*((node,) for node in nodes), *(pair.features for pair in pairs), *unfitted]
        evidence = self._evidence(pairs, unfitted)
        self.n_tested += evidence[0].size
        prices = np.full(len(stems), _price(len(nodes), 2))
        prices[len(stems) - len(unfitted) :] = _price(len(nodes), 3) + 2 * BASE_PRICE
        gains = evidence.max(axis=0) - prices[:, None]
        paying = np.argwhere(gains > 0)
        for stem, other in paying[np.argsort(-gains[gains > 0], kind="stable")].tolist():
            if nodes[other] not in stems[stem]:
                log_scale = math.log(VARIANCES[evidence[:, stem, other].argmax()]) / 2
                yield Candidate(tuple(sorted((*stems[stem], nodes[other]))), log_scale)

    def _evidence(self, pairs: Sequence[Term], unfitted: Sequence[tuple[int, int]]) -> np.ndarray:
        """By variance, stem and added feature."""
        of_pairs = [
            pair.shapes[:, :SHAPES_OF_PAIR].T.toarray().astype(np.float32) for pair in pairs
        ]
        own = [len(shapes) for shapes in self.shapes.values()]
        starts = np.cumsum([0, *own, *map(len, of_pairs), *[1] * len(unfitted)])[:-1]
        broadest = dict(zip(self.shapes, starts.tolist(), strict=False))
        firsts, seconds = ([broadest[pair[side]] for pair in unfitted] for side in (0, 1))

        def sums(block: Block) -> np.ndarray:
            added = np.vstack([s.take(block.codes[node], 1) for node, s in self.shapes.items()])
            fitted = [s.take(p.cells(block.codes), 1) for p, s in zip(pairs, of_pairs, strict=True)]
            return _sums(block, np.vstack([added, *fitted, added[firsts] * added[seconds]]), added)

        totals = self.likelihood.total(sums)
        squares, curvatures = (totals[:-1] ** 2).mean(axis=0), totals[-1]
        by_shape = (log_evidence(squares, curvatures, variance) for variance in VARIANCES)
        by_stem = (np.add.reduceat(each, starts) for each in by_shape)
        by_feature = [np.add.reduceat(each, starts[: len(own)], axis=1) for each in by_stem]
        return self.likelihood.n_scores * np.array(by_feature)


def _sums(block: Block, stems: np.ndarray, added: np.ndarray) -> np.ndarray:
    """The gradient in each class, and last the classes' mean curvature."""
    gradients = [stems @ (added * column).T for column in block.residuals.T.astype(np.float32)]
    curvatures = block.curvatures.mean(axis=1).astype(np.float32)
    return np.array([*gradients, stems**2 @ (added**2 * curvatures).T])


def _price(n_features: int, order: int) -> float:
    return BASE_PRICE + PRICE_OF_CHOICE * math.log(max(1, math.comb(n_features, order)))


def _within(
    room: int, bandings: Mapping[int, Banding], widths: Mapping[int, int]
) -> dict[int, np.ndarray]:
    """Each feature's shapes, by state. To fit the room, fine shapes go before whole features do."""
    nodes = list(widths)[:room]
    most = max(widths.values(), default=1)
    while sum(min(widths[node], most) for node in nodes) > room:
        most -= 1
    shapes = {node: bandings[node].shapes[bandings[node].bands] for node in sorted(nodes)}
    return {
        node: np.ascontiguousarray(each[:, : min(widths[node], most)].T, np.float32)
        for node, each in shapes.items()
    }
