"""Excel workbooks."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell

from mcges.errors import InputError, McgesWarning, Option, suggest
from mcges.tables import limits
from mcges.tables.files import header
from mcges.tables.files.layout import SAMPLE_ROWS, Request, Row, lay_out
from mcges.tables.files.names import folded
from mcges.tables.files.sheet import AMBIGUOUS, Sheet


def open_workbook(path: Path, request: Request, stack: ExitStack) -> Sheet:
    with _reading(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(str(path), size, limits.MAX_WORKBOOK_BYTES)
        book = stack.enter_context(_load(path, values=True))
    worksheet = _choose_sheet(path, book.worksheets, request)
    source = f"{path}, sheet {worksheet.title!r}" if len(book.worksheets) > 1 else str(path)
    return lay_out(source, _rows(path, worksheet), request, separator=None)


@contextmanager
def _load(path: Path, values: bool) -> Iterator[Any]:
    with path.open("rb") as file:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
            book = openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False)
        with closing(book):
            for worksheet in book.worksheets:
                worksheet.reset_dimensions()  # some programs store a wrong size
            yield book


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(
            f"{path} cannot be read as an Excel workbook ({error}). "
            "Save it again as .xlsx without a password, or as CSV."
        ) from None


def _choose_sheet(path: Path, worksheets: list[Any], request: Request) -> Any:
    """The sheet asked for, or else the first that holds a table with the expected columns."""
    if (wanted := request.options.sheet) is not None:
        by_title = {folded(worksheet.title): worksheet for worksheet in reversed(worksheets)}
        if folded(wanted) not in by_title:
            titles = [worksheet.title for worksheet in worksheets]
            raise InputError(f"{path} has no sheet {wanted!r}. {suggest(wanted, titles)}")
        return by_title[folded(wanted)]
    visible = [worksheet for worksheet in worksheets if worksheet.sheet_state == "visible"]
    if not visible:
        raise InputError(
            f"{path} has no visible sheet of cells. Name one with ", Option("sheet"), "."
        )
    merits = [_merit(path, worksheet, request) for worksheet in visible]
    best = [sheet for sheet, merit in zip(visible, merits, strict=True) if merit == max(merits)]
    if len(best) > 1:
        choice = f"{path}: reading sheet {best[0].title!r} and not {best[1].title!r}."
        warnings.warn(McgesWarning(choice, " Choose with ", Option("sheet"), "."), stacklevel=2)
    return best[0]


def _merit(path: Path, worksheet: Any, request: Request) -> tuple[int, int]:
    rows = [row for _, row in islice(_rows(path, worksheet, check=False), SAMPLE_ROWS)]
    named = max((header.count_expected(row, request.expected) for row in rows), default=0)
    return named, min(2, max((sum(map(bool, row)) for row in rows), default=0))


def _rows(path: Path, worksheet: Any, check: bool = True) -> Iterator[Row]:
    formulas = cache(lambda: _formula_cells(path, worksheet.title) if check else set())
    with _reading(path):
        for line, cells in enumerate(worksheet.iter_rows(), 1):
            row = [_blank(path, c, formulas) if c.value is None else _text(c) for c in cells]
            while row and not row[-1]:
                row.pop()
            yield line, row


def _formula_cells(path: Path, title: str) -> set[str]:
    with _load(path, values=False) as book:
        return {cell.coordinate for row in book[title] for cell in row if cell.data_type == "f"}


def _blank(path: Path, cell: Any, formulas: Callable[[], set[str]]) -> str:
    """A formula that no spreadsheet has calculated has no value, yet is no missing cell."""
    if isinstance(cell, ReadOnlyCell) and cell.data_type == "n" and cell.coordinate in formulas():
        raise InputError(
            f"{path}, cell {cell.coordinate} holds a formula that was never calculated. "
            "Open the workbook in a spreadsheet program and save it."
        )
    return ""


def _text(cell: Any) -> str:
    """A cell as it would stand in a CSV file."""
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    text = repr(value).removesuffix(".0")
    if text.isdigit() and re.fullmatch("00+", cell.number_format):
        return text.zfill(len(cell.number_format))  # a code that is shown as 007
    return f"{text}0" if re.fullmatch(AMBIGUOUS, text) else text  # 1.2340 cannot mean 1234
