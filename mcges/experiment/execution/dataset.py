"""A table as an experiment holds it: fingerprinted, and dealt into folds."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mcges.errors import InputError
from mcges.experiment.config.schema import Evaluation
from mcges.experiment.execution.folds import assign_folds
from mcges.experiment.results.record import DatasetRecord
from mcges.tables.labelled import LabelledTable


@dataclass(frozen=True, eq=False)
class Dataset:
    """`fold_of` is [repeats, rows]. `groups` numbers the sets of rows that share a fold."""

    table: LabelledTable
    groups: np.ndarray | None
    fold_of: np.ndarray
    evaluation: Evaluation

    @classmethod
    def deal(
        cls, table: LabelledTable, evaluation: Evaluation, groups: ArrayLike | None = None
    ) -> "Dataset":
        groups = getattr(table, "groups", None) if groups is None else groups
        numbers = None if groups is None else _number_groups(groups, len(table.labels))
        fold_of = assign_folds(table, numbers, evaluation)
        return cls(table, numbers, fold_of, evaluation)

    @property
    def name(self) -> str:
        return self.table.name

    @cached_property
    def y(self) -> np.ndarray:
        """Each row's class, as its position among the classes."""
        return self.table.labels.cat.codes.to_numpy(np.int32)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name, column in [
            *self.table.features.items(),
            (self.table.labels.name, self.table.labels),
        ]:
            values, cells = _content(column)
            digest.update(json.dumps([name, values, len(cells)]).encode())
            digest.update(cells.tobytes())
        if self.groups is not None:
            digest.update(self.groups.astype("<i4").tobytes())
        return digest.hexdigest()

    @cached_property
    def identity(self) -> list[object]:
        """All that decides a fold's rows. The first repeat stands for the code that deals them."""
        dealt = hashlib.sha256(self.fold_of[0].astype("<i2").tobytes()).hexdigest()
        return [self.fingerprint, dealt, self.evaluation.seed, self.evaluation.discretize]

    def record(self) -> DatasetRecord:
        features, labels = self.table.features, self.table.labels
        return DatasetRecord(
            fingerprint=self.fingerprint,
            rows=len(labels),
            target=str(labels.name),
            features=list(features.columns),
            numeric=[name for name, kind in features.dtypes.items() if kind != "category"],
            classes=list(labels.cat.categories),
        )


def _content(column: pd.Series) -> tuple[list[str] | None, np.ndarray]:
    """A column's values and cells, in a form that is the same on every machine."""
    if isinstance(column.array, pd.Categorical):
        return column.array.categories.tolist(), column.array.codes.astype("<i4")
    numbers = column.to_numpy(dtype="<f8")
    return None, np.where(np.isnan(numbers), np.nan, numbers + 0.0)  # one NaN, and one zero


def _number_groups(groups: ArrayLike, rows: int) -> np.ndarray:
    numbers, _ = pd.factorize(pd.Series(groups))
    if len(numbers) != rows:
        raise InputError(f"There are {len(numbers)} groups for {rows} rows. Give one for each row.")
    if (ungrouped := np.count_nonzero(numbers < 0)) > 0:
        raise InputError(f"The group is missing in {ungrouped} rows. Give every row a group.")
    return numbers
