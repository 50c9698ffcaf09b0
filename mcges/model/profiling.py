"""Profiling the training rows as a fitted model sees them, to make its `TrainingSummary`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mcges.assessment.fingerprint import Fingerprint, row_hashes
from mcges.assessment.spread import Spread
from mcges.model.base import GraphModel
from mcges.model.network import NetworkAverage, only_network
from mcges.model.training import SCORE_DIGITS, Answers, Effects, TrainingSummary
from mcges.tables.columns.weights import are_whole
from mcges.tables.encoding.column import UNSEEN, Column, as_numbers

if TYPE_CHECKING:
    from mcges.model.base import Model
    from mcges.tables.encoding.training import TrainingData

SAMPLE_ROWS = 50_000
SMALL_SAMPLE_ROWS = 5_000  # for an average of many models, which is slow to predict
SAMPLE_CELLS = 5_000_000  # rows x features x classes
FEWEST_SAMPLE_ROWS = 500
MOST_CELLS_KEPT = 200_000
MOST_PAIRS = 200
MOST_PAIRS_OF_AN_ENSEMBLE = 6  # which joins nearly every pair, and is slow to sum the rest out
MOST_PAIR_CELLS = 20_000


def remember_training(model: Model, data: TrainingData, may_wait: bool) -> None:
    """If the summary `may_wait`, a small table is kept until it is asked for."""
    if not may_wait or data.node_codes.size > MOST_CELLS_KEPT:
        model.training = summarise_training(model, data)
    else:
        model.summarise = partial(summarise_training, model, replace(data, frame=data.frame.copy()))


def summarise_training(model: Model, data: TrainingData) -> TrainingSummary:
    """Count the rows in the model's states. Its answers to a sample are worked out later."""
    (*sizes, n_classes), n_rows = model.schema.sizes, len(data.y)
    weights = None if (data.weights == 1).all() else data.weights
    is_weighted = weights is not None and data.counts is None
    numbers = numbers_of(model.columns, data.frame)
    codes = _own_codes(model, data)
    hashes = hashes_of(numbers, codes, data.y, data.counts)
    sample = _sample(model, hashes[1])
    frame = data.frame.iloc[sample].copy()
    features = list(zip(codes, sizes, strict=True))
    return TrainingSummary(
        rows=n_rows if data.counts is None else int(data.counts.sum()),
        counts=tuple(_crossed(feature, (data.y, n_classes), weights) for feature in features),
        unweighted=tuple(_rows_by_state(*feature) for feature in features) if is_weighted else None,
        pairs={
            (a, b): _crossed(features[a], features[b], weights) for a, b in pairs_counted(model)
        },
        decisions=partial(_decisions_on, model, frame, codes.take(sample, 1)),
        spreads={
            at: _spread(model.columns[at], values, codes[at], sample, data.counts)
            for at, values in numbers.items()
        },
        answers=partial(_answers_to, model, frame, codes.take(sample, 1), data.weights[sample]),
        fingerprint=Fingerprint.of(hashes),
        class_totals=np.bincount(data.y, weights, n_classes) if codes.min() == UNSEEN else None,
    )


def pairs_counted(model: Model) -> list[tuple[int, int]]:
    """Those of `joined_pairs` that the summary counts, and the card examines."""
    sizes, most = (
        model.schema.sizes,
        MOST_PAIRS if isinstance(model, NetworkAverage) else MOST_PAIRS_OF_AN_ENSEMBLE,
    )
    return [(a, b) for a, b in joined_pairs(model) if sizes[a] * sizes[b] <= MOST_PAIR_CELLS][:most]


def joined_pairs(model: Model) -> list[tuple[int, int]]:
    """The pairs of features whose arc sways predictions: in an average, the heaviest first."""
    nodes, skipped = model.schema.nodes, set(model.descriptive_arcs)
    shares: dict[tuple[int, int], float] = {}
    for arc, share in model.arc_shares().items() if isinstance(model, GraphModel) else ():
        a, b = sorted(nodes[name] for name in arc)
        if b < len(model.columns) and arc not in skipped:
            shares[a, b] = shares.get((a, b), 0) + share
    return sorted(shares, key=lambda pair: -shares[pair])


def numbers_of(columns: Sequence[Column], frame: pd.DataFrame) -> dict[int, np.ndarray]:
    """The values of each numeric feature."""
    cells = enumerate(zip(columns, frame.items(), strict=True))
    return {at: as_numbers(values) for at, (column, (_, values)) in cells if column.is_numeric}


