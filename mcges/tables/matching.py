"""Reading a later file as a model's columns say: by name, and with the types fixed at fit."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mcges.errors import InputError, McgesWarning, suggest
from mcges.tables.columns.target import has_totals_row
from mcges.tables.encoding.column import Column
from mcges.tables.encoding.new_rows import RowReader
from mcges.tables.files.names import ColumnFinder
from mcges.tables.files.opening import Source, open_sheet
from mcges.tables.files.sheet import Batch, Cells, FileOptions, Sheet


class AbsentFeaturesError(InputError):
    """A table lacks the features in `names`."""

    names: Sequence[str] = ()


def read_features(
    source: Source,
    columns: Sequence[Column],
    copied: Sequence[str] = (),
    on_batch: Callable[[Sheet, Batch], object] | None = None,
    **file_options: Any,
) -> Iterator[pd.DataFrame]:
    """Every row of a table, a batch at a time, with a model's columns in its order.

    The index numbers the rows from 0. The columns named in `copied` follow the features, as text.
    `on_batch` sees each batch first, with all its columns.
    """
    names = [column.name for column in columns]
    options = _as_at_fit(FileOptions(**file_options), columns)
    reader, done = RowReader(columns, options.decimal), 0
    with open_sheet(source, options, names, every_row=True) as sheet:
        located = list(zip(columns, locate(sheet, columns), strict=True))
        others = ColumnFinder(sheet.source, sheet.names).require_all(copied, "to copy")
        for batch in sheet.batches:
            if on_batch:
                on_batch(sheet, batch)
            read = reader.read([(column, Cells.of(sheet, batch, at)) for column, at in located])
            index = pd.RangeIndex(done, done := done + len(batch.lines))
            frame = pd.DataFrame({name: read[name] for name in names}, index, copy=False)
            as_written = replace(sheet, na=())  # an id is copied even if it is a mark, such as NA
            for cells in (Cells.of(as_written, batch, at).calculated() for at in others):
                texts = cells.per_row(cells.texts.to_numpy(zero_copy_only=False), None)
                frame.insert(frame.shape[1], cells.name, texts, allow_duplicates=True)
            yield frame
    if not done:
        raise InputError(f"{sheet.source} has a header but no rows. Export the table again.")
    reader.finish()
    if has_totals_row(batch):
        place = f"{sheet.source}, {sheet.row_word} {batch.lines[-1]}"
        message = f"{place} looks like a row of totals, and is read as any other row."
        warnings.warn(message, McgesWarning, stacklevel=2)


def _as_at_fit(options: FileOptions, columns: Sequence[Column]) -> FileOptions:
    """Marks that all the features share hold for the file's other columns too, such as labels."""
    marks = [column.notation.na for column in columns] or [()]
    shared = [mark for mark in marks[0] if all(mark in others for others in marks)]
    undecoded = any(column.notation.undecoded for column in columns)
    return replace(options, na=[*shared, *options.na], undecoded=undecoded)


def locate(sheet: Sheet, columns: Sequence[Column]) -> list[int]:
    finder = ColumnFinder(sheet.source, sheet.names)
    owners: dict[int, str] = {}
    # Exact names claim their columns first, so that `X` never stands in for an absent `x`.
    for name in sorted((column.name for column in columns), key=lambda n: n not in sheet.names):
        if (position := finder.find(name)) is not None:
            owners.setdefault(position, name)
    positions = {name: position for position, name in owners.items()}
    if absent := [column.name for column in columns if column.name not in positions]:
        spare = [name for at, name in enumerate(sheet.names) if name and at not in owners]
        hint = suggest(absent[0], spare)
        listed = ", ".join(map(repr, absent[:10])) + (" and more" if len(absent) > 10 else "")
        error = AbsentFeaturesError(
            f"{sheet.source} lacks {len(absent)} of the model's {len(columns)} features: {listed}. "
            + (f"{hint} " if hint.endswith("?") else "")
            + "Add each as a column."
        )
        error.names = absent
        raise error
    return [positions[column.name] for column in columns]
