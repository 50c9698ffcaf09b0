"""CSV, TSV and their like."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

from mcges.errors import InputError
from mcges.tables.files.layout import SAMPLE_ROWS, Request, Row, lay_out
from mcges.tables.files.names import folded
from mcges.tables.files.sheet import Sheet
from mcges.tables.files.text_files import read_lines

SEPARATORS = "\t;,|"  # in a tie the earlier wins, as commas are common inside cells


def open_delimited(path: Path, request: Request) -> Sheet:
    lines = read_lines(path, request.options.encoding)
    start = list(islice(lines, SAMPLE_ROWS))
    separator = request.options.separator or _find_separator(start, request)
    return lay_out(str(path), _rows(path, chain(start, lines), separator), request, separator)


def _find_separator(lines: list[str], request: Request) -> str:
    """The separator that splits most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # reported with its place when the rows are read
            widths.update(len(row) for row in _reader(lines, separator) if "".join(row).strip())
        split = max((count for width, count in widths.items() if width > 1), default=0)
        return split if 4 * split >= widths[1] else 0

    best = max(SEPARATORS, key=agreement)
    first = {folded(line.strip().strip('"')) for line in lines[:1]}
    is_lone_feature = request.every_row and first == set(request.expected)
    return best if agreement(best) and not is_lone_feature else "\t"  # one column: split nothing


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
