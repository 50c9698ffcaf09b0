"""Finding labels among a model's classes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option, suggest
from mcges.tables.encoding.column import UNSEEN, Column, as_number, plain
from mcges.tables.labelled import LabelledTable


def positions_among(labels: pd.Series, classes: np.ndarray) -> np.ndarray:
    """Each label's class, or `UNSEEN`. 1, 1.0 and "1" are one label, and so are Yes and yes."""
    codes, distinct = pd.factorize(labels)
    column = Column("", values=tuple(map(plain, pd.Index(classes).tolist())))
    found = column.encode(pd.Series(distinct.tolist(), dtype=object))
    keys = [_spelling(label) for label in classes]
    for at in np.flatnonzero(found == UNSEEN):
        if keys.count(key := _spelling(distinct[at])) == 1:
            found[at] = keys.index(key)
    return np.append(found, UNSEEN)[codes]


def find_positive(label: Any, classes: np.ndarray) -> int:
    (position,) = positions_among(pd.Series([label], dtype=object), classes)
    if position == UNSEEN:
        raise InputError(Option("positive", label), f" names no class. {suggest(label, classes)}")
    return int(position)


def _spelling(label: Any) -> str | float:
    text = str(label).strip().casefold()
    return text if (number := as_number(text)) is None else number


def with_positive(table: LabelledTable, label: str | None) -> LabelledTable:
    if label is None:
        return table
    classes = table.labels.cat.categories.to_numpy()
    return replace(table, positive=classes[find_positive(label, classes)])
