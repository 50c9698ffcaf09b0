"""How a model's answers to one finding compare with the rates in its training rows."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from mcges.model.network import NetworkAverage
from mcges.model.terms import TooTangledError
from mcges.tables.encoding.column import UNSEEN

if TYPE_CHECKING:
    from mcges.model.base import Model

FEWEST_IN_A_POOL = 25
MOST_CHECKED, CHECKED_ROWS = 30, 150  # features, and the least rows in a state
LARGE_MISS, STANDARD_ERRORS = 0.05, 4

_misses: WeakKeyDictionary[Model, str] = WeakKeyDictionary()


@dataclass(frozen=True)
class Comparison:
    """Arrays by [group of states, class]. The first groups are the single `states`."""

    states: np.ndarray
    rows: np.ndarray
    rates: np.ndarray
    answers: np.ndarray
    standard_errors: np.ndarray

    @property
    def gaps(self) -> np.ndarray:
        """How far each answer is from its rate, or 0 where the group has too few rows."""
        return np.abs(self.answers - self.rates) * (self.rows >= FEWEST_IN_A_POOL)


def compare_rates(counts: np.ndarray, answers: np.ndarray, least_rows: float) -> Comparison:
    """For each common state, and for the pools of states whose answers are highest or lowest.

    In a small table no state is common, and only the pools show that a feature says too much.
    Both arrays are [state, class].
    """
    rows = counts.sum(axis=1, keepdims=True).repeat(counts.shape[1], axis=1)
    cells, order = np.array([rows, counts, rows * answers]), answers.argsort(axis=0, kind="stable")
    ranked, states = np.take_along_axis(cells, order[None], axis=1), rows[:, 0] >= least_rows
    groups = np.hstack([cells[:, states], ranked.cumsum(axis=1), ranked[:, ::-1].cumsum(axis=1)])
    rows, (rates, answers) = groups[0], groups[1:] / np.maximum(groups[0], 1)
    spreads = np.maximum(rates * (1 - rates), (rows < least_rows) * answers * (1 - answers))
    errors = np.sqrt(np.abs(spreads) / np.maximum(rows, 1))
    return Comparison(np.flatnonzero(states), rows, rates, answers, errors)


def worst_miss(model: NetworkAverage) -> str:
    """A sentence, if the answer to some one finding is clearly not its rate in training.

    An edit or a slope leaves those rates on purpose, so a miss then counts only if it is inherited.
    """
    if model.history and not model.history[-1].was_rough:
        return ""
    if model not in _misses and model.training is not None and len(model.networks()) == 1:
        used = sorted(model.schema.nodes[name] for name in model.features_used)[:MOST_CHECKED]
        with suppress(TooTangledError):
            misses = [_miss(model, node, model.training.counts[node]) for node in used]
            excess, sentence = max(misses, default=(0, ""))
            _misses[model] = sentence * (excess > 0)
    return _misses.get(model, "")


def _miss(model: NetworkAverage, node: int, counts: np.ndarray) -> tuple[float, str]:
    """How far the feature's worst answer lies beyond what chance explains, and that in words."""
    codes = np.full((len(model.columns), len(counts)), UNSEEN, np.int32)
    codes[node] = np.arange(len(counts))
    shift = 0 if model.class_weights is None else np.log(model.class_weights)
    if model.history:  # the tilt holds any class weights, and every move of the base rate
        shift = np.array(model.history[-1].holds.tilt or 0.0)
    scores = model.scores(codes) - shift
    answers = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
    found = compare_rates(counts, answers, CHECKED_ROWS)
    excess = found.gaps - np.maximum(STANDARD_ERRORS * found.standard_errors, LARGE_MISS)
    at, c = map(int, np.unravel_index(excess.argmax(), excess.shape))
    given = f"{model.schema.names[node]}, for {found.rows[at, c]:,.0f} rows"
    if at < len(found.states):
        given = f"that {model.schema.finding(node, found.states[at])}"
    return float(excess[at, c]), (
        f"This model's answers to partial cases are rough. Given only {given}, it puts "
        f"{model.schema.labels[c]!r} at {found.answers[at, c]:.0%}, where the training rows had "
        f"{found.rates[at, c]:.0%}."
    )
