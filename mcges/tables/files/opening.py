"""Opening a table in whichever format its file name says."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from mcges.errors import InputError, Option
from mcges.tables.files.delimited import open_delimited
from mcges.tables.files.layout import Request
from mcges.tables.files.names import folded
from mcges.tables.files.sheet import FileOptions, Sheet
from mcges.tables.files.text_files import GZIP, count_lines
from mcges.tables.files.typed_files import NamedFrame, open_frame

Source = str | Path | NamedFrame

WORKBOOKS = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq", ".parq", ".pqt")
# After a Parquet file's name, these say only how it packs its own insides.
CODECS = (".gz", ".gzip", ".snappy", ".zstd", ".zst", ".brotli", ".br", ".lz4")
UNREAD = {".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".bz2", ".xz", ".zst"}
UNREAD |= {".feather", ".sav", ".dta", ".sas7bdat", ".rds", ".rda", ".pkl", ".pdf", ".docx"}


@contextmanager
def open_sheet(
    source: Source, options: FileOptions, expected: Iterable[str] = (), every_row: bool = False
) -> Iterator[Sheet]:
    """Open a table whose header should hold the `expected` names. See `Request`."""
    request = Request(options, {folded(name) for name in expected}, every_row)
    with ExitStack() as stack:
        yield replace(_open(source, request, stack), na=options.na)


def _open(source: Source, request: Request, stack: ExitStack) -> Sheet:
    """A format's library is imported only for a file that needs it, as each is slow to load."""
    if isinstance(source, NamedFrame):
        return open_frame(source)
    path = Path(source)
    suffix = _format_of(path)
    if request.options.skip_rows and suffix in (*PARQUET, ".arff"):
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
    if suffix == ".arff":
        from mcges.tables.files.arff import open_arff

        return open_arff(path, request.options)
    return open_delimited(path, request)


def count_rows(source: Source) -> int | None:
    """At least as many as a table has, where that is quickly known. Refuses too large a file."""
    if isinstance(source, NamedFrame):
        return len(source.frame)
    path = Path(source)
    suffix = _format_of(path)
    if suffix in PARQUET:
        from mcges.tables.files.parquet import count_parquet_rows

        return count_parquet_rows(path)
    return count_lines(path) if suffix not in WORKBOOKS and path.is_file() else None  # not a pipe


def name_of(source: Source) -> str:
    return source.name if isinstance(source, NamedFrame) else _unzipped(Path(source)).stem


def place_of(source: Source) -> str:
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
    if suffix in UNREAD or (is_packed and (suffix in WORKBOOKS or path.suffix.lower() not in GZIP)):
        raise InputError(
            f"{path} is in a format that mcges does not read. Save the table as CSV, TSV or ARFF "
            "(gzipped or not), xlsx or Parquet."
        )
    return suffix
