"""Writing CSV that a spreadsheet can open without running any of it."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcges.files import write_file

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_HARMLESS = re.compile(r"[+\-/=@]+|[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?%?")
# A function's name and bracket, or a link to a program or file: cmd|x!y, [book], 'file'#sheet.
_CALL = re.compile(r"[^\W\d][\d.]*\s*\(|[)'\"]\s*\(|[|!\[]|'\s*#")


def safe_text(text: str) -> str:
    """Put an apostrophe before text that would be a formula. Signs and numbers are left alone."""
    return f"'{text}" if _FORMULA_START.match(text) and not _HARMLESS.fullmatch(text) else text


def safe_value(text: str) -> str:
    """`safe_text` for a value that will be joined on, and so is changed only where it must be.

    A sign or @ before a phone number or a key runs nothing, unless a call follows it.
    """
    plain = unicodedata.normalize("NFKC", text)
    return safe_text(text) if plain.lstrip()[:1] == "=" or _CALL.search(plain) else text


def write_csv(path: str | Path, frame: pd.DataFrame) -> None:
    """Write a frame without its index, whole or not at all."""
    write_file(path, csv_text(frame))


def csv_text(
    frame: pd.DataFrame, header: bool = True, safe: Callable[[str], str] = safe_text
) -> str:
    """A frame as CSV. Floats keep all their digits, and a missing cell is blank."""
    columns = [_cells(column, safe) for _, column in frame.items()]
    # Joined in Arrow, as pandas takes several times longer over a million rows.
    lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace").to_pylist()
    if header:
        lines.insert(0, ",".join(_quoted(safe(str(name))) for name in frame.columns))
    return "\n".join([*(line or '""' for line in lines), ""])


def _cells(column: pd.Series, safe: Callable[[str], str]) -> pa.Array:
    if column.dtype.kind in "iuf":
        return pa.array(column, from_pandas=True).cast(pa.string())
    codes, values = pd.factorize(column)
    texts = [_quoted(safe(str(value))) for value in values]
    return pa.array(texts, pa.string()).take(pa.array(codes, mask=codes < 0))


def _quoted(text: str) -> str:
    """A spreadsheet may split at a semicolon or a tab too, and run what follows as a formula."""
    if not re.search('[,;"\t\r\n]', text):
        return text
    csv.writer(cell := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="").writerow([text])
    return cell.getvalue()
