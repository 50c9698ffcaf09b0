"""What a user says of the classes: the cost of each kind of error, and each class's weight."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option, suggest
from mcges.tables.encoding.column import plain


def as_cost_matrix(costs: Any, classes: np.ndarray) -> np.ndarray | None:
    """[true class, predicted class], from a matrix or from {true: {predicted: cost}}.

    A pair that a mapping leaves out costs 1, or 0 where the prediction is right.
    """
    if costs is None:
        return None
    if isinstance(costs, pd.DataFrame):
        costs = costs.to_dict("index")
    labels = [str(label) for label in classes]
    if isinstance(costs, Mapping):
        costs = _fill_in(costs, classes)
    try:
        matrix = np.array(costs, float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (len(labels),) * 2 or not np.isfinite(matrix).all() or not matrix.any():
        raise InputError(
            f"costs must be {len(labels)} by {len(labels)} finite numbers, not all zero: a row per "
            f"true class and a column per prediction, in the order {', '.join(labels)}."
        )
    return matrix


def _fill_in(costs: Mapping[Any, Any], classes: np.ndarray) -> list[list[Any]]:
    labels = [str(label) for label in classes]
    positions = {plain(label): at for at, label in enumerate(classes)}  # 1 finds 1.0 and True
    positions |= {str(label): at for label, at in positions.items()}
    positions |= {label: at for at, label in enumerate(labels)}

    def position(label: Any) -> int:
        found = positions.get(str(label), positions.get(plain(label)))
        if found is None:
            raise InputError(f"costs names {label!r}, which is no class. {suggest(label, labels)}")
        return found

    matrix = (1 - np.eye(len(labels))).tolist()
    for truth, row in costs.items():
        if not isinstance(row, Mapping):
            raise InputError("costs must read {true class: {predicted class: cost}}.")
        for predicted, cost in row.items():
            matrix[position(truth)][position(predicted)] = cost
    return matrix


def class_weights(given: Any, classes: np.ndarray, counts: np.ndarray) -> np.ndarray | None:
    """A factor for each class, from "balanced" or from {class: factor}."""
    if given is None:
        return None
    if isinstance(given, str):
        return np.where(
            counts > 0, counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1e-300), 1
        )
    labels = [str(plain(label)) for label in classes]
    weights = np.ones(len(labels))
    for label, weight in given.items():
        spellings = [
            text for text in (str(plain(label)), str(label).removesuffix(".0")) if text in labels
        ]
        if not spellings:
            raise InputError(
                Option("class_weight"),
                f" names {label!r}, which is no class. {suggest(label, labels)}",
            )
        if not isinstance(weight, int | float | np.number) or not 0 < weight < math.inf:
            raise InputError(
                Option("class_weight"),
                f" gives {label!r} the weight {weight!r}. Give a number above 0.",
            )
        weights[labels.index(spellings[0])] = weight
    return weights
