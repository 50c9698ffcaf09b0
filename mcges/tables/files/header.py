"""The names of a text file's or a worksheet's columns, found among its first rows."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from mcges.errors import InputError, McgesWarning, Option
from mcges.tables.files import header
from mcges.tables.files.sheet import (
    MISSING,
    NO_NUMBER,
    UNCALCULATED,
    FileOptions,
    folded,
    uncalculated,
)
from mcges.wording import listed, shown

Rows = Sequence[list[str]]
MAX_TITLE_ROWS = 50
ROWS_TO_JUDGE = 10
_is_number = re.compile(r"[+-]?\d*[.,]?\d+").fullmatch

MAX_EXTRA_ROWS = 3
_HEADING = re.compile(
    r'(Open-Ended )?Response|Other \(please specify\)|\{"ImportId".*|continuous|discrete|string'
)
_FIGURES = re.compile(r"\W{0,3}\d[\d\W]*")  # numbers, amounts, dates and times


@dataclass(frozen=True)
class Head:
    """A file's first rows, among which its header is looked for."""

    source: str
    row_word: str
    filled: list[tuple[int, list[str]]]
    """The first rows that hold anything, each after its line."""
    row_numbers: dict[int, int]
    """By line: the number by which a row is skipped."""
    skipped: dict[int, list[str]]

    @property
    def rows(self) -> list[list[str]]:
        """The cells of the rows in `filled`, without their line numbers."""
        return [row for _, row in self.filled]

    def numbered(self) -> tuple[list[str], int]:
        """Names for a table that has none, and the line at which the data starts."""
        first = header.first_wide_row(self.rows)
        width = max(len(row) for row in self.rows[first:])
        return [f"column{at + 1}" for at in range(width)], self.filled[first][0]

    def names(self, expected: Collection[str], options: FileOptions) -> tuple[list[str], int]:
        """The columns' names, and the line at which the data starts."""
        index = header.find_header(self.rows, expected)
        if not expected:
            index = self._below_title(index)
        line, names = self.filled[index]
        self._check_names(index, expected)
        self._check_next_rows(index, expected, options)
        names = completed(names, self.skipped.get(self.row_numbers[line] + 1, []))
        last_named = max(at for at, name in enumerate(names) if name)
        return names[: last_named + 1], line + 1

    def _place(self, index: int) -> str:
        return f"{self.source}, {self.row_word} {self.filled[index][0]}"

    def _skipping(self, first: int, count: int = 1) -> Option:
        numbers = [self.row_numbers[line] for line, _ in self.filled[first : first + count]]
        return Option("skip_rows", sorted([*self.skipped, *numbers]))

    def _below_title(self, index: int) -> int:
        """With no name to look for, a title as wide as the table is known only by a gap below."""
        below = self.rows[index + 1 :]
        if not below or not header.may_be_names(below[0], below[1:]):
            return index
        line, next_line = (self.row_numbers[line] for line, _ in self.filled[index : index + 2])
        return index + any(number not in self.skipped for number in range(line + 1, next_line))

    def _check_names(self, index: int, expected: Collection[str]) -> None:
        names, *below = self.rows[index:]
        if formulas := [name for name in names if name.startswith(UNCALCULATED)]:
            raise uncalculated(self.source, formulas[0])
        if "\0" in "".join(names):
            problem = (
                f"{self._place(index)} is not plain text. Save it as CSV, or name its encoding: "
            )
            raise InputError(problem, Option("encoding", "utf-16"), ".")
        if not header.count_expected(names, expected) and header.looks_like_data(names, below):
            raise InputError(
                f"{self._place(index)} looks like data, not like column names. "
                "Add a header, or use ",
                Option("header", False),
                " to call the columns column1, column2 and so on.",
            )

    def _check_next_rows(self, index: int, expected: Collection[str], options: FileOptions) -> None:
        names, *below = self.rows[index:]
        count, is_sure = count_extra_headers(names, below, options.na)
        if not count:
            return
        cells = listed(map(shown, filter(None, below[0])), 3, ", ")
        following = "the next looks" if count == 1 else f"the next {count} rows look"
        message = [
            f"{self._place(index)} is taken as the header, but {following} like column names too "
            f"({self.row_word} {self.filled[index + 1][0]}: {cells}). If so, use ",
            self._skipping(index + 1, count),
            ".",
        ]
        if not header.count_expected(names, expected):
            message += [" If the first is only a title, use ", self._skipping(index), "."]
        if is_sure:
            raise InputError(*message)
        warnings.warn(McgesWarning(*message), stacklevel=2)


def find_header(rows: Rows, expected: Collection[str]) -> int:
    """The header's index among a file's first non-empty rows.

    It is the first row that is about as wide as the table, unless a row of names further down has
    more of the `expected` columns, is wider than all above it, or follows a `# remark`.
    """
    best = first_wide_row(rows)
    fullest, found = _fullness(rows[best]), count_expected(rows[best], expected)
    for index in range(best + 1, min(len(rows) - 1, MAX_TITLE_ROWS)):
        if expected and found == len(expected) and fullest > 2:
            break  # narrower than this, it may be a note such as "Target:, status"
        row = rows[index]
        named = count_expected(row, expected)
        follows_remark = rows[best][0].startswith("# ") and _fullness(row) >= _fullness(rows[-1])
        likelier = (_fullness(row) > fullest or follows_remark) and not any(map(_is_number, row))
        if (named > found or (named == found and likelier)) and not _recurring(
            row, rows[index + 1 :]
        ):
            best, found = index, named
        fullest = max(fullest, _fullness(row))
    # A survey's questions each span the columns of their answers, and so leave their row sparse.
    for index in reversed(range(best)):
        if count_expected(rows[index], expected) > found and _fullness(rows[index]) > 1:
            return index
    return best


