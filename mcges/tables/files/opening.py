"""Opening a table in whichever format its file name says."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from mcges.errors import InputError, Option
from mcges.tables.files.delimited import open_delimited
from mcges.tables.files.layout import GZIP, Request, count_lines
from mcges.tables.files.sheet import Batch, FileOptions, Sheet, folded, repeated_name
from mcges.tables.files.typed_files import NamedFrame, open_frame

Source = str | Path | NamedFrame

WORKBOOKS = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq", ".parq", ".pqt")
STATISTICAL = (".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt")
# After a Parquet file's name, these say only how it packs its own insides.
CODECS = (".gz", ".gzip", ".snappy", ".zstd", ".zst", ".brotli", ".br", ".lz4")
UNREAD = {".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".bz2", ".xz", ".zst"}
UNREAD |= {".feather", ".sas7bcat", ".rds", ".rda", ".pkl", ".pdf", ".docx"}


@contextmanager
def open_sheet(
    source: Source, options: FileOptions, expected: Iterable[str] = (), every_row: bool = False
) -> Iterator[Sheet]:
    """Open a table whose header should hold the `expected` names. See `Request`."""
    request = Request(options, {folded(name) for name in expected}, every_row)
    with ExitStack() as stack:
        sheet = _without_copies(_open(source, request, stack))
        yield replace(sheet, na=options.na, date_format=options.date_format)


def _without_copies(sheet: Sheet) -> Sheet:
    """A column that stands twice with the same cells, as after a join, is read once."""
    firsts = {name: at for at, name in reversed(list(enumerate(sheet.names)))}
    twins = {at: firsts[name] for at, name in enumerate(sheet.names) if name and firsts[name] < at}
    if not twins or (start := next(sheet.batches, None)) is None:
        return sheet
    copies = {at: of for at, of in twins.items() if start.columns[at].equals(start.columns[of])}
    kept = [at for at in range(len(sheet.names)) if at not in copies]

    def batches() -> Iterator[Batch]:
        for batch in chain([start], sheet.batches):
            for at, of in copies.items():
                if not batch.columns[at].equals(batch.columns[of]):
                    raise repeated_name(sheet.source, sheet.names[at], of, at)
            yield replace(batch, columns=[batch.columns[at] for at in kept])

    return replace(sheet, names=[sheet.names[at] for at in kept], batches=batches())


def _open(source: Source, request: Request, stack: ExitStack) -> Sheet:
    """A format's library is imported only for a file that needs it, as each is slow to load."""
    if isinstance(source, NamedFrame):
        return open_frame(source)
    path = Path(source)
    suffix = _format_of(path)
    if request.options.skip_rows and suffix in (*PARQUET, *STATISTICAL, ".arff"):
        raise InputError(
            Option("skip_rows"),
            f" is for text files and worksheets, and {path} has one header. Leave it out.",
        )
    if suffix in WORKBOOKS:
        from mcges.tables.files.workbook import open_workbook

        return open_workbook(path, request, stack)
    if suffix in PARQUET:
        from mcges.tables.files.parquet import open_parquet

        return open_parquet(path, request.options)
    if suffix in STATISTICAL:
        from mcges.tables.files.statistical import open_statistical

        return open_statistical(path, request.options)
    if suffix == ".arff":
        from mcges.tables.files.arff import open_arff

        return open_arff(path, request.options)
    return open_delimited(path, request)


def count_rows(source: Source) -> int | None:
    """An upper bound on the rows, or None if none is quickly known. Refuses too large a file."""
    if isinstance(source, NamedFrame):
        return len(source.frame)
    path = Path(source)
    suffix = _format_of(path)
    if suffix in PARQUET:
        from mcges.tables.files.parquet import count_parquet_rows

        return count_parquet_rows(path)
    is_text = suffix not in (*WORKBOOKS, *STATISTICAL)
    return count_lines(path) if is_text and path.is_file() else None  # not a pipe


def name_of(source: Source) -> str:
    """A table's short name: its file's, without folder or suffixes, or its frame's."""
    return source.name if isinstance(source, NamedFrame) else _unzipped(Path(source)).stem


def place_of(source: Source) -> str:
    """How a message refers to the table: by its path, or by its frame's name."""
    return source.name if isinstance(source, NamedFrame) else str(source)


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in CODECS else path


def _format_of(path: Path) -> str:
    try:
        path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if path.is_dir():
        return PARQUET[0]
    suffix = _unzipped(path).suffix.lower()
    is_packed = path != _unzipped(path) and suffix not in PARQUET
    is_readable = suffix not in (*WORKBOOKS, *STATISTICAL) and path.suffix.lower() in GZIP
    if suffix in UNREAD or (is_packed and not is_readable):
        raise InputError(
            f"{path} is in a format that mcges does not read. Save the table as CSV, TSV or ARFF "
            "(gzipped or not), xlsx, Parquet, or a file of Stata, SAS or SPSS."
        )
    return suffix
