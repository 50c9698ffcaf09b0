"""Bringing a model that an earlier release stored, in a file or a pickle, up to today's record."""

from typing import Any

import numpy as np

from mcges.assessment.fingerprint import without_rows
from mcges.model.costs import class_weights
from mcges.tables.columns.notation import LOST_BY_PANDAS
from mcges.tables.encoding.classes import known_positive
from mcges.tables.encoding.column import plain


def upgrade(record: dict[str, Any], params: dict[str, Any]) -> None:
    """Change the model's record, and its estimator's parameters, in place."""
    _move_reading_to_columns(record)  # also in a later file, if it was saved from an old pickle
    if record["version"] == 1:
        record |= {"version": 2, "positive": None, "training": None}
    if record["version"] == 2:
        _name_positive(record, params)
        _note_lost_words(record)
        training, classes = record["training"], record["schema"]["classes"]
        weights = None
        if training is not None:
            training["fingerprint"] = without_rows(training["fingerprint"])
            counts = np.sum(training["counts"][0], axis=0)
            weights = class_weights(params.get("class_weight"), classes, counts)
        record |= {"version": 3, "class_weights": weights, "doubts": []}


def _name_positive(record: dict[str, Any], params: dict[str, Any]) -> None:
    """The positive class was no parameter, and directions were those of the second class."""
    classes = record["schema"]["classes"]
    if record["positive"] is None and known_positive(None, classes) == 0:
        record["positive"] = 1  # of "+" and "-" it was "-", and thresholds may rest on that
    if record["positive"] is not None:
        params["positive"] = plain(classes[record["positive"]])
    if params.get("monotone") and record["positive"] == 0:
        params["monotone"] = {name: -sign for name, sign in params["monotone"].items()}


def _move_reading_to_columns(record: dict[str, Any]) -> None:
    """The commands kept one list of marks of a missing cell for the whole table."""
    if "na" in record.get("reading", ()):
        for column in record["schema"]["columns"]:
            column.setdefault("notation", {"na": record["reading"]["na"] or [], "undecoded": True})


def _note_lost_words(record: dict[str, Any]) -> None:
    """A command's model did not say which of its values pandas would turn into NaN."""
    if "na" in record.get("reading", ()) or (record["training"] or {}).get("table"):
        for column in record["schema"]["columns"]:
            if words := sorted(LOST_BY_PANDAS.intersection(column.get("values", ()))):
                column.setdefault("notation", {})["lost_words"] = words
