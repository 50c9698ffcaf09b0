"""What a model remembers of its training rows: counts and distributions, and none of the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mcges import moved
from mcges.assessment.disclosure import pooled, withheld
from mcges.assessment.fingerprint import Fingerprint
from mcges.assessment.spread import Spread

if TYPE_CHECKING:
    from mcges.model.schema import Schema

SCORE_DIGITS = 9  # so that rounding noise cannot carry equal scores across a cut


__getattr__ = partial(moved.find, __name__)  # old pickles look here for parts of `profiling.py`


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
        """From a model file, where each measure is [value, sd, trivial model's value]."""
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
    means: np.ndarray | None = None
    """[feature, class]: the mean of each feature's part. Older files do not say."""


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
    class_totals: np.ndarray | None = None
    """Each class's weight, if `counts` leave out missing cells and so do not add up to it."""
    also_seen: tuple[Fingerprint, ...] = ()
    """Of other tables from which an edited or recalibrated model has learnt."""

    def __post_init__(self) -> None:
        rows = self.class_rows
        self.counts = tuple(pooled(c, self.rows_in(at), rows) for at, c in enumerate(self.counts))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def class_counts(self) -> np.ndarray:
        """The total weight of the training rows in each class."""
        totals = self.counts[0].sum(axis=0) if self.class_totals is None else self.class_totals
        return totals.round(SCORE_DIGITS)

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
        """The spread of each class's probability and, last, of the likeliest class's."""
        return self._answers().scores

    @property
    def effects(self) -> Effects | None:
        """The sizes of the features' contributions, or None for a model that has no parts."""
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

    def overlap(self, hashes: np.ndarray) -> float:
        """The largest share of these rows that lay in one table from which the model learnt."""
        return max(each.overlap(hashes) for each in (self.fingerprint, *self.also_seen))

    def rows_in(self, feature: int) -> np.ndarray:
        """The number of rows in each state, whatever their weights."""
        if self.unweighted is None:
            return self.counts[feature].sum(axis=1).round().astype(np.int64)
        return self.unweighted[feature]

    def to_record(self) -> dict[str, Any]:
        """The summary for a model file. Any answers that were put off are worked out now."""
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
            "effects": self.effects
            and {k: v.tolist() for k, v in vars(self.effects).items() if v is not None},
            "fingerprint": self.fingerprint.to_record(),
            **({} if self.class_totals is None else {"class_totals": self.class_totals.tolist()}),
            **({"also_seen": [f.to_record() for f in self.also_seen]} if self.also_seen else {}),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> TrainingSummary:
        """The inverse of `to_record`. Raises ValueError if it does not fit the schema."""
        *sizes, n_classes = schema.sizes
        numeric = [at for at, column in enumerate(schema.columns) if column.is_numeric]
        unweighted, validation = record["unweighted"], record["validation"]
        if len(record["scores"]) != n_classes + 1 or len(record["spreads"]) != len(numeric):
            raise ValueError("the training summary does not match the columns")
        return cls(
            rows=int(record["rows"]),
            counts=_tables(record["counts"], [(size, n_classes) for size in sizes]),
            unweighted=unweighted and _tables(unweighted, [(size,) for size in sizes]),
            pairs={
                (a, b): _table(c, (sizes[a], sizes[b]), may_be_empty=True)
                for a, b, c in record["pairs"]
            },
            spreads=dict(zip(numeric, map(Spread.from_record, record["spreads"]), strict=True)),
            answers=Answers(
                tuple(map(Spread.from_record, record["scores"])),
                record["effects"]
                and _effects_from_record(record["effects"], len(sizes), n_classes),
            ),
            fingerprint=Fingerprint.from_record(record["fingerprint"]),
            table=record["table"] and str(record["table"]),
            validation=validation and Validation.from_record(validation),
            decisions=record.get("predicted") and _table(record["predicted"], (n_classes,)),
            class_totals=record.get("class_totals")
            and _table(record["class_totals"], (n_classes,)),
            also_seen=tuple(map(Fingerprint.from_record, record.get("also_seen", ()))),
        )


def _effects_from_record(record: dict[str, Any], n_features: int, n_classes: int) -> Effects:
    importances = np.array(record["importances"], float).reshape(n_features)
    if not np.isfinite(importances).all():
        raise ValueError("the features' importances are not valid")
    if "means" not in record:
        return Effects(importances)
    means = np.array(record["means"], float).reshape(n_features, n_classes)
    if not np.isfinite(means).all():
        raise ValueError("the features' mean contributions are not valid")
    return Effects(importances, means)


def _tables(given: list[Any], shapes: list[tuple[int, ...]]) -> tuple[np.ndarray, ...]:
    if len(given) != len(shapes):
        raise ValueError("the training summary does not match the columns")
    return tuple(map(_table, given, shapes))


def _table(given: Any, shape: tuple[int, ...], may_be_empty: bool = False) -> np.ndarray:
    counts = np.array(given)
    is_table = counts.shape == shape and counts.dtype.kind in "if"
    is_table = is_table and counts.min() >= 0 and counts.sum() < np.inf
    if not (is_table and (may_be_empty or counts.any())):
        raise ValueError("the counts in the training summary are not valid")
    return counts
