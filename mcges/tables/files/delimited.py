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
from mcges.tables.files.layout import SAMPLE_ROWS, Request, Row, lay_out, read_lines
from mcges.tables.files.sheet import Sheet, folded

SEPARATORS = "\t;,|"  # in a tie the earlier wins, as commas are common inside cells
_R_HEADER = re.compile(r'"[^"]*"( "[^"]*")+')


def open_delimited(path: Path, request: Request) -> Sheet:
    """Find the separator and the header from the first lines. The rest are read on demand."""
    lines = read_lines(path, request.options.encoding)
    start = list(islice(lines, SAMPLE_ROWS))
    sample = [line for at, line in enumerate(start, 1) if at not in request.options.skip_rows]
    separator = request.options.separator or _find_separator(sample, request)
    short_line = _short_header(path, start, separator, request) if request.options.header else 0
    lines = chain(start, lines)
    if short_line or (separator == " " and _R_HEADER.fullmatch(_first_line(sample))):
        lines = map(_without_escapes, lines)
    rows = _rows(path, lines, separator)
    if short_line:
        rows = ((line, ["", *row] if line == short_line else row) for line, row in rows)
    return lay_out(str(path), rows, request, separator)


def _without_escapes(line: str) -> str:
    """R's `write.table` puts a backslash before a quote in a cell, where others double it."""
    return line.replace('\\"', '""')


def _first_line(lines: list[str]) -> str:
    return next((line.strip() for line in lines if line.strip() and line[0] != "#"), "")


def _short_header(path: Path, lines: list[str], separator: str, request: Request) -> int:
    """The line of a header that lacks a heading for the rows' names, as in R's tables, or 0."""
    found: list[Row] = []
    with suppress(InputError):  # reported when the rows are read
        found.extend(_rows(path, map(_without_escapes, lines), separator))
    found = found[: -1 if len(lines) == SAMPLE_ROWS else None]  # the last may be cut short
    skipped = request.options.skip_rows
    found = [row for number, row in enumerate(found, 1) if row[1] and number not in skipped]
    others = [at for at, (_, row) in enumerate(found) if len(row) != len(found[-1][1])]
    if not others:
        return 0
    (line, names), rows = found[others[-1]], [row for _, row in found[others[-1] + 1 :]]
    if len(rows[0]) != len(names) + 1 or not any(row[-1].strip() for row in rows):
        return 0
    if len({row[0] for row in rows}) < len(rows) or count_expected(rows[0], request.expected):
        return 0
    is_quoted = all(text.startswith('"') for text in lines[line - 1 : line + 1])
    if request.expected:
        is_header = bool(count_expected(names, request.expected))
    else:
        is_header = line == 1 and (rows[0][0].isdigit() or (is_quoted and len(names) > 1))
    if is_header and not is_quoted:
        warnings.warn(
            f"{path}: each row has one cell more than the header, so its first is taken as the "
            "row's name, as R writes it, and is left out. If it is not, name every column, and "
            "put quotes round a cell that holds the separator.",
            McgesWarning,
            stacklevel=2,
        )
    return line if is_header else 0


def _find_separator(lines: list[str], request: Request) -> str:
    """The separator that splits most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # reported with its place when the rows are read
            widths.update(len(row) for row in _reader(lines, separator) if "".join(row).strip())
        split = max((count for width, count in widths.items() if width > 1), default=0)
        return split if 4 * split >= widths[1] else 0

    first = _first_line(lines)
    if request.every_row and {folded("".join(lines[:1]).strip().strip('"'))} == set(
        request.expected
    ):
        has_row_names = all(re.match(r'"[^"]*" \S', line) for line in lines[1:2] or [""])
        return " " if has_row_names else "\t"  # one column: split nothing
    if _R_HEADER.fullmatch(first):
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
