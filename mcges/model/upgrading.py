"""Bringing a model that an earlier release stored, in a file or a pickle, up to today's record."""

from typing import Any

import numpy as np

from mcges.assessment.fingerprint import without_rows
from mcges.model.costs import class_weights
from mcges.tables.encoding.classes import known_positive
from mcges.tables.encoding.column import plain


def upgrade(record: dict[str, Any], params: dict[str, Any]) -> None:
    """Change the model's record, and its estimator's parameters, in place."""
    if record["version"] == 1:
        record |= {"version": 2, "positive": None, "training": None}
    if record["version"] == 2:
        _name_positive(record, params)
        training, classes = record["training"], record["schema"]["classes"]
        weights = None
        if training is not None:
            training["fingerprint"] = without_rows(training["fingerprint"])
            counts = np.sum(training["counts"][0], axis=0)
            weights = class_weights(params.get("class_weight"), classes, counts)
        record |= {"version": 3, "class_weights": weights}


def _name_positive(record: dict[str, Any], params: dict[str, Any]) -> None:
    """The positive class was no parameter, and directions were those of the second class."""
    classes, position = record["schema"]["classes"], record["positive"]
    if position is not None:
        params["positive"] = plain(classes[position])
    if params.get("monotone") and known_positive(params.get("positive"), classes) == 0:
        params["monotone"] = {name: -sign for name, sign in params["monotone"].items()}
