"""What each value of a feature does to the odds of a class, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcges.assessment.disclosure import FEWEST_ROWS, withheld
from mcges.assessment.intervals import Z
from mcges.assessment.spread import Spread
from mcges.model.base import GraphModel, Model
from mcges.model.network import only_network
from mcges.model.profiling import pairs_counted
from mcges.model.score_table import ScoreTable
from mcges.report.signoff.bins import interval_labels, state_labels
from mcges.tables.encoding.column import UNSEEN, Column

FINE_BINS = 20  # a model with more does not count each alone
FEW_ROWS = 20

MOST_BANDS = 7
MOST_VALUES = 10
NEGLIGIBLE = 0.005  # in log-odds
SWEEPS = 100


class Observed(NamedTuple):
    """What each state's own training rows say, on the scale of the effects."""

    log_odds: np.ndarray
    information: np.ndarray
    """One over their variance."""


@dataclass(frozen=True, eq=False)
class Effect:
    """Arrays are [state, class shown], and None where the model does not tell."""

    column: Column
    log_odds: np.ndarray | None
    """Of the class against another, less those of a case of which nothing is known. NaN
    where they would give the outcome of a few rows away."""
    reach: np.ndarray | None
    """Half the width of the 95% interval."""
    rows: np.ndarray | None
    rates: np.ndarray | None
    observed: Observed | None = None
    spread: Spread | None = None

    @cached_property
    def labels(self) -> list[str]:
        """The states as a reader would say them."""
        return state_labels(self.column, self.spread)

    @cached_property
    def sizes(self) -> np.ndarray:
        """For each state, its largest effect on any class shown, either way."""
        if self.log_odds is None:
            return np.zeros(len(self.labels))
        return np.abs(np.nan_to_num(self.log_odds)).max(axis=1)

    @property
    def is_flat(self) -> bool:
        """As of a feature that acts only through others."""
        return self.log_odds is not None and bool(np.abs(self.log_odds).max() < 1e-3)

    @property
    def is_thin(self) -> np.ndarray:
        """For each state, whether it has only a handful of rows."""
        return np.zeros(len(self.labels), bool) if self.rows is None else self.rows < FEW_ROWS

    def commonest(self, most: int) -> list[int]:
        """So many states, in their own order."""
        rows = np.ones(len(self.labels)) if self.rows is None else self.rows
        return sorted(np.argsort(-rows, kind="stable")[:most].tolist())

    def table(self, classes: Sequence[str]) -> pd.DataFrame:
        """A line for each state and class, for effects.csv."""
        unknown = np.full((len(self.labels), len(classes)), np.nan)
        value, reach, rates = (
            (unknown if given is None else given).ravel()
            for given in (self.log_odds, self.reach, self.rates)
        )
        return pd.DataFrame(
            {
                "feature": self.column.name,
                "bin": np.repeat(self.column.state_names, len(classes)),
                "class": np.tile(classes, len(self.labels)),
                "log_odds": value,
                "low": value - reach,
                "high": value + reach,
                "rows": np.nan if self.rows is None else np.repeat(self.rows, len(classes)),
                "rate": rates,
            }
        )