def as_read(column: Column, numbers: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The numbers as the model takes them: a mark of a missing cell is NaN, and a code is exact."""
    if not column.number_line.codes:
        return numbers
    n_intervals = len(column.number_line.states)
    meant = np.array([*[np.nan] * n_intervals, *column.special, np.nan])[states]
    return np.where((states >= 0) & (states < n_intervals), numbers, meant)


def hashes_of(
    numbers: dict[int, np.ndarray], codes: np.ndarray, truth: np.ndarray, counts: np.ndarray | None
) -> np.ndarray:
    """Hash the rows by their numbers where a feature has them, and else by their states."""
    features = (numbers.get(at, states) for at, states in enumerate(codes))
    return row_hashes(features, truth, counts)


def score_of(probabilities: np.ndarray, c: int | None) -> np.ndarray:
    """The probability of a class, or of the likeliest."""
    return (probabilities.max(axis=1) if c is None else probabilities[:, c]).round(SCORE_DIGITS)


def _spread(
    column: Column,
    numbers: np.ndarray,
    states: np.ndarray,
    sample: np.ndarray,
    counts: np.ndarray | None,
) -> Spread:
    few = sample[:: len(sample) // SMALL_SAMPLE_ROWS + 1]
    return Spread.of(as_read(column, numbers, states), few, counts, column.special)


def _decisions_on(model: Model, frame: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
    predicted = model.decide(model.log_posterior_once(frame, codes))
    return np.bincount(predicted, minlength=len(model.classes))


def _own_codes(model: Model, data: TrainingData) -> np.ndarray:
    """A method may cut a number afresh."""
    recut = [at for at, column in enumerate(model.columns) if column != data.columns[at]]
    codes = data.codes.copy() if recut else data.codes
    for at in recut:
        codes[at] = model.columns[at].encode(data.frame.iloc[:, at])
    return codes


def _sample(model: Model, hashes: np.ndarray) -> np.ndarray:
    """Rows evenly spaced by their hashes, which are the same in whatever order the rows come."""
    most = SAMPLE_ROWS if only_network(model) else SMALL_SAMPLE_ROWS
    fitting = SAMPLE_CELLS // (len(model.columns) * len(model.classes))
    order, size = np.argsort(hashes), min(most, max(fitting, FEWEST_SAMPLE_ROWS))
    return order[np.linspace(0, len(order) - 1, min(size, len(order))).round().astype(int)]


def answers_to_states(model: GraphModel, codes: np.ndarray) -> Answers:
    """The spread of the model's probabilities for these rows, and its features' importances."""
    return _answers_to(model, pd.DataFrame(), codes, np.ones(codes.shape[1]))


def _answers_to(
    model: Model, frame: pd.DataFrame, codes: np.ndarray, weights: np.ndarray
) -> Answers:
    log_posterior = model.log_posterior_once(frame, codes)
    probabilities, classes = np.exp(log_posterior), range(len(model.classes))
    counts = weights if are_whole(weights) else None
    scores = tuple(Spread.of(score_of(probabilities, c), counts=counts) for c in (*classes, None))
    if not isinstance(model, GraphModel):
        return Answers(scores, None)
    parts = model.parts(codes)
    rows, favoured = np.arange(len(parts)), model.decide(log_posterior)
    log_posterior[rows, favoured] = -np.inf
    sizes = np.abs(parts[rows, :, favoured] - parts[rows, :, log_posterior.argmax(axis=1)])
    return Answers(scores, Effects(np.average(sizes, 0, weights), np.average(parts, 0, counts)))


def _rows_by_state(states: np.ndarray, n_states: int) -> np.ndarray:
    return np.bincount(states[states != UNSEEN], None, n_states)


def _crossed(
    down: tuple[np.ndarray, int], across: tuple[np.ndarray, int], weights: np.ndarray | None
) -> np.ndarray:
    """A contingency table of two variables, each given as its states and their number."""
    cells = down[0] * np.intp(across[1]) + across[0]
    if min(down[0].min(), across[0].min()) == UNSEEN:
        known = (down[0] != UNSEEN) & (across[0] != UNSEEN)
        cells, weights = cells[known], None if weights is None else weights[known]
    return np.bincount(cells, weights, down[1] * across[1]).reshape(down[1], across[1])
