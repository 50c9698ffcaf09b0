"""A last correction of the fit, chosen by how well it predicts each row as if it had been left out.

The fitted effects are scaled, since the prior makes them too timid where classes barely overlap.
A share of naive Bayes' effects is added, since counted tables need fewer rows than fitted ones do
(Ng and Jordan, 2002). Both sums have the same terms, so the result is still one network. Last, all
effects are multiplied by the chance that they are more than noise.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mcges.beyond.discriminative.binning import Feature
from mcges.beyond.discriminative.counted import counted_effect
from mcges.beyond.discriminative.laplace import Fit
from mcges.beyond.discriminative.likelihood import Block, misfit, prior_scores, probabilities
from mcges.beyond.discriminative.strengths import log_odds_of_signal

MOST_BLOCKS = 2  # more rows need no correction
SCALE_SPREAD, SHARE_SPREAD = 0.35, 0.3  # of the priors, about one and about zero
SHARE_PRICE = 1.0  # in log-likelihood


@dataclass(frozen=True, eq=False)
class Blend:
    scale: float = 1.0
    added: np.ndarray | float = 0.0
    """To the scaled scores of each cell."""
    belief: float = 1.0
    """The chance that the features tell anything. It has multiplied `added`, but not `scale`."""


class _Stack(NamedTuple):
    merit: float
    scale: float
    share: float
    shift: np.ndarray


def best_blend(fit: Fit, features: Sequence[Feature], constrained: Collection[int]) -> Blend:
    """The features in `constrained` get no counted effect, which could break their constraint."""
    fit.measure_curvature()
    rows, blocks = fit.likelihood.rows, fit.likelihood.blocks
    if len(blocks) > MOST_BLOCKS:
        return Blend()
    prior = prior_scores(rows)
    fitted = np.vstack([_left_out_scores(fit, block) for block in blocks]) - prior
    counted, tables = np.zeros_like(fitted), np.zeros((fit.cell_starts[-1], len(prior)))
    for term, table in zip(fit.terms, fit.by_term(tables), strict=True):
        if len(term.features) == 1 and (node := term.features[0]) not in constrained:
            table[:], left_out = counted_effect(features[node], rows.codes[node], rows)
            counted += left_out
    plain, mixed = (_stacked(fit, fitted, counted, most_share) for most_share in (0.0, 2.0))
    best = mixed if mixed.merit > plain.merit + SHARE_PRICE else plain
    belief = float(expit(log_odds_of_signal(fit)))
    tables *= belief * best.share
    tables[0] = (1 - belief * best.scale) * prior + belief * best.shift
    return Blend(best.scale, tables, belief)


def _stacked(fit: Fit, fitted: np.ndarray, counted: np.ndarray, most_share: float) -> _Stack:
    """A logistic regression of the classes on the two sums of effects."""
    weights, prior = fit.likelihood.rows.weights, prior_scores(fit.likelihood.rows)
    targets = np.vstack([block.targets for block in fit.likelihood.blocks])
    start = np.array([1.0, 0.0, *np.zeros(len(prior))])
    spreads = np.array([SCALE_SPREAD, SHARE_SPREAD, *np.ones(len(prior))])

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scores = prior + point[0] * fitted + point[1] * counted + point[2:]
        errors = weights[:, None] * (probabilities(scores) - targets)
        slopes = [np.vdot(errors, fitted), np.vdot(errors, counted), *errors.sum(axis=0)]
        departures = (point - start) / spreads
        return misfit(
            scores, targets, weights
        ) + departures @ departures / 2, slopes + departures / spreads

    bounds = [(0.2, 3), (0, most_share), *[(None, None)] * len(prior)]
    found = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6})
    return _Stack(-found.fun, found.x[0], found.x[1], found.x[2:])


def _left_out_scores(fit: Fit, block: Block) -> np.ndarray:
    """Leaving a row out is approximated by one Newton step (Rad and Maleki, 2020)."""
    covariance = fit.covariance
    outside = covariance.diagonal.copy()
    outside[covariance.core] = 0
    variances = block.design @ (fit.squared_shapes @ outside)
    values = block.shapes_at(covariance.core_shapes)
    for column, root in enumerate(covariance.roots.astype(np.float32)):
        variances[:, column] += ((root @ values) ** 2).sum(axis=0)
    one_row = variances / np.maximum(block.weights, 1)  # of several equal rows, one is left out
    slack = np.maximum(1 - block.curvatures * one_row, 0.1)
    return block.scores - block.residuals * one_row / slack
