"""Writing CSV that a spreadsheet can open without running any of it."""

import csv
import io
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcges.files import write_file

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_HARMLESS = re.compile(r"[+\-/=@]+|[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?%?")


def safe_text(text: str) -> str:
    """Put an apostrophe before text that would be a formula. Signs and numbers are left alone."""
    return f"'{text}" if _FORMULA_START.match(text) and not _HARMLESS.fullmatch(text) else text


def write_csv(path: str | Path, frame: pd.DataFrame) -> None:
    """Write a frame without its index, whole or not at all."""
    write_file(path, csv_text(frame))


def csv_text(frame: pd.DataFrame, header: bool = True) -> str:
    """A frame as CSV. Floats keep all their digits, and a missing cell is blank."""
    columns = [_cells(column) for _, column in frame.items()]
    # Joined in Arrow, as pandas takes several times longer over a million rows.
    lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace").to_pylist()
    if header:
        lines.insert(0, ",".join(map(_quoted, frame.columns)))
    return "\n".join([*(line or '""' for line in lines), ""])


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iuf":
        return pa.array(column, from_pandas=True).cast(pa.string())
    codes, values = pd.factorize(column)
    return pa.array(map(_quoted, values), pa.string()).take(pa.array(codes, mask=codes < 0))


def _quoted(value: object) -> str:
    """A spreadsheet may split at a semicolon or a tab too, and run what follows as a formula."""
    text, cell = safe_text(str(value)), io.StringIO()
    if not re.search('[,;"\t\r\n]', text):
        return text
    csv.writer(cell, quoting=csv.QUOTE_ALL, lineterminator="").writerow([text])
    return cell.getvalue()
