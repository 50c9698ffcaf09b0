"""The results of a run, in memory or read back from its folder."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, McgesError
from mcges.experiment.results.outcome import FoldResult
from mcges.experiment.results.record import RECORD_FILE, Failure, Place, RunRecord, read_record
from mcges.experiment.results.store import Store, fold_key
from mcges.files import user_path

FOLD_COLUMNS = {
    "dataset": "str",
    "method": "str",
    "repeat": "int64",
    "fold": "int64",
    "n_test": "Int64",
    "accuracy": "float64",
    "log_loss": "float64",
    "arcs": "Int64",
    "candidates": "Int64",
    "fit_seconds": "float64",
    "class_arcs": "Int64",
    "features_used": "Int64",
    "error": "object",
}
FAILURES_SHOWN = 10


@dataclass(frozen=True, eq=False)
class RunResults:
    """The results of `run_experiment` or `cross_validate`: every fold's predictions and measures.

    Attributes
    ----------
    accuracy : DataFrame
        The mean over folds, with a row for each data set and a column for each method.
    folds : DataFrame
        A row for each data set, method, repeat and fold, as in `folds.csv`.
    failures : list
        The fits that raised an error. Their cells of `accuracy` are NaN.
    record : RunRecord
        What was run, on what data, and with which seeds and versions, as in `run.json`.
    folder : Path or None
        Where the tables were written, if they were.
    """

    record: RunRecord
    finished: dict[Place, FoldResult]
    folder: Path | None = None

    @classmethod
    def load(cls, folder: str | Path) -> "RunResults":
        """Read a run back. This needs neither the data nor the code that made it."""
        folder = user_path(folder)
        record = read_record(folder)
        store = Store(folder.parent if record.store_in_parent else folder)
        failed = {failure.place for failure in record.failures}
        entries = {
            (dataset, method, *split): store.get(fold_key(key, *split))
            for dataset, keys in record.store_keys.items()
            for method, key in keys.items()
            for split in record.evaluation.splits
            if (dataset, method, *split) not in failed
        }
        finished = {place: entry for place, entry in entries.items() if entry is not None}
        if len(finished) < len(entries):
            raise InputError(
                f"{len(entries) - len(finished)} of the run's {len(entries)} folds are missing or "
                f"damaged in {store.folder}. Run the experiment again to compute them."
            )
        for (dataset, *_), fold in finished.items():
            if not fold.fits(len(record.datasets[dataset].classes)):
                raise InputError(
                    f"{folder / RECORD_FILE} is damaged: the stored folds of {dataset!r} have "
                    "other classes. Run the experiment again to rewrite it."
                )
        return cls(record, finished, folder)

    @property
    def datasets(self) -> list[str]:
        return list(self.record.datasets)

    @property
    def methods(self) -> list[str]:
        return self.record.methods

    @property
    def failures(self) -> list[Failure]:
        return self.record.failures

    def cell(self, dataset: str, method: str) -> list[FoldResult] | None:
        """A method's folds on a data set, repeat after repeat, or None if any of them failed."""
        if dataset not in self.record.datasets or method not in self.record.store_keys[dataset]:
            raise InputError(f"This run has no method {method!r} on a data set {dataset!r}.")
        places = [(dataset, method, *split) for split in self.record.evaluation.splits]
        if all(place in self.finished for place in places):
            return [self.finished[place] for place in places]
        return None

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """The mean over folds, data sets by methods; NaN where any fold failed."""
        means = [
            [_mean_accuracy(self.cell(dataset, method)) for method in self.methods]
            for dataset in self.datasets
        ]
        return pd.DataFrame(means, pd.Index(self.datasets, name="dataset"), self.methods)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """One row for each data set, method, repeat and fold, as in folds.csv."""
        errors = {failure.place: failure.error for failure in self.failures}
        splits = self.record.evaluation.splits
        places = [
            (dataset, method, *split)
            for dataset in self.datasets
            for method in self.methods
            for split in splits
        ]
        rows = [
            dict(zip(FOLD_COLUMNS, place, strict=False))
            | ({"error": errors[place]} if place in errors else _measures(self.finished[place]))
            for place in places
        ]
        return pd.DataFrame(rows, columns=list(FOLD_COLUMNS)).astype(FOLD_COLUMNS)

    def raise_failures(self) -> None:
        """Raise an McgesError that lists the errors, if any fold failed."""
        counts = Counter((fault.method, fault.dataset, fault.error) for fault in self.failures)
        if not counts:
            return
        folds = len(self.record.evaluation.splits)
        lines = [
            f"  {method} on {dataset}, {count} of {folds} folds: {error}"
            for (method, dataset, error), count in counts.items()
        ]
        if len(lines) > FAILURES_SHOWN:
            lines[FAILURES_SHOWN:] = [f"  and {len(lines) - FAILURES_SHOWN} more"]
        total = len(self.failures) + len(self.finished)
        heading = f"{len(self.failures)} of {total} fits failed. The next run tries them again."
        raise McgesError("\n".join([heading, *lines]))


def _mean_accuracy(folds: list[FoldResult] | None) -> float:
    return fmean(fold.accuracy for fold in folds) if folds else np.nan


def _measures(fold: FoldResult) -> dict[str, Any]:
    return {
        "n_test": len(fold.rows),
        "accuracy": fold.accuracy,
        "log_loss": fold.log_loss,
        "arcs": fold.graph and len(fold.graph.arcs),
        "candidates": fold.candidates,
        "fit_seconds": round(fold.fit_seconds, 6),
        "class_arcs": fold.graph and len(fold.graph.class_arcs),
        "features_used": None if fold.features_used is None else len(fold.features_used),
    }
