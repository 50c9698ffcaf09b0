"""What each value of a feature does to the odds of a class, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from mcges.assessment.intervals import Z
from mcges.model.base import Model
from mcges.model.lookup import Lookup
from mcges.report.signoff.bins import state_labels
from mcges.tables.encoding.column import UNSEEN, Column


@dataclass(frozen=True, eq=False)
class Effect:
    """Arrays are [state, class shown], and None where the model does not tell."""

    column: Column
    log_odds: np.ndarray | None
    """Of the class against the rest, less their mean over the training rows."""
    reach: np.ndarray | None
    """Half the width of the 95% interval."""
    rows: np.ndarray | None
    rates: np.ndarray | None

    @cached_property
    def labels(self) -> list[str]:
        return state_labels(self.column)

    @property
    def is_flat(self) -> bool:
        """As of a feature that acts only through others."""
        return self.log_odds is not None and bool(np.abs(self.log_odds).max() < 1e-3)

    def commonest(self, most: int) -> list[int]:
        """So many states, in their own order."""
        rows = np.ones(len(self.labels)) if self.rows is None else self.rows
        return sorted(np.argsort(-rows, kind="stable")[:most].tolist())

    def table(self, classes: Sequence[str]) -> pd.DataFrame:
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
        self._frequencies, networks = model.frequencies(), model.networks()
        lookups = networks[0][1].lookups() if len(networks) == 1 else []
        self._terms = lookups if any(lookup.draws is not None for lookup in lookups) else []

    @property
    def holds_others_fixed(self) -> bool:
        """True of terms fitted together. A counted table says what a feature tells on its own."""
        return bool(self._terms)

    def of(self, features: Sequence[int]) -> list[Effect]:
        if self._terms:
            return [self._from_terms(feature) for feature in features]
        if not (self.model.has_graph and features):
            return [self.counted(feature) for feature in features]
        found = self.log_odds_given([(feature,) for feature in features])
        return [
            self._effect(feature, self._centred(feature, log_odds), self._counting_error(feature))
            for feature, log_odds in zip(features, found, strict=True)
        ]

    def counted(self, feature: int) -> Effect:
        """Only the rows and rates of the training summary."""
        return self._effect(feature, None, None)

    def log_odds_given(self, known: Sequence[tuple[int, ...]]) -> list[np.ndarray]:
        """For each set of features, [their states..., class shown].

        The others are summed out or, if the terms were fitted together, at their commonest.
        """
        columns = self.model.columns
        shapes = [[columns[feature].n_states for feature in features] for features in known]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        codes = np.full((len(columns), ends[-1]), UNSEEN, np.int32)
        if self._terms:
            codes[:] = np.c_[[self.shares(feature).argmax() for feature in range(len(columns))]]
        for features, shape, end in zip(known, shapes, ends, strict=True):
            codes[list(features), end - np.prod(shape) : end] = np.indices(shape).reshape(
                len(shape), -1
            )
        log_odds = self._against_rest(self.model.log_joint(pd.DataFrame(), codes))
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
        counts = training.counts[feature]
        with np.errstate(invalid="ignore"):
            rates = counts[:, self.classes] / counts.sum(axis=1, keepdims=True)
        return Effect(column, log_odds, reach, training.rows_in(feature), rates)

    def _from_terms(self, feature: int) -> Effect:
        """The other features are averaged over, each apart, so a monotone term stays so."""
        scores = self._total
        for lookup, mean in zip(self._terms, self._means, strict=True):
            if feature in lookup.features:
                scores = scores + self._averaged(lookup, keep=feature) - mean
        scores = np.broadcast_to(scores, (len(scores), len(self.shares(feature)), scores.shape[2]))
        log_odds = self._centred(feature, self._against_rest(scores))
        return self._effect(feature, log_odds[0], log_odds[1:].std(axis=0, ddof=1))

    @cached_property
    def _means(self) -> list[np.ndarray]:
        return [self._averaged(lookup) for lookup in self._terms]

    @cached_property
    def _total(self) -> np.ndarray:
        return sum(self._means[1:], self._means[0])

    def _averaged(self, lookup: Lookup, keep: int | None = None) -> np.ndarray:
        """[the fitted table and then each draw, state of `keep`, class]."""
        tables = lookup.values[None]
        tables = tables if lookup.draws is None else np.concatenate([tables, lookup.draws])
        kept = np.zeros(1, int)
        for axis, feature in reversed(list(enumerate(lookup.features, start=1))):
            shares = self.shares(feature)
            places = np.arange(len(shares)) if lookup.groups is None else lookup.groups[axis - 1]
            if feature == keep:
                kept = places
            else:
                by_place = np.bincount(places, shares, tables.shape[axis])
                tables = np.tensordot(tables, by_place, (axis, 0))
        return tables.reshape(len(tables), -1, tables.shape[-1])[:, kept]

    def _against_rest(self, scores: np.ndarray) -> np.ndarray:
        odds = [scores[..., c] - logsumexp(np.delete(scores, c, -1), -1) for c in self.classes]
        return np.stack(odds, axis=-1)

    def _centred(self, feature: int, log_odds: np.ndarray) -> np.ndarray:
        return log_odds - (self.shares(feature) @ log_odds)[..., None, :]

    def _counting_error(self, feature: int) -> np.ndarray | None:
        """Woolf's (1955) standard error of each bin's log-odds, carried through the centring."""
        if (training := self.model.training) is None:
            return None
        counts, rows = training.counts[feature], np.c_[training.rows_in(feature)]
        inside = rows * counts[:, self.classes] / np.maximum(counts.sum(1, keepdims=True), 1e-300)
        variances, shares = 1 / (inside + 0.5) + 1 / (rows - inside + 0.5), self.shares(feature)
        return np.sqrt(np.maximum(np.c_[1 - 2 * shares] * variances + shares**2 @ variances, 0))
