"""From the rows of a text file or a worksheet, as people lay them out, to a `Sheet`."""

import codecs
import gzip
import io
import warnings
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mcges.errors import InputError, McgesWarning, Option
from mcges.tables import limits
from mcges.tables.files.header import Head
from mcges.tables.files.sheet import Batch, FileOptions, Sheet, batch_rows, tidy, tidy_all

Row = tuple[int, list[str]]  # its place in the file, and its cells
SAMPLE_ROWS = 100

GZIP = (".gz", ".gzip")


@dataclass(frozen=True)
class Request:
    """What the caller knows of a file, and wants from it."""

    options: FileOptions
    expected: Collection[str] = ()  # folded names, by which the header is recognised
    every_row: bool = False  # results will be set beside the rows, so none may go unnoticed


def lay_out(source: str, rows: Iterator[Row], request: Request, separator: str | None) -> Sheet:
    """Find the header. `separator` is None for a worksheet, whose rows may stop short."""
    row_word = "line" if separator else "row"
    row_numbers: dict[int, int] = {}  # by line, as a cell may span several lines
    skipped: dict[int, list[str]] = {}
    rows = _without_skipped(rows, set(request.options.skip_rows), row_numbers, skipped)
    start = _read_start(source, rows)
    tidied = ((at, [tidy(cell) for cell in row]) for at, row in start)
    filled = [(at, row) for at, row in tidied if any(row)]
    if not filled:
        raise InputError(f"{source} is empty. It needs a header and at least one row.")
    head = Head(source, row_word, filled, row_numbers, skipped)
    names, body_from = (
        head.names(request.expected, request.options) if request.options.header else head.numbered()
    )
    span = max(len(row) for line, row in filled if line <= max(body_from - 1, filled[0][0]))
    body = _Body(source, row_word, names, request.every_row, separator is None, span)
    below: Iterator[Row] = chain((row for row in start if row[0] >= body_from), rows)
    if len(names) > 1:
        below = _without_notes(f"{source}, {row_word}", below)
    return Sheet(source, names, in_batches(body.rows(below), len(names)), row_word, separator)


def in_batches(rows: Iterator[Row], width: int) -> Iterator[Batch]:
    """Turn rows of exactly `width` cells into columns."""
    while True:
        lines: list[int] = []
        cells: list[str] = []
        for line, row in islice(rows, batch_rows(width)):
            lines.append(line)
            cells += row
        if not lines:
            return
        by_column = np.arange(len(cells)).reshape(-1, width).T.ravel()
        texts = tidy_all(pa.array(cells, pa.large_string())).take(by_column)
        size = len(lines)
        yield Batch([texts.slice(at * size, size) for at in range(width)], np.array(lines))


def _read_start(source: str, rows: Iterator[Row]) -> list[Row]:
    start: list[Row] = []
    filled = 0
    for line, row in rows:
        limits.check_columns(source, len(row))
        if not _is_empty(row):
            filled += 1
        elif not filled:
            limits.check_gap(source, line)
            continue
        start.append((line, row))
        if filled == SAMPLE_ROWS or len(start) == 10 * SAMPLE_ROWS:
            break
    return start


def _without_skipped(
    rows: Iterator[Row],
    unwanted: Collection[int],
    numbers: dict[int, int],
    skipped: dict[int, list[str]],
) -> Iterator[Row]:
    """Fills in the `numbers` of the first rows, and the cells of the `skipped`."""
    for number, (line, row) in enumerate(rows, 1):
        if number in unwanted:
            skipped[number] = [tidy(cell) for cell in row]
            continue
        if len(numbers) < SAMPLE_ROWS and not _is_empty(row):
            numbers[line] = number
        yield line, row


def _without_notes(place: str, rows: Iterator[Row]) -> Iterator[Row]:
    """Leave out lone phrases that end the file below an empty row, such as `Source: the bank`."""
    held: list[Row] = []
    for line, row in rows:
        is_empty = not (row and row[0].strip()) and _is_empty(row)
        if is_empty or (held and _is_note(row)):
            held.append((line, row))
            if len(held) > 20 * SAMPLE_ROWS:  # bounds the memory
                yield from held
                held.clear()
            continue
        if held:
            yield from held
            held.clear()
        yield line, row
    yield from (row for row in held if _is_empty(row[1]))
    if notes := [line for line, row in held if not _is_empty(row)]:
        message = f"{place} {notes[0]} is taken as a note below the table, and is left out."
        warnings.warn(message, McgesWarning, stacklevel=2)


