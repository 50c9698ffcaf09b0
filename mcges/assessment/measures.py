"""The measures by which predictions are judged, each by its name."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from mcges.assessment.predictions import Predictions
from mcges.assessment.thresholds import ThresholdCurve

SMALLEST_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log loss
FEW_ROWS = 120


@dataclass(frozen=True)
class Measure:
    """`of` weighs the rows, and gives None where the predictions lack what the measure needs."""

    title: str
    meaning: str
    higher_is_better: bool
    of: Callable[[Predictions], float | None]

    @property
    def sign(self) -> int:
        """Times this, more is better."""
        return 1 if self.higher_is_better else -1

    @property
    def with_article(self) -> str:
        """The title as it stands in a sentence."""
        return f"{'an' if self.title[0] in 'aAeR' else 'a'} {self.title}"


def accuracy(given: Predictions) -> float:
    """The share of the rows whose prediction is right."""
    return given.mean(given.predicted == given.truth)


def error_rate(given: Predictions) -> float:
    """The share of the rows whose prediction is wrong: the 0-1 loss."""
    return given.mean(given.predicted != given.truth)


def recalls(given: Predictions) -> dict[int, float]:
    """For each class that has rows, the share of them that is predicted rightly."""
    totals = given.class_weights
    is_right = given.predicted == given.truth
    right = is_right if given.weights is None else is_right * given.weights
    found = np.bincount(given.truth, right, len(totals))
    return {int(at): float(found[at] / totals[at]) for at in np.flatnonzero(totals)}


def balanced_accuracy(given: Predictions) -> float:
    """The mean of the classes' recalls."""
    return fmean(recalls(given).values())


def precisions(given: Predictions) -> dict[int, float]:
    """For each class that is predicted, the share of those predictions that is right."""
    return recalls(replace(given, truth=given.predicted, predicted=given.truth))


def log_losses(given: Predictions) -> np.ndarray:
    """Minus the logarithm of each row's probability of its true class."""
    assert given.probabilities is not None
    of_truth = given.probabilities[np.arange(len(given.truth)), given.truth]
    return -np.log(np.maximum(of_truth, SMALLEST_PROBABILITY))


def log_loss(given: Predictions) -> float | None:
    """The mean of `log_losses`, if there are probabilities."""
    return None if given.probabilities is None else given.mean(log_losses(given))


def squared_errors(given: Predictions) -> np.ndarray:
    """Halved for two classes, as in scikit-learn."""
    assert given.probabilities is not None
    errors = given.probabilities.copy()
    errors[np.arange(len(errors)), given.truth] -= 1
    return np.einsum("ij,ij->i", errors, errors) / (2 if errors.shape[1] == 2 else 1)


def brier(given: Predictions) -> float | None:
    """The mean squared error of the probabilities, if there are any."""
    return None if given.probabilities is None else given.mean(squared_errors(given))


def rmse(given: Predictions) -> float | None:
    """The root of the mean squared error over all rows and all classes, as in Weka."""
    if given.probabilities is None:
        return None
    classes = given.probabilities.shape[1]  # the errors of two are halved already
    return math.sqrt(given.mean(squared_errors(given)) / (1 if classes == 2 else classes))


def auc(given: Predictions) -> float | None:
    """Each class that has rows against the rest, averaged.

    scikit-learn's spends milliseconds checking each of thousands of folds, and refuses one that
    lacks a class.
    """
    classes = np.flatnonzero(given.class_weights)
    if given.probabilities is None or len(classes) < 2:
        return None
    if given.probabilities.shape[1] == 2:
        classes = classes[1:]
    if given.weights is None and len(given.truth) <= FEW_ROWS:
        return float(_aucs_by_pairs(given.truth, given.probabilities, classes).mean())
    sweeps = (
        ThresholdCurve.of(given.truth == c, given.probabilities[:, c], given.weights)
        for c in classes
    )
    return float(np.mean([curve.auc for curve in sweeps]))


def _aucs_by_pairs(truth: np.ndarray, probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row meets each other row in its own class's column. For few rows, that beats sorting."""
    scores = probabilities.T[truth]
    wins = (np.sign(scores.diagonal()[:, None] - scores) + 1) * (truth[:, None] != truth)
    sizes = np.bincount(truth)[classes]
    return np.bincount(truth, wins.sum(axis=1))[classes] / (2 * sizes * (len(truth) - sizes))


def cost(given: Predictions) -> float | None:
    """The mean cost of the predictions, if there are costs."""
    return None if given.costs is None else given.mean(given.costs[given.truth, given.predicted])


def trivial(given: Predictions, shares: np.ndarray | None = None) -> Predictions:
    """The answers of a model that knows only the classes' shares, by default those of the rows.

    It predicts the commonest class, or the least costly. One weighted row stands for each class.
    """
    totals = given.class_weights
    shares = totals / totals.sum() if shares is None else shares
    merit = shares if given.costs is None else -shares @ given.costs[: len(shares)]
    truth = np.flatnonzero(totals)
    predicted, stated = np.full(len(truth), merit.argmax()), np.tile(shares, (len(truth), 1))
    return Predictions(truth, predicted, stated, totals[truth].astype(float), given.costs)


MEASURES = {
    "accuracy": Measure("accuracy", "the share of rows predicted rightly", True, accuracy),
    "log_loss": Measure(
        "log loss", "the mean of minus the log of the true class's probability", False, log_loss
    ),
    "auc": Measure("AUC", "the chance that a row of a class outscores a row of another", True, auc),
    "brier": Measure("Brier score", "the mean squared error of the probabilities", False, brier),
    "balanced_accuracy": Measure(
        "balanced accuracy", "the mean of the classes' own accuracies", True, balanced_accuracy
    ),
    "cost": Measure("cost per row", "the mean cost of the decisions", False, cost),
    "rmse": Measure(
        "RMSE", "the root of the mean squared error of all the classes' probabilities", False, rmse
    ),
    "error": Measure("error rate", "the share of rows predicted wrongly", False, error_rate),
}
NEED_PROBABILITIES = ("log_loss", "auc", "brier", "rmse")