class EffectReader:
    """Reads a model's effects on the `classes` shown, in the best way that the model allows."""

    def __init__(self, model: Model, classes: Sequence[int]) -> None:
        self.model, self.classes = model, list(classes)
        self._frequencies, self._network = model.frequencies(), only_network(model)
        tables = self._network.score_tables() if self._network else []
        self._terms = tables if any(table.draws is not None for table in tables) else []

    @property
    def holds_others_fixed(self) -> bool:
        """True of terms fitted together. A counted table says what a feature tells on its own."""
        return bool(self._terms)

    def of(self, features: Sequence[int]) -> list[Effect]:
        """The effect of each of these nodes."""
        if self._terms:
            return [self._smoothed(feature) for feature in features]
        if not (isinstance(self.model, GraphModel) and features):
            return [self.counted(feature) for feature in features]
        found = self._knowing_only([(feature,) for feature in features])
        prior = self.model.log_prior @ self._contrasts
        return [
            self._effect(feature, log_odds - prior, self._counting_error(feature))
            for feature, log_odds in zip(features, found, strict=True)
        ]

    def counted(self, feature: int) -> Effect:
        """Only the rows and rates of the training summary."""
        return self._effect(feature, None, None)

    def together(self, pairs: Sequence[tuple[int, int]]) -> list[np.ndarray]:
        """For each pair, its log-odds but for a constant: [state, state, class shown]."""
        if self._terms:
            return [self._from_terms(pair, with_draws=False)[0] for pair in pairs]
        return self._knowing_only(pairs)

    @property
    def triples(self) -> list[list[str]]:
        """The names in each term of more than two features."""
        nodes = (term.features for term in self._terms if len(term.features) > 2)
        return [[self.model.schema.names[node] for node in each] for each in nodes]

    def _knowing_only(self, known: Sequence[tuple[int, ...]]) -> list[np.ndarray]:
        """For each set of features, [their states..., class shown]. The others are summed out."""
        columns = self.model.columns
        shapes = [[columns[feature].n_states for feature in features] for features in known]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        codes = np.full((len(columns), ends[-1]), UNSEEN, np.int32)
        for features, shape, end in zip(known, shapes, ends, strict=True):
            states = np.indices(shape).reshape(len(shape), -1)
            codes[list(features), end - states.shape[1] : end] = states
        log_odds = self.model.log_posterior_once(pd.DataFrame(), codes) @ self._contrasts
        parts = zip(np.split(log_odds, ends[:-1]), shapes, strict=True)
        return [part.reshape(*shape, -1) for part, shape in parts]

    def shares(self, feature: int) -> np.ndarray:
        """Of the training rows in each state, or else equal."""
        return self._frequencies[feature]

    def _effect(
        self, feature: int, log_odds: np.ndarray | None, error: np.ndarray | None
    ) -> Effect:
        column, reach = self.model.columns[feature], None if error is None else Z * error
        if (training := self.model.training) is None:
            return Effect(column, log_odds, reach, None, None)
        rows, rates = training.rows_in(feature), training.rates(feature)[:, self.classes]
        if log_odds is not None and not self.holds_others_fixed:  # it is their rate, all but
            log_odds = np.where(np.c_[withheld(rows)], np.nan, log_odds)
        observed = self._observed(training.counts[feature], rows)
        return Effect(column, log_odds, reach, rows, rates, observed, training.spreads.get(feature))

    def _observed(self, counts: np.ndarray, rows: np.ndarray) -> Observed:
        """Each state is lent two average rows, so that one with no events has finite odds."""
        usual = (counts.sum(axis=0) + 0.5) / (counts.sum(axis=0) + 0.5).sum()
        log_odds = np.log(counts / usual + 2) @ self._contrasts
        return Observed(log_odds, np.outer(rows, (usual * (1 - usual))[self.classes]))

    def _smoothed(self, feature: int) -> Effect:
        fitted, *draws = self._centred(feature, self._from_terms((feature,), with_draws=True))
        assert self._network is not None
        # The same zero as the reasons have, so that a value's effect is its reason.
        fitted += (
            self._network.attribution(self.model.frequencies).mean_part(feature) @ self._contrasts
        )
        return self._effect(feature, fitted, np.std(draws, axis=0, ddof=1))

    def _from_terms(self, kept: tuple[int, ...], with_draws: bool) -> np.ndarray:
        """[the fit and then each draw, states of `kept`..., class shown].

        The other features are averaged over, each apart, so a monotone term stays so.
        """
        terms = (term for term in self._terms if {*kept} <= {*term.features})
        return np.sum([self._averaged(term, kept, with_draws) for term in terms], axis=0)

    def _averaged(self, term: ScoreTable, kept: tuple[int, ...], with_draws: bool) -> np.ndarray:
        draws = [term.draws] if with_draws and term.draws is not None else []
        tables = np.concatenate([term.values[None], *draws]) @ self._contrasts
        shares = term.position_shares(self._frequencies)
        for axis, feature in reversed(list(enumerate(term.features))):
            if feature not in kept:
                tables = np.tensordot(tables, shares[axis], (axis + 1, 0))
            elif term.groups is not None:
                tables = tables.take(term.groups[axis], axis + 1)
        left = [feature for feature in term.features if feature in kept]
        return tables.transpose(0, *(left.index(feature) + 1 for feature in kept), -1)

    @cached_property
    def _contrasts(self) -> np.ndarray:
        """[class, class shown]: a class's log-odds against each other one, averaged by their rows.

        Unlike the odds against all the rest at once, these add up over features as the model's own
        scores do, so they show no interaction where it has none.
        """
        training, n_classes = self.model.training, len(self.model.classes)
        counts = np.ones(n_classes) if training is None else training.class_counts + 0.5
        own = np.eye(n_classes)[:, self.classes]
        rivals = np.c_[counts] * (1 - own)
        return own - rivals / rivals.sum(axis=0)

    def _centred(self, feature: int, log_odds: np.ndarray) -> np.ndarray:
        return log_odds - (self.shares(feature) @ log_odds)[..., None, :]

    def _counting_error(self, feature: int) -> np.ndarray | None:
        """Woolf's (1955) standard error of each bin's log-odds, carried through the centring."""
        if (training := self.model.training) is None:
            return None
        counts, rows = training.counts[feature], np.c_[training.rows_in(feature)]
        if (n_bins := len(self.model.columns[feature].cuts or ()) + 1) > FINE_BINS:
            counts, rows = _with_neighbours(counts, n_bins), _with_neighbours(rows, n_bins)
        inside = rows * counts[:, self.classes] / np.maximum(counts.sum(1, keepdims=True), 1e-300)
        variances, shares = 1 / (inside + 0.5) + 1 / (rows - inside + 0.5), self.shares(feature)
        return np.sqrt(np.maximum(np.c_[1 - 2 * shares] * variances + shares**2 @ variances, 0))


