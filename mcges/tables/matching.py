"""Reading a later file as a model's columns say: by name, and with the types fixed at fit."""

import re
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, McgesWarning, suggest
from mcges.tables.columns.nominal import loosely
from mcges.tables.columns.numbers import NO_NUMBER, DecimalMark, check_numbers, parse_numbers
from mcges.tables.columns.target import has_totals_row
from mcges.tables.encoding.column import Column, Value
from mcges.tables.files.names import ColumnFinder
from mcges.tables.files.opening import Source, open_sheet
from mcges.tables.files.sheet import MISSING, Batch, Cells, FileOptions, Sheet, tidy

WARNINGS_SHOWN = 5
_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})([.,]\d+)?(e[+-]?\d+)?", re.IGNORECASE)


class AbsentFeaturesError(InputError):
    """A table lacks the features in `names`."""

    names: Sequence[str] = ()


def read_features(
    source: Source,
    columns: Sequence[Column],
    reading: Mapping[str, Any] | None = None,
    copied: Sequence[str] = (),
    **file_options: Any,
) -> Iterator[pd.DataFrame]:
    """Every row of a table, a batch at a time, with a model's columns in its order.

    The index numbers the rows from 0. `reading` is the model file's `reading_`, whose marks of a
    missing cell hold here too. The columns named in `copied` follow the features, as plain text.
    """
    marks = [*map(str, (reading or {}).get("na") or ()), *file_options.pop("na", ())]
    options = FileOptions(**file_options, na=marks)
    with open_sheet(source, options, [column.name for column in columns], every_row=True) as sheet:
        reader = _Reader(sheet, columns, options)
        others = ColumnFinder(sheet.source, sheet.names).require_all(copied, "to copy")
        done = 0
        for batch in sheet.batches:
            frame = reader.frame(batch).reindex(range(len(batch.lines)))  # there may be no feature
            for at in others:
                texts = batch.columns[at].to_numpy(zero_copy_only=False)
                frame.insert(frame.shape[1], sheet.names[at], texts, allow_duplicates=True)
            yield frame.set_axis(pd.RangeIndex(done, done + len(batch.lines)))
            done += len(batch.lines)
    if not done:
        raise InputError(f"{sheet.source} has a header but no rows. Export the table again.")
    for message in reader.doubts(batch):
        warnings.warn(message, McgesWarning, stacklevel=2)


def _locate(sheet: Sheet, columns: Sequence[Column]) -> list[int]:
    finder = ColumnFinder(sheet.source, sheet.names)
    owners: dict[int, str] = {}
    # Exact names claim their columns first, so that `X` never stands in for an absent `x`.
    for name in sorted((column.name for column in columns), key=lambda n: n not in sheet.names):
        if (position := finder.find(name)) is not None:
            owners.setdefault(position, name)
    positions = {name: position for position, name in owners.items()}
    if absent := [column.name for column in columns if column.name not in positions]:
        spare = [name for at, name in enumerate(sheet.names) if name and at not in owners]
        hint = suggest(absent[0], spare)
        listed = ", ".join(map(repr, absent[:10])) + (" and more" if len(absent) > 10 else "")
        error = AbsentFeaturesError(
            f"{sheet.source} lacks {len(absent)} of the model's {len(columns)} features: {listed}. "
            + (f"{hint} " if hint.endswith("?") else "")
            + "Add each as a column."
        )
        error.names = absent
        raise error
    return [positions[column.name] for column in columns]


