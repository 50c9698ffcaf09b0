"""Reading the cells of new rows by a model's columns, whether from a file or a DataFrame."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import suggest
from mcges.tables.columns.doubts import Doubts
from mcges.tables.columns.numbers import parse_numbers
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.encoding.column import Column, Value
from mcges.tables.encoding.scale import scale_doubt
from mcges.tables.encoding.values import Matcher, key_of
from mcges.tables.files.sheet import Cells, tidy
from mcges.wording import listed, shown


class RowReader:
    """Reads one table, a batch at a time. Call `finish` after the last."""

    def __init__(
        self, columns: Sequence[Column], decimal: str | None = None, target: str | None = None
    ) -> None:
        self.doubts = Doubts()
        notations = {column.name: column.notation.for_new_cells for column in columns}
        self._numbers = NumberReader(decimal, notations, self.doubts)
        self._matchers = {c.name: Matcher(c, c.name == target) for c in columns if not c.is_numeric}
        self._unseen_cells: Counter[str] = Counter()
        self._first_unseen: dict[str, tuple[str, str]] = {}

    def read(self, given: Sequence[tuple[Column, Cells]]) -> dict[str, Any]:
        """By name, each column's numbers, or its values as the model spells them."""
        given = [
            (column, cells.calculated().without(column.notation.na)) for column, cells in given
        ]
        numeric = [(column, parse_numbers(cells)) for column, cells in given if column.is_numeric]
        notations = self._numbers.read([numbers for _, numbers in numeric])
        read: dict[str, Any] = {}
        for (column, numbers), notation in zip(numeric, notations, strict=True):
            cells, values = numbers.cells, numbers.values
            if doubt := scale_doubt(
                column, values, notation.unit, cells.holds_numbers, cells.first
            ):
                self.doubts.tell("scale", column.name, doubt)
            read[column.name] = cells.per_row(values, np.nan)
        return read | {c.name: self._values(c, cells) for c, cells in given if not c.is_numeric}

    def _values(self, column: Column, cells: Cells) -> pd.Categorical:
        matcher, texts = self._matchers[column.name], cells.texts.to_pylist()
        values = [matcher.value(text, cells.holds_numbers) for text in texts]
        unseen = np.array([not matcher.knows(value) for value in values], bool)
        self._unseen_cells[column.name] += cells.counts[unseen].sum()
        if unseen.any() and column.name not in self._first_unseen:
            place, text = cells.first(unseen)
            advice = _known_values(text, column)
            self._first_unseen[column.name] = f"{place}: {text!r}", advice
        respelled = np.array([*map(_is_respelled, texts, values)], bool)
        if respelled.any():
            place, text = cells.first(respelled)
            message = f"{place}: {text!r} is read as {matcher.value(text)!r}."
            self.doubts.tell("spelling", column.name, message)
        codes, categories = pd.factorize(np.array([*values, matcher.blank], object))
        return pd.Categorical.from_codes(codes[cells.codes], pd.Index(categories, object))

    def finish(self) -> None:
        for name, (first, advice) in self._first_unseen.items():
            self.doubts.tell(
                "unseen",
                name,
                f"{first} was not seen in training. Such cells ({self._unseen_cells[name]:,} in "
                f"this column) are treated as unknown. {advice}",
            )


def _known_values(text: str, column: Column) -> str:
    known = [shown(value) for value in column.values or ()]
    hint = suggest(text, known)
    return hint if hint.endswith("?") else f"Training had {listed(known, 10) or 'only blanks'}."


def _is_respelled(text: str, value: Value | None) -> bool:
    """True for YES or 1 as yes, and false for 1.0 and TRUE, which need no warning."""
    is_word = isinstance(value, str) and isinstance(key_of(value), str)
    is_word = is_word and not isinstance(key_of(text), bool)
    return is_word and tidy(str(value)) != text and any(map(str.isalpha, str(value)))