def _is_note(row: list[str]) -> bool:
    filled = [cell for cell in row if cell.strip()]
    return len(filled) == 1 and " " in filled[0].strip() and any(map(str.isalpha, filled[0]))


def _is_empty(row: list[str]) -> bool:
    return not "".join(row).strip()


@dataclass(frozen=True)
class _Body:
    """The rows below the header."""

    source: str
    row_word: str
    names: list[str]
    every_row: bool
    padded: bool
    span: int
    """The cells in the header's own line, with any blank ones at its end."""

    def rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Rows of the header's width. Empty ones below the last row of data are no rows."""
        width, names = len(self.names), self.names
        gap_line = gap_rows = 0
        for line, row in rows:
            if not (row and row[0].strip()) and _is_empty(row):
                gap_line = gap_line or line
                limits.check_gap(self.source, line - gap_line)
                gap_rows += len(row) >= width or width == 1
                continue
            if gap_line and self.every_row:
                yield from self._gap(gap_line, gap_rows)
            gap_line = gap_rows = 0
            if len(row) != width:
                row = self._fitted(line, row)
            if row == names:
                raise InputError(
                    f"{self.source}, {self.row_word} {line} repeats the header. Delete it."
                )
            yield line, row

    def _gap(self, line: int, n_rows: int) -> Iterator[Row]:
        """A line of bare separators is a row whose cells are all missing. A blank line is not."""
        fate = "count as rows with every cell missing" if n_rows else "are skipped"
        warnings.warn(f"{self.source}: empty {self.row_word}s {fate}.", McgesWarning, stacklevel=2)
        for offset in range(n_rows):
            yield line + offset, [""] * len(self.names)

    def _fitted(self, line: int, row: list[str]) -> list[str]:
        width = len(self.names)
        is_beside = len(row) > width and (_is_empty(row[width:]) or len(row) == self.span)
        if self.padded or is_beside:  # a cell with no name above it is no part of the table
            if not _is_empty(row[width:]):
                message = (
                    f"{self.source}: cells to the right of the last named column are left out."
                )
                warnings.warn(message, McgesWarning, stacklevel=2)
            return row[:width] + [""] * (width - len(row))
        if len(row) > width:
            remedy = "Put quotes round a cell that holds the separator, and name every column."
        else:
            remedy = "Leave a missing cell blank between its separators, or delete the line."
        raise InputError(
            f"{self.source}, {self.row_word} {line} has {len(row)} "
            f"cell{'s' * (len(row) != 1)} where the header has {width}. {remedy}"
        )


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Yield a text file's lines, unpacked if need be. Refuses a wrong encoding or a huge line."""
    number, codec = 0, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with _unpacked(path) as raw, io.TextIOWrapper(raw, codec, newline="") as file:
        try:
            for line in iter(partial(file.readline, limits.MAX_LINE_LENGTH), ""):
                number += 1
                if len(line) == limits.MAX_LINE_LENGTH:
                    raise InputError(
                        f"{path}, line {number} is over the limit of "
                        f"{limits.MAX_LINE_LENGTH:,} characters. Is this file a table?"
                    )
                yield line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # the decoder runs ahead of the lines
                number += error.object[: error.start].count(b"\n")
            raise InputError(
                f"{path}, line {number + 1} is not {encoding.upper()} text. Save the file as "
                "UTF-8, or name its encoding: ",
                Option("encoding", "cp1252"),
                " for Excel's CSV in Western Europe and the Americas, ",
                Option("encoding", "utf-16"),
                " for its Unicode text.",
            ) from None


def count_lines(path: Path) -> int:
    """A quick pass, so that a file past the limits is refused before any of it is parsed."""
    limits.check_bytes(str(path), path.stat().st_size, limits.MAX_BYTES)
    size = lines = 0
    with _unpacked(path) as file:
        while lines <= limits.MAX_ROWS and (block := file.read(2**22)):
            size += len(block)
            lines += block.count(b"\n")
            limits.check_bytes(str(path), size, limits.MAX_BYTES)
    return lines


@contextmanager
def _unpacked(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() in GZIP else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} is not a whole gzip file ({error}). Copy or compress it again."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
