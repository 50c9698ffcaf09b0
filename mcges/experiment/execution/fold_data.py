"""One fold's rows, encoded once for all the methods that use them."""

import threading
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from mcges.experiment.execution.dataset import Dataset
from mcges.tables.encoding.column import encode
from mcges.tables.encoding.training import TrainingData, prepare
from mcges.tables.labelled import without_unused_values

UNUSED = np.iinfo(np.int16).max
"""In place of an inner fold's number, for the rows that the outer fold does not train on."""

_all_rows_of: WeakKeyDictionary[Dataset, dict[Any, TrainingData]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Encoded:
    training: TrainingData
    test_frame: pd.DataFrame
    test_codes: np.ndarray


class Fold:
    """Methods share the encoding and nothing else, so that their fit times can be compared."""

    def __init__(self, dataset: Dataset, fold_of: np.ndarray, number: int) -> None:
        self.dataset, self.fold_of, self.number = dataset, fold_of, number
        self._encodings: dict[Any, Encoded] = {}
        self._lock = threading.Lock()

    @property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.fold_of == self.number)

    @property
    def train(self) -> np.ndarray:
        if self.dataset.split == "time":
            return np.flatnonzero(self.fold_of < self.number)
        return np.flatnonzero((self.fold_of != self.number) & (self.fold_of != UNUSED))

    def has_two_classes(self, rows: np.ndarray) -> bool:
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
        if self.dataset.split != "folds":  # a value that appears only later must not be foreseen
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
    return None if by_row is None else by_row[rows]


def _all_rows(dataset: Dataset, nominal: tuple[Any, ...]) -> TrainingData:
    known, table = _all_rows_of.setdefault(dataset, {}), dataset.table
    if nominal not in known:
        known[nominal] = prepare(
            table.features, table.labels, groups=dataset.groups, nominal=nominal, declared=True
        )
    return known[nominal]
