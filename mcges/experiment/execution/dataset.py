"""A table as an experiment holds it: dealt into folds, each encoded once for all methods."""

from __future__ import annotations

import hashlib
import json
import math
import threading
import warnings
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from mcges.datasets.given_folds import NEVER_TESTED, GivenFolds
from mcges.errors import InputError, McgesWarning, Option, noting_doubts
from mcges.experiment.config.schema import Evaluation
from mcges.experiment.execution.sampling import hold_out, subsample
from mcges.experiment.results.record import DatasetRecord, Split
from mcges.ges.estimator import grouped_splits
from mcges.model.costs import as_cost_matrix
from mcges.tables.columns.weights import as_evidence
from mcges.tables.encoding.column import encode
from mcges.tables.encoding.training import TrainingData, prepare
from mcges.tables.labelled import LabelledTable, doubts_of, without_unused_values

UNUSED = np.iinfo(np.int16).max
"""In place of an inner fold's number, for the rows that the outer fold does not train on."""

_all_rows_of: WeakKeyDictionary[Dataset, dict[Any, TrainingData]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Dataset:
    """`fold_of` is [repeats, rows]. `groups` numbers the sets of rows that share a fold."""

    table: LabelledTable
    groups: np.ndarray | None
    fold_of: np.ndarray
    evaluation: Evaluation
    costs: np.ndarray | None = None
    doubts: tuple[str, ...] = ()
    folds_from: str | None = None
    """Where the folds come from, if they were given and not dealt."""
    train_size: float = 1.0
    """The share of each fold's training rows that a fit gets."""

    @classmethod
    def deal(
        cls,
        table: LabelledTable,
        evaluation: Evaluation,
        groups: ArrayLike | None = None,
        costs: Any = None,
        given: GivenFolds | None = None,
    ) -> Dataset:
        """Assign the rows to folds for each repeat, unless they are `given` or a test file's."""
        groups = table.groups if groups is None else groups
        numbers = None if groups is None else _number_groups(groups, len(table.labels))
        in_reading = doubts_of(table.features)
        table, rows = table.written_out(np.random.RandomState(evaluation.seed))
        numbers = None if numbers is None else numbers[rows]
        with noting_doubts() as in_dealing:
            if given:
                _warn_of_parted_groups(table, numbers, given.fold_of[0, rows])
            else:
                _check_split(table, numbers, evaluation)
        y, random = table.labels.cat.codes.to_numpy(), np.random.RandomState(evaluation.seed)
        repeats = range(evaluation.repeats)
        if given:
            fold_of = list(given.fold_of[:, rows])
        elif table.is_test is not None:
            fold_of = [np.where(table.is_test, 0, NEVER_TESTED)]
        elif evaluation.holdout:
            fold_of = [hold_out(y, numbers, evaluation.holdout, random) for _ in repeats]
        else:
            fold_of = [deal(y, numbers, table.times, evaluation.folds, random) for _ in repeats]
        matrix = as_cost_matrix(costs, table.labels.cat.categories.to_numpy())
        doubts, origin = (*in_reading, *in_dealing), given.origin if given else None
        return cls(table, numbers, np.array(fold_of, np.int16), evaluation, matrix, doubts, origin)

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as another thread may cache a property while this one is pickling."""
        return vars(self).copy()

    @property
    def split(self) -> Split:
        """How rows are held out: as "given", by a "test" file, in "time", or at random."""
        if self.folds_from:
            return "given"
        if self.table.is_test is not None:
            return "test"
        if self.table.times is not None:
            return "time"
        return "holdout" if self.evaluation.holdout else "folds"

    @property
    def tests_on_later_rows(self) -> bool:
        """Whether the test rows stand for the future, of which a fit must know nothing."""
        return self.split in ("time", "test")

    def first_folds(self) -> list[Fold]:
        """The folds of the first repeat."""
        return [Fold(self, self.fold_of[0], n) for n in range(self.fold_of[0].max() + 1)]

    @property
    def weights(self) -> np.ndarray | None:
        """Each row's weight, or None if the table has none."""
        return self.table.weights

    def evidence(self, rows: np.ndarray) -> np.ndarray | None:
        """The weights of these rows in a fit, in units of one row. None if there are none."""
        if self.weights is None:
            return None
        if self.table.are_counts:
            return self.weights[rows]
        return as_evidence(self.weights[rows], self.table.labels.cat.codes.to_numpy()[rows])

    @property
    def name(self) -> str:
        """The table's name, under which its results are listed."""
        return self.table.name

    @cached_property
    def classes(self) -> np.ndarray:
        """The labels, in the order by which `y` numbers them."""
        return self.table.labels.cat.categories.to_numpy()

    @cached_property
    def y(self) -> np.ndarray:
        """Each row's class, as its position among the classes."""
        return self.table.labels.cat.codes.to_numpy(np.int32)

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the typed table, with its groups, times, test rows and weights."""
        digest = hashlib.sha256()
        for name, column in [
            *self.table.features.items(),
            (self.table.labels.name, self.table.labels),
        ]:
            values, cells = _content(column)
            digest.update(json.dumps([name, values, len(cells)]).encode())
            digest.update(cells.tobytes())
            digest.update(b"ordered" * getattr(column.dtype, "ordered", False))
        if self.groups is not None:
            digest.update(self.groups.astype("<i4").tobytes())
        for numbers in (self.table.times, self.table.is_test, self.weights):
            if numbers is not None:
                digest.update(numbers.astype("<f8").tobytes())
        digest.update(b"counts" * (self.table.counts is not None))
        return digest.hexdigest()

    @cached_property
    def identity(self) -> list[object]:
        """All that a fit gets from the data. The first repeat stands for the dealing code."""
        fold_of = self.fold_of if self.folds_from else self.fold_of[0]
        digest = hashlib.sha256(fold_of.astype("<i2").tobytes())
        if self.train_size < 1:
            digest.update(f"{self.train_size} {self.first_folds()[0].train.tolist()}".encode())
        costs = None if self.costs is None else self.costs.tolist()
        settings = [self.evaluation.seed, self.evaluation.discretize, costs, self.table.positive]
        return [self.fingerprint, digest.hexdigest(), *settings]

    def record(self) -> DatasetRecord:
        """What run.json says of this data set."""
        features, labels = self.table.features, self.table.labels
        return DatasetRecord(
            fingerprint=self.fingerprint,
            rows=self.table.n_rows,
            target=str(labels.name),
            features=list(features.columns),
            numeric=[name for name, kind in features.dtypes.items() if kind != "category"],
            classes=list(map(str, labels.cat.categories)),
            class_rows=np.bincount(self.y, self.weights, len(self.classes)).tolist(),
            positive=None if self.table.positive is None else str(self.table.positive),
            costs=None if self.costs is None else self.costs.tolist(),
            split=self.split,
            is_weighted=self.weights is not None and not self.table.are_counts,
            doubts=list(self.doubts),
            **self._sizes(),
        )

    def _sizes(self) -> dict[str, Any]:
        """Those facts of the splits that the config's `evaluation` does not tell."""
        facts: dict[str, Any] = {}
        folds = int(self.fold_of.max()) + 1
        if self.split in ("holdout", "given"):
            tested = np.count_nonzero(self.fold_of != NEVER_TESTED)
            facts["test_ratio"] = tested / (folds * self.fold_of.size - tested)
        if self.folds_from:
            facts |= {"folds_from": self.folds_from, "folds": folds, "repeats": len(self.fold_of)}
        if self.evaluation.train_sizes:
            counts = np.ones(len(self.y)) if self.table.counts is None else self.table.counts
            facts["train_rows"] = np.mean([counts[f.train].sum() for f in self.first_folds()])
        return facts


def _content(column: pd.Series) -> tuple[list[str] | None, np.ndarray]:
    """A column's values and cells, in a form that is the same on every machine."""
    if isinstance(column.array, pd.Categorical):
        return column.array.categories.tolist(), column.array.codes.astype("<i4")
    numbers = column.to_numpy(dtype="<f8")
    return None, np.where(np.isnan(numbers), np.nan, numbers + 0.0)  # one NaN, and one zero


def _check_split(table: LabelledTable, groups: np.ndarray | None, evaluation: Evaluation) -> None:
    place, folds = f"Data set {table.name!r}", evaluation.folds
    if evaluation.holdout:
        return _check_holdout(table, groups, evaluation.holdout)
    if table.is_test is None:
        most, unit = most_folds(len(table.labels), groups, table.times)
        if most < folds:
            problem = f"{place} has {most} {unit}, too few for {folds} folds."
            raise InputError(f"{problem} Ask for fewer folds.")
    if table.is_test is None and table.times is None:
        return _warn_of_rare_classes(table, folds)
    place += " has a test file" if table.times is None else " is split by time"
    if evaluation.discretize == "upfront":
        remedy = Option("discretize", "per_fold")
        raise InputError(f"{place}, and cuts fitted on all rows would leak. Use ", remedy, ".")
    if evaluation.repeats > 1:
        remedy = Option("repeats", 1)
        raise InputError(f"{place}, so every repeat would be the same. Use ", remedy, ".")
    if table.times is not None and groups is not None:
        raise InputError(f"{place}, which would part its groups. Use the times or the groups.")


def _check_holdout(table: LabelledTable, groups: np.ndarray | None, share: float) -> None:
    place = f"Data set {table.name!r}"
    if table.is_test is not None or table.times is not None:
        how = "has a test file" if table.times is None else "is split by time"
        raise InputError(f"{place} {how}, and not at random. Leave out ", Option("holdout"), ".")
    most, unit = most_folds(len(table.labels), groups, None)
    if math.ceil(share * most) >= most:
        problem = f"{place} has {most} {unit}, so holding out {100 * share:g}% leaves none"
        raise InputError(f"{problem} to train on. Lower ", Option("holdout"), ".")


def _warn_of_parted_groups(
    table: LabelledTable, groups: np.ndarray | None, fold_of: np.ndarray
) -> None:
    if groups is not None and (pd.Series(fold_of).groupby(groups).nunique() > 1).any():
        message = f"In {table.name}, the given folds part rows of one group"
        warnings.warn(f"{message}, which flatters every method.", McgesWarning, 2)


def _warn_of_rare_classes(table: LabelledTable, folds: int) -> None:
    counts = table.labels.value_counts(sort=False)
    rare = [f"{label!r} ({count})" for label, count in counts.items() if 0 < count < folds]
    if not rare:
        return
    classes = f"class {rare[0]} has" if len(rare) == 1 else f"{len(rare)} classes have"
    message = f"In {table.name}, {classes} fewer rows than the {folds} folds"
    warnings.warn(f"{message}, and will be absent from some test folds.", McgesWarning, 2)


def _number_groups(groups: ArrayLike, rows: int) -> np.ndarray:
    numbers, _ = pd.factorize(pd.Series(groups))
    if len(numbers) != rows:
        raise InputError(f"There are {len(numbers)} groups for {rows} rows. Give one for each row.")
    if (ungrouped := np.count_nonzero(numbers < 0)) > 0:
        raise InputError(f"The group is missing in {ungrouped} rows. Give every row a group.")
    return numbers


def deal(
    y: np.ndarray,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    folds: int,
    random: np.random.RandomState,
) -> np.ndarray:
    """The fold that tests each row.

    Without groups or times these are the folds of scikit-learn's `RepeatedStratifiedKFold` for the
    seed of `random`, so that a figure can be checked by other means.
    """
    if times is not None:
        return _forward_in_time(times, folds)
    fold_of = np.empty(len(y), dtype=np.int16)
    for fold, rows in enumerate(_test_rows(y, groups, folds, random)):
        fold_of[rows] = fold
    return fold_of


def most_folds(rows: int, groups: np.ndarray | None, times: np.ndarray | None) -> tuple[int, str]:
    """The most folds that can be dealt, and what they are made of."""
    if times is not None:
        return len(np.unique(times)) - 1, "times after the first"
    return (rows, "rows") if groups is None else (len(np.unique(groups)), "groups")


def _test_rows(
    y: np.ndarray, groups: np.ndarray | None, folds: int, random: np.random.RandomState
) -> list[np.ndarray]:
    if np.bincount(y).max() >= folds:
        if groups is None:
            splits = StratifiedKFold(folds, shuffle=True, random_state=random).split(y, y)
        else:
            splits = grouped_splits(y, groups, folds, random)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rare classes
            tests = [test for _, test in splits]
        if all(len(test) for test in tests):
            return tests
    unstratified = (KFold if groups is None else GroupKFold)(
        folds, shuffle=True, random_state=random
    )
    return [test for _, test in unstratified.split(y, y, groups)]


def _forward_in_time(times: np.ndarray, folds: int) -> np.ndarray:
    """The periods of scikit-learn's `TimeSeriesSplit`, but rows of equal time are never parted."""
    for moments in (np.sort(times), np.unique(times)):  # equal in rows, if ties allow
        starts = [moments[test[0]] for _, test in TimeSeriesSplit(folds).split(moments)]
        if len({moments[0], *starts}) == folds + 1:
            break
    return (np.searchsorted(starts, times, side="right") + NEVER_TESTED).astype(np.int16)


@dataclass(frozen=True, eq=False)
class Encoded:
    """One fold's training data, and its test rows both as cells and as states."""

    training: TrainingData
    test_frame: pd.DataFrame
    test_codes: np.ndarray


class Fold:
    """Methods share the encoding and nothing else, so that their fit times can be compared."""

    def __init__(
        self, dataset: Dataset, fold_of: np.ndarray, number: int, is_inner: bool = False
    ) -> None:
        self.dataset, self.fold_of, self.number = dataset, fold_of, number
        self._share = (
            1 if is_inner else dataset.train_size
        )  # an inner fold's rows are a sample already
        self._encodings: dict[Any, Encoded] = {}
        self._lock = threading.Lock()

    @property
    def test(self) -> np.ndarray:
        """The positions of the rows that this fold holds out."""
        return np.flatnonzero(self.fold_of == self.number)

    @property
    def train(self) -> np.ndarray:
        """The positions of the rows to fit on. In a split by time, only earlier rows."""
        if self.dataset.split == "time":
            rows = np.flatnonzero(self.fold_of < self.number)
        else:
            rows = np.flatnonzero((self.fold_of != self.number) & (self.fold_of != UNUSED))
        if self._share == 1:
            return rows
        seed = [self.dataset.evaluation.seed, zlib.crc32(rows.astype("<i4").tobytes())]
        return subsample(rows, self.dataset.y, self._share, seed)

    def has_two_classes(self, rows: np.ndarray) -> bool:
        """Whether these rows hold more than one class."""
        return bool(np.ptp(self.dataset.y[rows]))

    def encoded(self, nominal: Any, missing: str) -> Encoded:
        """The fold as an estimator with these two parameters sees it."""
        choices = (tuple(nominal or ()), missing)
        with self._lock:
            if choices not in self._encodings:
                is_upfront = self.dataset.evaluation.discretize == "upfront"
                encoder = self._cut_upfront if is_upfront else self._cut_in_fold
                self._encodings[choices] = encoder(*choices)
            return self._encodings[choices]

    def _cut_in_fold(self, nominal: tuple[Any, ...], missing: str) -> Encoded:
        table, train = self.dataset.table, self.train
        features, labels = table.features.take(train), table.labels.take(train)
        if self.dataset.tests_on_later_rows:  # a value that appears only later must not be foreseen
            features = without_unused_values(features)
            labels = labels.cat.remove_unused_categories()
        training = prepare(
            features,
            labels,
            weights=self.dataset.evidence(train),
            groups=part_of(self.dataset.groups, train),
            nominal=nominal,
            missing=missing,
            declared=True,
        )
        test_frame = table.features.take(self.test)
        return Encoded(training, test_frame, encode(training.columns, test_frame))

    def _cut_upfront(self, nominal: tuple[Any, ...], missing: str) -> Encoded:
        """No state depends on the fold, so the whole table is encoded once, and sliced."""
        whole, train, test = _all_rows(self.dataset, nominal), self.train, self.test
        weights = self.dataset.evidence(train)
        weights = np.ones(len(train)) if weights is None else weights
        kept = weights > 0
        if missing == "drop":
            kept &= whole.frame.notna().all(axis=1).to_numpy()[train]
        train = train[kept]
        training = replace(
            whole,
            frame=whole.frame.take(train),
            node_codes=whole.node_codes.take(train, axis=1),
            weights=weights[kept],
            kept=kept,
            groups=None if whole.groups is None else pd.factorize(whole.groups[train])[0],
        )
        return Encoded(training, whole.frame.take(test), whole.codes.take(test, axis=1))


def part_of(by_row: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """The entries for these rows, of an array that may be None."""
    return None if by_row is None else by_row[rows]


def _all_rows(dataset: Dataset, nominal: tuple[Any, ...]) -> TrainingData:
    known, table = _all_rows_of.setdefault(dataset, {}), dataset.table
    if nominal not in known:
        known[nominal] = prepare(
            table.features, table.labels, groups=dataset.groups, nominal=nominal, declared=True
        )
    return known[nominal]
