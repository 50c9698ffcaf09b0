"""A model as a scorecard: a line for each value, whose log-odds a reader can add up by hand."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, product
from typing import Any, Self

import numpy as np
import pandas as pd

from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.errors import InputError, Option
from mcges.exports.additive import additive_models, groups_of, intercept_of, refusal, too_large
from mcges.exports.units import unit_notes
from mcges.model.attribution import own_effects
from mcges.model.base import Model
from mcges.model.network import only_network
from mcges.model.score_table import ScoreTable, features_of
from mcges.tables.columns.notation import DATE
from mcges.tables.encoding.column import Column, plain

BASE = "(base)"
COUNTED = (
    "These lines are counts of the training rows, so that of a rare value tells its few rows' "
    "outcome. Guard this file as you do the data, or fit with MGD."
)
MOST_LINES = 200_000
DECIMALS = 12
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


def to_scorecard(
    model: Model, positive: int | None, scale: Scale | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The table, and what its user should know, which its first line holds too."""
    (network, *others), labels = additive_models(model, "a scorecard"), model.schema.labels
    if others:
        raise refusal("a scorecard", "this model is an average of several such sums")
    if scale and len(labels) > 2:
        raise InputError(
            f"Points need two classes, and {model.target!r} has {len(labels)}. Leave out ",
            Option("points"),
            " to get each class's log-odds.",
        )
    if positive is None:
        positive = (
            model.required_positive(None, Option("points")) if scale else model.described_class()
        )
    if len(labels) == 2 and positive is not None:
        classes, against = [positive], 1 - positive
        notes = [f"A row's lines add up to the log-odds of {labels[positive]!r}."]
    else:
        classes, against = list(range(len(labels))), 0
        notes = [f"A row's lines of one class add up to its log-odds against {labels[0]!r}."]
    if sum(term.values[..., classes].size for term in network.terms) > MOST_LINES:
        raise too_large("a scorecard", "lines", MOST_LINES)
    terms = _centred(network.terms, model)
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
    front = [
        "feature",
        "value",
        "class",
        "log_odds",
        *["points"] * bool(scale),
        "rows",
        "event_rate",
    ]
    table = table.reindex(columns=[*front, *(name for name in table if name not in front), "note"])
    table["note"] = pd.Series([" ".join(notes)], dtype=object)
    return table, notes


def _centred(terms: list[ScoreTable], model: Model) -> list[ScoreTable]:
    """The same sum as a base, an effect for each feature, and what is left to their combinations.

    An effect has the same zero as the reasons: that of a case of which nothing is known.
    """
    frequencies, base = model.frequencies(), intercept_of(terms)
    effects = {x: np.zeros((model.schema.sizes[x], len(base))) for x in features_of(terms)}
    joint = []
    for term in (term for term in terms if term.features):
        mean = term.values
        for shares in term.position_shares(frequencies):
            mean = np.tensordot(shares, mean, 1)
        base, rest = base + mean, term.values - mean
        for axis, effect in enumerate(own_effects(term, frequencies)):
            feature = term.features[axis]
            effects[feature] += effect
            by_place = np.zeros((rest.shape[axis], len(base)))
            by_place[groups_of(term, feature, len(effect))] = effect
            rest = rest - np.expand_dims(by_place, [a for a in range(rest.ndim - 1) if a != axis])
        if np.ptp(rest, axis=-1).round(DECIMALS).any():
            joint.append(ScoreTable(term.features, rest, term.groups))
    if network := only_network(model):
        for feature in effects:
            level = network.attribution(model.frequencies).mean_part(feature)
            effects[feature], base = effects[feature] + level, base - level
    return [ScoreTable((), base), *(ScoreTable((x,), effects[x]) for x in effects), *joint]