def first_wide_row(rows: Rows) -> int:
    """The first row that fills over half as many cells as the rows of data do."""
    later = sorted(_fullness(row) for row in rows[len(rows) // 2 :])
    usual = later[(len(later) - 1) // 2]
    return next(index for index, row in enumerate(rows) if 2 * _fullness(row) > usual)


def count_expected(row: Sequence[str], expected: Collection[str]) -> int:
    """How many of the `expected` names, given folded, are in a row."""
    return len({folded(cell) for cell in row if cell}.intersection(expected)) if expected else 0


def looks_like_data(row: list[str], below: Rows) -> bool:
    """Whether a supposed header is more likely the first row of a file that has none."""
    numbers = [cell.replace(",", ".") for cell in row if _is_number(cell)]
    steps = {float(after) > float(before) for before, after in pairwise(numbers)}
    # Years, positions and wavelengths serve as names too, but they come in order.
    if len(steps) > 1 and any("." in number for number in numbers):
        return True
    is_ordered = steps == {True} and len(numbers) > 2
    return not is_ordered and 2 * _recurring(row, below) > _fullness(row)


def may_be_names(row: list[str], below: Rows) -> bool:
    """Whether a row is all new words, over two columns or more of numbers or repeated values."""
    if len(below) < ROWS_TO_JUDGE or any(map(_is_number, row)) or _recurring(row, below):
        return False
    columns = zip_longest(row, *below, fillvalue="")
    return sum(name not in MISSING and _is_regular(cells) for name, *cells in columns) >= 2


def _is_regular(cells: list[str]) -> bool:
    words = Counter(cell for cell in cells if cell not in MISSING and not _is_number(cell))
    return any(cells) and 1 not in words.values()


def _fullness(row: list[str]) -> int:
    return sum(map(bool, row))


def _recurring(row: list[str], below: Rows) -> int:
    """How many of a row's cells appear again in their own column, as values do and names do not."""
    others = [other for other in below if other != row]
    return sum(
        cell not in MISSING and any(other[at : at + 1] == [cell] for other in others)
        for at, cell in enumerate(row)
    )


def count_extra_headers(names: list[str], below: Rows, na: Collection[str]) -> tuple[int, bool]:
    """How many of the rows below the names are headings too, and whether that is beyond doubt."""
    count, is_sure = 0, False
    for index, row in enumerate(below[:MAX_EXTRA_ROWS]):
        columns = zip_longest(row, *below[index + 1 :], fillvalue="")
        found = Counter(_nature(cell, cells, na) for cell, *cells in columns)
        foreign = found["heading"] + found["word over figures"] + found["new"]
        fills_gaps = index == 0 and bool(gaps_in(names, row))
        needed = 0 if fills_gaps else 1 if count or found["heading"] else 2
        is_clear = foreign >= max(needed, 3 * found["value"] + bool(found["value"]))
        is_alone = sum(map(bool, row)) == 1 or found["word over figures"]  # as a unit may be
        if not (is_clear or (foreign and is_alone and len(row) > 1 and not found["value"])):
            break
        count += 1
        is_sure |= is_clear and bool(found["heading"] or found["word over figures"])
    return count, is_sure


def gaps_in(names: list[str], row: list[str]) -> list[int]:
    """The columns that have a cell in `row`, and no name, to the right of one that has a name."""
    first = next(at for at, name in enumerate(names) if name)
    return [at for at in range(first, len(row)) if row[at] and not any(names[at : at + 1])]


def completed(names: list[str], skipped: list[str]) -> list[str]:
    """A heading over several columns names them all, with the help of the row below it."""
    filled = names + [""] * (len(skipped) - len(names))
    for at in gaps_in(names, skipped):
        filled[at] = f"{next(filter(None, reversed(names[:at])))} {skipped[at]}"
    return filled


def _nature(cell: str, column: Sequence[str], na: Collection[str]) -> str:
    """What a cell is to the cells below it. "" where it could be a value or a heading."""

    def is_filled(text: str) -> bool:
        return not (text in MISSING or text in na or re.fullmatch(NO_NUMBER, text, re.IGNORECASE))

    if not is_filled(cell):
        return ""
    counts = Counter(filter(is_filled, column))
    if _FIGURES.fullmatch(cell) and (not counts or any(map(_FIGURES.fullmatch, counts))):
        return "value"
    if cell in counts:  # a box to tick holds its own heading, or nothing
        return "value" if len(counts) > 1 or counts.total() == len(column) else ""
    if _HEADING.fullmatch(cell) and counts:
        return "heading"
    words = sum(count for text, count in counts.items() if not _FIGURES.fullmatch(text))
    if words <= MAX_EXTRA_ROWS - 1 and counts.total() - words > 2:
        return "word over figures"
    n_once = sum(count == 1 for count in counts.values())
    return "new" if counts.total() >= ROWS_TO_JUDGE * max(n_once - 1, 1) else ""
