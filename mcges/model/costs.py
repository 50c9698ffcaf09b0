"""The cost of each kind of error, as a matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, suggest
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
