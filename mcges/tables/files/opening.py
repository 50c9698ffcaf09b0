"""Opening a table in whichever format its file name says."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc

from mcges.errors import InputError
from mcges.tables.files.delimited import open_delimited
from mcges.tables.files.layout import Request
from mcges.tables.files.names import folded
from mcges.tables.files.sheet import Batch, FileOptions, Sheet, matches, tidy
from mcges.tables.files.text_files import count_lines
from mcges.tables.files.typed_files import NamedFrame, open_frame

Source = str | Path | NamedFrame

WORKBOOKS = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
UNREAD = {".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".bz2", ".xz", ".zst"}
UNREAD |= {".feather", ".sav", ".dta", ".sas7bdat", ".rds", ".rda", ".pkl", ".pdf", ".docx"}


@contextmanager
def open_sheet(
    source: Source, options: FileOptions, expected: Iterable[str] = (), every_row: bool = False
) -> Iterator[Sheet]:
    """Open a table whose header should hold the `expected` names. See `Request`."""
    request = Request(options, {folded(name) for name in expected}, every_row)
    with ExitStack() as stack:
        sheet = _open(source, request, stack)
        if options.na:
            sheet = replace(sheet, batches=(_blanked(batch, options.na) for batch in sheet.batches))
        yield sheet


def _open(source: Source, request: Request, stack: ExitStack) -> Sheet:
    """A format's library is imported only for a file that needs it, as each is slow to load."""
    if isinstance(source, NamedFrame):
        return open_frame(source)
    path = Path(source)
    suffix = _format_of(path)
    if suffix in WORKBOOKS:
        from mcges.tables.files.workbook import open_workbook

        return open_workbook(path, request, stack)
    if suffix in PARQUET:
        from mcges.tables.files.parquet import open_parquet

        return open_parquet(path, stack)
    if suffix == ".arff":
        from mcges.tables.files.arff import open_arff

        return open_arff(path, request.options.encoding)
    return open_delimited(path, request)


def _blanked(batch: Batch, marks: Sequence[str]) -> Batch:
    pattern = "|".join(
        re.escape(tidy(mark).removesuffix(".0")) + r"([.,]0+)?" * mark[-1:].isdigit()
        for mark in ([marks] if isinstance(marks, str) else marks)
    )
    columns = [
        pc.if_else(matches(column, f"(?-i:{pattern})"), None, column) for column in batch.columns
    ]
    return Batch(columns, batch.lines)


def count_rows(source: Source) -> int | None:
    """At least as many as a table has, where that is quickly known. Refuses too large a file."""
    if isinstance(source, NamedFrame):
        return len(source.frame)
    path = Path(source)
    suffix = _format_of(path)
    if suffix in WORKBOOKS or not path.is_file():  # a pipe can be read only once
        return None
    if suffix in PARQUET:
        from mcges.tables.files.parquet import count_parquet_rows

        return count_parquet_rows(path)
    return count_lines(path)


def name_of(source: Source) -> str:
    return source.name if isinstance(source, NamedFrame) else _unzipped(Path(source)).stem


def place_of(source: Source) -> str:
    return source.name if isinstance(source, NamedFrame) else str(source)


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _format_of(path: Path) -> str:
    try:
        path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file in it that holds the table.")
    suffix = _unzipped(path).suffix.lower()
    if suffix in UNREAD or (suffix in WORKBOOKS + PARQUET and path != _unzipped(path)):
        raise InputError(
            f"{path} is in a format that mcges does not read. Save the table as CSV, TSV or ARFF "
            "(gzipped or not), xlsx or Parquet."
        )
    return suffix