def _with_neighbours(counts: np.ndarray, n_bins: int) -> np.ndarray:
    """A moving sum over a number's intervals. The states after them stay as they are."""
    near = np.abs(np.subtract.outer(np.arange(n_bins), np.arange(n_bins))) <= n_bins // FINE_BINS
    return np.vstack([near @ counts[:n_bins], counts[n_bins:]])


@dataclass(frozen=True, eq=False)
class Interaction:
    """Arrays are [band of the first feature, band of the second]."""

    names: tuple[str, str]
    labels: tuple[list[str], list[str]]
    label: str
    """The class whose odds they sway most."""
    log_odds: np.ndarray
    """NaN where no training row lies, or so few that a counted model would tell on them."""
    rows: np.ndarray | None
    strength: float
    """The mean size of `log_odds` over the training rows."""

    def table(self) -> pd.DataFrame:
        """A line for each cell, for interactions.csv."""
        down, across = self.labels
        return pd.DataFrame(
            {
                "feature": self.names[0],
                "bin": np.repeat(down, len(across)),
                "other_feature": self.names[1],
                "other_bin": np.tile(across, len(down)),
                "class": self.label,
                "log_odds": self.log_odds.ravel(),
                "rows": np.nan if self.rows is None else self.rows.ravel(),
            }
        )


def interactions_of(effects: EffectReader) -> list[Interaction]:
    """The strongest first."""
    if not (pairs := pairs_counted(effects.model)):
        return []
    tables = zip(pairs, effects.together(pairs), strict=True)
    found = [_interaction(effects, pair, log_odds) for pair, log_odds in tables]
    return sorted((i for i in found if i.strength >= NEGLIGIBLE), key=lambda i: -i.strength)


def _interaction(effects: EffectReader, pair: tuple[int, int], log_odds: np.ndarray) -> Interaction:
    model = effects.model
    rows = None if model.training is None else model.training.pairs.get(pair)
    weights = np.ones(log_odds.shape[:2]) if rows is None else rows.astype(float)
    joint = log_odds - log_odds[:1] - log_odds[:, :1] + log_odds[:1, :1]
    pure = _without_main_effects(joint, weights)
    strengths = np.tensordot(weights / weights.sum(), np.abs(pure), 2)
    at = int(strengths.argmax())
    down, down_labels = _bands(model, pair[0], joint, weights.sum(axis=1))
    across, across_labels = _bands(model, pair[1], joint.swapaxes(0, 1), weights.sum(axis=0))
    totals = down @ weights @ across.T
    with np.errstate(invalid="ignore"):
        means = down @ (weights * pure[..., at]) @ across.T / totals
    if rows is not None and not effects.holds_others_fixed:
        means[totals < FEWEST_ROWS] = np.nan
    names = model.schema.names[pair[0]], model.schema.names[pair[1]]
    labels = down_labels, across_labels
    if len(across_labels) > len(down_labels):  # a page is taller than it is wide
        names, labels, means, totals = names[::-1], labels[::-1], means.T, totals.T
    label = model.schema.labels[effects.classes[at]]
    rows = None if rows is None else totals
    return Interaction(names, labels, label, means, rows, float(strengths[at]))


def _without_main_effects(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Take out row and column means in turn, until each is zero (Lengerich and others 2020)."""
    weights = weights[..., None] + 1e-12 * weights.max()
    for axis in (0, 1) * SWEEPS:
        means = (table * weights).sum(axis, keepdims=True) / weights.sum(axis, keepdims=True)
        table = table - means
    return table


def _bands(
    model: Model, feature: int, joint: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Few enough to read: [band, state] is 1 where the band holds the state. And their labels."""
    column, training = model.columns[feature], model.training
    spread = None if training is None else training.spreads.get(feature)
    states, labels = np.eye(column.n_states), state_labels(column)
    if column.cuts is None:
        if column.n_states <= MOST_VALUES:
            return states, labels
        order = np.argsort(-totals, kind="stable")
        common, rare = np.sort(order[: MOST_VALUES - 1]), order[MOST_VALUES - 1 :]
        names = [*(labels[at] for at in common), f"({len(rare):,} others)"]
        return np.vstack([states[common], states[rare].sum(axis=0)]), names
    n_bins = len(column.cuts) + 1
    cuts = np.flatnonzero(
        np.abs(np.diff(joint[:n_bins], axis=0)).max(axis=(1, 2), initial=0) > 1e-9
    )
    if len(cuts) >= MOST_BANDS:
        below = np.cumsum(totals[:n_bins])[cuts] / totals[:n_bins].sum()
        nearest = np.abs(np.c_[np.arange(1, MOST_BANDS) / MOST_BANDS] - below).argmin(axis=1)
        cuts = cuts[np.unique(nearest)]
    bands = np.add.reduceat(states[:n_bins], [0, *(cuts + 1)])
    names = interval_labels(np.take(column.cuts, cuts), column, spread)
    return np.vstack([bands, states[n_bins:]]), [*names, *labels[n_bins:]]
