"""What a model remembers of its training rows: counts and distributions, and none of the rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from mcges.assessment.disclosure import pooled, withheld
from mcges.assessment.fingerprint import Fingerprint, row_hashes
from mcges.assessment.spread import Spread
from mcges.tables.columns.weights import are_whole
from mcges.tables.encoding.column import Column, as_numbers

if TYPE_CHECKING:
    from mcges.model.base import Model, Schema
    from mcges.tables.encoding.training import TrainingData

SAMPLE_ROWS = 50_000
SMALL_SAMPLE_ROWS = 5_000  # for an average of many models, which is slow to predict
SAMPLE_CELLS = 5_000_000  # rows x features x classes
FEWEST_SAMPLE_ROWS = 500
MOST_CELLS_KEPT = 200_000
MOST_PAIRS = 200
MOST_PAIRS_OF_A_POOL = 6  # which joins nearly every pair, and is slow to sum the rest out
MOST_PAIR_CELLS = 20_000
SCORE_DIGITS = 9  # so that rounding noise cannot carry equal scores across a cut


@dataclass(frozen=True)
class Validation:
    """How the method did on rows held out, as `mcges fit` printed it."""

    protocol: str
    """In words, as "10-fold cross-validation (seed 0)"."""
    positive: str | None
    measures: dict[str, list[float | None]]
    """For each measure: its value, its standard deviation over folds, the trivial model's value."""

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Validation:
        measures = {
            name: [None if figure is None else float(figure) for figure in (value, sd, trivial)]
            for name, (value, sd, trivial) in record["measures"].items()
        }
        return cls(str(record["protocol"]), record["positive"], measures)


@dataclass(frozen=True, eq=False)
class Effects:
    """Of the features' contributions to the training rows' log-odds."""

    importances: np.ndarray
    """The mean size of each feature's contribution."""


class Answers(NamedTuple):
    """What the model says of a sample of its training rows."""

    scores: tuple[Spread, ...]
    effects: Effects | None


@dataclass(eq=False)
class TrainingSummary:
    """Counts are of weight, in the states of the model's columns."""

    rows: int
    counts: tuple[np.ndarray, ...]
    """For each feature, [state, class]. States of very few rows are pooled, for privacy."""
    unweighted: tuple[np.ndarray, ...] | None
    """The rows in each state of each feature, if the rows had weights that are no counts."""
    pairs: dict[tuple[int, int], np.ndarray]
    """[state, state] for the features that an arc joins, the lower node first."""
    spreads: dict[int, Spread]
    """Of each numeric feature."""
    fingerprint: Fingerprint
    answers: Answers | Callable[[], Answers]
    """Predicting can cost more than fitting, so it waits for a first use, such as storing."""
    table: str | None = None
    validation: Validation | None = None
    decisions: np.ndarray | Callable[[], np.ndarray] | None = None
    """What `predicted` gives. It waits as `answers` do."""

    def __post_init__(self) -> None:
        rows = self.class_rows
        self.counts = tuple(pooled(c, self.rows_in(at), rows) for at, c in enumerate(self.counts))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def class_counts(self) -> np.ndarray:
        return self.counts[0].sum(axis=0).round(SCORE_DIGITS)

    @property
    def class_rows(self) -> np.ndarray:
        """The rows in each class. If they had weights, these are estimated from the weights."""
        counts = self.class_counts
        return np.where(counts > 0, np.maximum((self.rows * counts / counts.sum()).round(), 1), 0)

    def rates(self, feature: int) -> np.ndarray:
        """[state, class]: each class's share, or NaN where it would tell on a few rows."""
        counts = self.counts[feature]
        totals = np.where(withheld(self.rows_in(feature)), np.nan, counts.sum(axis=1))
        with np.errstate(invalid="ignore"):
            return np.where(withheld(self.class_rows), np.nan, counts / totals[:, None])

    @property
    def scores(self) -> tuple[Spread, ...]:
        """Of each class's probability and, last, of the likeliest class's."""
        return self._answers().scores

    @property
    def effects(self) -> Effects | None:
        """None for a model that has no parts."""
        return self._answers().effects

    @property
    def predicted(self) -> np.ndarray | None:
        """How many lines of the sample are predicted as each class. Older files do not say."""
        if callable(self.decisions):
            self.decisions = self.decisions()
        return self.decisions

    def _answers(self) -> Answers:
        if callable(self.answers):
            self.answers = self.answers()
        return self.answers

    def rows_in(self, feature: int) -> np.ndarray:
        """The number of rows in each state, whatever their weights."""
        if self.unweighted is None:
            return self.counts[feature].sum(axis=1).round().astype(np.int64)
        return self.unweighted[feature]

    def to_record(self) -> dict[str, Any]:
        return {
            "table": self.table,
            "rows": self.rows,
            "validation": self.validation and asdict(self.validation),
            "predicted": None if self.predicted is None else self.predicted.tolist(),
            "counts": [counts.tolist() for counts in self.counts],
            "unweighted": self.unweighted and [rows.tolist() for rows in self.unweighted],
            "pairs": [[*pair, counts.tolist()] for pair, counts in self.pairs.items()],
            "spreads": [spread.to_record() for spread in self.spreads.values()],
            "scores": [spread.to_record() for spread in self.scores],
            "effects": self.effects and {k: v.tolist() for k, v in vars(self.effects).items()},
            "fingerprint": self.fingerprint.to_record(),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> TrainingSummary:
        *sizes, n_classes = schema.sizes
        numeric = [at for at, column in enumerate(schema.columns) if column.is_numeric]
        unweighted, validation = record["unweighted"], record["validation"]
        if len(record["scores"]) != n_classes + 1 or len(record["spreads"]) != len(numeric):
            raise ValueError("the training summary does not match the columns")
        return cls(
            rows=int(record["rows"]),
            counts=_tables(record["counts"], [(size, n_classes) for size in sizes]),
            unweighted=unweighted and _tables(unweighted, [(size,) for size in sizes]),
            pairs={(a, b): _table(c, (sizes[a], sizes[b])) for a, b, c in record["pairs"]},
            spreads=dict(zip(numeric, map(Spread.from_record, record["spreads"]), strict=True)),
            answers=Answers(
                tuple(map(Spread.from_record, record["scores"])),
                record["effects"] and _effects_from_record(record["effects"], len(sizes)),
            ),
            fingerprint=Fingerprint.from_record(record["fingerprint"]),
            table=record["table"] and str(record["table"]),
            validation=validation and Validation.from_record(validation),
            decisions=record.get("predicted") and _table(record["predicted"], (n_classes,)),
        )


def remember_training(model: Model, data: TrainingData, may_wait: bool) -> None:
    """If the summary `may_wait`, a small table is kept until it is asked for."""
    if not may_wait or data.node_codes.size > MOST_CELLS_KEPT:
        model.training = summarise_training(model, data)
    else:
        model.summarise = partial(summarise_training, model, replace(data, frame=data.frame.copy()))


def summarise_training(model: Model, data: TrainingData) -> TrainingSummary:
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
        unweighted=tuple(np.bincount(c, None, n) for c, n in features) if is_weighted else None,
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
    )


