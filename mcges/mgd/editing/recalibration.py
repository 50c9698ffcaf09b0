"""Recalibration: all scores times one slope, plus a new intercept for each class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from mcges.assessment.spread import Spread
from mcges.errors import InputError, Option
from mcges.graph.constraints import Constraints
from mcges.mgd.editing.draft import Draft
from mcges.mgd.editing.population import background_for, estimated_answers, simulated
from mcges.mgd.joint import Background
from mcges.mgd.model import DiscriminativeNetwork
from mcges.model.base import normalised
from mcges.model.history import Holds

MOST_STEPS, CONVERGED = 60, 1e-9
STEEPEST = 50  # a slope beyond this is on its way to infinity
ROUNDING = 1e-9  # of a stored probability
INSTEAD = ("Give more rows, or move only the intercept with ", Option("base_rate"), ".")


def level_shift(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What to add to each class's score, for its mean probability to be its share of `labels`."""
    weights, shift = labels.sum(axis=1), np.zeros(labels.shape[1])
    for _ in range(MOST_STEPS):
        expected = weights @ np.exp(normalised(scores + shift))
        shift += np.log((labels.sum(axis=0) + 1e-6) / (expected + 1e-6))
    return shift - shift[0]


def check_ranking(scores: np.ndarray, labels: np.ndarray) -> None:
    """Refuse labels that run against the scores: those to which `fitted_line` gives no slope."""
    surplus = labels - np.outer(labels.sum(axis=1), labels.sum(axis=0) / labels.sum())
    if np.vdot(surplus, scores) < -1e-9 * labels.sum():  # the likelihood's rise, at a slope of 0
        raise InputError(
            "The model ranks these rows no better than chance, and a refit on them would undo what "
            "it has learnt. Check that the labels mean what they did at fit, or fit a new model."
        )


def fitted_line(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest slope, then the intercept of each class but the first. And their covariance.

    `labels` is each row's weight in each class. With two classes this is a logistic regression.
    """
    (n_rows, n_classes), weights = scores.shape, labels.sum(axis=1)
    scores = scores - scores[:, :1]
    if np.ptp(scores, axis=0).max() < 1e-9:
        raise InputError(
            "The model gives all these rows one answer, so it has no slope. ", *INSTEAD
        )

    def logs_at(point: np.ndarray) -> np.ndarray:
        return normalised(point[0] * scores + np.append(0, point[1:]))

    point = np.zeros(n_classes)
    for _ in range(MOST_STEPS):
        chances = np.exp(logs := logs_at(point))
        expected = weights[:, None] * chances
        centred = scores - (chances * scores).sum(axis=1).reshape(n_rows, 1)
        hessian = np.diag(expected.sum(axis=0)) - expected.T @ chances
        hessian[0] = hessian[:, 0] = (expected * centred).sum(axis=0)
        hessian[0, 0] = np.vdot(expected, centred**2)
        gradient = (labels - expected).sum(axis=0)
        gradient[0] = np.vdot(labels - expected, scores)
        step = np.linalg.lstsq(hessian, gradient)[0]
        if np.abs(step).max() < CONVERGED or abs(point[0]) > STEEPEST:
            break
        while np.vdot(labels, logs_at(point + step) - logs) < -1e-9:
            step /= 2
        point = point + step
    if point[0] <= 0:
        raise InputError(
            f"On these rows the slope is {point[0]:.3g}: the model ranks them no better than "
            "chance, and recalibrating would turn every effect round. Check that the labels mean "
            "what they did at fit, or fit a new model."
        )
    if point[0] > STEEPEST or np.linalg.eigvalsh(hessian)[0] < 1e-6:
        raise InputError(
            "The model parts these rows' classes without error, so the slope would be infinite. ",
            *INSTEAD,
        )
    return point, np.linalg.inv(hessian)


def with_line(
    model: DiscriminativeNetwork,
    line: np.ndarray,
    covariance: np.ndarray,
    constraints: Constraints,
    holds: Holds,
) -> DiscriminativeNetwork:
    """The model with what `fitted_line` gave. Its draws gain the line's own uncertainty."""
    draft = Draft.of(model)
    n_draws = len(draft.stacks[()]) - 1
    errors = np.random.default_rng(0).multivariate_normal(0 * line, covariance, n_draws)
    for stack in draft.stacks.values():
        stack[1:] = line[0] * stack[1:] + np.multiply.outer(errors[:, 0], stack[0])
        stack[0] *= line[0]
    draft.stacks[()][:, 1:] += np.vstack([line[1:], errors[:, 1:]])
    rows = simulated(model)
    background = background_for(draft, rows, constraints, holds, model.background)
    return _finished(model, draft, background, line, rows.codes)


def with_shift(model: DiscriminativeNetwork, shift: np.ndarray) -> DiscriminativeNetwork:
    """The model with this added to each class's score. Within a class, nothing changes."""
    draft = Draft.of(model)
    draft.stacks[()][0] += shift - shift[0]
    line = np.append(1, shift[1:] - shift[0])
    return _finished(model, draft, model.background, line, simulated(model).codes)


def shift_to(model: DiscriminativeNetwork, positive: int, rate: float) -> np.ndarray:
    """The shift that makes `rate` the class's prior. The others keep their ratios."""
    shift = np.zeros(len(model.classes))
    shift[positive] = logit(rate) - logit(np.exp(model.log_prior[positive]))
    return shift


def _finished(
    old: DiscriminativeNetwork,
    draft: Draft,
    background: Background,
    line: np.ndarray,
    codes: np.ndarray,
) -> DiscriminativeNetwork:
    sentences = [s for s in old.constraints if not s.startswith("The classes are weighted")]
    model = DiscriminativeNetwork(old.schema, draft.tables(), background, sentences)
    model.costs = old.costs
    if old.training is not None:
        model.training = replace(old.training, validation=None, decisions=None)
        answers = estimated_answers(old, model, [codes, codes], line[0])
        if len(line) == 2:
            answers = answers._replace(scores=_moved(old.training.scores, answers.scores, line))
        model.training.answers = answers
    return model


def _moved(
    stored: Sequence[Spread], estimated: Sequence[Spread], line: np.ndarray
) -> tuple[Spread, ...]:
    """Of two classes the rows keep their order, so the stored cuts need only be moved."""
    spreads = list(estimated)
    for c, intercept in enumerate((-line[1], line[1])):
        own = stored[c]
        points = np.array([own.low, *(own.cuts + ROUNDING), own.high]).clip(0, 1)
        low, *cuts, high = expit(line[0] * logit(points) + intercept).tolist()
        if np.diff(own.cuts).min(initial=1) > 10 * ROUNDING and (np.diff(cuts) > 0).all():
            spreads[c] = replace(own, low=low, high=high, cuts=np.array(cuts) + ROUNDING)
    return tuple(spreads)