class _Reader:
    def __init__(self, sheet: Sheet, columns: Sequence[Column], options: FileOptions) -> None:
        self._sheet = sheet
        self._columns = columns
        self._positions = _locate(sheet, columns)
        self._decimal = DecimalMark(options.decimal)
        self._matchers = {c.name: _Matcher(c) for c in columns if not c.is_numeric}

    def frame(self, batch: Batch) -> pd.DataFrame:
        read: dict[str, Any] = {}
        numeric = {}
        for column, position in zip(self._columns, self._positions, strict=True):
            cells = Cells.of(self._sheet, batch, position)
            if column.is_numeric:
                numeric[column.name] = parse_numbers(cells)
                check_numbers(numeric[column.name])
            else:
                read[column.name] = self._matchers[column.name].categorical(cells)
        self._decimal.learn(numeric.values())
        read |= {name: self._decimal.values(numbers) for name, numbers in numeric.items()}
        return pd.DataFrame({c.name: read[c.name] for c in self._columns}, copy=False)

    def doubts(self, last: Batch) -> list[str]:
        """What the user should hear of, once all rows are read."""
        found = [doubt for matcher in self._matchers.values() for doubt in matcher.doubts()]
        if len(found) > WARNINGS_SHOWN + 1:
            more = f"{len(found) - WARNINGS_SHOWN} more warnings like these are not shown."
            found[WARNINGS_SHOWN:] = [more]
        if has_totals_row(last):
            place = f"{self._sheet.source}, {self._sheet.row_word} {last.lines[-1]}"
            found.append(f"{place} looks like a row of totals, and is read as any other row.")
        return found


class _Matcher:
    """Finds the value of a nominal column that a text stands for."""

    def __init__(self, column: Column) -> None:
        values = column.values or ()
        self._exact = {tidy(str(value)): value for value in values}
        alike = defaultdict(list)
        for value in values:
            alike[_key(tidy(str(value)))].append(value)
        self._alike = {key: found[0] for key, found in alike.items() if len(found) == 1}
        self._has_numbers = any(not isinstance(value, str) for value in values)
        self._has_words = any(isinstance(key, str) for key in alike)
        # A model fitted from Python may have been given ? or "" as a value like any other.
        marks = [self._exact[mark] for mark in MISSING if mark in self._exact]
        self._missing = marks[0] if marks and not column.has_missing else None
        self._unseen_cells = 0
        self._first_unseen = self._first_respelled = ""

    def categorical(self, cells: Cells) -> pd.Categorical:
        texts = cells.texts.to_pylist()
        values = [self._value(text) for text in texts]
        self._note(cells, texts, values)
        codes, categories = pd.factorize(np.array([*values, self._missing], object))
        return pd.Categorical.from_codes(codes[cells.codes], pd.Index(categories, object))

    def _value(self, text: str) -> Value | None:
        """The model's value, None for missing, or else the text itself."""
        if text in self._exact:
            return self._exact[text]
        key = _key(text.lstrip("0") or "0" if self._has_numbers and text.isdigit() else text)
        if key in self._alike:
            return self._alike[key]
        is_missing = not self._has_words and re.fullmatch(NO_NUMBER, text, re.IGNORECASE)
        return None if is_missing else text

    def _note(self, cells: Cells, texts: list[str], values: list[Value | None]) -> None:
        unseen = np.array([isinstance(v, str) and tidy(v) not in self._exact for v in values], bool)
        if unseen.any():
            self._unseen_cells += cells.counts[unseen].sum()
            self._first_unseen = self._first_unseen or "{}: {!r}".format(*cells.first(unseen))
        for index, (text, value) in enumerate(zip(texts, values, strict=True)):
            if self._first_respelled:
                return
            if isinstance(value, str) and tidy(value) != text and isinstance(_key(text), str):
                place, _ = cells.first(np.arange(len(texts)) == index)
                self._first_respelled = f"{place}: {text!r} is read as {value!r}."

    def doubts(self) -> Iterator[str]:
        if self._first_respelled:
            yield self._first_respelled
        if self._unseen_cells:
            yield (
                f"{self._first_unseen} was not seen in training. Such cells "
                f"({self._unseen_cells:,} in this column) are treated as unknown."
            )


def _key(text: str) -> Hashable:
    """What the spellings of one value share: 1 and 1.0, TRUE and true, Yes and yes."""
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        return float(text.replace(",", "."))
    return {"true": True, "false": False}.get(text.lower(), loosely(text))
