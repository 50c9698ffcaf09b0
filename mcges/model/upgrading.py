"""Bringing a model that an earlier release stored, in a file or a pickle, up to today's record."""

from typing import Any

import numpy as np

from mcges.assessment.fingerprint import without_rows
from mcges.assessment.spread import BINS, FEWEST_BINS, OUTER_SPIKE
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
            _refine_spreads(training, record["schema"]["columns"])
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


def _refine_spreads(training: dict[str, Any], columns: list[dict[str, Any]]) -> None:
    """A number's spread had only deciles. The rows in the model's own states tell some more."""
    by_state = training["unweighted"] or [np.sum(each, axis=1) for each in training["counts"]]
    numeric = [pair for pair in zip(columns, by_state, strict=True) if "cuts" in pair[0]]
    for spread, (column, rows) in zip(training["spreads"], numeric, strict=True):
        seen = np.array([spread["low"], spread["high"], *spread["cuts"]])
        spread["is_whole"] = not ((seen % 1).any() or (np.array(column["cuts"]) % 0.5).any())
        if np.isclose(np.sum(rows), np.sum(spread["rows"])):  # whole weights counted in only one
            _refine_spread(spread, column, np.round(rows).astype(int))


def _refine_spread(spread: dict[str, Any], column: dict[str, Any], by_state: np.ndarray) -> None:
    """Take the special codes out of the intervals, and add cuts beyond the outer deciles."""
    own_cuts, special = np.array(column["cuts"], float), column.get("special", [])
    own_rows, of_codes = np.split(by_state[: len(own_cuts) + 1 + len(special)], [len(own_cuts) + 1])
    cuts, rows = np.array(spread["cuts"], float), np.array(spread["rows"][:-1])
    np.subtract.at(rows, np.searchsorted(cuts, special), of_codes)
    added = _outer_cuts(cuts, own_cuts, own_rows)
    cuts, first = np.unique(np.append(cuts, own_cuts[added]), return_index=True)
    at_most = np.append(rows.cumsum()[:-1], own_rows.cumsum()[added])[first]
    refined = [*np.diff([0, *at_most, rows.sum()]).tolist(), *of_codes.tolist(), spread["rows"][-1]]
    if min(refined) >= 0:
        spread |= {"cuts": cuts.tolist(), "rows": refined, "special": special}


def _outer_cuts(deciles: np.ndarray, cuts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The positions of a few `cuts` on each side, if a spike merged deciles or lies at that end."""
    if not len(deciles):
        return np.zeros(0, int)
    sides = [(cuts < deciles[0], rows[:2]), (cuts > deciles[-1], rows[-2:])]
    chosen = [np.zeros(0, int)]
    for is_beyond, outermost in sides:
        if len(deciles) < BINS - 1 or outermost.max() >= 2 * OUTER_SPIKE * rows.sum():
            beyond = np.flatnonzero(is_beyond)
            chosen.append(beyond[:: len(beyond) // FEWEST_BINS + 1])
    return np.concatenate(chosen)
