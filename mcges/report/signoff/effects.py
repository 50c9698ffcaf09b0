"""What two features do together, beyond their own effects, as the model card shows it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.model.base import Model
from mcges.model.bins import interval_labels, state_labels
from mcges.model.effects import EffectReader
from mcges.model.profiling import pairs_counted

MOST_BANDS = 7
MOST_VALUES = 10
NEGLIGIBLE = 0.005  # in log-odds
SWEEPS = 100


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
