"""The columns beside a model's features by which it is judged: labels, weights and subgroups."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from mcges.errors import InputError, McgesWarning, Option, suggest
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.columns.weights import (
    are_whole,
    may_count_rows,
    refuse_unnamed_counts,
    weights_of,
)
from mcges.tables.encoding.classes import positions_among
from mcges.tables.encoding.column import UNSEEN, as_number
from mcges.tables.files.names import ColumnFinder
from mcges.tables.files.sheet import Batch, Cells, Sheet
from mcges.wording import counted

ISO_DATE = r"\d{4}-\d\d-\d\d([T ][\d:.]+)?"


@dataclass
class OutcomeReader:
    """Reads a file's batches as they pass. `truth` gains an entry for each."""

    target: str
    classes: np.ndarray
    weights_column: str | None
    are_counts: bool
    """Whether that column holds counts. Without one, the first batch shows."""
    by: Sequence[str]
    numbers: NumberReader
    features: Sequence[str]
    truth: list[np.ndarray] = field(default_factory=list)
    """`UNSEEN` where the label is missing."""
    weights: np.ndarray | None = None
    """Of the last batch: the column's, or else any that the file's format gives."""
    _groups: dict[str, list[pd.Categorical]] = field(default_factory=dict)
    _source: str = ""
    _first_unlabelled: str = ""

    def read(self, sheet: Sheet, batch: Batch) -> None:
        finder, self._source = ColumnFinder(sheet.source, sheet.names), sheet.source
        labels = Cells.of(sheet, batch, self._find_target(finder))
        self.truth.append(truth := self._truth(labels))
        if self.weights_column is not None:
            position = finder.require(self.weights_column, "to weigh the rows by")
            cells = Cells.of(sheet, batch, position)
            self.weights = weights_of(cells, self.numbers, truth != UNSEEN, self.are_counts)
        elif batch.weights is None and len(self.truth) == 1:
            self._refuse_unnamed_counts(sheet, batch)
        elif (own := batch.weights) is not None:
            self.weights = own
            self.are_counts = are_whole(own) and (self.are_counts or len(self.truth) == 1)
        for position in dict.fromkeys(finder.require_all(self.by, "to divide the rows by")):
            cells = Cells.of(sheet, batch, position)
            values = pd.Index(cells.texts.to_pylist(), object)
            group = pd.Categorical.from_codes(cells.codes, values)
            self._groups.setdefault(cells.name, []).append(group)

    def groups(self) -> list[pd.Series]:
        """The cells of each column in `by`."""
        joined = (pd.Series(union_categoricals(parts), name=n) for n, parts in self._groups.items())
        return list(map(_typed, joined))

    def warn_of_unlabelled(self) -> None:
        if count := sum(int((truth == UNSEEN).sum()) for truth in self.truth):
            message = f"left out {counted(count, 'row')} with no {self.target!r}"
            message = f"{self._source}: {message}, starting at {self._first_unlabelled}."
            warnings.warn(message, McgesWarning, stacklevel=2)

    def _refuse_unnamed_counts(self, sheet: Sheet, batch: Batch) -> None:
        for at, name in enumerate(sheet.names):
            if may_count_rows(name) and name not in self.features:
                texts = pd.DataFrame(
                    {n: cells.to_pandas() for n, cells in enumerate(batch.columns)}
                )
                numbers = texts.pop(at).rename(name)
                refuse_unnamed_counts(sheet.source, texts, numbers, "rename the column")

    def _find_target(self, finder: ColumnFinder) -> int:
        if (position := finder.find(self.target)) is None:
            hint = suggest(self.target, filter(None, finder.names))
            raise InputError(
                f"{finder.source} has no column {self.target!r} with the true labels, and a model "
                "is evaluated against those. Add it or, if it has another name, give that with ",
                Option("target"),
                f". {hint}" if hint.endswith("?") else ".",
            )
        return position

    def _truth(self, cells: Cells) -> np.ndarray:
        positions = positions_among(pd.Series(cells.texts.to_pylist(), dtype=object), self.classes)
        if (positions == UNSEEN).any():
            place, text = cells.first(positions == UNSEEN)
            raise InputError(
                f"{place}: {text!r} is none of the model's classes. "
                f"{suggest(text, self.classes)} Correct the label or, to leave such rows out, use ",
                Option("na", [text]),
                ".",
            )
        if not self._first_unlabelled and cells.codes.min(initial=0) < 0:
            self._first_unlabelled = f"{cells.sheet.row_word} {cells.lines[cells.codes.argmin()]}"
        return cells.per_row(positions, UNSEEN)


def _typed(cells: pd.Series) -> pd.Series:
    """Numbers or dates if each value is plainly one; else text."""
    if cells.cat.categories.astype(str).str.fullmatch(ISO_DATE).all():
        dates = pd.to_datetime(cells.cat.categories, format="ISO8601", errors="coerce")
        if len(dates) and dates.notna().all():
            return pd.Series(dates.take(cells.cat.codes, fill_value=pd.NaT), name=cells.name)
    numbers = [_plain_number(text) for text in cells.cat.categories]
    if None in numbers:
        return cells
    return pd.Series(np.array([*numbers, np.nan], float)[cells.cat.codes], name=cells.name)


def _plain_number(text: str) -> float | None:
    """None for a code such as 007, too."""
    number = as_number(text.replace(",", ".") if text[-4:-3] != "," else text)
    is_padded = text[:1] == "0" and text[1:2].isdigit()
    return None if number is None or is_padded or not abs(number) < 1e15 else number
