"""Telling the header from the titles above it and the data below it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, zip_longest

from mcges.tables.files.names import folded
from mcges.tables.files.sheet import MISSING

Rows = Sequence[list[str]]
MAX_TITLE_ROWS = 50
ROWS_TO_JUDGE = 10
_is_number = re.compile(r"[+-]?\d*[.,]?\d+").fullmatch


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
