"""Reading all of a file's rows into memory, within the stated limits."""

import warnings
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from mcges.errors import InputError, McgesWarning
from mcges.progress import Progress
from mcges.tables import limits
from mcges.tables.columns.target import has_totals_row
from mcges.tables.files.opening import Source, count_rows, open_sheet, place_of
from mcges.tables.files.sheet import Batch, ColumnFinder, FileOptions, Sheet


def read_all_rows(
    source: Source, options: FileOptions, expected: Iterable[str], progress: Progress
) -> tuple[Sheet, Batch]:
    """The sheet, and its rows as one batch. Refuses an empty table, or one over the limits."""
    total = count_rows(source)
    limits.check_rows(place_of(source), (total or 0) - 1, columns=1)
    batches: list[Batch] = []
    done = size = 0
    with open_sheet(source, options, expected) as sheet:
        finder = ColumnFinder(sheet.source, sheet.names)
        for name in sheet.names:
            finder.find(name)  # refuses a repeated name
        for name in expected:
            finder.require(name, "to predict")
        limits.check_rows(sheet.source, (total or 0) - 1, len(sheet.names))
        for batch in sheet.batches:
            batches.append(batch)
            done += len(batch.lines)
            size += sum(column.nbytes - 8 * len(column) for column in batch.columns)
            limits.check_rows(sheet.source, done, len(sheet.names))
            limits.check_bytes(sheet.source, size, limits.MAX_BYTES)
            progress("Reading rows", done, total)
    if not done:
        raise InputError(f"{sheet.source} has a header but no rows. Export the table again.")
    return sheet, _joined(sheet, batches)


def _joined(sheet: Sheet, batches: list[Batch]) -> Batch:
    columns = [pa.chunked_array(parts) for parts in zip(*(b.columns for b in batches), strict=True)]
    weights = [batch.weights for batch in batches if batch.weights is not None]
    lines = np.concatenate([batch.lines for batch in batches])
    rows = Batch(
        columns, lines, np.concatenate(weights) if any((w != 1).any() for w in weights) else None
    )
    if not has_totals_row(rows):
        return rows
    place = f"{sheet.source}, {sheet.row_word} {rows.lines[-1]}"
    warnings.warn(f"{place} is a row of totals, and is left out.", McgesWarning, stacklevel=2)
    return Batch([column[:-1] for column in columns], rows.lines[:-1], rows.weights)
