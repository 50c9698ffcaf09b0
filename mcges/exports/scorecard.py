"""A model as a scorecard: lines of values, whose log-odds a reader can add up by hand."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd

from mcges.assessment.disclosure import FEWEST_ROWS, withheld
from mcges.errors import InputError, Option
from mcges.exports.additive import (
    additive_models,
    first_states,
    groups_of,
    intercept_of,
    refusal,
    too_large,
)
from mcges.exports.evidence import evidence_columns
from mcges.exports.scorecard_lines import DECIMALS, blocks_of, coarsest, equal_bands, n_intervals
from mcges.exports.units import unit_notes
from mcges.model.attribution import own_effects
from mcges.model.base import Model
from mcges.model.network import only_network
from mcges.model.score_table import ScoreTable, features_of
from mcges.model.training import TrainingSummary
from mcges.model.written import date_text
from mcges.tables.columns.notation import DATE
from mcges.tables.encoding.column import MISSING_NAME, Column, plain

BASE = "(base)"
COUNTED = (
    "These lines are counts of the training rows, so that of a rare value tells its few rows' "
    "outcome. Guard this file as you do the data, or fit with MGD."
)
FIGURE_DECIMALS = 6  # of the figures that describe a line, and are not added up
MOST_LINES = 200_000
LARGEST_SCALE = 1e9


@dataclass(frozen=True)
class Scale:
    """`score` means `odds` to 1 against the positive class. `doubling` points more double them."""

    score: float
    odds: float
    doubling: float

    @classmethod
    def of(cls, given: str | Sequence[float]) -> Self:
        """From three numbers, or from a text such as "600,50,20"."""
        try:
            scale = cls(*map(float, given.split(",") if isinstance(given, str) else given))
            sizes = (abs(scale.score) + 1, scale.odds, scale.doubling)
            if all(1 / LARGEST_SCALE < size < LARGEST_SCALE for size in sizes):
                return scale
        except (TypeError, ValueError):
            pass
        raise InputError(
            Option("points"),
            " takes a score, the odds at that score, and the points that double the odds, as in "
            f"600,50,20. The last two must be above zero. It was given {given!r}.",
        )

    @property
    def factor(self) -> float:
        """The points for one unit of log-odds: `doubling` / log 2."""
        return self.doubling / math.log(2)

    @property
    def offset(self) -> float:
        """The score at even odds."""
        return self.score - self.factor * math.log(self.odds)

    def offset_for(self, model: Model, positive: int) -> float:
        """The score where a model's log-odds are 0. Weighted classes have shifted the real odds."""
        weights = model.class_weights
        shift = 0 if weights is None else math.log(weights[positive] / weights[1 - positive])
        return self.offset + self.factor * shift


