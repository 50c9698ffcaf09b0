"""Reasons not to take a feature's effect at face value, to stand at its chart."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcges.report.kit.findings import quoted
from mcges.report.signoff.card import Card
from mcges.report.signoff.constraints import is_named_in
from mcges.report.signoff.effects import FEW_ROWS, Effect
from mcges.wording import counted, listed

AGAINST, THIN = "†", "*"
VISIBLE = 0.05  # in log-odds: a smaller effect misleads nobody
CLEAR = 2  # standard errors, for one value's rate; the trend of all the values needs half
MOST_NAMED = 4


class Marks(NamedTuple):
    """Sentences, and the signs that tie them to each state."""

    notes: list[str]
    signs: list[str]


def marks_of(card: Card, effect: Effect) -> Marks:
    """What was imposed on the effect, runs against its own rows, or rests on few of them."""
    is_against, is_thin = _against_own_rate(effect), effect.is_thin & (effect.sizes >= VISIBLE / 10)
    notes = [*_imposed(card, effect), *_against(card, effect, is_against), *_thin(effect, is_thin)]
    signs = [
        AGAINST * a + THIN * t for a, t in zip(is_against.tolist(), is_thin.tolist(), strict=True)
    ]
    return Marks(notes, signs)


def _imposed(card: Card, effect: Effect) -> Iterator[str]:
    def is_in(parameter: str) -> bool:
        return is_named_in(card.model, card.params.get(parameter), effect.column.name)

    if is_in("monotone"):
        flat = " The rows may run the other way, which would leave it flat." * effect.is_flat
        yield f"Imposed: its direction was a constraint, and was not learnt.{flat}"
    if is_in("cuts"):
        yield "Imposed: its bins were given, and were not learnt."
    if is_in("keep_features"):
        yield "Imposed: it had to be kept, whether or not it helps."


def _against(card: Card, effect: Effect, is_against: np.ndarray) -> Iterator[str]:
    classes = [quoted(card.labels[at]) for at in np.flatnonzero(_trends(effect) < -CLEAR / 2)]
    if classes:
        where = f"it lowers the odds of {listed(classes)} where those rows are commoner"
    elif is_against.any():
        names = [quoted(effect.labels[at]) for at in np.flatnonzero(is_against)]
        where = f"taken alone, the rows of {listed(names, MOST_NAMED)} point the other way"
    else:
        return
    sign = f"{AGAINST} " * bool(is_against.any())
    yield f"{sign}Runs against its own rates: {where}. It holds only beside the other features."


def _thin(effect: Effect, is_thin: np.ndarray) -> Iterator[str]:
    if effect.rows is not None and is_thin.any():
        states = sorted(np.flatnonzero(is_thin), key=lambda at: -effect.sizes[at])
        names = [
            f"{quoted(effect.labels[at])} ({counted(int(effect.rows[at]), 'row')})" for at in states
        ]
        yield f"{THIN} Rests on few rows, under {FEW_ROWS}: {listed(names, MOST_NAMED)}."


def _against_own_rate(effect: Effect) -> np.ndarray:
    """For each state, whether its rows clearly lie on the other side of the average."""
    if effect.log_odds is None or effect.observed is None:
        return np.zeros(len(effect.labels), bool)
    log_odds, information = effect.observed
    is_opposed = np.sign(effect.log_odds) * log_odds * np.sqrt(information) < -CLEAR
    return (is_opposed & (np.abs(effect.log_odds) >= VISIBLE)).any(axis=1)


def _trends(effect: Effect) -> np.ndarray:
    """For each class shown: how well the rates follow the effect, in standard errors."""
    if effect.log_odds is None or effect.observed is None or effect.sizes.max() < VISIBLE:
        return np.zeros(0)
    (log_odds, information), fitted = effect.observed, np.nan_to_num(effect.log_odds)
    spread = np.sqrt((information * fitted**2).sum(axis=0))
    return (information * fitted * log_odds).sum(axis=0) / np.maximum(spread, 1e-12)
