"""Reading a user's table, and giving each column its type."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, McgesWarning, Option, noting_doubts
from mcges.progress import Progress, no_progress
from mcges.tables import limits
from mcges.tables.all_rows import read_all_rows
from mcges.tables.categories import Orders, Pools, table_with_categories
from mcges.tables.columns.identifiers import REPEATED, find_identifiers, may_name_rows
from mcges.tables.columns.leaks import times_of, warn_of_leaks
from mcges.tables.columns.notation import ColumnReading, attach_notations
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.columns.target import check_labels, in_numeric_order, refuse_doubtful_labels
from mcges.tables.columns.typed import Choices, typed_columns
from mcges.tables.columns.warnings import ColumnWarnings
from mcges.tables.columns.weights import (
    are_whole,
    check_one_of,
    refuse_counts_as_feature,
    refuse_counts_as_weights,
    weights_of,
)
from mcges.tables.files.opening import Source, name_of, place_of
from mcges.tables.files.sheet import Batch, Cells, ColumnFinder, FileOptions, Sheet
from mcges.tables.labelled import (
    LabelledTable,
    attach_doubts,
    mark_as_screened,
    without_unused_values,
)
from mcges.tables.matching import read_like, with_test_rows

_PURPOSES = {
    "target": "to predict",
    "groups": "to group the rows by",
    "time": "to order the rows by",
    "weights": "to weigh the rows by",
    "counts": "to count the rows by",
}


@dataclass(frozen=True, eq=False)
class TypedTable:
    """A table without a target, typed as the features of a `LabelledTable` are."""

    name: str
    frame: pd.DataFrame
    readings: tuple[ColumnReading, ...]


def load_table(
    source: Source,
    target: str,
    *,
    drop: Sequence[str] | None = None,
    keep: Sequence[str] | None = None,
    nominal: Sequence[str] | None = None,
    numeric: Sequence[str] | None = None,
    merge: Sequence[str] | None = None,
    order: Orders | None = None,
    pool: Pools | None = None,
    missing: str | None = "category",
    groups: str | None = None,
    time: str | None = None,
    weights: str | None = None,
    counts: str | None = None,
    test: Source | None = None,
    encoding: str | None = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    na: Sequence[str] | None = None,
    sheet: str | None = None,
    header: bool | None = True,
    skip_rows: Sequence[int] | None = None,
    date_format: str | None = None,
    name: str | None = None,
    regression: bool = False,
    progress: Progress = no_progress,
) -> LabelledTable:
    """Read a file as `mcges fit` does: find its header, and give each column a type.

    Identifiers, dates and free text are left out, and so are rows without a label, with a warning.

    Parameters
    ----------
    source : str or Path
        A CSV, TSV, ARFF, xlsx, Parquet, Stata, SAS or SPSS file. The extension gives the format.
    target : str
        The column to predict. Names match regardless of case, spaces and underscores.
    drop : list of str, optional
        Columns to leave out.
    keep : list of str, optional
        Columns to use even if they look like identifiers, leaks or free text. Dates that are kept
        become seconds since 1970.
    nominal, numeric : list of str, optional
        Columns to read as categories, or as numbers, whatever their cells suggest.
    merge : list of str, optional
        Columns in which codes that differ only by case or a final full stop, such as "m" and "M",
        are one value. Whole words, such as "Yes" and "yes.", are joined unless they are kept.
    order, pool : dict, optional
        By column, its categories from lowest to highest, and values that count as one. See
        `with_categories`.
    missing : {"category", "drop"}, default "category"
        Whether a row with a missing cell is kept or dropped.
    groups : str, optional
        A column that says which rows belong together, such as a patient's number. It is no feature.
    time : str, optional
        A column of dates or numbers that says which rows came first. Experiments then test on
        later rows than they train on. It is no feature, unless it is kept.
    weights : str, optional
        A column of survey or importance weights, whose scale does not matter. It is no feature.
    counts : str, optional
        A column that says how often each row occurred. It is no feature.
    test : str or Path, optional
        A second file with the same columns, whose rows experiments test on and never train on.
        They are read by the first file's types, and follow its rows.
    encoding : str, default "utf-8"
        How the text is stored, such as "cp1252". It is never guessed.
    separator : str, optional
        The character between cells. A comma, semicolon, tab or bar is found without it.
    decimal : {".", ","}, optional
        The decimal mark, where numbers such as 1,234 leave it in doubt.
    na : list of str, optional
        What else means a missing cell, beside a blank and "?": ``["-999"]``, for instance.
    sheet : str, optional
        The worksheet to read. By default, the first that has the target.
    header : bool, default True
        False if the first row is data. The columns are then column1, column2 and so on.
    skip_rows : list of int, optional
        Rows to pass over, counted from 1: ``[2, 3]`` for two more header rows below the names.
    date_format : str, optional
        How dates are written, such as "%d/%m/%Y" or "%b-%y", where they leave that in doubt.
    name : str, optional
        What reports call the table. By default, the file's name without its extension.
    regression : bool, default False
        Read the target as numbers, for `BayesianTreeRegressor`.
    progress : callable, optional
        Called with the stage of the work, how much is done, and the total.

    Returns
    -------
    LabelledTable

    Raises
    ------
    InputError
        If the file cannot be read without a guess. The message gives the place and the remedy.
    """
    choices, file_options = _split(
        drop=drop,
        keep=keep,
        nominal=nominal,
        numeric=numeric,
        merge=merge,
        missing=missing,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        na=na,
        sheet=sheet,
        header=header,
        skip_rows=skip_rows,
        date_format=date_format,
    )
    for other, value in {"test": test, "groups": groups}.items():
        if time is not None and value is not None:
            raise InputError(
                Option("time"), " and ", Option(other), " both split the rows. Keep one."
            )
    check_one_of(weights, counts)
    given = {"target": target, "groups": groups, "time": time, "weights": weights, "counts": counts}
    jobs = {job: column for job, column in given.items() if column is not None}
    with noting_doubts() as doubts:
        table = _labelled(source, jobs, regression, choices, file_options, progress)
        if test is not None:
            table = _with_test_file(table, source, test, jobs, choices, file_options, progress)
    table = table_with_categories(table, order, pool)
    # A model that is shared must not tell where its table lay.
    for place in map(place_of, [source] if test is None else [source, test]):
        doubts = [doubt.replace(place, Path(place).name) for doubt in doubts]
    attach_doubts(table.features, doubts)
    labels = table.labels if regression else in_numeric_order(table.labels)
    return replace(table, name=name or table.name, labels=labels)


def _labelled(
    source: Source,
    jobs: Mapping[str, str],
    regression: bool,
    choices: Choices,
    file_options: FileOptions,
    progress: Progress,
) -> LabelledTable:
    sheet, rows = read_all_rows(source, file_options, [jobs["target"]], progress)
    finder = ColumnFinder(sheet.source, sheet.names)
    at = {job: finder.require(name, _PURPOSES[job]) for job, name in jobs.items()}
    target = sheet.names[at["target"]]
    roles, doubts = choices.resolve(finder, at, regression), ColumnWarnings()
    frame, readings = typed_columns(sheet, rows, roles, file_options.decimal, doubts, progress)
    frame = _without(frame, frame[target].isna(), sheet, rows, f"with no {target!r}")
    frame = _tidy_rows(frame, choices, sheet, rows)
    row_groups = _groups(Cells.of(sheet, rows, at["groups"]), frame) if "groups" in at else None
    times = _times(Cells.of(sheet, rows, at["time"]), frame, file_options) if "time" in at else None
    weights, are_counts = _weights(sheet, rows, at, frame, file_options)
    unused = _unused_names(sheet, rows, readings, frame.index)
    frame = frame.reset_index(drop=True)
    labels = frame.pop(target)
    readings = tuple(reading for reading in readings if reading.name != target)
    table = LabelledTable(
        name_of(source), frame, labels, readings, row_groups, None, weights, times, None, are_counts
    )
    vouched = {name for name, given in zip(sheet.names, roles, strict=True) if "keep" in given}
    if not regression:
        if not roles[at["target"]] & {"keep", "nominal"}:
            refuse_doubtful_labels(sheet.source, labels)
        check_labels(sheet.source, labels)
    if "weights" in at and weights is not None:
        refuse_counts_as_weights(sheet.source, frame.join(labels), jobs["weights"], weights)
    elif weights is None:
        refuse_counts_as_feature(sheet.source, frame, labels.to_numpy(), vouched)
    table = _without_identifiers(table, sheet.source, chain(unused, frame.items()), vouched)
    if not regression:
        judged = table.features.drop(columns=list(vouched), errors="ignore")
        warn_of_leaks(sheet.source, judged, labels, doubts)
    attach_notations(table.features, table.readings)
    mark_as_screened(table.features)
    _check_any_left(sheet, table.features, table.readings)
    return table


def _unused_names(
    sheet: Sheet, rows: Batch, readings: Sequence[ColumnReading], kept: pd.Index
) -> Iterator[tuple[str, pd.Series]]:
    """The columns that are left out already, and may still say whose row it is."""
    for reading in readings:
        if reading.kind == "left out" and may_name_rows(reading.name, reading.note):
            codes = Cells.of(sheet, rows, sheet.names.index(reading.name)).codes[kept]
            yield reading.name, pd.Series(pd.Categorical.from_codes(codes, range(codes.max() + 1)))


def _without_identifiers(
    table: LabelledTable,
    source: str,
    columns: Iterable[tuple[str, pd.Series]],
    vouched: Collection[str],
) -> LabelledTable:
    """An identifier that repeats groups the rows, unless something else splits them."""
    is_split = table.groups is not None or table.times is not None
    labels = table.labels
    y = labels.array.codes if labels.dtype == "category" else np.zeros(len(labels), int)
    found = find_identifiers((each for each in columns if each[0] not in vouched), y, is_split)
    found.tell(source, are_grouped=not is_split)
    readings = (
        ColumnReading(reading.name, "left out", REPEATED)
        if reading.name in found.names
        else reading
        for reading in table.readings
    )
    return replace(
        table,
        features=table.features.drop(columns=list(found.names), errors="ignore"),
        readings=tuple(readings),
        groups=table.groups if is_split else found.groups,
    )


def _with_test_file(
    table: LabelledTable,
    source: Source,
    test: Source,
    jobs: Mapping[str, str],
    choices: Choices,
    file_options: FileOptions,
    progress: Progress,
) -> LabelledTable:
    if place_of(test) == place_of(source):
        raise InputError(
            f"{place_of(test)} is the file to train on. Give another to ", Option("test"), "."
        )
    target = str(table.labels.name)
    sheet, rows = read_all_rows(test, file_options, [target], progress)
    frame = read_like(table, sheet, rows, file_options.decimal)
    frame = _without(frame, frame[target].isna(), sheet, rows, f"with no {target!r}")
    frame = _tidy_rows(frame, choices, sheet, rows)
    finder, at = ColumnFinder(sheet.source, sheet.names), {}
    for job in jobs.keys() & {"weights", "counts"}:
        if (position := finder.find(jobs[job])) is not None:
            at[job] = position
        else:
            message = f"{sheet.source} has no column {jobs[job]!r}, so each row counts as one."
            warnings.warn(message, McgesWarning, stacklevel=2)
    return with_test_rows(table, frame, _weights(sheet, rows, at, frame, file_options)[0])


def load_frame(source: Source, *, progress: Progress = no_progress, **options: Any) -> TypedTable:
    """Read a table that has no target. `options` are those of `load_table`."""
    choices, file_options = _split(**options)
    sheet, rows = read_all_rows(source, file_options, [], progress)
    roles = choices.resolve(ColumnFinder(sheet.source, sheet.names), {})
    frame, readings = typed_columns(
        sheet, rows, roles, file_options.decimal, ColumnWarnings(), progress
    )
    _check_any_left(sheet, frame, readings)
    frame = _tidy_rows(frame, choices, sheet, rows)
    if rows.weights is not None:
        if not are_whole(rows.weights):
            raise InputError(f"{sheet.source}: its rows' weights cannot be used here. Remove them.")
        limits.check_rows(sheet.source, int(rows.weights.sum()), frame.shape[1])
        frame = frame.loc[frame.index.repeat(rows.weights[frame.index].astype(int))]
    frame = frame.reset_index(drop=True)
    attach_notations(frame, readings)
    return TypedTable(name_of(source), frame, readings)


def _split(**options: Any) -> tuple[Choices, FileOptions]:
    given = {key: value for key, value in options.items() if value is not None}
    chosen = {key: given.pop(key) for key in Choices.__dataclass_fields__ if key in given}
    return Choices(**chosen), FileOptions(**given)


def _tidy_rows(frame: pd.DataFrame, choices: Choices, sheet: Sheet, rows: Batch) -> pd.DataFrame:
    """Drop incomplete rows if asked to, and then the values that no row holds."""
    if choices.missing == "drop":
        frame = _without(frame, frame.isna().any(axis=1), sheet, rows, "with a missing cell")
    return frame if len(frame) == len(rows.lines) else without_unused_values(frame)


def _without(
    frame: pd.DataFrame, unwanted: pd.Series, sheet: Sheet, rows: Batch, which: str
) -> pd.DataFrame:
    if unwanted.all():
        raise InputError(
            f"{sheet.source} has only rows {which}. Fill the cells in, or use other columns."
        )
    if not unwanted.any():
        return frame
    count, line = unwanted.sum(), rows.lines[unwanted.idxmax()]
    warnings.warn(
        f"{sheet.source}: left out {count:,} row{'s' * int(count > 1)} {which}, "
        f"starting at {sheet.row_word} {line}.",
        McgesWarning,
        stacklevel=2,
    )
    return frame[~unwanted]


def _groups(cells: Cells, frame: pd.DataFrame) -> np.ndarray:
    codes = cells.codes[frame.index]
    _refuse_missing(cells, frame.index[codes < 0], "group")
    return pd.factorize(codes)[0]


def _times(cells: Cells, frame: pd.DataFrame, file_options: FileOptions) -> np.ndarray:
    times = times_of(cells, file_options.decimal)[frame.index]
    _refuse_missing(cells, frame.index[np.isnan(times)], "time")
    return np.unique(times, return_inverse=True)[1]


def _weights(
    sheet: Sheet, rows: Batch, at: Mapping[str, int], frame: pd.DataFrame, options: FileOptions
) -> tuple[np.ndarray | None, bool]:
    """A column's, or else any that the file's format gives. And whether they are counts."""
    if (position := at.get("counts", at.get("weights"))) is None:
        weights = None if rows.weights is None else rows.weights[frame.index]
        return weights, weights is not None and are_whole(weights)
    cells, reader = (
        Cells.of(sheet, rows, position),
        NumberReader(options.decimal, {}, ColumnWarnings()),
    )
    is_used = np.isin(np.arange(len(rows.lines)), frame.index)
    weights = weights_of(cells, reader, is_used, "counts" in at)[frame.index]
    if not weights.any():
        raise InputError(f"{sheet.source}: every weight in {cells.name!r} is 0. Give some more.")
    return weights, "counts" in at


def _refuse_missing(cells: Cells, rows: pd.Index, what: str) -> None:
    if len(rows):
        raise InputError(
            f"{cells.sheet.source}, {cells.sheet.row_word} {cells.lines[rows[0]]}, "
            f"column {cells.name!r}: the {what} is missing. Give every row a {what}."
        )


def _check_any_left(sheet: Sheet, frame: pd.DataFrame, readings: Sequence[ColumnReading]) -> None:
    if frame.shape[1] > 0:
        return
    problem = f"{sheet.source} has no column to learn from. "
    if not readings:
        raise InputError(problem, "If its cells were not split, use ", Option("separator"), ".")
    reasons = ", ".join(f"{reading.name!r} ({reading.note})" for reading in readings[:10])
    raise InputError(
        problem, f"Left out: {reasons}. Use ", Option("keep"), " for any that you want."
    )