def to_scorecard(
    model: Model, positive: int | None, scale: Scale | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The table, and what its user should know, which its first line holds too."""
    terms, labels = scorecard_terms(model, "a scorecard"), model.schema.labels
    if scale:
        check_two_classes(model)
    if positive is None:
        positive = (
            model.required_positive(None, Option("points")) if scale else model.described_class()
        )
    if len(labels) == 2 and positive is not None:
        classes, against = [positive], 1 - positive
        notes = [f"A row's lines add up to the log-odds of {labels[positive]!r}."]
    else:
        classes, against = list(range(len(labels))), 0
        notes = [
            f"In each class's column, a row's lines add up to its log-odds against {labels[0]!r}."
        ]
    parts = [_lines(term, model, classes, against) for term in terms]
    if scale:
        notes += _add_points(parts, scale, model, classes[0])
    if model.holds == "counts" and (training := model.training):
        rows = np.concatenate([training.rows_in(x) for x in features_of(terms)] or [np.zeros(1)])
        notes += [COUNTED] * bool(((rows > 0) & (rows < FEWEST_ROWS)).any())
    notes += unit_notes(
        [c for x in features_of(terms) if (c := model.columns[x]).notation.unit != DATE]
    )
    table = pd.concat(parts, ignore_index=True)
    front = ["feature", "value", *["class"] * (len(classes) == 1)]
    front += [*_by_class("log_odds", labels, classes), *["points"] * bool(scale), "rows"]
    front += _by_class("event_rate", labels, classes)
    front += ["woe", "iv", "iv_total"] * (len(classes) == 1)
    table = table.reindex(columns=[*front, *(name for name in table if name not in front), "note"])
    figures = [name for name in table if name.startswith(("event_rate", "woe", "iv"))]
    table[figures] = table[figures].round(FIGURE_DECIMALS) + 0.0
    table["note"] = pd.Series([" ".join(notes)], dtype=object)
    return table, notes


def scorecard_terms(model: Model, export: str) -> list[ScoreTable]:
    """The base, and then the tables whose cells are the lines. `export` is for a refusal."""
    network, *others = additive_models(model, export)
    if others:
        raise refusal(export, "this model is an average of several such sums")
    terms = [_merged(term, model) for term in network.terms]
    if sum(term.values[..., 0].size for term in terms) > MOST_LINES:
        raise too_large(export, "lines", MOST_LINES)
    return _centred(terms, model)


def check_two_classes(model: Model) -> None:
    """Refuse points for a model of more."""
    if (n_classes := len(model.classes)) > 2:
        raise InputError(
            f"Points need two classes, and {model.target!r} has {n_classes}. Leave out ",
            Option("points"),
            ".",
        )


def _merged(term: ScoreTable, model: Model) -> ScoreTable:
    """As log-odds against the first class, with one position for the states that act alike."""
    values, groups = term.values - term.values[..., :1], []
    for axis, feature in enumerate(term.features):
        places = groups_of(term, feature, model.schema.sizes[feature])
        slices = np.moveaxis(values, axis, 0)[places]
        groups.append(bands := equal_bands(slices, n_intervals(model.columns[feature])))
        values = values.take(places[first_states(bands)], axis)
    return ScoreTable(term.features, values, tuple(groups))


def _centred(terms: list[ScoreTable], model: Model) -> list[ScoreTable]:
    """The same sum as a base, an effect for each feature, and what is left to their combinations.

    An effect has the same zero as the reasons: that of a case of which nothing is known.
    """
    frequencies, base, sizes = model.frequencies(), intercept_of(terms), model.schema.sizes
    effects = {x: np.zeros((sizes[x], len(base))) for x in features_of(terms)}
    mains = [term for term in terms if len(term.features) == 1]
    ties = {term.features[0]: _places(term, term.features[0]) for term in mains}
    joint = []
    for term in (term for term in terms if term.features):
        mean = term.values
        for shares in term.position_shares(frequencies):
            mean = np.tensordot(shares, mean, 1)
        base, rest = base + mean, replace(term, values=term.values - mean)
        for feature, effect in zip(term.features, own_effects(term, frequencies), strict=True):
            if feature in ties and len(term.features) > 1:
                bands = coarsest(ties[feature], groups_of(term, feature, sizes[feature]))
                effect = _averaged(effect, bands, frequencies[feature])
                if _n_lines(_less(rest, feature, effect), model) > _n_lines(rest, model):
                    continue  # moving it would split a rectangle
            effects[feature] += effect
            rest = _less(rest, feature, effect)
        if len(term.features) > 1 and np.ptp(rest.values, axis=-1).round(DECIMALS).any():
            joint.append(rest)
    if network := only_network(model):
        for feature in effects:
            level = network.attribution(model.frequencies).mean_part(feature)
            effects[feature], base = effects[feature] + level, base - level
    singles = (_merged(ScoreTable((x,), effects[x]), model) for x in effects)
    return [ScoreTable((), base), *singles, *joint]


def _places(term: ScoreTable, feature: int) -> np.ndarray:
    """Each state's position in a merged term."""
    assert term.groups is not None
    return term.groups[term.features.index(feature)]


def _averaged(effect: np.ndarray, bands: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The part of an effect that is the same throughout each band, and so breaks no tie."""
    weights = np.where(np.bincount(bands, shares)[bands] > 0, shares, 1)
    sums = np.column_stack([np.bincount(bands, weights * each) for each in effect.T])
    return (sums / np.bincount(bands, weights)[:, None])[bands]


def _less(term: ScoreTable, feature: int, effect: np.ndarray) -> ScoreTable:
    by_place = effect[first_states(groups_of(term, feature, len(effect)))]
    others = [axis for axis, other in enumerate(term.features) if other != feature]
    return replace(term, values=term.values - np.expand_dims(by_place, others))


def _in_order(term: ScoreTable, model: Model) -> list[int]:
    """For each axis of a merged term, how many of its first positions hold intervals."""
    ends = (_places(term, x)[: n_intervals(model.columns[x])] for x in term.features)
    return [int(places.max(initial=-1)) + 1 for places in ends]


def _n_lines(term: ScoreTable, model: Model) -> int:
    return len(blocks_of(term.values, _in_order(term, model)))


def _by_class(name: str, labels: Sequence[str], classes: list[int]) -> list[str]:
    return [name] if len(classes) == 1 else [f"{name}_{labels[c]}" for c in classes]


def _lines(term: ScoreTable, model: Model, classes: list[int], against: int) -> pd.DataFrame:
    schema, blocks = model.schema, blocks_of(term.values, _in_order(term, model))
    values = np.array([term.values[tuple(places[0] for places in block)] for block in blocks])
    columns: dict[str, Any] = {} if term.features else {"feature": BASE}
    for axis, feature in enumerate(term.features):
        ending = f"_{axis + 1}" * (axis > 0)
        held = [tuple(block[axis].tolist()) for block in blocks]
        texts = _texts(schema.columns[feature], _places(term, feature), held)
        columns |= {f"feature{ending}": schema.names[feature], f"value{ending}": texts}
    if len(classes) == 1:
        columns["class"] = schema.labels[classes[0]]
    log_odds = (values[:, classes] - values[:, [against]]).round(DECIMALS) + 0.0
    columns |= zip(_by_class("log_odds", schema.labels, classes), log_odds.T, strict=True)
    if (training := model.training) and len(term.features) < 2:
        columns["rows"], counts, rates = _counted(term, training)
        names = _by_class("event_rate", schema.labels, classes)
        columns |= zip(names, rates[:, classes].T, strict=True)
        if term.features and len(classes) == 1:
            is_shown = ~np.isnan(rates).any(axis=1)
            columns |= evidence_columns(counts, columns["rows"], is_shown, classes[0])
    return pd.DataFrame(columns)


def _counted(term: ScoreTable, training: TrainingSummary) -> tuple[np.ndarray, ...]:
    """For each line of the base or of one feature: its rows, and each class's weight and share."""
    if not term.features:
        counts = training.class_counts[None]
        return np.array([training.rows]), counts, counts / counts.sum()
    (feature,) = term.features
    bands, by_state = _places(term, feature), training.rows_in(feature)
    rows, is_hidden = np.bincount(bands, by_state).astype(by_state.dtype), withheld(by_state)
    counts = np.column_stack([np.bincount(bands, each) for each in training.counts[feature].T])
    # The model knows only the total of its rarest states, so a line needs none of them, or all.
    hidden = np.bincount(bands, by_state * is_hidden)
    is_known = ((hidden == 0) | (hidden == hidden.sum())) & (rows >= FEWEST_ROWS)
    rates = counts / np.where(is_known, counts.sum(axis=1), np.nan)[:, None]
    return rows, counts, np.where(withheld(training.class_rows), np.nan, rates)


def _texts(column: Column, groups: np.ndarray, held: list[tuple[int, ...]]) -> list[str]:
    """What each line holds, in words, from its positions on the feature's axis."""
    names, n_ordered = _state_texts(column), n_intervals(column)

    @cache
    def text(places: tuple[int, ...]) -> str:
        states = np.flatnonzero(np.isin(groups, places))
        others = (names[state] for state in states[states >= n_ordered])
        return " | ".join([*_intervals(column, states[states < n_ordered]), *others])

    return list(map(text, held))


def _state_texts(column: Column) -> list[str]:
    values = [" | ".join(_quoted(str(value)) for value in pool) for pool in column.members]
    return [*values, *column.state_names[len(values) :]]


def _quoted(value: str) -> str:
    """As a JSON string, if the value could be taken for several, or for a missing cell."""
    is_plain = "|" not in value and not value.startswith('"') and value != MISSING_NAME
    return value if is_plain else json.dumps(value, ensure_ascii=False)


def _intervals(column: Column, states: np.ndarray) -> Iterator[str]:
    """Each cut has all its digits, or a value on it could be put on the wrong side."""
    cuts = column.cuts or ()
    for run in filter(len, np.split(states, np.flatnonzero(np.diff(states) > 1) + 1)):
        low = _cut_text(column, cuts[run[0] - 1]) if run[0] else None
        high = _cut_text(column, cuts[run[-1]]) if run[-1] < len(cuts) else None
        one_sided = f"> {low}" if low else f"<= {high}" if high else "any number"
        yield f"({low}, {high}]" if low and high else one_sided


def _cut_text(column: Column, cut: float) -> str:
    return date_text(cut) if column.notation.unit == DATE else str(plain(cut))


def _add_points(parts: list[pd.DataFrame], scale: Scale, model: Model, positive: int) -> list[str]:
    """Give each line its whole points, and say what the rounding costs."""
    errors, label, offset = [], model.schema.labels[positive], scale.offset_for(model, positive)
    is_shifted = offset != scale.offset
    for at, lines in enumerate(parts):
        exact = offset * (at == 0) - scale.factor * lines["log_odds"]
        lines["points"] = exact.round().astype(int)
        errors.append(lines["points"] - exact)
    worst = max(sum(each.max() for each in errors), -sum(each.min() for each in errors))
    usual = math.hypot(sum(each.mean() for each in errors), *(each.std(ddof=0) for each in errors))
    # Log-odds that are out by d move a probability by at most tanh(d / 4), at even odds.
    worst, usual = (math.tanh(points / scale.factor / 4) for points in (worst, usual))
    return [
        f"A score of {scale.score:g} means odds of {scale.odds:g} to 1 against {label!r}, and "
        f"{scale.doubling:g} points more double them.",
        *["Those are the real odds. The log-odds are those of the weighted classes."] * is_shifted,
        "Rounding to whole points moves a probability by at most "
        f"{math.ceil(worst * 1e4) / 1e4:g}, and one near 0.5 typically by {usual:.2g}.",
    ]
