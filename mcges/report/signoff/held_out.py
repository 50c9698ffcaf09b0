"""What a model's file tells of how well it predicts, for the class that a card speaks of."""

import math
from dataclasses import replace

import numpy as np

from mcges.assessment.intervals import Z
from mcges.model.base import Model
from mcges.model.training import TrainingSummary, Validation

Figures = dict[str, list[float | None]]
OF_ONE_CLASS = ("recall", "precision")


def held_out(model: Model, positive: int | None) -> Validation | None:
    """The stored cross-validation, with the recall and precision of `positive` or of no class."""
    if (training := model.training) is None or (stored := training.validation) is None:
        return None
    label = None if positive is None else model.schema.labels[positive]
    figures = {name: [*row] for name, row in stored.measures.items() if name not in OF_ONE_CLASS}
    shares = training.class_counts / training.class_counts.sum()
    if model.costs is not None:  # the stored one is that of the least costly class
        figures["accuracy"][2] = float(shares.max())
    own = stored.measures if label == stored.positive else _of_other_class(stored.measures, shares)
    if positive is None or "recall" not in own:
        return replace(stored, positive=None, measures=figures)
    is_commonest = positive == shares.argmax()
    figures["recall"] = [own["recall"][0], None, float(is_commonest)]
    blind = figures["accuracy"][2] if is_commonest else None
    figures["precision"] = [own["precision"][0], None, blind]
    return replace(stored, positive=label, measures=figures)


def _of_other_class(stored: Figures, shares: np.ndarray) -> Figures:
    """Of two classes, the one's recall and precision and the balanced accuracy fix the other's."""
    if len(shares) > 2 or "recall" not in stored:
        return {}
    recall, precision, balanced, accuracy = (
        stored[name][0] or 0.0 for name in ("recall", "precision", "balanced_accuracy", "accuracy")
    )
    other = min(max(2 * balanced - recall, 0.0), 1.0)
    if 0 < precision < 1:  # the false alarms, counted from either side
        others_per_row = recall * (1 / precision - 1) / (1 - other)
    else:
        others_per_row = (accuracy - recall) / (other - accuracy) if other != accuracy else 1.0
    hits, misses = other * others_per_row, 1 - recall
    return {"recall": [other], "precision": [hits / (hits + misses) if hits + misses else None]}


def never_predicted(model: Model) -> list[int]:
    """The classes that none of the training rows which were tried is taken for."""
    if (training := model.training) is None:
        return []
    if training.predicted is not None:
        return np.flatnonzero(training.predicted == 0).tolist()
    return _out_of_reach(model, training)


def _out_of_reach(model: Model, training: TrainingSummary) -> list[int]:
    """An older file has only the range of each class's probability."""
    *scores, likeliest = training.scores
    if len(scores) == 2:
        ends = np.array([scores[1].low, scores[1].high]).clip(1e-12, 1 - 1e-12)
        return sorted({0, 1} - set(model.decide(np.log(np.c_[1 - ends, ends])).tolist()))
    return [c for c, own in enumerate(scores) if model.costs is None and own.high < likeliest.low]


def gain_over_trivial(model: Model, figures: Figures, name: str) -> tuple[float, float]:
    """How far an accuracy, cost or log loss beats the trivial model's, and how far luck could.

    Only means were stored, so the luck is a rough figure.
    """
    assert model.training is not None
    own, _, blind = (figure or 0.0 for figure in figures[name])
    rows, predicted = model.training.rows, model.training.predicted
    if name == "log_loss":  # twice the gain over all rows is a chi-squared statistic
        return blind - own, Z**2 / 2 / rows
    if name == "cost" and model.costs is not None:  # no costs with this mean can vary more
        variance = max((own - model.costs.min()) * (model.costs.max() - own), 0)
        return blind - own, Z * math.sqrt(variance / rows)
    variance = own * (1 - own)
    if name == "accuracy" and predicted is not None:  # only rows answered differently can gain
        variance = min(
            variance, 1 - predicted[model.training.class_counts.argmax()] / predicted.sum()
        )
    return own - blind, Z * math.sqrt(variance / rows)
