"""Folds that come with a table, in place of those that a seed would deal."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option
from mcges.tables.columns.notation import ColumnReading
from mcges.tables.columns.target import in_numeric_order
from mcges.tables.files.opening import Source, place_of
from mcges.tables.files.sheet import ColumnFinder
from mcges.tables.labelled import LabelledTable
from mcges.tables.loading import load_table

NEVER_TESTED = -1
"""In place of a fold's number, for a row that is only ever trained on."""

MAX_FOLDS = 10_000
NOTE = "gives the folds"


@dataclass(frozen=True, eq=False)
class GivenFolds:
    """`fold_of` is [repeats, rows]: the fold that tests each row. `origin` is for a sentence."""

    fold_of: np.ndarray
    origin: str

    def splits(self) -> Iterator[tuple[int, int, np.ndarray, np.ndarray]]:
        """Each repeat and fold, with the positions of its training rows and of its test rows."""
        for repeat, numbers in enumerate(self.fold_of):
            for fold in range(numbers.max() + 1):
                is_test = numbers == fold
                yield repeat, fold, np.flatnonzero(~is_test), np.flatnonzero(is_test)


def load_with_folds(
    source: Source, target: str, fold: str, **choices: Any
) -> tuple[LabelledTable, GivenFolds]:
    """A table, and a fold for each value of its column `fold`. `choices` are `load_table`'s."""
    table, cells = load_apart(source, target, fold, "nominal", **choices)
    place = f"{place_of(source)}, column {cells.name!r}"
    if (missing := cells.isna()).any():
        raise InputError(
            f"{place}: the fold is missing in {missing.sum():,} of the rows, starting at data row "
            f"{missing.argmax() + 1} of those kept. Give every row a fold."
        )
    cells = in_numeric_order(cells.cat.remove_unused_categories())
    if not 2 <= (count := len(cells.cat.categories)) <= MAX_FOLDS:
        raise InputError(
            f"{place}: there must be from 2 to {MAX_FOLDS:,} folds, and it has {count:,}. "
            "Name another column with ",
            Option("fold"),
            ".",
        )
    fold_of = cells.cat.codes.to_numpy(np.int16)[None]
    return table, GivenFolds(fold_of, f"the column {cells.name!r}")


def load_apart(
    source: Source, target: str, column: str, kind: str, **choices: Any
) -> tuple[LabelledTable, pd.Series]:
    """A table without one column, and that column for the rows kept, as "nominal" or "numeric"."""
    for option in ("keep", kind):
        choices[option] = [*choices.get(option, ()), column]
    try:
        table = load_table(source, target, **choices)
    except InputError as error:
        if repr(column) not in str(error):
            raise
        ours = (Option("keep"), Option(kind))  # which the user did not give
        raise InputError(*(Option("fold") if p in ours else p for p in error.parts)) from error
    names = list(table.features.columns)
    finder = ColumnFinder(place_of(source), names)
    name = names[finder.require(column, "beside the target to take the folds from")]
    if len(names) == 1:
        raise InputError(f"{place_of(source)} has no column to learn from. Add a feature.")
    readings = (
        ColumnReading(name, "left out", NOTE) if r.name == name else r for r in table.readings
    )
    features = table.features.drop(columns=name)
    return replace(table, features=features, readings=tuple(readings)), table.features[name]
