"""The choice among a few candidate interactions, by what each adds to all the other terms.

The likelihood is taken as Gaussian about the current fit. So a candidate gets no credit for what
the fitted terms, or a candidate chosen before it, would explain as well.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mcges.beyond.discriminative.laplace import Fit
from mcges.beyond.discriminative.likelihood import Block
from mcges.beyond.discriminative.screening import VARIANCES
from mcges.beyond.discriminative.strengths import log_evidence
from mcges.beyond.discriminative.terms import Term

SHAPES_TESTED = 24  # the broadest of each candidate


def worth_adding(fit: Fit, candidates: Sequence[Term]) -> Iterator[Term]:
    """Those whose evidence exceeds their price, the best first, each with its best strength."""
    shapes = [term.broadest(SHAPES_TESTED) for term in candidates]
    gradients, hessians = _given_the_fit(fit, candidates, shapes)
    ends = np.cumsum([0, *map(len, shapes)])
    waiting = dict(enumerate(map(slice, ends[:-1], ends[1:])))
    while waiting:
        gains = {
            at: _evidence(gradients[:, own], hessians[:, own, own]) - candidates[at].price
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