def _lines(term: ScoreTable, model: Model, classes: list[int], against: int) -> pd.DataFrame:
    schema, values = model.schema, term.values.reshape(-1, len(model.classes))
    axes = [_bands(schema.columns[x], groups_of(term, x, schema.sizes[x])) for x in term.features]
    columns: dict[str, Any] = {} if axes else {"feature": BASE}
    cells = np.array(list(product(*axes)), object).repeat(len(classes), axis=0)
    for axis, feature in enumerate(term.features):
        ending = f"_{axis + 1}" * (axis > 0)
        columns |= {f"feature{ending}": schema.names[feature], f"value{ending}": cells[:, axis]}
    columns["class"] = [schema.labels[c] for c in classes] * len(values)
    columns["log_odds"] = (values[:, classes] - values[:, [against]]).ravel().round(DECIMALS) + 0.0
    if (training := model.training) and len(axes) < 2:
        overall = training.class_counts / training.class_counts.sum()
        rates = training.rates(term.features[0]) if axes else overall[None]
        rows = training.rows_in(term.features[0]) if axes else [training.rows]
        columns["rows"] = np.repeat(rows, len(classes))
        columns["event_rate"] = rates[:, classes].ravel()
    return pd.DataFrame(columns)


def _bands(column: Column, groups: np.ndarray) -> list[str]:
    """What each position on a table's axis holds, in words."""
    held: list[list[str]] = [[] for _ in range(groups.max() + 1)]
    n_ordered = len(column.cuts) + 1 if column.cuts is not None else 0
    for place, name in _intervals(column, groups[:n_ordered].tolist()):
        held[place].append(name)
    for place, name in zip(groups[n_ordered:], column.state_names[n_ordered:], strict=True):
        held[place].append(name)
    return [" | ".join(names) for names in held]


def _intervals(column: Column, places: list[int]) -> Iterator[tuple[int, str]]:
    """Each cut has all its digits, or a value on it could be put on the wrong side."""
    runs = [(place, len(list(run))) for place, run in groupby(places)]
    cuts = [(column.cuts or ())[end - 1] for end in np.cumsum([n for _, n in runs[:-1]], dtype=int)]
    ends = [None, *(_cut_text(column, cut) for cut in cuts), None]
    for (place, _), (low, high) in zip(runs, pairwise(ends), strict=False):
        one_sided = f"> {low}" if low else f"<= {high}" if high else "any number"
        yield place, f"({low}, {high}]" if low and high else one_sided


def _cut_text(column: Column, cut: float) -> str:
    if column.notation.unit == DATE:
        return str(np.datetime64(math.floor(cut), "s")).removesuffix("T00:00:00")
    return str(plain(cut))


def _add_points(parts: list[pd.DataFrame], scale: Scale, model: Model, positive: int) -> list[str]:
    """Give each line its whole points, and say what the rounding costs."""
    errors, label, weights = [], model.schema.labels[positive], model.class_weights
    # Points stand for real odds, which weighting the classes has shifted.
    shift = 0 if weights is None else math.log(weights[positive] / weights[1 - positive])
    for at, lines in enumerate(parts):
        exact = (scale.offset + scale.factor * shift) * (at == 0) - scale.factor * lines["log_odds"]
        lines["points"] = exact.round().astype(int)
        errors.append(lines["points"] - exact)
    worst = max(sum(each.max() for each in errors), -sum(each.min() for each in errors))
    usual = math.hypot(sum(each.mean() for each in errors), *(each.std(ddof=0) for each in errors))
    # Log-odds that are out by d move a probability by at most tanh(d / 4), at even odds.
    worst, usual = (math.tanh(points / scale.factor / 4) for points in (worst, usual))
    return [
        f"A score of {scale.score:g} means odds of {scale.odds:g} to 1 against {label!r}, and "
        f"{scale.doubling:g} points more double them.",
        *["Those are the real odds. The log-odds are those of the weighted classes."] * bool(shift),
        "Rounding to whole points moves a probability by at most "
        f"{math.ceil(worst * 1e4) / 1e4:g}, and one near 0.5 typically by {usual:.2g}.",
    ]