def pairs_counted(model: Model) -> list[tuple[int, int]]:
    """Those of `joined_pairs` that the summary counts, and the card examines."""
    sizes, most = model.schema.sizes, MOST_PAIRS if model.networks() else MOST_PAIRS_OF_A_POOL
    return [(a, b) for a, b in joined_pairs(model) if sizes[a] * sizes[b] <= MOST_PAIR_CELLS][:most]


def joined_pairs(model: Model) -> list[tuple[int, int]]:
    """The pairs of features whose arc sways predictions: in an average, the heaviest first."""
    nodes, skipped = model.schema.nodes, set(model.descriptive_arcs)
    shares: dict[tuple[int, int], float] = {}
    for arc, share in model.arc_shares().items() if model.has_graph else ():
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
    most = SAMPLE_ROWS if len(model.networks()) == 1 else SMALL_SAMPLE_ROWS
    fitting = SAMPLE_CELLS // (len(model.columns) * len(model.classes))
    order, size = np.argsort(hashes), min(most, max(fitting, FEWEST_SAMPLE_ROWS))
    return order[np.linspace(0, len(order) - 1, min(size, len(order))).round().astype(int)]


def _answers_to(
    model: Model, frame: pd.DataFrame, codes: np.ndarray, weights: np.ndarray
) -> Answers:
    log_posterior = model.log_posterior_once(frame, codes)
    probabilities, classes = np.exp(log_posterior), range(len(model.classes))
    counts = weights if are_whole(weights) else None
    scores = tuple(Spread.of(score_of(probabilities, c), counts=counts) for c in (*classes, None))
    if (parts := model.parts(codes)) is None:
        return Answers(scores, None)
    rows, favoured = np.arange(len(parts)), model.decide(log_posterior)
    log_posterior[rows, favoured] = -np.inf
    sizes = np.abs(parts[rows, :, favoured] - parts[rows, :, log_posterior.argmax(axis=1)])
    return Answers(scores, Effects(np.average(sizes, 0, weights)))


def _effects_from_record(record: dict[str, Any], n_features: int) -> Effects:
    importances = np.array(record["importances"], float).reshape(n_features)
    if not np.isfinite(importances).all():
        raise ValueError("the features' importances are not valid")
    return Effects(importances)


def _crossed(
    down: tuple[np.ndarray, int], across: tuple[np.ndarray, int], weights: np.ndarray | None
) -> np.ndarray:
    """A contingency table of two variables, each given as its states and their number."""
    cells = down[0] * np.intp(across[1]) + across[0]
    return np.bincount(cells, weights, down[1] * across[1]).reshape(down[1], across[1])


def _tables(given: list[Any], shapes: list[tuple[int, ...]]) -> tuple[np.ndarray, ...]:
    if len(given) != len(shapes):
        raise ValueError("the training summary does not match the columns")
    return tuple(map(_table, given, shapes))


def _table(given: Any, shape: tuple[int, ...]) -> np.ndarray:
    counts = np.array(given)
    is_table = counts.shape == shape and counts.dtype.kind in "if"
    if not (is_table and counts.min() >= 0 and 0 < counts.sum() < np.inf):
        raise ValueError("the counts in the training summary are not valid")
    return counts
