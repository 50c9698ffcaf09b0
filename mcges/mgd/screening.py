"""Which interactions are worth fitting: score tests of all candidates, then a closer look at a few.

A candidate is a feature times another feature, or times a pair. Its gradient and its curvature
are then entries of two matrix products. The closer look takes the likelihood as Gaussian about the
current fit, so a candidate gets no credit for what the fitted terms would explain as well.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mcges.mgd.fit import Block, Fit, Likelihood
from mcges.mgd.prior_scales import log_evidence
from mcges.mgd.terms import (
    Banding,
    Term,
)

VARIANCES = np.array([0.01, 0.04, 0.2, 1, 5], np.float32)
BUDGET = 1e10  # multiplications in one product of matrices
MOST_COLUMNS = 2000
SHAPES_OF_ORDERED, SHAPES_OF_PAIR = 4, 24
FEW_FEATURES = 20  # among so few, every triple is tested
BASE_PRICE, PRICE_OF_CHOICE = 1.0, 0.7
PAIR_REBATE = 0.25  # off the price of choice, for a triple that extends a pair in the model
PROMISING = 0.15  # the share of its price that a candidate must show here, to be looked at closely

ADMITTED = 0.35  # the share of its price from which a candidate is fitted
SHAPES_TESTED = 24  # the broadest of each candidate


class Candidate(NamedTuple):
    """A set of features that may interact."""

    features: tuple[int, ...]
    price: float
    """The evidence that it needs, for having been chosen among so many."""


class Screen:
    """Score tests of every candidate interaction at once, on the residuals of a fit."""

    def __init__(
        self, likelihood: Likelihood, bandings: Mapping[int, Banding], widths: Mapping[int, int]
    ) -> None:
        """`widths` says how many shapes of each feature to test, the strongest feature first."""
        self.likelihood, self.bandings, self.n_tested = likelihood, bandings, 0
        room = math.sqrt(BUDGET / len(likelihood.rows.y) / likelihood.n_scores)
        self.shapes = _within(int(min(room, MOST_COLUMNS)), bandings, widths)
        # Strong features are likelier to interact: each one's chance falls as one over its rank.
        chances = 1 / np.arange(1, len(widths) + 1)
        self.surprises = dict(zip(widths, -np.log(chances / chances.sum()), strict=True))

    def candidates(self, pairs: Sequence[Term], *, triples: bool) -> Iterator[Candidate]:
        """The promising ones, the best first. A set of features may come more than once."""
        nodes = list(self.shapes)
        if len(nodes) < 2:
            return
        pairs = pairs if triples else []
        unfitted = list(combinations(nodes, 2)) if triples and len(nodes) <= FEW_FEATURES else []
        stems = [*((node,) for node in nodes), *(pair.features for pair in pairs), *unfitted]
        evidence = self._evidence(pairs, unfitted)
        self.n_tested += evidence[0].size
        of_stems = [
            sum(map(self.surprises.__getitem__, stem)) - math.lgamma(len(stem) + 2)
            for stem in stems
        ]
        surprises = np.add.outer(of_stems, [self.surprises[node] for node in nodes])
        surprises[len(nodes) : len(nodes) + len(pairs)] *= 1 - PAIR_REBATE
        prices = BASE_PRICE + PRICE_OF_CHOICE * np.maximum(surprises, 0)
        prices[len(stems) - len(unfitted) :] += 2 * BASE_PRICE
        returns = evidence.max(axis=0) / prices
        promising = np.argwhere(returns > PROMISING)
        for stem, other in promising[np.argsort(-returns[returns > PROMISING], kind="stable")]:
            if nodes[other] not in stems[stem]:
                yield Candidate(tuple(sorted((*stems[stem], nodes[other]))), prices[stem, other])

    def _evidence(self, pairs: Sequence[Term], unfitted: Sequence[tuple[int, int]]) -> np.ndarray:
        """By variance, stem and added feature."""
        of_pairs = [pair.broadest(SHAPES_OF_PAIR) for pair in pairs]
        own = [len(shapes) for shapes in self.shapes.values()]
        starts = np.cumsum([0, *own, *map(len, of_pairs), *[1] * len(unfitted)])[:-1]
        broadest = dict(zip(self.shapes, starts.tolist(), strict=False))
        firsts, seconds = ([broadest[pair[side]] for pair in unfitted] for side in (0, 1))

        def sums(block: Block) -> np.ndarray:
            added = np.vstack([s.take(block.codes[node], 1) for node, s in self.shapes.items()])
            fitted = [s.take(p.cells(block.codes), 1) for p, s in zip(pairs, of_pairs, strict=True)]
            stems = np.vstack([added, *fitted, added[firsts] * added[seconds]])
            return _sums(block, stems, len(added))

        totals = self.likelihood.total(sums)
        squares, curvatures = (totals[:-1] ** 2).mean(axis=0), totals[-1]
        by_shape = (log_evidence(squares, curvatures, variance) for variance in VARIANCES)
        by_stem = (np.add.reduceat(each, starts) for each in by_shape)
        by_feature = [np.add.reduceat(each, starts[: len(own)], axis=1) for each in by_stem]
        return self.likelihood.n_scores * np.array(by_feature)


def _sums(block: Block, stems: np.ndarray, n_added: int) -> np.ndarray:
    """The gradient in each class, and last the classes' mean curvature.

    The shapes are centred over the rows in doubt, so that a product repeats no main effect.
    """
    curvatures = block.curvatures.mean(axis=1).astype(np.float32)
    stems -= (stems @ curvatures / (curvatures.sum() + 1e-9))[:, None]
    added = stems[:n_added]
    gradients = [stems @ (added * column).T for column in block.residuals.T.astype(np.float32)]
    stems **= 2
    return np.array([*gradients, stems @ (stems[:n_added] * curvatures).T])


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


def worth_adding(fit: Fit, candidates: Sequence[Term]) -> Iterator[Term]:
    """Those whose evidence covers enough of their price, the best first, each at its best scale."""
    shapes = [term.broadest(SHAPES_TESTED) for term in candidates]
    gradients, hessians = _given_the_fit(fit, candidates, shapes)
    ends = np.cumsum([0, *map(len, shapes)])
    waiting = dict(enumerate(map(slice, ends[:-1], ends[1:])))
    while waiting:
        gains = {
            at: _evidence(gradients[:, own], hessians[:, own, own])
            - ADMITTED * candidates[at].price
            for at, own in waiting.items()
        }
        best = max(gains, key=lambda at: gains[at].max())
        if gains[best].max() <= 0:
            return
        own, variance = waiting.pop(best), float(VARIANCES[gains[best].argmax()])
        candidates[best].log_scales[:] = math.log(variance) / 2
        yield candidates[best]
        precisions = hessians[:, own, own] + np.eye(len(shapes[best])) / variance
        explained = np.linalg.solve(precisions, hessians[:, own]).mT
        gradients = gradients - explained @ gradients[:, own]
        hessians = hessians - explained @ hessians[:, own]


def _given_the_fit(
    fit: Fit, candidates: Sequence[Term], shapes: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """By class: the shapes' gradient, and their Hessian once the fitted terms may adjust."""
    covariance, n_shapes = fit.covariance, sum(map(len, shapes))

    def sums(block: Block) -> np.ndarray:
        pairs = zip(candidates, shapes, strict=True)
        new = np.vstack([own.take(term.cells(block.codes), 1) for term, own in pairs])
        both = np.vstack([new, block.shapes_at(covariance.core_shapes)])
        products = [(new * column) @ both.T for column in block.curvatures.T.astype(np.float32)]
        return np.dstack([(new @ block.residuals.astype(np.float32)).T, products]).astype(float)

    gradients, hessians, with_core = np.split(fit.likelihood.total(sums), [1, 1 + n_shapes], axis=2)
    whitened = with_core @ covariance.roots.mT
    return gradients, hessians - whitened @ whitened.mT


def _evidence(gradients: np.ndarray, hessians: np.ndarray) -> np.ndarray:
    """At each of `VARIANCES`. Of several classes, one adds nothing: the others imply it."""
    curvatures, turns = np.linalg.eigh(hessians)
    squares, n_scores = (turns.mT @ gradients)[..., 0] ** 2, len(gradients)
    evidence = log_evidence(squares, np.maximum(curvatures, 0), VARIANCES[:, None, None])
    return evidence.sum(axis=(1, 2)) * max(1, n_scores - 1) / n_scores
