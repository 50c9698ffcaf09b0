"""Watching a fitted model on new rows, with or without their labels: what `monitor` does."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcges.api.beside_rows import as_series, check_length, named_column, truth_of
from mcges.api.fitted import model_and_observed
from mcges.errors import InputError, Option
from mcges.model.base import Model
from mcges.model.file import read_model
from mcges.outputs.folder import Claim, claimed
from mcges.outputs.kinds import MONITORING
from mcges.outputs.single_file import Reads
from mcges.progress import Progress, no_progress
from mcges.report.signoff.monitoring import ModelMonitoring, monitoring_page
from mcges.report.signoff.watch import Watch
from mcges.tables.encoding.column import UNSEEN
from mcges.tables.files.opening import Source, open_sheet, place_of
from mcges.tables.files.sheet import Batch, Cells, ColumnFinder, FileOptions, Sheet
from mcges.tables.files.typed_files import NamedFrame
from mcges.tables.files.writing import csv_text
from mcges.tables.matching import classes_in, read_features
from mcges.tables.periods import Periods

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from sklearn.base import BaseEstimator


def monitor(
    classifier: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    time: str | ArrayLike | None = None,
    period: str | None = None,
    positive: Any = None,
    out: str | Path | None = None,
) -> ModelMonitoring:
    """Set new rows against a fitted classifier's training rows, as `mcges monitor` does.

    Parameters
    ----------
    classifier
        A fitted classifier, or a pipeline or search that ends in one.
    X
        The new rows. Columns are matched by name, and others are ignored.
    y
        Their labels, if any are known. A row with none counts for drift, and not for the measures.
    time
        Divides the rows into periods: the name of a column of X, or a value for each row. Dates
        are grouped, and any other value is a period of its own.
    period
        What to group dates by: "day", "week", "month", "quarter" or "year". By default, the
        shortest of day, month, quarter and year that makes at most 36 periods.
    positive
        The class whose probability is the score. See `evaluate`.
    out
        A folder for `report.html`, and for its numbers as CSV files.

    Returns
    -------
    ModelMonitoring
        Print it for a summary. Its `drift` and its other tables are DataFrames.
    """
    X = X.to_pandas() if hasattr(X, "to_pandas") else X
    times = named_column(X, time, "time")
    model, frame = model_and_observed(classifier, X, among_others=True)
    watch = _watch(model, "The classifier", positive, time, period)
    truth, moments = np.full(len(frame), UNSEEN), np.zeros(len(frame), np.int64)
    if y is not None:
        truth = truth_of(as_series(y, len(frame), "y"), model.classes)
    if times is not None:
        check_length(times, len(frame), Option("time"))
        moments = _moments(times, watch.periods)
    with _claimed(out) as claim:
        watch.add(frame, moments, truth)
        return _written(watch, None, claim)


def monitor_file(
    model: str | Path,
    data: Source,
    *,
    time: str | None = None,
    period: str | None = None,
    target: str | None = None,
    positive: str | None = None,
    out: str | Path | None = None,
    progress: Progress = no_progress,
    **file_options: Any,
) -> ModelMonitoring:
    """Monitor a model file on a file of any length, as `mcges monitor` does.

    `target` is the column of labels: by default the one that the model was fitted on, if the file
    has it. `file_options` say how to read the file, as for `load_table`. See also `monitor`.
    """
    fitted = read_model(model).model
    watch = _watch(fitted, str(model), positive, time, period)
    beside = _BesideFeatures(fitted, watch.periods, time, target)
    with _claimed(out, [model, data]) as claim:
        reading = file_options | {"optional": fitted.columns_not_needed}
        for frame in read_features(data, fitted.columns, on_batch=beside.read, **reading):
            watch.add(frame, beside.moments, beside.truth)
            progress("Predicting rows", frame.index[-1] + 1, None)
        return _written(watch, place_of(data), claim)


def _watch(model: Model, name: str, positive: Any, time: object, period: str | None) -> Watch:
    if model.training is None:
        raise InputError(
            f"{name} holds no summary of its training rows, so new rows cannot be set against "
            "them. Fit it again with this release."
        )
    if period is not None and time is None:
        problem = " groups a column of dates. Name that column with "
        raise InputError(Option("period", period), problem, Option("time"), ".")
    return Watch(model, model.described_class(positive), Periods(period))


@dataclass
class _BesideFeatures:
    """The moments and the labels of a file's latest batch."""

    model: Model
    periods: Periods
    time: str | None
    target: str | None
    moments: np.ndarray = field(init=False)
    truth: np.ndarray = field(init=False)

    def read(self, sheet: Sheet, batch: Batch) -> None:
        finder, n_rows = ColumnFinder(sheet.source, sheet.names), len(batch.lines)
        self.truth, self.moments = np.full(n_rows, UNSEEN), np.zeros(n_rows, np.int64)
        if self.time is not None:
            times = Cells.of(sheet, batch, finder.require(self.time, "to give the periods"))
            self.moments = self.periods.read(times)
        named = self.target
        at = finder.require(named, "with the labels") if named else finder.find(self.model.target)
        if at is not None:
            self.truth = classes_in(Cells.of(sheet, batch, at), self.model.classes)


def _moments(times: pd.Series, periods: Periods) -> np.ndarray:
    """A column in memory is read as a file's is."""
    if isinstance(times.dtype, pd.PeriodDtype):
        times = times.astype(str).where(times.notna())
    name = "time" if times.name == "group" else str(times.name)
    source = NamedFrame("X", times.reset_index(drop=True).to_frame(name))
    with open_sheet(source, FileOptions(), [name], every_row=True) as sheet:
        return np.concatenate([periods.read(Cells.of(sheet, batch, 0)) for batch in sheet.batches])


def _claimed(out: str | Path | None, reads: Reads = ()) -> AbstractContextManager[Claim | None]:
    return nullcontext() if out is None else claimed(out, MONITORING, reads)


def _written(watch: Watch, source: str | None, claim: Claim | None) -> ModelMonitoring:
    periods = watch.periods
    about = source, periods.column, periods.unit, watch.share_measured
    found = ModelMonitoring(watch.model, watch.positive, watch.result(), *about)
    if claim is not None:
        texts = {f"{name}.csv": csv_text(table) for name, table in found.tables().items()}
        claim.replace(texts | {"report.html": monitoring_page(found)})
    return found
