"""Writing a long table a piece at a time, as CSV, Parquet or a workbook, with its text as it is.

Each format's library is imported only for a file that needs it, as each is slow to load.
"""

import csv
import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from mcges.errors import InputError, Option
from mcges.files import replacing
from mcges.outputs.kinds import head_of
from mcges.tables.files.opening import PARQUET
from mcges.tables.files.writing import csv_text, safe_value

SUFFIXES = (*PARQUET, ".xlsx")
WRITER = "mcges"  # named in a file's metadata
WORKSHEET_ROWS = 1_048_576
WORKSHEET_COLUMNS = 16_384
CELL_CHARACTERS = 32_767
# What XML cannot hold or would respell, and the start of text that looks like such an escape.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_pieces(path: str | Path, pieces: Iterable[pd.DataFrame]) -> None:
    """Write frames with the same columns as one table, in the format that the suffix names."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as draft, draft.open("wb") as file:
        if suffix in PARQUET:
            _write_parquet(file, map(_as_arrow, pieces))
        elif suffix == ".xlsx":
            _write_workbook(file, map(_as_arrow, pieces))
        else:
            file.writelines(csv_pieces(pieces))


def csv_pieces(pieces: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """Each frame as CSV, the first with the header."""
    for number, piece in enumerate(pieces):
        yield csv_text(piece, header=number == 0, safe=safe_value).encode()


def written_header(path: Path) -> list[str]:
    """The columns of a file, or none if `write_pieces` cannot have written it."""
    head = head_of(path)
    # Each is a way in which a file of some other kind fails to be read as this one.
    with suppress(ValueError, LookupError, SyntaxError, csv.Error, zipfile.BadZipFile):
        if head.startswith(b"PAR1"):
            return _parquet_header(path)
        if head.startswith(b"PK\x03\x04"):
            return _workbook_header(path)
        return next(csv.reader(io.StringIO(head.decode(errors="replace"), newline="")), [])
    return []


def _as_arrow(piece: pd.DataFrame) -> pa.Table:
    """Whatever is no number is text, even in a piece where all its cells are missing."""
    columns = [
        pa.array(cells, from_pandas=True)
        if cells.dtype.kind in "iuf"
        else pa.array(cells.to_numpy(object), pa.string(), from_pandas=True)
        for _, cells in piece.items()
    ]
    return pa.table(columns, list(piece.columns), metadata={"writer": WRITER})


def _write_parquet(file: BinaryIO, tables: Iterator[pa.Table]) -> None:
    import pyarrow.parquet as pq

    first = next(tables)
    name, count = Counter(first.column_names).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"Two columns would be named {name!r}, which Parquet's readers refuse. "
            "Rename the table's own, or write CSV."
        )
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _parquet_header(path: Path) -> list[str]:
    import pyarrow.parquet as pq

    schema = pq.read_schema(path)
    return schema.names if (schema.metadata or {}).get(b"writer") == WRITER.encode() else []


def _write_workbook(file: BinaryIO, tables: Iterator[pa.Table]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

    def as_cell(value: Any) -> Any:
        if value is None or (not isinstance(value, str) and math.isfinite(value)):
            return value
        cell = WriteOnlyCell(sheet, _escaped(str(value)))
        cell.data_type = "s"  # openpyxl would take =A1 for a formula, and #N/A for an error
        return cell

    book = Workbook(write_only=True)
    book.properties.creator = WRITER
    with closing(book.create_sheet("predictions")) as sheet:
        for row in _worksheet_rows(tables):
            sheet.append(list(map(as_cell, row)))
    # `book.save` would leave its archive open on a full disk, to complain when Python ends.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        ExcelWriter(book, archive).write_data()


def _worksheet_rows(tables: Iterator[pa.Table]) -> Iterator[Iterable[Any]]:
    n_rows = 1
    for number, table in enumerate(tables):
        if table.num_columns > WORKSHEET_COLUMNS:
            raise _too_much(f"{WORKSHEET_COLUMNS:,} columns")
        if (n_rows := n_rows + table.num_rows) > WORKSHEET_ROWS:
            raise _too_much(f"{WORKSHEET_ROWS - 1:,} rows below its header")
        if number == 0:
            yield table.column_names
        yield from zip(*(column.to_pylist() for column in table.columns), strict=True)


def _escaped(text: str) -> str:
    escaped = _ESCAPED.sub(lambda sign: f"_x{ord(sign[0]):04X}_", text)
    if len(escaped.encode("utf-16-le")) > 2 * CELL_CHARACTERS:
        raise _too_much(f"{CELL_CHARACTERS:,} characters in a cell")
    return escaped


def _too_much(limit: str) -> InputError:
    problem = f"A worksheet holds at most {limit}, and this table has more."
    return InputError(problem, " End the name of ", Option("output"), " in .parquet or .csv.")


def _workbook_header(path: Path) -> list[str]:
    from openpyxl import load_workbook

    with path.open("rb") as file, closing(load_workbook(file, read_only=True)) as book:
        about = book.properties
        if about.creator != WRITER or about.lastModifiedBy or len(book.sheetnames) > 1:
            return []
        return list(map(str, next(book.worksheets[0].values, ())))
