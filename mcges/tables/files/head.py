"""The names of a text file's or a worksheet's columns, from its first rows."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

from mcges.errors import InputError, McgesWarning, Option
from mcges.tables.files import header
from mcges.tables.files.extra_headers import completed, count_extra_headers
from mcges.tables.files.sheet import UNCALCULATED, FileOptions, uncalculated
from mcges.wording import listed, shown


@dataclass(frozen=True)
class Head:
    source: str
    row_word: str
    filled: list[tuple[int, list[str]]]
    """The first rows that hold anything, each after its line."""
    row_numbers: dict[int, int]
    """By line: the number by which a row is skipped."""
    skipped: dict[int, list[str]]

    @property
    def rows(self) -> list[list[str]]:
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
