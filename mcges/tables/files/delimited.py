"""CSV, TSV and their like."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

from mcges.errors import InputError, McgesWarning
from mcges.tables.files.header import count_expected
from mcges.tables.files.layout import SAMPLE_ROWS, Request, Row, lay_out
from mcges.tables.files.names import folded
from mcges.tables.files.sheet import Sheet
from mcges.tables.files.text_files import read_lines

SEPARATORS = "\t;,|"  # in a tie the earlier wins, as commas are common inside cells


def open_delimited(path: Path, request: Request) -> Sheet:
    lines = read_lines(path, request.options.encoding)
    start = list(islice(lines, SAMPLE_ROWS))
    sample = [line for at, line in enumerate(start, 1) if at not in request.options.skip_rows]
    separator = request.options.separator or _find_separator(sample, request)
    rows = _rows(path, chain(start, lines), separator)
    if request.options.header and _has_row_names(path, start, separator, request):
        rows = chain([(line, ["", *names]) for line, names in islice(rows, 1)], rows)
    return lay_out(str(path), rows, request, separator)


def _has_row_names(path: Path, lines: list[str], separator: str, request: Request) -> bool:
    """R's `write.table` starts each row with its name, and gives that column no heading."""
    try:
        names, *rows = list(_reader(lines, separator)) or [[]]
    except csv.Error:
        return False
    rows = [row for row in rows[: -1 if len(lines) == SAMPLE_ROWS else None] if row]
    if {len(row) for row in rows} != {len(names) + 1} or not any(row[-1].strip() for row in rows):
        return False
    if len({row[0] for row in rows}) < len(rows) or count_expected(rows[0], request.expected):
        return False
    is_quoted = all(line.startswith('"') for line in lines[:2])
    if not (
        count_expected(names, request.expected) or (rows[0][0].isdigit() and not request.expected)
    ):
        return is_quoted and len(names) > 1 and not request.expected
    if not is_quoted:
        warnings.warn(
            f"{path}: each row has one cell more than the header, so its first is taken as the "
            "row's name, as R writes it, and is left out. If it is not, name every column, and "
            "put quotes round a cell that holds the separator.",
            McgesWarning,
            stacklevel=2,
        )
    return True


def _find_separator(lines: list[str], request: Request) -> str:
    """The separator that splits most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # reported with its place when the rows are read
            widths.update(len(row) for row in _reader(lines, separator) if "".join(row).strip())
        split = max((count for width, count in widths.items() if width > 1), default=0)
        return split if 4 * split >= widths[1] else 0

    first = "".join(lines[:1]).strip()
    if request.every_row and {folded(first.strip('"'))} == set(request.expected):
        has_row_names = all(re.match(r'"[^"]*" \S', line) for line in lines[1:2] or [""])
        return " " if has_row_names else "\t"  # one column: split nothing
    if re.fullmatch(r'"[^"]*"( "[^"]*")+', first):  # as R writes a table
        return " "
    best = max(SEPARATORS, key=agreement)
    if agreement(best):
        return best
    return " " if " " in first and count_expected(first.split(), request.expected) else "\t"


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(path: Path, lines: Iterator[str], separator: str) -> Iterator[Row]:
    lines, copies = tee(lines)
    reader = _reader(lines, separator)
    line = 1
    try:
        for row in reader:
            first = next(copies)
            if reader.line_num > line:
                # A stray quote swallows the lines after it, so a row of several must be exact.
                rest = islice(copies, reader.line_num - line)
                next(_reader([first, *rest], separator, strict=True))
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a quote opens a cell and does not close it, or the cell is "
            f"over the limit of {csv.field_size_limit():,} characters. Close the quote, and "
            'write a quote inside a cell twice ("").'
        ) from None
