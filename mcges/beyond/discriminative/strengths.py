"""How far each component may depart from zero, learned from the data (empirical Bayes).

A component's log scale is drawn from a Student's t about a centre that all of its kind share.
So many weak effects are shrunk together, and a strong one among them is left alone.
"""

import numpy as np

from mcges.beyond.discriminative.laplace import Fit
from mcges.beyond.discriminative.likelihood import Block, prior_scores, probabilities
from mcges.beyond.discriminative.terms import Term

TYPICAL_SCALES = {
    "intercept": 10.0,
    "trend": 0.7,
    "curve": 0.15,
    "steps": 0.2,
    "spike": 0.1,
    "level": 0.6,
    "interaction": 0.15,
}
"""In log-odds, before any data. The centre of each kind but the first is learned about these."""
CENTRE_SPREAD, OWN_SPREAD, INTERACTION_SPREAD = 1.0, 0.7, 1.0  # of a log scale
FEW_COMPONENTS = 10  # of a kind: the more there are beyond these, the less is expected of each
DEGREES_OF_FREEDOM = 3
MOMENT = 2
DAMPING = 0.7  # as overlapping terms all move at once
CLASS_OVERLAP = 1.15  # offsets the excess curvature of classes that are taken as independent
LOG_SCALES = np.linspace(np.log(0.003), np.log(30), 28)
SHARPNESS_SPREAD = 0.2
ROWS_FOR_SHARPNESS = 2  # blocks


def started(term: Term, n_scores: int) -> Term:
    """The term, with no effect yet, and the typical strengths."""
    term.coefficients = np.zeros((sum(term.widths), n_scores))
    term.log_scales = np.log([TYPICAL_SCALES[component.kind] for component in term.components])
    return term


def learn_strengths(fit: Fit, rounds: int) -> None:
    """Alternate between the coefficients and their priors, and store both in the terms."""
    fit.maximise(10, 0.1)
    for _ in range(rounds):
        fit.measure_curvature()
        fit.maximise(2, 0.05)
        _update_scales(fit)
        fit.covariance.set_prior(fit.variances)
        fit.maximise(10, 0.1)
    fit.store()


def log_evidence(squares: np.ndarray, curvatures: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The log marginal likelihood that a shape adds, from the square of the gradient at zero.

    Tipping and Faul (2003), Fast marginal likelihood maximisation for sparse Bayesian models.
    """
    widening = 1 + variances * curvatures
    return (variances * squares / widening - np.log(widening)) / 2


def _update_scales(fit: Fit) -> None:
    evidence = _evidence_by_scale(fit)
    best = evidence.max(axis=1)
    likelihoods = np.exp(evidence - best[:, None]) + 1e-200
    kinds = np.array([component.kind for term in fit.terms for component in term.components])
    learned = fit.log_scales.copy()
    for kind in set(kinds.tolist()) - {"intercept"}:
        learned[kinds == kind] = _posterior_scales(likelihoods[kinds == kind], kind)
    fit.log_scales = fit.log_scales + DAMPING * (learned - fit.log_scales)
    start = 0
    for term in fit.terms:
        term.evidence = float(best[start : start + len(term.widths)].sum())
        start += len(term.widths)


def _evidence_by_scale(fit: Fit) -> np.ndarray:
    """For each component and each of `LOG_SCALES`, with all the other priors as they are."""
    posterior, n_scores = fit.covariance.diagonal, fit.likelihood.n_scores
    squares = (fit.coefficients / posterior * (CLASS_OVERLAP if n_scores > 1 else 1)) ** 2
    curvatures = np.maximum(1 / posterior - 1 / fit.variances, 0)
    starts = np.cumsum(fit.widths) - fit.widths
    columns = []
    for variance in np.exp(2 * LOG_SCALES):
        variances = np.minimum(variance, fit.ceilings)[:, None]
        columns.append(log_evidence(squares, curvatures, variances).sum(axis=1))
    return np.add.reduceat(np.column_stack(columns), starts)


def _posterior_scales(likelihoods: np.ndarray, kind: str) -> np.ndarray:
    spread = INTERACTION_SPREAD if kind == "interaction" else OWN_SPREAD
    distances = (LOG_SCALES[:, None] - LOG_SCALES) / spread
    given_centre = (1 + distances**2 / DEGREES_OF_FREEDOM) ** (-(DEGREES_OF_FREEDOM + 1) / 2)
    given_centre /= given_centre.sum(axis=1, keepdims=True)
    centres = np.log(likelihoods @ given_centre.T).sum(axis=0)
    typical = TYPICAL_SCALES[kind] * min(1, FEW_COMPONENTS / len(likelihoods))
    centres -= ((LOG_SCALES - np.log(typical)) / CENTRE_SPREAD) ** 2 / 2
    posterior = likelihoods * (np.exp(centres - centres.max()) @ given_centre)
    return np.log(posterior @ np.exp(MOMENT * LOG_SCALES) / posterior.sum(axis=1)) / MOMENT


def sharpness(fit: Fit) -> float:
    """The factor on all effects that best predicts each row as if it had been left out.

    It is near one, but for classes that barely overlap, where the prior makes the fit too timid.
    Leaving out is approximated by one Newton step (Rad and Maleki, 2020).
    """
    prior, blocks = prior_scores(fit.likelihood.rows), fit.likelihood.blocks
    log_factors = np.linspace(-0.5, 0.7, 25)
    merit = -((log_factors / SHARPNESS_SPREAD) ** 2) / 2
    if len(blocks) > ROWS_FOR_SHARPNESS:
        return 1.0
    for block in blocks:
        effects = _left_out_scores(fit, block) - prior
        for at, factor in enumerate(np.exp(log_factors)):
            chances = probabilities(prior + factor * effects)
            of_truth = (chances * block.targets).sum(axis=1, keepdims=True)
            if len(prior) == 1:
                of_truth += (1 - chances) * (1 - block.targets)
            merit[at] += np.vdot(block.weights, np.log(of_truth + 1e-300))
    return float(np.exp(log_factors[merit.argmax()]))


def _left_out_scores(fit: Fit, block: Block) -> np.ndarray:
    covariance = fit.covariance
    outside = covariance.diagonal.copy()
    outside[covariance.core] = 0
    variances = block.design @ (fit.squared_shapes @ outside)
    values = block.shapes_at(covariance.core_shapes)
    for column, root in enumerate(covariance.roots.astype(np.float32)):
        variances[:, column] += ((root @ values) ** 2).sum(axis=0)
    one_row = variances / np.maximum(block.weights, 1)  # of several equal rows, one is left out
    return block.scores - block.residuals * one_row / np.maximum(
        1 - block.curvatures * one_row, 0.1
    )
