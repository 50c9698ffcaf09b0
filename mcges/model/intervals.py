"""How sure a model is of each probability, from the draws of its tables."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from mcges.errors import InputError, Option
from mcges.model.base import Model
from mcges.model.network import score_tables_of
from mcges.model.score_table import ScoreTable, sum_at

LEVEL = 0.9
BATCH_CELLS = 500_000


def uncertain_lookups(model: Model) -> list[ScoreTable]:
    """Tables of how far each draw lies from the fitted values, with a column per draw and class.

    Each axis gains a last position for an unseen state, which holds the mean over the others.
    """
    score_tables = score_tables_of(model)
    frequencies = model.frequencies()
    uncertain = [
        _deviations(score_table, frequencies)
        for score_table in score_tables
        if score_table.draws is not None
    ]
    if not uncertain:
        raise InputError(
            "This model does not know how uncertain its probabilities are, so it gives no ",
            Option("interval"),
            ". Fit with ",
            Option("method", "auto"),
            " to get one that does.",
        )
    return uncertain


def intervals(
    score_tables: Sequence[ScoreTable], codes: np.ndarray, log_posterior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The low and high ends for each row and class. They are symmetric in the class's log-odds."""
    step = max(1, BATCH_CELLS // score_tables[0].values.shape[-1])
    spreads = [
        _spread(score_tables, codes[:, start : start + step], log_posterior[start : start + step])
        for start in range(0, len(log_posterior), step)
    ]
    margin = NormalDist().inv_cdf((1 + LEVEL) / 2) * np.concatenate(spreads)
    log_odds = against_the_rest(log_posterior)
    return np.exp(-np.logaddexp(0, margin - log_odds)), np.exp(-np.logaddexp(0, -margin - log_odds))


def _spread(
    score_tables: Sequence[ScoreTable], codes: np.ndarray, log_posterior: np.ndarray
) -> np.ndarray:
    """The standard deviation, over the draws, of each class's log-odds."""
    n_rows, n_classes = log_posterior.shape
    deviations = sum_at(score_tables, codes)
    drawn = log_posterior[:, None] + deviations.reshape(n_rows, -1, n_classes)
    return against_the_rest(drawn).std(axis=1, ddof=1)


def against_the_rest(scores: np.ndarray) -> np.ndarray:
    """The log-odds of each class, along the last axis, against all the others together."""
    if scores.shape[-1] == 2:
        return scores - scores[..., ::-1]
    edge = np.full_like(scores[..., :1], -np.inf)
    before = np.logaddexp.accumulate(np.concatenate([edge, scores[..., :-1]], -1), -1)
    after = np.logaddexp.accumulate(np.concatenate([edge, scores[..., :0:-1]], -1), -1)
    return scores - np.logaddexp(before, after[..., ::-1])


def _deviations(score_table: ScoreTable, frequencies: Sequence[np.ndarray]) -> ScoreTable:
    values = np.moveaxis(np.subtract(score_table.draws, score_table.values), 0, -2)  # type: ignore[arg-type]
    groups = []
    for axis, share in enumerate(score_table.position_shares(frequencies)):
        mean = np.average(values, axis, share, keepdims=True)
        values = np.concatenate([values, mean], axis)
        known = np.arange(len(share)) if score_table.groups is None else score_table.groups[axis]
        groups.append(np.append(known, len(share)))  # where UNSEEN, which is -1, points
    values = np.ascontiguousarray(values).reshape(*values.shape[:-2], -1)
    return replace(score_table, values=values, groups=tuple(groups), draws=None)
