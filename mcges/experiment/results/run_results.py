"""The results of a run, in memory or read back from its folder."""

import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcges.assessment.measures import MEASURES
from mcges.assessment.predictions import Predictions
from mcges.assessment.significance import Estimate, jackknife
from mcges.errors import InputError, McgesError
from mcges.experiment.config.schema import Evaluation
from mcges.experiment.results.record import (
    RECORD_FILE,
    Failure,
    Place,
    RunRecord,
    find_method,
    read_record,
)
from mcges.experiment.results.store import FoldResult, Store, fold_key
from mcges.files import user_path
from mcges.yaml_files import validate_arguments

_COLUMN_OF = {name: name for name in MEASURES} | {"error": "error_rate"}  # `error` is a failure's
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
    **{name: "float64" for name in _COLUMN_OF.values() if name not in ("accuracy", "log_loss")},
    "chosen": "object",
    "warnings": "object",
}
FAILURES_SHOWN = 10


class Doubt(NamedTuple):
    """A warning, with the data set that it is about, and the method that gave it in some folds."""

    text: str
    dataset: str = ""
    method: str = ""
    folds: int = 0


@dataclass(frozen=True, eq=False)
class RunResults:
    """The results of `run_experiment` or `cross_validate`: every fold's predictions and measures.

    Attributes
    ----------
    scores : DataFrame
        The mean over folds of the run's `measure`, with a row for each data set and a column for
        each method. ``results.by("auc").scores`` has another measure's.
    accuracy : DataFrame
        The same for accuracy, whatever the measure.
    folds : DataFrame
        A row for each data set, method, repeat and fold, as in `folds.csv`.
    failures : list
        The fits that raised an error. Their cells of `scores` are NaN.
    doubts : list
        What was warned of: each has a `text`, and any `dataset`, `method` and number of `folds`.
    curve : dict
        For each of the config's `train_sizes`, the results on that share of the training rows.
    record : RunRecord
        What was run, on what data, and with which seeds and versions, as in `run.json`.
    folder : Path or None
        Where the tables were written, if they were.
    """

    record: RunRecord
    finished: dict[Place, FoldResult]
    folder: Path | None = None
    _measure: str | None = None
    _against: str | None = None
    _smaller: dict[float, "RunResults"] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: str | Path) -> "RunResults":
        """Read a run back. This needs neither the data nor the code that made it."""
        folder = user_path(folder)
        record = read_record(folder, RunRecord)
        store = Store(folder.parent if record.store_in_parent else folder)
        parts = {p.train_size: cls._read(record.of_part(p), store, folder) for p in record.curve}
        return cls._read(record, store, folder).with_curve(parts)

    @classmethod
    def _read(cls, record: RunRecord, store: Store, folder: Path) -> "RunResults":
        failed = {failure.place for failure in record.failures}
        entries = {
            (dataset, method, *split): fold_key(key, *split)
            for dataset, keys in record.store_keys.items()
            for method, key in keys.items()
            for split in record.splits(dataset)
            if (dataset, method, *split) not in failed
        }
        stored = store.read(entries.values())
        finished = {place: stored[key] for place, key in entries.items() if key in stored}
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

    def by(self, measure: str) -> "RunResults":
        """The same folds, judged by another measure."""
        measure = validate_arguments(Evaluation, {"measure": measure}).measure
        self.record.check_measure(measure)
        return self if measure == self.measure else replace(self, _measure=measure)

    def compared_with(self, method: str) -> "RunResults":
        """The same folds, with another method for table.tex to compare the others with."""
        entries = {entry["name"]: entry for entry in self.record.config["methods"]}
        return replace(self, _against=find_method(method, entries))

    def with_curve(self, smaller: dict[float, "RunResults"]) -> "RunResults":
        """These results, with those on each smaller share of the training rows."""
        parts = [run.record.as_part(size) for size, run in smaller.items()]
        return replace(
            self, record=self.record.model_copy(update={"curve": parts}), _smaller=smaller
        )

    @property
    def curve(self) -> dict[float, "RunResults"]:
        """The results by the share of the training rows, up to 1. Empty without `train_sizes`."""
        smaller = {size: run.by(self.measure) for size, run in self._smaller.items()}
        return smaller | {1.0: self} if smaller else {}

    @property
    def against(self) -> str:
        """The method that table.tex compares the others with: by default, the first."""
        chosen = self._against or self.record.evaluation.against
        return chosen if chosen in self.methods else self.methods[0]

    @property
    def measure(self) -> str:
        """The name of the measure that `scores`, the table and the ranks follow."""
        return self._measure or self.record.evaluation.measure

    @property
    def datasets(self) -> list[str]:
        """The data sets' names, in the order of the table's rows."""
        return list(self.record.datasets)

    @property
    def methods(self) -> list[str]:
        """The methods' names, in the order of the table's columns."""
        return self.record.methods

    @property
    def failures(self) -> list[Failure]:
        """Each fold on which a method raised an error, with its message."""
        return self.record.failures

    def cell(self, dataset: str, method: str) -> list[FoldResult] | None:
        """A method's folds on a data set, repeat after repeat, or None if any of them failed."""
        if dataset not in self.record.datasets or method not in self.record.store_keys[dataset]:
            raise InputError(f"This run has no method {method!r} on a data set {dataset!r}.")
        places = [(dataset, method, *split) for split in self.record.splits(dataset)]
        if all(place in self.finished for place in places):
            return [self.finished[place] for place in places]
        return None

    def predictions(self, dataset: str, method: str) -> list[Predictions]:
        """Each fold's, with the data set's costs. Empty if any fold failed."""
        folds, costs = self.cell(dataset, method) or (), self.record.costs(dataset)
        are_counts = not self.record.datasets[dataset].is_weighted
        return [replace(fold.predictions, costs=costs, are_counts=are_counts) for fold in folds]

    def by_fold(self, dataset: str, method: str, measure: str) -> list[float]:
        """The measure on each fold that has it. Empty if any fold failed."""
        splits = self.record.splits(dataset) if self.cell(dataset, method) else []
        values = [self._measured[dataset, method, *split][measure] for split in splits]
        return [value for value in values if value is not None]

    def by_repeat(self, dataset: str, method: str, measure: str) -> list[float]:
        """The measure's mean over the folds of each repeat. Empty if any fold failed."""
        repeats = defaultdict(list)
        for repeat, fold in self.record.splits(dataset) if self.cell(dataset, method) else ():
            if (value := self._measured[dataset, method, repeat, fold][measure]) is not None:
                repeats[repeat].append(value)
        return [fmean(values) for values in repeats.values()]

    def sample(self, dataset: str, method: str, measure: str) -> np.ndarray:
        """Figures whose spread tells how sure a score is. They pair up between methods.

        These are the folds' own. A single test set gives a jackknife's instead.
        """
        values = self.by_fold(dataset, method, measure)
        if values and self.record.has_one_split(dataset):
            return self.sample_of(dataset, self.predictions(dataset, method), measure)
        return np.array(values)

    def sample_of(self, dataset: str, folds: list[Predictions], measure: str) -> np.ndarray:
        """The `sample` of any predictions for this data set's folds."""
        if self.record.has_one_split(dataset):
            return jackknife(folds[0], MEASURES[measure].of)
        return np.array([value for value in map(MEASURES[measure].of, folds) if value is not None])

    def estimate(self, dataset: str, sample: np.ndarray) -> Estimate:
        """The mean of a `sample`, or of the gaps between two, with its error."""
        facts, folds = self.record.datasets[dataset], self.record.folds_of(dataset)
        # How many test sets a fold's training and test rows would fill, on average.
        if self.record.has_one_split(dataset):
            parts = math.inf
        elif facts.test_ratio:
            parts = 1 + 1 / facts.test_ratio
        else:
            parts = (folds + 3) / 2 if facts.split == "time" else folds
        return Estimate.corrected(sample, parts)

    def rows_tested(self, dataset: str) -> float:
        """How many rows the figures rest on. Hold-outs may never test some."""
        facts = self.record.datasets[dataset]
        if facts.test_ratio is None or self.record.folds_of(dataset) > 1:
            return facts.rows
        return facts.rows * (1 - (1 + facts.test_ratio) ** -self.record.repeats_of(dataset))

    def widest_gap(self, dataset: str, gap: Estimate) -> float:
        """How far from 0 the 95% interval of a gap between two methods reaches.

        Folds that all agree give no interval. The rule of three then bounds the share of rows on
        which the methods could yet differ.
        """
        unseen = abs(gap.mean) + 3 / self.rows_tested(dataset)
        return max(map(abs, gap.interval)) if gap.interval else unseen

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The mean of `measure`, with a row for each data set and a column for each method."""
        return self._means(self.measure)

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """Mean accuracy, laid out as `scores` is, whatever the run's measure."""
        return self._means("accuracy")

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row for each data set, method, repeat and fold, with its measures or its error."""
        errors = {failure.place: {"error": failure.error} for failure in self.failures}
        places = [
            (dataset, method, *split)
            for dataset in self.datasets
            for method in self.methods
            for split in self.record.splits(dataset)
        ]
        rows = [
            dict(zip(FOLD_COLUMNS, place, strict=False))
            | (errors.get(place) or _facts(self.finished[place]) | self._columns(place))
            for place in places
        ]
        return pd.DataFrame(rows, columns=list(FOLD_COLUMNS)).astype(FOLD_COLUMNS)

    @cached_property
    def doubts(self) -> list[Doubt]:
        """Every warning of the run: the config's, then each data set's with those of its folds."""
        found = [Doubt(text) for text in self.record.doubts]
        in_folds = Counter(
            (dataset, method, text)
            for (dataset, method, *_), fold in sorted(self.finished.items())
            for text in fold.doubts
        )
        for name, facts in self.record.datasets.items():
            found += [Doubt(text, name) for text in facts.doubts]
            found += [Doubt(t, d, m, folds) for (d, m, t), folds in in_folds.items() if d == name]
        for size, run in self._smaller.items():
            new = (d for d in run.doubts if d.method and (*d[1:3], d.text) not in in_folds)
            found += [d._replace(text=f"{_with_share(size)}: {d.text}") for d in new]
        return found

    def raise_failures(self) -> None:
        """Raise an McgesError that lists the errors, if any fold failed."""
        runs = {"": self} | {f"{_with_share(size)}: ": run for size, run in self._smaller.items()}
        counts = Counter(
            (fault.method, fault.dataset, when + fault.error)
            for when, run in runs.items()
            for fault in run.failures
        )
        if not counts:
            return
        lines = [
            f"  {method} on {dataset}, {count} of {len(self.record.splits(dataset))} folds: {error}"
            for (method, dataset, error), count in counts.items()
        ]
        if len(lines) > FAILURES_SHOWN:
            lines[FAILURES_SHOWN:] = [f"  and {len(lines) - FAILURES_SHOWN} more"]
        total = counts.total() + sum(len(run.finished) for run in runs.values())
        heading = f"{counts.total()} of {total} fits failed. The next run tries them again."
        raise McgesError("\n".join([heading, *lines]))

    @cached_property
    def _measured(self) -> dict[Place, dict[str, float | None]]:
        costs = {dataset: self.record.costs(dataset) for dataset in self.datasets}
        given = {at: replace(f.predictions, costs=costs[at[0]]) for at, f in self.finished.items()}
        return {at: {name: m.of(p) for name, m in MEASURES.items()} for at, p in given.items()}

    def _columns(self, place: Place) -> dict[str, float | None]:
        return {_COLUMN_OF[name]: value for name, value in self._measured[place].items()}

    def _means(self, measure: str) -> pd.DataFrame:
        means = [
            [fmean(self.by_fold(dataset, method, measure) or [np.nan]) for method in self.methods]
            for dataset in self.datasets
        ]
        return pd.DataFrame(means, pd.Index(self.datasets, name="dataset"), self.methods)


def _with_share(size: float) -> str:
    return f"With {100 * size:g}% of the training rows"


def _facts(fold: FoldResult) -> dict[str, Any]:
    return {
        "n_test": len(fold.rows),
        "chosen": fold.chosen and json.dumps(fold.chosen, ensure_ascii=False),
        "warnings": " ".join(fold.doubts) or None,
        "arcs": fold.graph and len(fold.graph.arcs),
        "candidates": fold.candidates,
        "fit_seconds": round(fold.fit_seconds, 6),
        "class_arcs": fold.graph and len(fold.graph.class_arcs),
        "features_used": None if fold.features_used is None else len(fold.features_used),
    }
