"""The rows of a test file, which have no say in how any column is read."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from mcges.errors import InputError
from mcges.tables.columns.notation import PLAIN, Notation, notations_of
from mcges.tables.encoding.column import Column
from mcges.tables.encoding.new_rows import RowReader
from mcges.tables.files.sheet import Batch, Cells, Sheet
from mcges.tables.labelled import LabelledTable
from mcges.tables.matching import locate
from mcges.wording import listed, shown


def columns_of(table: LabelledTable) -> list[Column]:
    """The features and last the target, with all that is needed to read further cells of them."""
    notations = notations_of(table.features)
    known = [*table.features.items(), (table.labels.name, table.labels)]
    return [_column(str(name), cells, notations.get(str(name), PLAIN)) for name, cells in known]


def read_like(table: LabelledTable, sheet: Sheet, rows: Batch, decimal: str | None) -> pd.DataFrame:
    """The features and the target, as a model that was fitted on `table` would read them."""
    columns, target = columns_of(table), str(table.labels.name)
    reader = RowReader(columns, decimal, target)
    cells = [Cells.of(sheet, rows, position) for position in locate(sheet, columns)]
    frame = pd.DataFrame(reader.read(list(zip(columns, cells, strict=True))))
    classes, labels = columns[-1].values or (), frame[target].dropna()
    if classes and len(labels) and not labels.isin(classes).any():
        raise InputError(
            f"{sheet.source} has none of the classes of {table.name}, which are "
            f"{listed(map(shown, classes), 6)}. Spell the labels in {target!r} alike in both."
        )
    reader.finish()
    return frame


def with_test_rows(
    table: LabelledTable, rows: pd.DataFrame, weights: np.ndarray | None
) -> LabelledTable:
    features = pd.DataFrame({name: _joined(cells, rows) for name, cells in table.features.items()})
    features.attrs = table.features.attrs
    is_test = np.arange(len(features)) >= len(table.labels)
    if weights is not None or table.weights is not None:
        parts = ((table.weights, table.labels), (weights, rows))
        weights = np.concatenate([np.ones(len(of)) if w is None else w for w, of in parts])
    groups = table.groups
    if groups is not None:  # they only keep rows together inside the training file
        groups = np.append(groups, np.full(len(rows), groups.max() + 1))
    labels = _joined(table.labels, rows)
    return replace(
        table, features=features, labels=labels, groups=groups, weights=weights, is_test=is_test
    )


def _column(name: str, cells: pd.Series, notation: Notation) -> Column:
    if cells.dtype == "category":
        return Column(name, tuple(cells.cat.categories), has_missing=True, notation=notation)
    # Its largest size stands in for the cuts, by which the reader judges a new cell's unit.
    return Column(name, cuts=(cells.abs().max(),), notation=notation)


def _joined(first: pd.Series, rows: pd.DataFrame) -> pd.Series:
    second = rows[first.name]
    if first.dtype != "category":
        return pd.concat([first, second], ignore_index=True)
    second = second.cat.remove_unused_categories()
    second = second.cat.rename_categories(second.cat.categories.astype(first.cat.categories.dtype))
    return pd.Series(union_categoricals([first, second], sort_categories=True), name=first.name)
